"""JSON that is valid under a schema."""

import contextlib
import json
import pickle
import warnings
from collections.abc import Mapping
from decimal import Decimal
from functools import cached_property
from os import PathLike
from typing import Any, Self, cast, get_origin

from .. import _core
from .._arguments import instance, integer
from .._errors import ArgumentError, ArgumentTypeError, ConstraintError
from .._files import naming_file, read_text
from .base import Constraint, checked_names, checked_text


class JsonSchema(Constraint, kind="json_schema"):
    """JSON that is valid under `schema`, with its properties in the schema's order.

    `schema` is a dict, JSON text, or a type that Pydantic knows: a model, a dataclass, a TypedDict
    or a list of them. `formats` gives values of `format` a meaning. A keyword that can't be
    enforced is refused; `lenient=True` drops it with a warning instead. `max_whitespace` bounds
    each run of whitespace, and 0 makes the text compact. `max_digits` bounds each run of digits in
    a number.
    """

    # The type that `parse` returns, if one was given. In a pickle it is itself pickled, so that
    # the constraint still opens where the type can't be imported.
    _model: Any = None

    def __init__(
        self,
        schema: Mapping[str, Any] | str | bool | type[Any],
        *,
        formats: Mapping[str, Constraint] | None = None,
        lenient: bool = False,
        max_whitespace: int | None = 64,
        max_digits: int | None = None,
    ) -> None:
        if isinstance(schema, str):
            source = checked_text(schema, "the schema")
        elif isinstance(schema, dict | bool | Mapping):
            source = _as_json(schema)
        else:
            self._model = schema
            source = _as_json(self._schema_of_model())
        given, lenient = checked_names(formats, "formats"), instance(lenient, bool, "lenient")
        if max_whitespace is not None:
            max_whitespace = integer(max_whitespace, "max_whitespace")
        if max_digits is not None:
            max_digits = integer(max_digits, "max_digits", least=1)

        def compile_() -> _core.Constraint:
            natives = [(name, constraint._native) for name, constraint in given.items()]
            native, self._warnings = _core.Constraint.json_schema(
                source, natives, lenient, max_whitespace, max_digits
            )
            return native

        self._build(
            compile_,
            schema=source,
            formats=given,
            lenient=lenient,
            max_whitespace=max_whitespace,
            max_digits=max_digits,
        )
        for warning in self._warnings:
            warnings.warn(warning, stacklevel=2)

    @classmethod
    def from_file(
        cls,
        path: str | PathLike[str],
        *,
        formats: Mapping[str, Constraint] | None = None,
        lenient: bool = False,
        max_whitespace: int | None = 64,
        max_digits: int | None = None,
        encoding: str | None = None,
    ) -> Self:
        """Read the schema from a JSON file."""
        source = read_text(path, encoding=encoding)
        with naming_file(path):
            return cls(
                source,
                formats=formats,
                lenient=lenient,
                max_whitespace=max_whitespace,
                max_digits=max_digits,
            )

    @property
    def warnings(self) -> tuple[str, ...]:
        """One remark for each keyword that `lenient=True` dropped."""
        return tuple(self._warnings)

    def parse(self, text: str) -> Any:
        """Return the value of `text`, or the model's instance. `text` must match.

        A model's own validators run here, and raise Pydantic's `ValidationError`.
        """
        text = instance(text, str, "text").strip(" \t\r\n")
        if mismatch := self.explain(text):
            raise ArgumentError(f"the text does not match the schema: {mismatch}")
        if self._model is not None:
            return self._adapter.validate_json(text)
        try:
            return json.loads(text)
        except (RecursionError, ValueError) as error:
            raise ArgumentError(f"the text is too much for Python's json: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        if self._model is None:
            return super().__reduce__()
        model = b""
        with contextlib.suppress(pickle.PicklingError, AttributeError, TypeError):
            model = self._model if isinstance(self._model, bytes) else pickle.dumps(self._model)
        return *super().__reduce__(), {"_model": model}

    @cached_property
    def _adapter(self) -> Any:
        try:
            from pydantic import TypeAdapter
        except ImportError:
            raise ConstraintError("a schema given as a type needs `pydantic` 2 or later") from None
        model = self._model
        if isinstance(model, bytes):
            try:
                model = pickle.loads(model)
            except (AttributeError, EOFError, ImportError):
                raise ConstraintError(
                    "this constraint was unpickled where its model can't be imported: "
                    "read the text with json.loads"
                ) from None
        return model if isinstance(model, TypeAdapter) else TypeAdapter(model)

    def _schema_of_model(self) -> object:
        model = self._model
        if not (isinstance(model, type) or get_origin(model) or hasattr(model, "validate_json")):
            hint = ": use from_file" if isinstance(model, PathLike) else ""
            raise ArgumentTypeError(
                f"schema must be a dict, JSON text or a type, not {type(model).__name__}{hint}"
            )
        try:
            schema = self._adapter.json_schema()
        except (NameError, RuntimeError, TypeError) as error:
            raise ConstraintError(f"Pydantic has no schema for {model!r}: {error}") from None
        _require_tags(schema)
        return schema


def _require_tags(schema: object) -> None:
    """Pydantic needs the tag of a tagged union even where it has a default, yet doesn't say so."""
    pending = [schema]
    while pending:
        match pending.pop():
            case {"discriminator": {"propertyName": str(tag)}, "oneOf": list(options)} as union:
                cast(dict[str, Any], union).setdefault("required", []).append(tag)
                pending += options
            case dict(keywords):
                pending += keywords.values()
            case list(items):
                pending += items


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Decimal) and value.is_finite():
        if Decimal(repr(float(value))) != value:
            raise ValueError(f"{value} does not fit a float; give the schema as JSON text")
        return float(value)
    raise TypeError(f"it holds a {type(value).__name__}")


_ENCODER = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=_plain)


def _as_json(schema: object) -> str:
    try:
        return _ENCODER.encode(schema)
    except RecursionError:
        raise ConstraintError(
            "the schema nests too deeply for Python's json: use $ref, or give it as JSON text"
        ) from None
    except (TypeError, ValueError) as error:
        raise ConstraintError(f"the schema is not JSON: {error}") from None
