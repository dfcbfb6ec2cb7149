"""SGLang writes structural tags a little more loosely than their standard."""

import json
from typing import Any

_SCHEMA_FORMATS = ("json_schema", "qwen_xml_parameter")


def standard_tag(text: str) -> str:
    """A tool without parameters has no schema, and the older form may ask for `at_least_one`.

    A text that is malformed is returned as it is, for the engine to say what is wrong.
    """
    try:
        tag = json.loads(text)
        if tag.get("structures") is not None:
            tag = {"type": "structural_tag", "format": _triggered_tags(tag)}
        _fill_in_schemas(tag["format"])
        return json.dumps(tag)
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        return text


def _triggered_tags(older: dict[str, Any]) -> dict[str, Any]:
    tags = [
        {
            "type": "tag",
            "begin": structure["begin"],
            "content": {"type": "json_schema", "json_schema": structure.get("schema")},
            "end": structure["end"],
        }
        for structure in older["structures"]
    ]
    others = {name: value for name, value in older.items() if name not in ("type", "structures")}
    return {"type": "triggered_tags", "tags": tags, **others}


def _fill_in_schemas(format_: dict[str, Any]) -> None:
    if format_.get("type") in _SCHEMA_FORMATS and format_.get("json_schema") is None:
        format_["json_schema"] = {}
    for inner in format_.get("content"), *format_.get("elements", ()), *format_.get("tags", ()):
        if isinstance(inner, dict):
            _fill_in_schemas(inner)
