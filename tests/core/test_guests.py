"""Lessons in a schema's string or a grammar's rule, on a real vocabulary. The crate's own tests
compare random ones with the same texts as one automaton."""

import json
import random

import pytest

import tokensieve as ts
from tests.core.test_sides import TWELVE, in_a_field, in_a_rule, made_up
from tests.masking import advancing, after, allowed, encode, masks_allow, random_walk

STORY = (
    'My little friend had a yellow boat.\n\n"The river is by the school," said my happy mother. '
)
STORY += "In the morning I saw water in the garden from my window."


@pytest.fixture
def vocab(gpt2_tokenizer):
    return ts.Vocabulary.from_tokenizer(gpt2_tokenizer)


def lesson(required=TWELVE):
    prose = ts.Prose(words=(20, 40), sentence_words=14)
    return ts.Words.english() & ts.Require(required, inflect=True) & prose


def in_lark(body):
    source = 'start: "<" BODY ">"\n%ignore /#[^\\n]*/'
    return ts.Lark(source, rules={"BODY": body})


AS_JSON = json.dumps({"copy": STORY})
# Where a lesson stands, and a text for it there.
PLACES = {
    "a field": (in_a_field, AS_JSON),
    "a field with a length": (lambda body: in_a_field(body, maxLength=200), AS_JSON),
    "a field with a pattern": (lambda body: in_a_field(body, pattern="^[A-Z]"), AS_JSON),
    "a field after thoughts": (lambda body: ts.After("</x>", in_a_field(body)), f"Hm</x>{AS_JSON}"),
    "each string": (
        lambda body: ts.JsonSchema({"type": "array", "items": {"type": "string"}}, strings=body),
        json.dumps([STORY, STORY]),
    ),
    "a rule": (in_a_rule, f"<{STORY}>"),
    "a terminal": (in_lark, f"<{STORY}>"),
    "after free text": (lambda body: ts.Regex(r"[^\n]*\n") + body, f"A title\n{STORY}"),
    "twice": (lambda body: body + ts.Choice(["|"]) + body, f"{STORY}|{STORY}"),
}


@pytest.mark.parametrize("name", PLACES)
def test_a_lesson_is_allowed_and_judged_wherever_it_stands(name, vocab, gpt2_tokenizer):
    place, text = PLACES[name]
    constraint = place(lesson())
    assert masks_allow(constraint, vocab, [*encode(gpt2_tokenizer, text), *vocab.eos_token_ids])
    assert constraint.matches(text)
    assert constraint.matches(constraint.sample(seed=0))
    assert not constraint.matches(text.replace("boat", "ship"))
    assert constraint.explain(text.replace("friend", "fri9nd")).offset == text.index("friend") + 3


@pytest.mark.parametrize("name", PLACES)
def test_any_path_ends_in_time(name, vocab, gpt2_tokenizer):
    constraint = PLACES[name][0](lesson())
    tokens = random_walk(ts.Matcher(constraint, vocab, 70), vocab, random.Random(1))
    assert len(tokens) <= 70
    assert constraint.matches(gpt2_tokenizer.decode(tokens))


def test_the_least_budget_pays_for_escapes(vocab, gpt2_tokenizer):
    constraint = in_a_field(ts.Require(['say "hi"', "C:\\temp", "café", "one", "two"]))
    with pytest.raises(ts.BudgetError) as refusal:
        ts.Matcher(constraint, vocab, 1)
    (budget,) = (
        int(word) for word in str(refusal.value).split() if word.isdecimal() and word != "1"
    )
    tokens = random_walk(ts.Matcher(constraint, vocab, budget), vocab, random.Random(0))
    assert len(tokens) <= budget
    assert 'say "hi"' in json.loads(gpt2_tokenizer.decode(tokens))["copy"].lower()


def test_an_escape_is_read_as_its_character(vocab, gpt2_tokenizer):
    constraint = in_a_field(
        ts.Words(["café", "au"]) & ts.Require(["café"]) & ts.Regex("(?s).{1,30}")
    )
    assert constraint.matches(r'{"copy": "au\ncaf\u00E9"}')
    assert not constraint.matches(r'{"copy": "aucaf\u00e9"}')
    inside = after(constraint, vocab, encode(gpt2_tokenizer, r'{"copy": "caf\u00'))
    assert allowed(inside, vocab) == advancing(inside, vocab)
    assert {vocab.token_bytes(token) for token in allowed(inside, vocab)} == {b"e", b"E"}


@pytest.mark.parametrize("place", [in_a_field, in_a_rule])
def test_a_thousand_phrases(place, vocab, gpt2_tokenizer):
    names = made_up(1000)
    constraint, opening = place(ts.Require(names)), '{"copy": "' if place is in_a_field else "<"
    assert masks_allow(constraint, vocab, encode(gpt2_tokenizer, opening + " ".join(names[-5:])))
    assert constraint.matches(opening + " ".join(names) + ('"}' if place is in_a_field else ">"))


def test_a_grammar_with_a_lesson_has_its_warnings():
    grammar = ts.Grammar('root ::= body\nspare ::= "x"', rules={"body": lesson()})
    assert grammar.warnings == ("line 2: the rule `spare` is unused",)


def test_under_a_ban_on_the_whole_text_a_lesson_is_slow_but_stays_within_the_work_limit(
    vocab, gpt2_tokenizer
):
    constraint = in_a_field(lesson(["boat", "river", "window"])) & ts.Ban(["dragon"])
    assert masks_allow(
        constraint, vocab, encode(gpt2_tokenizer, '{"copy": "My little friend had a')
    )


def test_a_door_before_an_endless_tail_is_shut_under_a_budget(vocab):
    source = 'root ::= "x" body "y"{2000000} | "xz"'
    matcher = ts.Matcher(ts.Grammar(source, rules={"body": lesson()}), vocab, 99)
    assert {vocab.token_bytes(token) for token in allowed(matcher, vocab)} == {b"x"}


def test_a_field_that_is_too_short_for_its_lesson_is_named():
    schema = {"type": "object", "properties": {"title": {"type": "string", "maxLength": 40}}}
    with pytest.raises(ts.ConstraintError) as refusal:
        ts.JsonSchema({**schema, "required": ["title"]}, strings=lesson())
    assert (refusal.value.kind, refusal.value.pointer) == ("empty", "/properties/title")
