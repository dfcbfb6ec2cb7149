"""JSON that is valid under a schema."""

import contextlib
import json
import pickle
import re
import warnings
from collections.abc import Mapping
from decimal import Decimal
from functools import cached_property
from os import PathLike
from typing import Any, Self, get_origin

from .. import _core
from .._arguments import instance, integer
from .._errors import ArgumentError, ArgumentTypeError, ConstraintError, in_context, with_hint
from .._files.faults import naming_file
from .._files.text import read_text
from .base import Constraint, checked_names, checked_text
from .json_schema_root import remark_on_root
from .partial_json import closed

_FILE_NAME = re.compile(r'[^\s{\["][^\n{]{0,4096}\.json', re.IGNORECASE)


class JsonSchema(Constraint, kind="json_schema"):
    """JSON that is valid under `schema`, with its properties in the schema's order.

    `schema` is a dict, JSON text, or a type that Pydantic knows: a model, a dataclass, a TypedDict
    or a list of them. `formats` gives values of `format` a meaning. A keyword that can't be
    enforced is refused; `lenient=True` drops it with a warning instead. `max_whitespace` bounds
    each run of whitespace, and 0 makes the text compact. `max_digits` bounds each run of digits in
    a number. A type's schema is narrowed to what Pydantic accepts, with a warning for each of
    Pydantic's checks that it can't express.
    """

    # The type that `parse` returns, if one was given. In a pickle it is itself pickled, so that
    # the constraint still opens where the type can't be imported.
    _model: Any = None
    # The type's checks that the schema leaves out. The schema alone does not tell them.
    _remarks: tuple[str, ...] = ()

    def __init__(
        self,
        schema: Mapping[str, Any] | str | bool | type[Any],
        *,
        formats: Mapping[str, Constraint] | None = None,
        lenient: bool = False,
        max_whitespace: int | None = 64,
        max_digits: int | None = None,
    ) -> None:
        given, lenient = checked_names(formats, "formats"), instance(lenient, bool, "lenient")
        if max_whitespace is not None:
            max_whitespace = integer(max_whitespace, "max_whitespace")
        if max_digits is not None:
            max_digits = integer(max_digits, "max_digits", least=1)
        if isinstance(schema, str):
            source = checked_text(schema, "the schema")
        elif isinstance(schema, dict | bool | Mapping):
            source = _as_json(schema)
        else:
            self._model = schema
            source, given = self._read_model(given, lenient, max_whitespace, max_digits)

        def compile_() -> _core.Constraint:
            natives = [(name, constraint._native) for name, constraint in given.items()]
            try:
                native, self._warnings = _core.Constraint.json_schema(
                    source, natives, lenient, max_whitespace, max_digits
                )
            except ConstraintError as error:
                raise self._advised(error, source) from None
            return native

        self._build(
            compile_,
            schema=source,
            formats=given,
            lenient=lenient,
            max_whitespace=max_whitespace,
            max_digits=max_digits,
        )
        if self._model is None and (remark := remark_on_root(schema, source)):
            self._warnings.append(remark)
        for warning in self.warnings:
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
        """What is not enforced: a dropped keyword, a check of Pydantic's, or the whole schema."""
        return (*self._remarks, *self._warnings)

    def parse(self, text: str) -> Any:
        """Return the value of `text`, or the model's instance. `text` must match.

        A model's own validators run here, and raise Pydantic's `ValidationError`.
        """
        text = instance(text, str, "text").strip(" \t\r\n")
        if mismatch := self.explain(text):
            raise ArgumentError(f"the text does not match the schema: {mismatch}")
        if self._model is not None:
            return self._adapter.validate_json(text)
        return _loaded(text)

    def parse_partial(self, text: str) -> Any:
        """Return the plain value so far of the start of a text, or None before it has begun.

        An unfinished string or number is given as far as it goes. A key without a value is not.
        """
        text = instance(text, str, "text").lstrip(" \t\r\n")
        mismatch = self.explain(text)
        if mismatch and mismatch.offset < len(text.rstrip(" \t\r\n")):
            raise ArgumentError(f"the text does not match the schema: {mismatch}")
        return _loaded(closed(text))

    def __reduce__(self) -> tuple[Any, ...]:
        if self._model is None:
            return super().__reduce__()
        model = b""
        with contextlib.suppress(pickle.PicklingError, AttributeError, TypeError):
            model = self._model if isinstance(self._model, bytes) else pickle.dumps(self._model)
        return *super().__reduce__(), {"_model": model, "_remarks": self._remarks}

    @cached_property
    def _adapter(self) -> Any:
        try:
            from pydantic import TypeAdapter
        except ImportError:
            raise ConstraintError(
                "a schema given as a type needs `pydantic` 2 or later", kind="unsupported"
            ) from None
        model = self._model
        if isinstance(model, bytes):
            try:
                model = pickle.loads(model)
            except (AttributeError, EOFError, ImportError):
                hint = "read the text with json.loads"
                raise ConstraintError(
                    f"this constraint was unpickled where its model can't be imported: {hint}",
                    kind="unsupported",
                    hint=hint,
                ) from None
        return model if isinstance(model, TypeAdapter) else TypeAdapter(model)

    def _read_model(
        self,
        formats: dict[str, Constraint],
        lenient: bool,
        max_whitespace: int | None,
        max_digits: int | None,
    ) -> tuple[str, dict[str, Constraint]]:
        """The model's schema, and `formats` with one more for each string that holds JSON."""
        model = self._model
        if not (isinstance(model, type) or get_origin(model) or hasattr(model, "validate_json")):
            hint = ": use from_file" if isinstance(model, PathLike) else ""
            raise ArgumentTypeError(
                f"schema must be a dict, JSON text or a type, not {type(model).__name__}{hint}"
            )
        try:
            adapter = self._adapter
            from .pydantic.schema import embedded, narrowed

            schema, remarks = narrowed(adapter, formats)
        except (NameError, RuntimeError, TypeError) as error:
            raise ConstraintError(
                f"Pydantic has no schema for {model!r}: {error}", kind="unsupported"
            ) from None

        def formats_of(outer: dict[str, Any]) -> dict[str, Constraint]:
            found = dict(formats)
            for name, inner in embedded(outer).items():
                source, inner_formats = _as_json(inner), formats_of(inner)
                try:
                    with warnings.catch_warnings(action="ignore"):
                        found[name] = constraint = JsonSchema(
                            source,
                            formats=inner_formats,
                            lenient=lenient,
                            max_whitespace=max_whitespace,
                            max_digits=max_digits,
                        )
                except ConstraintError as error:
                    advised = self._advised(error, source)
                    raise in_context(advised, "in a Json[...] field") from None
                remarks.extend(f"in a Json[...] field: {text}" for text in constraint.warnings)
            return found

        formats = formats_of(schema)
        self._remarks = tuple(remarks)
        return _as_json(schema), formats

    def _advised(self, error: ConstraintError, source: str) -> ConstraintError:
        keyword = (error.pointer or "").rpartition("/")[2]
        if self._model is not None and (error.kind, keyword) == ("unsupported", "uniqueItems"):
            hint = "use a list instead, or pass lenient=True, and `parse` will merge repeated items"
            return with_hint(error, ". It comes from a set: ", hint)
        if _FILE_NAME.fullmatch(source):
            return with_hint(error, "\n", "To read a JSON file, use JsonSchema.from_file(path)")
        return error


def _loaded(text: str) -> Any:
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


def _as_json(schema: object) -> str:
    try:
        return _ENCODER.encode(schema)
    except RecursionError:
        hint = "use $ref, or give it as JSON text"
        raise ConstraintError(
            f"the schema nests too deeply for Python's json: {hint}", kind="limit", hint=hint
        ) from None
    except (TypeError, ValueError) as error:
        raise ConstraintError(f"the schema is not JSON: {error}", kind="invalid") from None
