"""Constraints as versioned plain data, fit for JSON and for pickle.

Pickles name `restore` in this module, so neither may move.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .._errors import ConstraintError

if TYPE_CHECKING:
    from .base import Constraint

VERSION = 1

# Both keep a stored constraint within what pickle and json can walk.
MAX_DEPTH = 50
MAX_PARTS = 100_000

KINDS: dict[str, type[Constraint]] = {}
"""Every class by the name under which it is stored. A name must never change."""


def store(constraint: Constraint) -> dict[str, Any]:
    return {"version": VERSION, "constraint": _encode(constraint)}


def restore(stored: object) -> Constraint:
    """Build a constraint from data that may come from anywhere. It reads no file."""
    match stored:
        case {"version": int(version), "constraint": {"kind": _} as data} if version == VERSION:
            constraint: Constraint = _decode(data, 0)
            return constraint
        case {"version": int(version)} if version > VERSION:
            raise ConstraintError(
                f"this constraint was stored in version {version} of the format, and this "
                f"tokensieve reads up to version {VERSION}: upgrade it",
                kind="unsupported",
                hint="upgrade it",
            )
    raise ConstraintError(
        "this is not a stored constraint: it needs a version and a constraint", kind="invalid"
    )


def _encode(value: Any) -> Any:
    if hasattr(value, "_kind"):
        arguments = {name: _encode(given) for name, given in value._arguments.items()}
        return {"kind": value._kind, "arguments": arguments}
    if isinstance(value, Mapping):
        return {"mapping": {name: _encode(given) for name, given in value.items()}}
    return [_encode(item) for item in value] if isinstance(value, tuple) else value


def _decode(data: Any, depth: int) -> Any:
    if depth > 2 * MAX_DEPTH + 1:
        raise ConstraintError(
            f"constraints are nested deeper than the limit of {MAX_DEPTH}", kind="limit"
        )
    match data:
        case str() | int() | float() | None:
            return data
        case list():
            return [_decode(item, depth + 1) for item in data]
        case {"mapping": dict(items)}:
            return {name: _decode(item, depth + 1) for name, item in items.items()}
        case {"kind": str(kind), "arguments": dict(items)} if kind in KINDS:
            arguments = {name: _decode(item, depth + 1) for name, item in items.items()}
            try:
                return KINDS[kind]._restored(arguments)
            except TypeError as error:
                raise ConstraintError(
                    f"the stored {kind} is malformed: {error}", kind="invalid"
                ) from None
        case {"kind": str(kind)} if kind not in KINDS:
            raise ConstraintError(f"unknown kind of constraint: {kind[:40]!r}", kind="unsupported")
    raise ConstraintError(
        f"a stored constraint can't hold this {type(data).__name__}", kind="invalid"
    )
