"""The root of a schema: an API's wrapper around it, or keys that leave it allowing all JSON."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from .._errors import ConstraintError
from .json_text import as_json

_CONSTRAINING = frozenset(
    re.findall(
        r"\S+",
        """
        type enum const format pattern minLength maxLength
        minimum maximum exclusiveMinimum exclusiveMaximum multipleOf
        items prefixItems additionalItems unevaluatedItems minItems maxItems uniqueItems
        contains minContains maxContains
        properties required additionalProperties patternProperties unevaluatedProperties
        propertyNames minProperties maxProperties dependencies dependentRequired dependentSchemas
        allOf anyOf oneOf not if then else $ref $dynamicRef $recursiveRef
        """,
    )
)
_DESCRIBING = frozenset(
    re.findall(
        r"\S+",
        """
        $schema $id id $anchor $dynamicAnchor $recursiveAnchor $vocabulary $comment
        $defs definitions title description default examples deprecated readOnly writeOnly
        contentEncoding contentMediaType contentSchema
        """,
    )
)
# A key with a plain value, or a key alone. Most schemas give `type` before anything that nests.
_MEMBER = re.compile(r'\s*[{,]\s*"([^"\\]*)"\s*:\s*(?:"([^"\\]*(?:\\.[^"\\]*)*)")?')
_WRAPPER_TYPES = ("json_schema", "json_object", "function")
_WRAPPING = ("json_schema", "function", "schema", "parameters", "input_schema", "inputSchema")


def unwrapped(schema: object, source: str) -> tuple[str, str | None]:
    """The JSON of the schema itself, and any warning about its root. `source` is JSON."""
    root = inner = _root(source) if isinstance(schema, str) else schema
    while isinstance(inner, Mapping) and (wrapped := _wrapped_in(inner)) is not None:
        inner = wrapped
    return source if inner is root else as_json(inner), _remark(inner)


def _wrapped_in(outer: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """What a response format or a tool holds, if `outer` is one."""
    is_typed = outer.get("type") in _WRAPPER_TYPES
    if not is_typed and not _CONSTRAINING.isdisjoint(outer):
        return None
    nested = [key for key, value in outer.items() if isinstance(value, Mapping)]
    keys = [key for key in nested if key in _WRAPPING]
    # A name that is itself a schema is more likely a property.
    if len(keys) == 1 and (is_typed or isinstance(outer.get("name"), str) or keys == nested):
        wrapped: Mapping[str, Any] = outer[keys[0]]
        return wrapped
    if outer.get("type") == "json_object":
        return {"type": "object"}
    if is_typed:
        hint = 'pass the schema itself, which such a wrapper holds under "schema" or "parameters"'
        raise ConstraintError(
            f"this is an API's wrapper with no schema in it: {hint}",
            kind="invalid",
            pointer="/type",
            hint=hint,
        )
    return None


def _remark(schema: object) -> str | None:
    """A warning if the root has unknown keys, and no keyword that constrains."""
    if not isinstance(schema, Mapping) or not _CONSTRAINING.isdisjoint(schema):
        return None
    unknown = [key for key in schema if key not in _DESCRIBING]
    if not unknown:
        return None
    names = ", ".join(json.dumps(key) for key in unknown[:3]) + (", ..." if unknown[3:] else "")
    return (
        "the schema allows all JSON: its root has no keyword that constrains, and unknown keys "
        f"({names}) are ignored. If they name properties, put them in "
        '{"type": "object", "properties": {...}}'
    )


def _root(source: str) -> object:
    """The root, or None once it is known to constrain, which seldom takes parsing it all."""
    offset = 0
    while member := _MEMBER.match(source, offset):
        if member[1] in _CONSTRAINING and member[2] not in _WRAPPER_TYPES:
            return None
        offset = member.end()
        if not member[0].endswith('"'):
            break
    try:
        return json.loads(source, parse_float=Decimal)
    except (RecursionError, ValueError):
        return None
