"""One draft of a sentence, as it grows."""

from __future__ import annotations

from dataclasses import dataclass

from ..._core import Matcher
from ..._trace import Draft
from ..tree import Prefix, Scores, Tokens
from .faults import Fault
from .pace import Progress


@dataclass(slots=True, eq=False, repr=False)
class Line:
    prefix: Prefix
    progress: Progress
    tally: Matcher | None
    """What `progress` is read from."""
    before: Line | None = None
    """The same draft without its last token."""
    scores: Scores | None = None
    """What that token was chosen from."""
    text: str = ""
    length: int = 0
    surprise: float = 0.0
    """The model's negative log-probability for all its tokens, at a temperature of 1."""
    strain: float = 0.0
    """The part of that which came in a few very unlikely tokens."""
    luck: float = 0.0
    """Noise in its favour. Without it, every seed would lead to the same likeliest sentence."""
    lead: Tokens = ()
    """The rest of the owed phrase that it is spelling."""
    is_whole: bool = False
    faults: tuple[Fault, ...] = ()

    @property
    def is_accepted(self) -> bool:
        """Whether the constraint would let the text end here."""
        return self.prefix.matcher is None or self.prefix.matcher.is_accepting

    @property
    def penalty(self) -> float:
        return self.strain + sum(fault.cost for fault in self.faults)

    def history(self) -> list[Line]:
        """This draft after each of its tokens."""
        lines, line = [], self
        while line.before is not None:
            lines.append(line)
            line = line.before
        return lines[::-1]

    def recorded(self, start: Line, *, is_kept: bool) -> Draft:
        owed = set(self.progress.owed)
        paid = (item[0] for item in start.progress.owed if item not in owed)
        return Draft(
            position=start.prefix.depth,
            text=self.text,
            is_kept=is_kept,
            surprise=max(0.0, self.surprise) / self.length,
            required=tuple(paid),
            faults=tuple(dict.fromkeys(fault.label for fault in self.faults)),
        )
