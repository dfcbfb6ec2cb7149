"""Notices a schema that allows all JSON by mistake, as unknown keywords are mere annotations."""

import json
import re
from collections.abc import Mapping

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
_MEMBER = re.compile(r'\s*[{,]\s*"([^"\\]*)"\s*:\s*(?:"[^"\\]*(?:\\.[^"\\]*)*")?')


def remark_on_root(schema: object, source: str) -> str | None:
    """A warning if the root has unknown keys, and no keyword that constrains. `source` is JSON."""
    if isinstance(schema, str):
        schema = _root(source)
    if not isinstance(schema, Mapping) or not _CONSTRAINING.isdisjoint(schema):
        return None
    unknown = [key for key in schema if key not in _DESCRIBING]
    if not unknown:
        return None
    names = ", ".join(json.dumps(key) for key in unknown[:3]) + (", ..." if unknown[3:] else "")
    wrappers = ("schema", "json_schema", "parameters", "input_schema")
    inner = next((key for key in wrappers if isinstance(schema.get(key), Mapping)), None)
    advice = 'If they name properties, put them in {"type": "object", "properties": {...}}'
    if inner is not None:
        advice = f'If it wraps a schema, pass only the value of "{inner}"'
    return (
        "the schema allows all JSON: its root has no keyword that constrains, and unknown keys "
        f"({names}) are ignored. {advice}"
    )


def _root(source: str) -> object:
    """The root, or None once it is known to constrain, which seldom takes parsing it all."""
    offset = 0
    while member := _MEMBER.match(source, offset):
        if member[1] in _CONSTRAINING:
            return None
        offset = member.end()
        if not member[0].endswith('"'):
            break
    try:
        return json.loads(source)
    except (RecursionError, ValueError):
        return None
