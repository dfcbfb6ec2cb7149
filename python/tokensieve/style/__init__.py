"""Style that no rule can state: transfer, reverse neutralization and preference tuning.

Wherever a function reads rows, it takes the path of a JSON Lines or CSV file, a `Table`, or a list
of dicts. One that writes rows writes each at once, so the same call resumes a run that was stopped.
Rows that it sets aside go to `NAME.review.EXT` beside the output, each with a `reason`.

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
