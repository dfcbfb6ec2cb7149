"""The schema of a Python type, narrowed to what Pydantic's validation accepts.

Pydantic's own JSON Schema is looser than its validation. This module imports Pydantic, so it is
itself imported only when a type is given.
"""

import json
import math
from collections.abc import Callable, Collection, Iterator
from enum import Enum
from typing import Any, cast

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticOmit, SchemaValidator, ValidationError

from ..._errors import ConstraintError, in_context
from ..base import Constraint
from . import patterns, strings

Schema = dict[str, Any]

_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_NUMERIC = _BOUNDS | {"multiple_of": "multipleOf"}
_LOWER, _UPPER = {"minimum", "exclusiveMinimum"}, {"maximum", "exclusiveMaximum"}
# Any bound rules out an exponent. This one is far from overflow, yet has few digits to compile.
_FINITE = 10**38
# So many digits survive the float through which Pydantic reads a JSON number.
_FLOAT_DIGITS = 15
_MOST_LISTED_KEYS = 1000
_EMBEDDED, _ANNOTATED = "pydantic-json-", "pydantic-field-"

# Pydantic's own names for formats, which mean nothing to JSON Schema.
_FORMATS: dict[str, Callable[[], str]] = {
    "fraction": lambda: strings.FRACTION,
    "ipv4interface": strings.ipv4_interface,
    "ipv4network": strings.ipv4_network,
    "ipv6interface": strings.ipv6_interface,
    "ipv6network": strings.ipv6_network,
    "ipvanyinterface": lambda: f"({strings.ipv4_interface()}|{strings.ipv6_interface()})",
    "ipvanynetwork": lambda: f"({strings.ipv4_network()}|{strings.ipv6_network()})",
}
# Pydantic's own validators that no schema can follow, by part of their qualified names.
_CHECKS = {
    "PathType.": "a check of the file system",
    "PaymentCardNumber.": "a card number's check digit",
    "Color.": "the syntax of a colour",
    "import_string": "that the name can be imported",
    "iana_tz": "the name of a time zone",
    "val_func": "a predicate",
}
_LENGTHS = {
    "min_length": {"string": "minLength", "array": "minItems", "object": "minProperties"},
    "max_length": {"string": "maxLength", "array": "maxItems", "object": "maxProperties"},
}


def narrowed(
    adapter: TypeAdapter[Any], formats: Collection[str]
) -> tuple[Schema, list[str], dict[str, Constraint]]:
    """The schema, a remark for each check that it leaves out, and the formats of `Annotated`.

    `formats` are the names that the user has given a meaning, which is left to stand.
    """
    remarks: list[str] = []
    annotated: dict[str, Constraint] = {}

    def generator(**options: Any) -> _Generator:
        return _Generator(formats, remarks, annotated, **options)

    schema = adapter.json_schema(schema_generator=cast(type[GenerateJsonSchema], generator))
    return schema, list(dict.fromkeys(remarks)), annotated


def embedded(schema: Schema) -> dict[str, Schema]:
    """The schemas of the `Json[...]` strings in `schema`, by the formats that stand for them."""
    definitions = schema.get("$defs", {})
    found = {}
    for part in _reachable(schema, definitions):
        if str(part.get("format")).startswith(_EMBEDDED) and "contentSchema" in part:
            content = part["contentSchema"]
            if any(inner is part for inner in _reachable(content, definitions, into_strings=True)):
                raise ConstraintError(
                    "a Json[...] field can't hold the model that it is part of", kind="unsupported"
                )
            found[part["format"]] = {**content, "$defs": definitions}
    return found


def _reachable(root: Schema, definitions: Schema, into_strings: bool = False) -> Iterator[Schema]:
    skipped = {"$defs"} if into_strings else {"$defs", "contentSchema"}
    pending: list[object] = [root]
    seen = set()
    while pending:
        match pending.pop():
            case dict(part) if id(part) not in seen:
                seen.add(id(part))
                yield part
                pending += [value for key, value in part.items() if key not in skipped]
                if isinstance(reference := part.get("$ref"), str):
                    pending.append(definitions.get(reference.removeprefix("#/$defs/")))
            case list(items):
                pending += items


class _Generator(GenerateJsonSchema):
    def __init__(
        self,
        formats: Collection[str],
        remarks: list[str],
        annotated: dict[str, Constraint],
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self._given, self._remarks, self._annotated = formats, remarks, annotated
        self._embedded_count = 0
        self._hidden: set[int] = set()
        self._field_names: dict[int, str] = {}
        # What `generate_inner` is in the midst of.
        self._place, self._owner = "the value", ""
        self._core_config: Schema = {}

    def generate_inner(self, schema: Any) -> Schema:
        outer = self._place, self._owner, self._core_config
        kind = schema["type"]
        if kind in ("model", "dataclass", "typed-dict"):
            self._owner = getattr(schema.get("cls"), "__name__", "")
            self._core_config = schema.get("config", self._core_config)
        self._place = self._field_names.get(id(schema), self._place)
        fields = _fields(schema)
        for name, field in fields.items():
            self._field_names[id(field)] = f"{self._owner}.{name}".removeprefix(".")
        try:
            result = super().generate_inner(schema)
            # Types that are built from functions state their keywords last, so they are read here.
            target = self._resolved(result)
            self._narrow_format(target, schema)
            self._restate_constraints(target)
            if kind not in ("str", "bytes"):
                self._restate_lengths(result)
                self._restate_lengths(target)
            self._narrow_function(target, schema)
            self._narrow_aliases(target, fields)
            self._narrow_hidden(target, fields)
            return result
        except PydanticOmit:
            self._hidden.add(id(schema))
            raise
        finally:
            self._place, self._owner, self._core_config = outer

    def constrained(self, result: Schema, constraint: Constraint) -> Schema:
        """`result`, whose strings must satisfy the `constraint` that annotates it."""
        if "string" not in self._types_of(result):
            hint = "annotate the strings themselves, as in list[Annotated[str, ...]]"
            raise ConstraintError(
                f"{self._place} has a constraint but is not a string: {hint}",
                kind="invalid",
                hint=hint,
            )
        known = (name for name, other in self._annotated.items() if other is constraint)
        name = next(known, f"{_ANNOTATED}{len(self._annotated) + 1}")
        self._annotated[name] = constraint
        return {**result, "allOf": [*result.get("allOf", []), {"format": name}]}

    def _resolved(self, result: Schema) -> Schema:
        if "$ref" not in result:
            return result
        # A model that is still being generated has no definition yet.
        name = self.json_to_defs_refs.get(result["$ref"])
        return result if name is None else self.definitions.get(name, result)

    def _remark(self, check: str, place: str | None = None) -> None:
        self._remarks.append(
            f"{place or self._place}: the schema can't enforce {check}, "
            "so `parse` may reject the text"
        )

    def _narrow_format(self, result: Schema, schema: Schema) -> None:
        name = result.get("format")
        if not isinstance(name, str) or name in self._given or "pattern" in result:
            return
        if name in _FORMATS:
            _match(result, _FORMATS[name]())
        elif name == "ipvanyaddress":
            result["anyOf"] = [{"format": "ipv4"}, {"format": "ipv6"}]
        elif name in ("base64", "base64url") and schema["type"] == "function-after":
            last_two = "+/" if name == "base64" else "-_"
            _match(result, strings.base64(last_two, is_text=schema["schema"]["type"] == "str"))
        elif name in ("email", "name-email") and _validator(schema).endswith("._validate"):
            # At this length no part of an address can pass its own limit.
            result["maxLength"] = min(result.get("maxLength", 64), 64)
            _match(result, strings.EMAIL if name == "email" else strings.NAME_EMAIL)

    def _restate_constraints(self, result: Schema) -> None:
        """On a union or after a validator, Pydantic writes `gt` where it means a keyword."""
        for name in (*_NUMERIC, "max_digits", "decimal_places"):
            if name not in result:
                continue
            value = result.pop(name)
            options = result.get("anyOf", [result])
            kept = [part for part in options if part.get("type") in ("integer", "number", "null")]
            has_numbers = any(part["type"] != "null" for part in kept)
            if name in _NUMERIC and has_numbers and isinstance(value, int | float):
                if "anyOf" in result:
                    # A number in a string would escape the keyword.
                    result["anyOf"] = kept
                _add(result, _NUMERIC[name], value)
            else:
                self._remark(f"{name}={value}")

    def _restate_lengths(self, result: Schema) -> None:
        """There it also writes one type's keyword for a length, whatever types the value has."""
        types = self._types_of(result)
        for name, keywords in _LENGTHS.items():
            for stated in (name, *keywords.values()):
                if stated not in result or types <= {k for k in keywords if keywords[k] == stated}:
                    continue
                length = result.pop(stated)
                for kind in types & keywords.keys():
                    _add(result, keywords[kind], length)
                # Pydantic raises a TypeError on a value that has no length.
                if types - {*keywords, "null"}:
                    _add(result, "type", [*keywords, "null"])

    def _types_of(self, result: Schema) -> set[str]:
        result = self._resolved(result)
        if "anyOf" in result:
            return {kind for option in result["anyOf"] for kind in self._types_of(option)}
        kinds = result.get("type", ["string", "array", "object", "number"])
        return {kinds} if isinstance(kinds, str) else set(kinds)

    def _narrow_hidden(self, result: Schema, fields: dict[str, Schema]) -> None:
        """Pydantic still reads a field that the schema leaves out, so it can't be an extra key."""
        properties = result.get("properties")
        for name, field in fields.items() if properties is not None else ():
            if id(field) in self._hidden and field.get("init", True):
                if field.get("required", field["schema"]["type"] != "default"):
                    raise ConstraintError(
                        f"{self._field_names[id(field)]} is required, but hidden from the schema",
                        kind="unsupported",
                    )
                if field.get("validation_alias") is None:
                    result["properties"].setdefault(name, False)

    def _narrow_function(self, result: Schema, schema: Schema) -> None:
        name = _validator(schema)
        # `Field(max_length=...)` measures a URL after Pydantic has added slashes and escapes.
        stated = schema.get("metadata", {}).get("pydantic_js_updates", {})
        if "maxLength" in stated and _wraps_url(schema):
            self._remark("max_length on the normalised URL")
        if name == "ByteSize._validate":
            for option in result.get("anyOf", []):
                if "pattern" in option:
                    option["pattern"] = f"^{strings.BYTE_SIZE}$"
        elif name and result.get("format") not in self._given:
            for part, check in _CHECKS.items():
                if part in name:
                    self._remark(check)

    def _narrow_aliases(self, result: Schema, fields: dict[str, Schema]) -> None:
        config = self._core_config
        by_name = config.get("validate_by_name") or config.get("populate_by_name")
        properties = result.get("properties")
        if properties is None or config.get("validate_by_alias") is False:
            return
        for name, field in fields.items():
            alias = field.get("validation_alias")
            if alias is None:
                continue
            paths = [[alias]] if isinstance(alias, str) else alias
            paths = paths if isinstance(paths[0], list) else [paths]
            if not by_name and all(len(path) > 1 for path in paths):
                self._remark("an AliasPath", self._field_names[id(field)])
                continue
            # Under the field's other names, an extra key would be read as the field.
            for other in [path[0] for path in paths] + ([name] if by_name else []):
                properties.setdefault(other, False)

    def _spelt(self, result: Schema, pattern: str) -> Schema:
        """`pattern` takes the place of a standard format, which spares an intersection."""
        if result.get("format") not in self._given:
            result.pop("format", None)
        return _match(result, pattern)

    def str_schema(self, schema: Any) -> Schema:
        result = super().str_schema(schema)
        if "pattern" in schema and not patterns.is_shared(schema["pattern"]):
            result = self._in_own_dialect(result, schema)
        if r"\s" in result.get("pattern", "").lower():
            _match(result, strings.AGREED_SPACES)
        strips = schema.get("strip_whitespace", self._core_config.get("str_strip_whitespace"))
        if strips and (result.get("minLength") or "pattern" in result):
            _match(result, strings.STRIPPED)
        return _match(result, strings.ASCII) if schema.get("ascii_only") else result

    def _in_own_dialect(self, result: Schema, schema: Schema) -> Schema:
        pattern = schema["pattern"]
        engine = schema.get("regex_engine", self._core_config.get("regex_engine"))
        try:
            if not isinstance(pattern, str) or engine == "python-re":
                return {**result, "pattern": patterns.from_python(pattern)}
            del result["pattern"]
            return self.constrained(result, patterns.found_by_rust(pattern))
        except ConstraintError as error:
            raise in_context(error, f"the pattern of {self._place}") from None
        except patterns.UntranslatableError:
            self._remark("what the pattern means to Python")
            return result

    def enum_schema(self, schema: Any) -> Schema:
        return self._readable(super().enum_schema(schema), schema)

    def literal_schema(self, schema: Any) -> Schema:
        return self._readable(super().literal_schema(schema), schema)

    def _readable(self, result: Schema, schema: Any) -> Schema:
        """Pydantic lists some values that it can't read from JSON, such as a tuple in an enum."""
        validator = SchemaValidator({key: schema[key] for key in schema.keys() - {"serialization"}})

        def is_read(value: object) -> bool:
            try:
                validator.validate_json(json.dumps(value))
            except ValidationError:
                return False
            return True

        listed = result["enum"] if "enum" in result else [result["const"]]
        if not (read := list(filter(is_read, listed))):
            raise ConstraintError(
                f"{self._place}: Pydantic can read none of its values from JSON", kind="unsupported"
            )
        return result if len(read) == len(listed) else {**result, "enum": read}

    def bytes_schema(self, schema: Any) -> Schema:
        result = super().bytes_schema(schema)
        encoding = self._core_config.get("val_json_bytes", "utf8")
        if encoding == "utf8":
            # The limit counts bytes, and the keyword counts characters.
            return _match(result, strings.ASCII) if "maxLength" in result else result
        if result.pop("minLength", 0) + result.pop("maxLength", 0):
            self._remark("the length of encoded bytes")
        is_hex = encoding == "hex"
        return _match(result, strings.HEX_BYTES if is_hex else strings.base64("-_", is_text=False))

    def chain_schema(self, schema: Any) -> Schema:
        result = super().chain_schema(schema)
        # A constraint on a string that follows a validator becomes a step of its own.
        for step in schema["steps"][1:]:
            inner = step.get("schema", step)
            if inner["type"] == "str":
                later = self.str_schema(inner)
                del later["type"]
                result = {**result, "allOf": [*result.get("allOf", []), later]}
        return result

    def uuid_schema(self, schema: Any) -> Schema:
        result = super().uuid_schema(schema)
        version = schema.get("version")
        return self._spelt(result, strings.uuid(version)) if version else result

    def url_schema(self, schema: Any) -> Schema:
        return self._url(super().url_schema(schema), schema)

    def multi_host_url_schema(self, schema: Any) -> Schema:
        return self._url(super().multi_host_url_schema(schema), schema)

    def _url(self, result: Schema, schema: Schema) -> Schema:
        needs_host = bool(schema.get("host_required"))
        pattern = strings.url(schema.get("allowed_schemes"), needs_host=needs_host)
        return self._spelt(result, pattern)

    def date_schema(self, schema: Any) -> Schema:
        return self._temporal(super().date_schema(schema), schema)

    def time_schema(self, schema: Any) -> Schema:
        return self._temporal(super().time_schema(schema), schema, strings.NAIVE_TIME)

    def datetime_schema(self, schema: Any) -> Schema:
        return self._temporal(super().datetime_schema(schema), schema, strings.NAIVE_DATETIME)

    def timedelta_schema(self, schema: Any) -> Schema:
        result = self._spelt({"type": "string", "format": "duration"}, strings.DURATION)
        return self._temporal(result, schema)

    def _temporal(self, result: Schema, schema: Schema, naive: str = "") -> Schema:
        if bounds := _stated_bounds(schema):
            self._remark(bounds)
        if when := schema.get("now_op"):
            self._remark(f"that it is in the {when}")
        zone = schema.get("tz_constraint")
        if isinstance(zone, int):
            self._remark("one time zone")
        return self._spelt(result, naive) if zone == "naive" else result

    def float_schema(self, schema: Any) -> Schema:
        result = super().float_schema(schema)
        if "multipleOf" in result:
            # Pydantic takes a remainder in floats, whose error grows with the quotient.
            if float(step := result["multipleOf"]).as_integer_ratio()[1] > 1024:
                self._remark(f"multiple_of={step} as floats round it")
            _within(result, 10**12)
        elif not schema.get("allow_inf_nan", self._core_config.get("allow_inf_nan", True)):
            _within(result, _FINITE)
        return _clear_of_bounds(result)

    def decimal_schema(self, schema: Any) -> Schema:
        total, places = schema.get("max_digits"), schema.get("decimal_places")
        splits: list[tuple[int | None, int | None]] = [(None, places)]
        if total is not None:
            choices = range(min(total, _FLOAT_DIGITS) + 1) if places is None else [places]
            splits = [(max(total - after, 0), min(after, total)) for after in choices]
        options = [_decimal_numbers(schema, *split) for split in splits]
        if (sign := _sign(schema)) is not None:
            digits = "|".join(strings.decimal(*split) for split in splits if split != (None, None))
            options.append(_string(f"{sign}({digits or strings.UNSIGNED})"))
        return {"anyOf": options}

    def fraction_schema(self, schema: Any) -> Schema:
        numbers = _decimal_numbers(schema, None, None)
        if (sign := _sign(schema)) is None:
            return numbers
        return {"anyOf": [numbers, _string(sign + strings.FRACTION.removeprefix("-?"))]}

    def complex_schema(self, schema: Any) -> Schema:
        return _string(strings.COMPLEX)

    def json_schema(self, schema: Any) -> Schema:
        self._embedded_count += 1
        name = f"{_EMBEDDED}{self._embedded_count}"
        return {**super().json_schema(schema), "format": name}

    def tagged_union_schema(self, schema: Any) -> Schema:
        result = super().tagged_union_schema(schema)
        # Pydantic needs the tag even where it has a default.
        if "discriminator" in result:
            result["required"] = [result["discriminator"]["propertyName"]]
        return result

    def dict_schema(self, schema: Any) -> Schema:
        result: Schema = {"type": "object"}
        if "keys_schema" in schema and (keys := self._keys(schema["keys_schema"])):
            result["propertyNames"] = keys
        values = schema.get("values_schema")
        result["additionalProperties"] = self.generate_inner(values) if values else True
        self.update_with_validations(result, schema, self.ValidationsMapping.object)
        return result

    counter_schema = frozendict_schema = ordered_dict_schema = dict_schema

    def _keys(self, schema: Schema) -> Schema:
        """Keys are strings in JSON, which Pydantic then reads as their type."""
        values = self._resolved(self.generate_inner(schema))
        listed = schema.get("expected") or schema.get("members") or []
        # It reads "1" as a member of an IntEnum, but not as Literal[1] or a plain Enum's 1.
        if listed and not any(_is_readable_key(value) for value in listed):
            raise ConstraintError(
                f"{self._place}: Pydantic can't read these keys from JSON", kind="unsupported"
            )
        return self._as_strings(values)

    def _as_strings(self, values: Schema) -> Schema:
        values = self._resolved(values)
        kind = values.get("type")
        if "enum" in values or "const" in values:
            listed = values["enum"] if "enum" in values else [values["const"]]
            texts = [value for value in listed if isinstance(value, str)]
            return {"enum": texts or [str(value) for value in listed]}
        if kind == "string":
            return {} if values.keys() <= {"type", "title", "description"} else values
        if "anyOf" in values:
            options = [option for option in values["anyOf"] if option.get("type") != "null"]
            # Where a number has a spelling as a string, that one is exact.
            exact = [option for option in options if option.get("type") != "number"]
            return {"anyOf": [self._as_strings(option) for option in exact or options]}
        if kind == "boolean":
            return {"enum": ["true", "false"]}
        if kind in ("integer", "number"):
            return self._numeric_keys(values)
        if kind is not None:
            raise ConstraintError(
                f"{self._place}: a key in JSON is a string, never an {kind}", kind="unsupported"
            )
        return values

    def _numeric_keys(self, values: Schema) -> Schema:
        limits = {name: values[keyword] for name, keyword in _NUMERIC.items() if keyword in values}
        digits = strings.UNSIGNED
        if values["type"] == "integer":
            digits = strings.NATURAL
            low = math.floor(limits["gt"]) + 1 if "gt" in limits else limits.get("ge", -math.inf)
            high = math.ceil(limits["lt"]) - 1 if "lt" in limits else limits.get("le", math.inf)
            if high - low < _MOST_LISTED_KEYS:
                keys = range(math.ceil(low), math.floor(high) + 1)
                return {"enum": [str(k) for k in keys if k % limits.get("multiple_of", 1) == 0]}
            if limits == {"ge": 1}:
                limits = {"gt": 0}
        if (sign := _sign(limits)) is None:
            self._remark("the bounds on its keys")
            sign = "-?"
        return _match({}, sign + digits)


def _fields(schema: Schema) -> dict[str, Schema]:
    if schema["type"] == "dataclass-args":
        return {field["name"]: field for field in schema["fields"]}
    return dict(schema["fields"]) if schema["type"] in ("model-fields", "typed-dict") else {}


def _validator(schema: Schema) -> str:
    """The name of the schema's function, if it is one of Pydantic's."""
    function = schema.get("function")
    function = function.get("function") if isinstance(function, dict) else None
    is_theirs = str(getattr(function, "__module__", "")).startswith("pydantic.")
    return getattr(function, "__qualname__", "") if is_theirs else ""


def _wraps_url(schema: Schema) -> bool:
    while schema["type"].startswith("function-") and "schema" in schema:
        schema = schema["schema"]
    return schema["type"] in ("url", "multi-host-url")


def _is_readable_key(value: object) -> bool:
    if isinstance(value, Enum):
        return isinstance(value, int | float) or isinstance(value.value, str)
    return isinstance(value, str)


def _string(pattern: str) -> Schema:
    return _match({"type": "string"}, pattern)


def _add(result: Schema, keyword: str, value: object) -> Schema:
    if keyword in result:
        result["allOf"] = [*result.get("allOf", []), {keyword: value}]
    else:
        result[keyword] = value
    return result


def _match(result: Schema, pattern: str) -> Schema:
    return _add(result, "pattern", f"^{pattern}$")


def _stated_bounds(schema: Schema) -> str:
    return ", ".join(f"{name}={schema[name]}" for name in _BOUNDS if schema.get(name) is not None)


def _sign(schema: Schema) -> str | None:
    """How a number in a string begins, or None if its limits concern more than its sign."""
    limits = {name: schema[name] for name in _NUMERIC if schema.get(name) is not None}
    nonzero = "(?=-?[0.]*[1-9])"
    signs = [({}, "-?"), ({"ge": 0}, ""), ({"gt": 0}, nonzero), ({"lt": 0}, nonzero + "-")]
    return next((sign for known, sign in signs if limits == known), None)


def _within(result: Schema, size: int) -> None:
    """Close each open side, well beyond any bound on the other."""
    size += sum(abs(int(result[keyword])) for keyword in result.keys() & (_LOWER | _UPPER))
    if not result.keys() & _LOWER:
        result["minimum"] = -size
    if not result.keys() & _UPPER:
        result["maximum"] = size


def _clear_of_bounds(result: Schema) -> Schema:
    """0.99999999999999999 is below 1 only until it is read as a float."""
    for exclusive, inclusive, way in [
        ("exclusiveMinimum", "minimum", math.inf),
        ("exclusiveMaximum", "maximum", -math.inf),
    ]:
        # Reaching zero by rounding takes over 300 digits.
        if result.get(exclusive):
            _add(result, inclusive, math.nextafter(result.pop(exclusive), way))
    return result


def _decimal_numbers(schema: Schema, whole: int | None, places: int | None) -> Schema:
    """The JSON numbers within the limits of `schema`, with so many digits around the point."""
    result: Schema = {"type": "number"}
    for name, keyword in _NUMERIC.items():
        if schema.get(name) is not None and math.isfinite(schema[name]):
            result[keyword] = float(schema[name])
    if places is not None:
        _add(result, "multipleOf", float(f"1e-{places}"))
    if whole == 0:
        # Pydantic counts the digit of a lone 0.
        result["not"] = {"const": 0}
    if whole is not None:
        _add(result, "minimum", math.nextafter(-(10.0**whole), 0))
        _add(result, "maximum", math.nextafter(10.0**whole, 0))
    _within(result, _FINITE if schema.get("multiple_of") is None else 10**9)
    return _clear_of_bounds(result)
