"""How a model writes a turn with calls, as plain data.

A *pattern* is literal text with the placeholders below, which are private-use characters.
"""

import dataclasses
import json
import re
from dataclasses import dataclass
from typing import Any, Self

from ..._errors import ConstraintError

NAME, ARGUMENTS, ID, COUNTER, KEY, THOUGHT, TEXT, BLANK, MAY_END = map(chr, range(0xF0000, 0xF0009))
PLACEHOLDERS = f"{NAME}-{MAY_END}"
"""For use inside the brackets of a regex."""
FREE = THOUGHT + TEXT

JSON_WORDS = ["null", "false", "true"]
_VERSION = 1


def pieces(pattern: str) -> list[str]:
    """Each placeholder, and each run of literal text."""
    return re.findall(f"[{PLACEHOLDERS}]|[^{PLACEHOLDERS}]+", pattern)


@dataclass(frozen=True)
class Syntax:
    """A turn is a reply, or else a lead, calls with `between` between them, and a tail."""

    leads: list[str]
    call: str
    between: str | None
    """None if a turn holds one call at most."""
    tails: list[str]
    replies: list[str]
    stops: list[str]
    """What free text can't hold."""
    style: dict[str, Any]
    """Of the arguments, as the engine's `Style` reads it."""
    empty_call: str | None = None
    """A call without arguments, where that has a form of its own."""
    has_short_ids: bool = False
    end_tokens: list[str] = dataclasses.field(default_factory=list)
    is_ours: bool = False
    """Whether the chat template knows nothing of it."""

    def regex_of(self, placeholder: str) -> str | None:
        """For the placeholders that stand for a short pattern."""
        identifier = "[A-Za-z0-9]{9}" if self.has_short_ids else "[A-Za-z0-9_.:-]{1,64}"
        return {ID: identifier, COUNTER: "[0-9]{1,4}", BLANK: r"[ \n]{0,2}"}.get(placeholder)

    def stored(self) -> str:
        return json.dumps({"version": _VERSION, **vars(self)})

    @classmethod
    def restored(cls, stored: str) -> Self:
        fields = json.loads(stored)
        if fields.pop("version") != _VERSION:
            hint = "upgrade it"
            raise ConstraintError(
                f"these tools were stored by a later tokensieve: {hint}",
                kind="unsupported",
                hint=hint,
            )
        return cls(**fields)
