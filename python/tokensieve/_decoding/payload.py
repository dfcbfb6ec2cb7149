"""How a request carries its constraint: as versioned JSON that is data alone."""

import json
from functools import lru_cache

from .._arguments import instance
from .._constraints.base import Constraint
from .._constraints.stored import restore, store
from .._errors import ConstraintError

MAX_CHARACTERS = 2 << 20
_CACHED_CONSTRAINTS = 128


def to_payload(constraint: Constraint) -> str:
    stored = store(instance(constraint, Constraint, "constraint"))
    return _within_limit(json.dumps(stored, ensure_ascii=False, separators=(",", ":")))


def from_payload(text: str) -> Constraint:
    return _parsed(_within_limit(text))


def _within_limit(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise ConstraintError(
            f"the constraint takes {len(text):,} characters of JSON, past a request's limit of "
            f"{MAX_CHARACTERS:,}",
            kind="limit",
        )
    return text


@lru_cache(_CACHED_CONSTRAINTS)
def _parsed(text: str) -> Constraint:
    """The same object for the same text, so that its states and masks are shared too."""
    try:
        stored = json.loads(text)
    except RecursionError:
        raise ConstraintError("the constraint's JSON is nested too deeply", kind="limit") from None
    except ValueError as error:
        # A number that is too long for Python has no place.
        line, column = getattr(error, "lineno", None), getattr(error, "colno", None)
        message = f"the constraint is not JSON: {error}"
        raise ConstraintError(message, kind="syntax", line=line, column=column) from None
    return restore(stored)
