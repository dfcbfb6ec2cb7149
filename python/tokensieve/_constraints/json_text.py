"""Between Python's values and JSON text, with our own errors."""

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from .._errors import ArgumentError, ConstraintError


def loaded(text: str) -> Any:
    try:
        return json.loads(text)
    except (RecursionError, ValueError) as error:
        raise ArgumentError(f"the text is too much for Python's json: {error}") from None


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Decimal) and value.is_finite():
        if Decimal(repr(float(value))) != value:
            raise ValueError(f"{value} does not fit a float; give the schema as JSON text")
        return float(value)
    raise TypeError(f"it holds a {type(value).__name__}")


_ENCODER = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=_plain)


def as_json(value: object, what: str = "the schema") -> str:
    try:
        return _ENCODER.encode(value)
    except RecursionError:
        hint = "use $ref, or give it as JSON text"
        raise ConstraintError(
            f"{what} nests too deeply for Python's json: {hint}", kind="limit", hint=hint
        ) from None
    except (TypeError, ValueError) as error:
        raise ConstraintError(f"{what} is not JSON: {error}", kind="invalid") from None
