"""Explains an intersection that no text satisfies."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from .. import _core
from .._errors import ConstraintError, Keyword, LimitError, Message, with_hint

if TYPE_CHECKING:
    from .base import Constraint

# How many required phrases are tried alone.
_MAX_PROBES = 16

# The phrases of which one is required, and whether their case counts.
_Item = tuple[tuple[str, ...], bool]


def why_empty(parts: tuple[Constraint, ...]) -> ConstraintError | None:
    """Name the required phrases that are each impossible, even with no other required."""
    required = [
        ((item,) if isinstance(item, str) else item, part._arguments.get("case_sensitive", False))
        for part in parts
        if part._kind == "require"
        for item in part._arguments["phrases"]
    ]
    others = [part for part in parts if part._kind != "require"]
    lists = list(islice(_word_lists_in(others), _MAX_PROBES))
    filters = [*lists, *islice((c for c in others if c._kind == "ban"), _MAX_PROBES)]

    def passes(item: _Item, constraints: list[Constraint]) -> bool:
        return any(all(c.matches(phrase.lower()) for c in constraints) for phrase in item[0])

    # Matching is cheap beside a search, so it picks the phrases to search for first.
    suspects = sorted(dict.fromkeys(required), key=lambda item: passes(item, filters))
    if not (ruled_out := _ruled_out(suspects[:_MAX_PROBES], others)):
        return None
    cause = f"the others rule out the required phrase{'s' * (len(ruled_out) > 1)} "
    cause += ", ".join(repr(phrases[0]) for phrases, _ in ruled_out)
    error = ConstraintError(
        f"no text satisfies all of these constraints at once: {cause}", kind="empty"
    )
    if unlisted := [item[0][0] for item in ruled_out if not passes(item, lists)]:
        hint = Message("add to the word list, as with ", Keyword("extra", repr(unlisted)))
        return with_hint(error, "; ", hint)
    return error


def _ruled_out(items: list[_Item], others: list[Constraint]) -> list[_Item]:
    """Those of `items` that no text of `others` holds, as far as the work limit can tell."""
    if not items or not others:
        return []
    try:
        rest = _core.Constraint.all_of([other._native for other in others])
    except (ConstraintError, LimitError):
        return []  # No phrase is to blame.
    found = []
    for phrases, case_sensitive in items:
        try:
            _core.Constraint.all_of([rest, _core.Constraint.require([phrases], case_sensitive)])
        except ConstraintError as error:
            if error.kind == "empty":
                found.append((phrases, case_sensitive))
        except LimitError:
            break  # The next would cost as much.
    return found


def _word_lists_in(constraints: Iterable[Constraint]) -> Iterator[Constraint]:
    for constraint in constraints:
        if constraint._kind == "words":
            yield constraint
        yield from _word_lists_in(constraint._held)
