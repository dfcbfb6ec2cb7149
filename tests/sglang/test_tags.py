import json

import pytest

import tokensieve as ts
from tokensieve.sglang._tags import standard_tag


@pytest.mark.parametrize("at_least_one", [False, True])
def test_the_older_form_as_sglang_sends_it(at_least_one):
    older = {
        "type": "structural_tag",
        "structures": [{"begin": "<f>", "schema": None, "end": "</f>"}],
        "triggers": ["<f"],
        "at_least_one": at_least_one,
    }
    tag = ts.StructuralTag(standard_tag(json.dumps(older)))
    assert tag.matches('<f>{"a": 1}</f>')
    assert not tag.matches("<f>a</f>")
    assert tag.matches("No call.") is not at_least_one


def test_a_missing_schema_is_any_json_but_a_schemas_own_data_is_left_alone():
    data = {"type": "json_schema"}
    elements = [{"type": "json_schema"}, {"type": "json_schema", "json_schema": {"const": data}}]
    spec = {"type": "structural_tag", "format": {"type": "sequence", "elements": elements}}
    assert ts.StructuralTag(standard_tag(json.dumps(spec))).matches("[]" + json.dumps(data))


@pytest.mark.parametrize("text", ["{", "[]", "{}", '{"structures": [1]}', "[" * 100_000], ids=len)
def test_a_malformed_tag_is_left_for_the_engine_to_explain(text):
    assert standard_tag(text) == text
