"""Style that no rule can state: transfer, reverse neutralization and preference tuning.

Training and embeddings need the extra: `pip install 'tokensieve[style]'`.
"""

from ._neutralize import neutralize
from ._preferences import ModelJudge, compare, optimize, propose
from ._rows import Table
from ._runs import Summary
from ._training import Training, train, train_dpo
from ._transfer import Restyler

__all__ = [
    "ModelJudge",
    "Restyler",
    "Summary",
    "Table",
    "Training",
    "compare",
    "neutralize",
    "optimize",
    "propose",
    "train",
    "train_dpo",
]
