"""What the labelled cases leave out: tokens, faults, limits and storage."""

import json
import pickle
from functools import reduce
from pathlib import Path
from types import SimpleNamespace

import pytest

import tokensieve as ts
from tests.masking import END, advancing, after, allowed, byte_vocabulary, masks_allow
from tokensieve.vllm import extra_args
from tokensieve.vllm._request import constraint_of

DATA = Path(__file__).parents[1] / "data"
CALL, DONE, NOTE, QUOTE = range(257, 261)
SPECIAL = {"<|call|>": CALL, "<|done|>": DONE, "<|note|>": NOTE, '<|"|>': QUOTE}
VOCAB = byte_vocabulary(*[None] * 4, special=SPECIAL)
DIGIT = {"type": "regex", "pattern": r"\d"}


def tag(format_):
    return ts.StructuralTag({"type": "structural_tag", "format": format_})


def token(name):
    return {"type": "token", "token": name}


def takes(constraint, *parts):
    tokens = [t for part in parts for t in (part if isinstance(part, bytes) else [part])]
    return masks_allow(constraint, VOCAB, [*tokens, END])


def calls(**more):
    tags = [{"begin": "<|call|> f=", "content": DIGIT, "end": "<|done|>"}]
    return tag({"type": "triggered_tags", "triggers": ["<|call|> f"], "tags": tags, **more})


def test_a_marker_is_special_tokens_text_or_both():
    assert takes(calls(), b"So ", CALL, b" f=1", DONE, b"<|call|> f=2<|done|>")
    assert not takes(calls(), CALL, b" f=x", DONE)
    assert not takes(calls(), b"<|call|> fox")


def test_special_tokens_stand_in_free_text_unless_it_excludes_them():
    assert takes(calls(), NOTE, b"hm", CALL, b" go", DONE)
    assert not takes(calls(excludes=["<|note|>"]), NOTE)
    assert not takes(calls(excludes=["|>!"]), NOTE, b"!")
    assert not takes(calls(), CALL, b" f=", NOTE, b"1", DONE)
    assert not takes(calls(), "é".encode()[:1], NOTE, "é".encode()[1:])
    for written in ([], [CALL], [CALL, *b" f="], [0xC3]):
        matcher = after(calls() & ts.Ban(["pepsi"]), VOCAB, written)
        assert allowed(matcher, VOCAB) == advancing(matcher, VOCAB)


def test_a_trigger_that_overlaps_itself_fires_at_its_first_place():
    mention = tag({"type": "dispatch", "rules": [["@@", DIGIT]]})
    assert [mention.matches(text) for text in ("@@1", "@ @@1", "@@@1")] == [True, True, False]


def test_formats_of_tokens():
    assert takes(tag(token("<|call|>")), CALL)
    assert not takes(tag(token(CALL)), b"<|call|>")
    other = tag({"type": "exclude_token", "exclude_tokens": ["<|call|>", 97]})
    assert [takes(other, each) for each in (NOTE, 98, CALL, 97)] == [True, True, False, False]
    content = {"type": "any_tokens", "max_tokens": 2}
    thought = tag({"type": "tag", "begin": "", "content": content, "end": token(DONE)})
    assert takes(thought, NOTE, 97, DONE)
    assert not takes(thought, DONE, DONE)
    assert not takes(thought, b"abc", DONE)


def test_tags_that_tokens_trigger():
    tags = [{"begin": token(CALL), "content": DIGIT, "end": token("<|done|>")}]
    triggered = tag({"type": "token_triggered_tags", "trigger_tokens": ["<|call|>"], "tags": tags})
    assert takes(triggered, b"<|call|>x", CALL, b"1", DONE, NOTE)
    assert not takes(triggered, CALL, b"x", DONE)
    once = tag({"type": "token_dispatch", "rules": [[CALL, DIGIT]], "loop": False})
    assert takes(once, b"so", CALL, b"1")
    assert not takes(once, CALL, b"1.")


def styled(style, **properties):
    schema = {"type": "object", "properties": properties}
    return tag({"type": "json_schema", "json_schema": schema, "style": style, "any_order": True})


def test_padding_counts_towards_no_length():
    short = styled("qwen_xml", a={"type": "string", "minLength": 1, "maxLength": 2})
    values = ["\nab\n", "a", "\na", "\n", "\n\n", "\nabc\n"]
    verdicts = [short.matches(f"<parameter=a>{value}</parameter>") for value in values]
    assert verdicts == [True, True, True, False, False, False]


def test_unique_items_hold_where_quotes_are_special_tokens():
    items = {"type": "array", "items": {"enum": ["x", "y", "z"]}, "uniqueItems": True}
    pair = styled("gemma", a=items | {"minItems": 2, "maxItems": 2})

    def takes_items(*texts):
        parts = [part for text in texts for part in (b",", QUOTE, text, QUOTE)]
        return takes(pair, b"{a:[", *parts[1:], b"]}")

    assert takes_items(b"z", b"x")
    assert not any([takes_items(b"x", b"x"), takes_items(b"x"), takes_items(b"x", b"y", b"z")])


def test_a_recursive_schema_in_a_style_that_nests():
    tree = styled("minimax_m3_xml", kids={"type": "array", "items": {"$ref": "#"}})
    text = "@<kids>@<item>@<kids>@</kids>@</item>@<item>@</item>@</kids>"
    assert tree.matches(text.replace("@", "]<]minimax[>["))
    assert not tree.matches(text.replace("@</kids>", "", 1).replace("@", "]<]minimax[>["))


def _schema(schema, **more):
    return {"type": "json_schema", "json_schema": schema, **more}


def _nested(depth):
    return reduce(lambda inner, _: {"type": "optional", "content": inner}, range(depth), DIGIT)


@pytest.mark.parametrize(
    ("format_", "kind", "pointer", "message"),
    [
        ({"type": "squence"}, "invalid", "/format/type", "did you mean `sequence`"),
        ({"type": "any_text", "exclude": ["a"]}, "invalid", "/format/exclude", "`excludes`"),
        ({"type": "any_text", "excludes": [""]}, "invalid", "/format/excludes/0", "empty"),
        ({"type": "any_text", "excludes": ["a" * 70_000]}, "limit", "/format", "65536"),
        ({"type": "any_text", "max_chars": 10**10}, "limit", "/format/max_chars", "limit"),
        ({"type": "or", "elements": []}, "invalid", "/format/elements", "empty"),
        ({"type": "repeat", "min": 3, "max": 2, "content": DIGIT}, "invalid", "/format/min", "max"),
        ({"type": "regex", "pattern": "(?=a)"}, "unsupported", "/format/pattern", "look-around"),
        ({"type": "grammar", "grammar": "root ::= a"}, "syntax", "/format/grammar", "line 1"),
        (_schema({}, style="qwen"), "invalid", "/format/style", "qwen"),
        (_schema({"type": "string"}, style="glm_xml"), "invalid", "/format/json_schema", "objects"),
        (_schema({"type": "text"}), "invalid", "/format/json_schema/type", "text"),
        (
            {"type": "or", "elements": [DIGIT, _schema(False)]},
            "empty",
            "/format/elements/1/json_schema",
            "no value",
        ),
        (
            {
                "type": "token_triggered_tags",
                "trigger_tokens": [1],
                "tags": [{"begin": "a", "content": DIGIT, "end": "b"}],
            },
            "invalid",
            "/format/tags/0",
            "token format",
        ),
        (_nested(100), "limit", "/format" + "/content" * 100, "limit of 100"),
    ],
)
def test_a_fault_has_its_pointer(format_, kind, pointer, message):
    with pytest.raises(ts.ConstraintError, match=message) as caught:
        tag(format_)
    assert (caught.value.kind, caught.value.pointer) == (kind, pointer)
    assert "lenient" not in str(caught.value)


def test_a_file_with_broken_json_has_its_name_and_line(tmp_path):
    path = tmp_path / "tag.json"
    path.write_text('{"format":\n  {"type": any_text}}')
    with pytest.raises(ts.ConstraintError, match=r"tag\.json") as caught:
        ts.StructuralTag.from_file(path)
    assert (caught.value.kind, caught.value.line) == ("syntax", 2)


def test_it_opens_from_pickles_and_requests():
    bodies = [extra_args(calls()), json.loads((DATA / "tag-v1.request.json").read_bytes())]
    pickles = [pickle.dumps(calls()), (DATA / "tag-v1.pickle").read_bytes()]
    requested = [constraint_of(SimpleNamespace(extra_args=body)) for body in bodies]
    for opened in [*requested, *map(pickle.loads, pickles)]:
        assert (takes(opened, CALL, b" f=1", DONE), takes(opened, CALL, b" f")) == (True, False)


class TestFreeTextOfAfter:
    YES = ts.Choice(["yes"])

    def test_its_characters_are_bounded_and_its_special_tokens_are_not(self):
        brief = ts.After("=>", self.YES, max_characters=2)
        assert takes(brief, NOTE, "é".encode(), NOTE, b"=", NOTE, b"=>yes")
        assert not takes(brief, b"abc=>yes")
        assert not takes(brief, b"=>", NOTE, b"yes")
        assert allowed(after(brief, VOCAB, b"ab"), VOCAB) == [ord("="), *SPECIAL.values()]
        assert takes(ts.After("=>", self.YES, max_characters=0), NOTE, b"=>yes")

    def test_the_tokens_of_a_marker_may_come_earlier_in_another_order(self):
        final = ts.After("<|call|>final<|done|>", self.YES)
        assert takes(final, CALL, b"draft", DONE, b"no", CALL, b"final", DONE, b"yes")
        assert not takes(final, CALL, b"final", DONE, b"no", CALL, b"final", DONE, b"yes")

    def test_a_lesson_still_follows_the_marker(self):
        lesson = ts.After("<|done|>", ts.Words(["a", "b"]) & ts.Require(["b"]), max_characters=3)
        assert takes(lesson, NOTE, b"zz", DONE, b"a b")
        assert not takes(lesson, DONE, b"a")
