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


def why_empty(parts: tuple[Constraint, ...]) -> ConstraintError | None:
    """Name the required phrases that are each impossible, even with no other required."""
    required = [p for c in parts if c._kind == "require" for p in c._arguments["phrases"]]
    others = [part for part in parts if part._kind != "require"]
    lists = list(islice(_word_lists_in(others), _MAX_PROBES))
    filters = [*lists, *islice((c for c in others if c._kind == "ban"), _MAX_PROBES)]

    def passes(phrase: str, constraints: list[Constraint]) -> bool:
        return all(constraint.matches(phrase.lower()) for constraint in constraints)

    # Matching is cheap beside a search, so it picks the phrases to search for first.
    suspects = sorted(dict.fromkeys(required), key=lambda phrase: passes(phrase, filters))
    if not (ruled_out := _ruled_out(suspects[:_MAX_PROBES], others)):
        return None
    cause = f"the others rule out the required phrase{'s' * (len(ruled_out) > 1)} "
    cause += ", ".join(map(repr, ruled_out))
    error = ConstraintError(
        f"no text satisfies all of these constraints at once: {cause}", kind="empty"
    )
    if unlisted := [phrase for phrase in ruled_out if not passes(phrase, lists)]:
        hint = Message("add to the word list, as with ", Keyword("extra", repr(unlisted)))
        return with_hint(error, "; ", hint)
    return error


def _ruled_out(phrases: list[str], others: list[Constraint]) -> list[str]:
    """Those of `phrases` that no text of `others` holds, as far as the work limit can tell."""
    if not phrases or not others:
        return []
    try:
        rest = _core.Constraint.all_of([other._native for other in others])
    except (ConstraintError, LimitError):
        return []  # No phrase is to blame.
    found = []
    for phrase in phrases:
        try:
            _core.Constraint.all_of([rest, _core.Constraint.require([phrase])])
        except ConstraintError as error:
            if error.kind == "empty":
                found.append(phrase)
        except LimitError:
            break  # The next would cost as much.
    return found


def _word_lists_in(constraints: Iterable[Constraint]) -> Iterator[Constraint]:
    for constraint in constraints:
        if constraint._kind == "words":
            yield constraint
        yield from _word_lists_in(constraint._held)
