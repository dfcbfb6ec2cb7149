"""Writing a sentence at a time, so that required phrases come early and the text ends well.

`steering` takes the text from one sentence to the next, and decides where it ends. For each
sentence, a `contest` grows several `lines` side by side. `pace` says how many phrases are due,
`leads` spells them, and `faults` finds what a reader would mind.
"""

from ..._constraints.base import Constraint
from ..search import Search
from ..writer import Writer
from .kinds import holds
from .steering import Steering

_USUAL_DRAFTS = 8


def usual_drafts(constraint: Constraint | None) -> int:
    return _USUAL_DRAFTS if holds(constraint, "require", "prose") else 0


def search_for(writer: Writer) -> Search | Steering:
    return Steering(writer) if writer.task.settings.drafts else Search(writer)
