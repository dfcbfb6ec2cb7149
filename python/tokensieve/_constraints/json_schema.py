"""JSON that is valid under a schema."""

import contextlib
import json
import pickle
import re
import warnings
from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from typing import Any, Literal, Self, get_origin

from .. import _core
from .._arguments import instance, integer
from .._errors import ArgumentError, ArgumentTypeError, ConstraintError, in_context, with_hint
from .._files.faults import naming_file
from .._files.text import read_text
from .base import Constraint, checked_names, checked_text, if_set, sides
from .json_schema_root import unwrapped
from .json_text import as_json, loaded
from .partial_json import closed

_Order = Literal["schema", "any"]
_FILE_NAME = re.compile(r'[^\s{\["][^\n{]{0,4096}\.json', re.IGNORECASE)


class JsonSchema(Constraint, kind="json_schema"):
    """Allows only JSON that is valid under a JSON Schema, of drafts 4 to 2020-12.

    The model doesn't see the schema, so describe it in the prompt. Whatever is not enforced gets a
    `UserWarning`, and is listed in `warnings`.

    The schema of a Python type is narrowed to what Pydantic accepts. In such a type,
    `Annotated[str, constraint]` constrains one field. A constraint inside a string always applies
    to the string's characters, before they are escaped.

    Args:
        schema: A dict, JSON text, or a type that Pydantic 2 knows, such as a model, a dataclass, a
            `TypedDict` or a list of them. A response format or a tool, as an API wraps it, stands
            for the schema inside it.
        formats: A constraint for the strings of each named `format`, as in
            `{"simple": ts.Words.english()}`. It may replace a standard format.
        lenient: Whether to drop a keyword that can't be enforced, with a warning, instead of
            refusing the schema. A dropped `oneOf` is read as `anyOf`. The output may then be
            invalid.
        max_whitespace: The longest run of whitespace, so that a model can't loop on it. 0 makes the
            text compact, and None lifts the limit.
        max_digits: The longest run of digits in a number, apart from the schema's constants.
        order (str): With `"schema"`, an object's keys come in the order of its `properties`. With
            `"any"`, they come in any order, and each declared one at most once.
        extra_keys: With `False`, an object that has `properties` gets no other keys, unless
            `additionalProperties`, `patternProperties` or `unevaluatedProperties` speaks of them.
            The parts of an `allOf` count as one object.
        strings: A constraint on each string value that has no `enum`, `const`, `pattern` or
            `format`. A `Ban`, alone or as a side of `&`, also holds in those with a pattern or a
            format.

    Raises:
        ConstraintError: The schema is malformed, is too large, allows no value, or has a keyword
            that can't be enforced. The error's `pointer` names the place.
        ArgumentError: `order` is unknown, or a limit is out of range.
    """

    _has_json = True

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
        order: _Order = "schema",
        extra_keys: bool = True,
        strings: Constraint | None = None,
    ) -> None:
        given, lenient = checked_names(formats, "formats"), instance(lenient, bool, "lenient")
        if max_whitespace is not None:
            max_whitespace = integer(max_whitespace, "max_whitespace")
        if max_digits is not None:
            max_digits = integer(max_digits, "max_digits", least=1)
        if instance(order, str, "order") not in ("schema", "any"):
            raise ArgumentError(f'order must be "schema" or "any", not {order!r:.40}')
        options = {
            "lenient": lenient,
            "max_whitespace": max_whitespace,
            "max_digits": max_digits,
            **if_set(
                order=None if order == "schema" else order,
                extra_keys=None if instance(extra_keys, bool, "extra_keys") else False,
                strings=None if strings is None else instance(strings, Constraint, "strings"),
            ),
        }
        remark = None
        if isinstance(schema, str):
            source, remark = unwrapped(schema, checked_text(schema, "the schema"))
        elif isinstance(schema, dict | bool | Mapping):
            source, remark = unwrapped(schema, as_json(schema))
        else:
            self._model = schema
            source, given = self._read_model(given, options)

        def compile_() -> _core.Constraint:
            native_options = {
                "formats": [(name, constraint._native) for name, constraint in given.items()],
                "lenient": lenient,
                "max_whitespace": max_whitespace,
                "max_digits": max_digits,
                "any_order": order == "any",
                "closes_objects": not extra_keys,
                "strings": strings and strings._native,
                "ban": strings and _bans_in(strings),
            }
            try:
                native, self._warnings = _core.Constraint.json_schema(source, native_options)
            except ConstraintError as error:
                raise self._advised(error, source) from None
            return native

        self._build(compile_, schema=source, formats=given, **options)
        self._warnings += filter(None, [remark])
        self._warnings += (
            f"no string has the format {name!r}, so its constraint in formats= is not enforced"
            for name in given
            if not _has_format(source, name)
        )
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
        order: _Order = "schema",
        extra_keys: bool = True,
        strings: Constraint | None = None,
        encoding: str | None = None,
    ) -> Self:
        """Read a JSON Schema from a file.

        Args:
            path: The file to read.
            formats: As in `JsonSchema`.
            lenient: As in `JsonSchema`.
            max_whitespace: As in `JsonSchema`.
            max_digits: As in `JsonSchema`.
            order (str): As in `JsonSchema`.
            extra_keys: As in `JsonSchema`.
            strings: As in `JsonSchema`.
            encoding: The file's encoding, such as `"cp1251"`. Unicode and Windows-1252 need none.

        Returns:
            The schema.

        Raises:
            FileError: The file is missing or can't be read.
            ConstraintError: The file can't be decoded, or `JsonSchema` refuses it. The message
                names the file.
            ArgumentError: The encoding is unknown.
        """
        source = read_text(path, encoding=encoding)
        with naming_file(path):
            return cls(
                source,
                formats=formats,
                lenient=lenient,
                max_whitespace=max_whitespace,
                max_digits=max_digits,
                order=order,
                extra_keys=extra_keys,
                strings=strings,
            )

    @property
    def warnings(self) -> tuple[str, ...]:
        """A message for each thing that is not enforced.

        The causes are a keyword that `lenient` dropped or that belongs to another draft, a check of
        Pydantic's that the schema can't express, a name in `formats` that no string has, and a root
        whose keys are all unknown.
        """
        return (*self._remarks, *self._warnings)

    def parse(self, text: str) -> Any:
        """Check a complete text, and turn it into a Python value.

        Args:
            text: The JSON text. Whitespace around it is ignored.

        Returns:
            An instance of the type if the schema was given as one, and otherwise plain data.

        Raises:
            ArgumentError: The text does not match, or is too much for Python's `json`.
            pydantic.ValidationError: The value fails a check of the type that the schema can't
                express, such as a validator of your own.
            ConstraintError: The constraint was unpickled where its type can't be imported.
        """
        text = instance(text, str, "text").strip(" \t\r\n")
        if mismatch := self.explain(text):
            raise ArgumentError(f"the text does not match the schema: {mismatch}")
        if self._model is not None:
            return self._adapter.validate_json(text)
        return loaded(text)

    def parse_partial(self, text: str) -> Any:
        """Turn the start of a text, as a stream gives it, into the value so far.

        An unfinished string or number is given as far as it goes, and a key that has no value yet
        is left out. Each call reads the whole text.

        Args:
            text: The start of a JSON text.

        Returns:
            Plain data, even if the schema was given as a type, or None before a value has begun.

        Raises:
            ArgumentError: No text that matches begins in this way.
        """
        text = instance(text, str, "text").lstrip(" \t\r\n")
        mismatch = self.explain(text)
        if mismatch and mismatch.offset < len(text.rstrip(" \t\r\n")):
            raise ArgumentError(f"the text does not match the schema: {mismatch}")
        return loaded(closed(text))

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
        self, formats: dict[str, Constraint], options: dict[str, Any]
    ) -> tuple[str, dict[str, Constraint]]:
        """The model's schema, and `formats` with one more for each string that needs one."""
        model = self._model
        # A TypeAdapter, a NewType and an alias each have one of these.
        is_like_type = any(
            hasattr(model, n) for n in ("validate_json", "__supertype__", "__value__")
        )
        if not (isinstance(model, type) or get_origin(model) or is_like_type):
            hint = ": use from_file" if isinstance(model, PathLike) else ""
            raise ArgumentTypeError(
                f"schema must be a dict, JSON text or a type, not {type(model).__name__}{hint}"
            )
        try:
            adapter = self._adapter
            from .pydantic.schema import embedded, narrowed

            schema, remarks, annotated = narrowed(adapter, formats)
        except (NameError, RuntimeError, TypeError) as error:
            raise ConstraintError(
                f"Pydantic has no schema for {model!r}: {error}", kind="unsupported"
            ) from None

        def formats_of(outer: dict[str, Any]) -> dict[str, Constraint]:
            found, own_source = formats | annotated, as_json(outer)
            # What the user gave stays at the top, where an unused name gets its warning.
            found = {
                name: constraint
                for name, constraint in found.items()
                if _has_format(own_source, name) or (outer is schema and name in formats)
            }
            for name, inner in embedded(outer).items():
                source, inner_formats = as_json(inner), formats_of(inner)
                try:
                    with warnings.catch_warnings(action="ignore"):
                        found[name] = constraint = JsonSchema(
                            source, formats=inner_formats, **options
                        )
                except ConstraintError as error:
                    advised = self._advised(error, source)
                    raise in_context(advised, "in a Json[...] field") from None
                remarks.extend(f"in a Json[...] field: {text}" for text in constraint.warnings)
            return found

        formats = formats_of(schema)
        self._remarks = tuple(remarks)
        return as_json(schema), formats

    def _advised(self, error: ConstraintError, source: str) -> ConstraintError:
        keyword = (error.pointer or "").rpartition("/")[2]
        if self._model is not None and (error.kind, keyword) == ("unsupported", "uniqueItems"):
            hint = "use a list instead, or pass lenient=True, and `parse` will merge repeated items"
            return with_hint(error, ". It comes from a set: ", hint)
        if _FILE_NAME.fullmatch(source):
            return with_hint(error, "\n", "To read a JSON file, use JsonSchema.from_file(path)")
        return error


def _has_format(source: str, name: str) -> bool:
    spellings = (re.escape(json.dumps(name, ensure_ascii=is_ascii)) for is_ascii in (True, False))
    return bool(re.search(rf'"format"\s*:\s*(?:{"|".join(spellings)})', source))


def _bans_in(strings: Constraint) -> _core.Constraint | None:
    bans = [side._native for side in sides(strings) if side._kind == "ban"]
    return _core.Constraint.all_of(bans) if bans else None
