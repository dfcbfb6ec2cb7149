"""Lists, phrases and counts at once, on a real vocabulary. The crate's own tests compare random
combinations with the same texts as one automaton."""

import json
import random

import pytest

import tokensieve as ts
from tests.masking import advancing, after, allowed, encode, masks_allow, random_walk

TWELVE = ["boat", "river", "friend", "morning", "garden", "yellow"]
TWELVE += ["window", "little", "mother", "happy", "water", "school"]
STOP = ts.Regex(r"(?s).*[.!?]")


@pytest.fixture
def vocab(gpt2_tokenizer):
    return ts.Vocabulary.from_tokenizer(gpt2_tokenizer)


def lesson(required, pattern):
    return ts.Words.english() & ts.Require(required) & ts.Regex(pattern) & STOP


def in_a_field(constraint, **keywords):
    field = {"type": "string", "format": "clean", **keywords}
    schema = {"type": "object", "properties": {"copy": field}, "required": ["copy"]}
    return ts.JsonSchema(schema, formats={"clean": constraint})


def in_a_rule(constraint):
    return ts.Grammar('root ::= "<" body ">"', rules={"body": constraint})


def made_up(count):
    syllables = [consonant + vowel for consonant in "bdfgklmnprst" for vowel in "aeiou"]
    return [f"{a}{b}n".capitalize() for a in syllables for b in syllables][:count]


CASES = {
    "twelve under a cap": lambda: lesson(TWELVE, "(?s).{1,120}"),
    "a count of words": lambda: lesson(TWELVE[:3], r"\s*\S+(\s+\S+){9,14}"),
    "a least length": lambda: lesson(["boat"], "(?s).{300,}"),
    "a phrase once": lambda: lesson(TWELVE[:2], "(?s).{1,90}") & ts.AtMost("boat", 1),
    "two counts of one kind": lambda: lesson(["boat"], "(?s).{9,90}") & ts.Regex("(?s).{20,99}"),
    "prose twice": lambda: ts.Words.english() & ts.Prose(words=12) & ts.Prose(words=(5, 20)),
    "after a title": lambda: ts.Choice(["Title:"]) + lesson(TWELVE, "(?s).{1,120}"),
    "in a choice": lambda: ts.Choice(["\0"]) | lesson(TWELVE, "(?s).{1,110}"),
    "before an ending": lambda: lesson(TWELVE, "(?s).{1,110}") + ts.Regex(" [0-9]+"),
    "in a rule": lambda: in_a_rule(lesson(TWELVE[:4], "(?s).{1,110}")),
    "in a field": lambda: in_a_field(ts.Require(TWELVE), maxLength=110),
    "a banned field": lambda: in_a_field(ts.Ban(made_up(1000) + TWELVE), maxLength=60),
}


@pytest.mark.parametrize("name", CASES)
def test_any_path_through_the_masks_ends_well_and_in_time(name, vocab, gpt2_tokenizer):
    constraint = CASES[name]()
    tokens = random_walk(ts.Matcher(constraint, vocab, 60), vocab, random.Random(1))
    assert len(tokens) <= 60
    assert constraint.matches(gpt2_tokenizer.decode(tokens))
    near_the_end = after(constraint, vocab, tokens[:-3], 60)
    assert allowed(near_the_end, vocab) == advancing(near_the_end, vocab)


def test_masks_are_exact_with_one_phrase_under_a_cap(vocab, gpt2_tokenizer):
    split = lesson(["boat"], "(?s).{1,24}")
    whole = ts.Grammar("root ::= body", rules={"body": split})
    tokens = encode(gpt2_tokenizer, "We like the old boat.")
    for count in range(len(tokens)):
        ours, theirs = (after(each, vocab, tokens[:count]) for each in (split, whole))
        assert allowed(ours, vocab) == allowed(theirs, vocab)


@pytest.mark.parametrize("marker", ["", "</think>"])
def test_a_thousand_required_items_come_in_any_order(marker, vocab, gpt2_tokenizer):
    names = made_up(1000)
    required = ts.After(marker, ts.Require(names)) if marker else ts.Require(names)
    text = marker + " " + ", ".join(reversed(names))
    assert masks_allow(required, vocab, [*encode(gpt2_tokenizer, text), *vocab.eos_token_ids])
    assert required.matches(text)
    assert repr(names[0])[1:-1] in str(required.explain(text.removesuffix(names[0])))


NO, SIGNATURE = ts.Choice(["No."]), ts.Choice(["\nThe end"])
# How a body is placed, and how its text then is.
APART = {
    "in a choice": (lambda body: body | NO, "{}"),
    "before an ending": (lambda body: body + SIGNATURE, "{}\nThe end"),
    "in all of those": (lambda body: ts.After("@", (NO | body) + SIGNATURE), "So @{}\nThe end"),
}
WITHIN = {
    "in a rule": (in_a_rule, "<{}>"),
    "in a field": (in_a_field, '{{"copy": "{}"}}'),
}


def follows(constraint, vocab, tokens, max_tokens):
    matcher = ts.Matcher(constraint, vocab, max_tokens)
    tokens = [*tokens, *vocab.eos_token_ids]
    return all(token in allowed(matcher, vocab) and matcher.advance(token) for token in tokens)


@pytest.mark.parametrize("name", APART | WITHIN)
def test_a_lesson_has_room_wherever_it_stands(name, vocab, gpt2_tokenizer):
    place, frame = (APART | WITHIN)[name]
    body = ts.Require(["boat", "swim", "river"]) & ts.Prose(words=(60, 90), sentence_words=18)
    text = "The boat was on the river." + " We like to swim in the sun all day." * 7
    assert follows(place(body), vocab, encode(gpt2_tokenizer, frame.format(text)), 140)


@pytest.mark.parametrize("name", APART)
@pytest.mark.parametrize("max_tokens", [None, 2000])
def test_hundreds_of_phrases_in_a_choice_or_a_sequence(name, max_tokens, vocab, gpt2_tokenizer):
    (place, frame), names = APART[name], made_up(300)
    constraint, text = place(ts.Require(names)), frame.format(" ".join(reversed(names)))
    assert masks_allow(constraint, vocab, encode(gpt2_tokenizer, text)[:50])
    assert after(constraint, vocab, encode(gpt2_tokenizer, text), max_tokens).is_accepting
    assert constraint.matches(text)
    assert constraint.matches(constraint.sample(seed=1))
    assert not constraint.matches(text.replace(names[7], ""))


@pytest.mark.parametrize("name", WITHIN)
def test_dozens_of_phrases_in_a_rule_or_a_field(name, vocab, gpt2_tokenizer):
    (place, frame), names = WITHIN[name], made_up(30)
    tokens = encode(gpt2_tokenizer, frame.format("The " + " ".join(reversed(names))))
    assert follows(place(ts.Require(names)), vocab, tokens, len(tokens) + 10)


@pytest.mark.parametrize("name", WITHIN)
def test_a_sentence_can_end_there_while_many_phrases_are_owed(name, vocab, gpt2_tokenizer):
    place, frame = WITHIN[name]
    body = ts.Require(TWELVE) & ts.Prose(words=(10, 90))
    text = "The " + "a little. The " * 5 + " ".join(TWELVE) + "."
    assert masks_allow(place(body), vocab, encode(gpt2_tokenizer, frame.format(text)))


@pytest.mark.parametrize("name", WITHIN)
def test_too_many_phrases_in_one_product_are_refused_before_the_text_begins(name, vocab):
    constraint = WITHIN[name][0](ts.Require(made_up(129))) & ts.Ban(["dragon"])
    with pytest.raises(ts.ConstraintError, match=r"129 required phrases .* is 128") as refusal:
        ts.Matcher(constraint, vocab)
    assert refusal.value.kind == "limit"


def test_a_choice_needs_the_budget_of_its_shortest_branch(vocab, gpt2_tokenizer):
    constraint = ts.Require(TWELVE) | NO
    with pytest.raises(ts.BudgetError) as refusal:
        ts.Matcher(constraint, vocab, 1)
    assert refusal.value.enough == 2
    assert follows(constraint, vocab, encode(gpt2_tokenizer, "No."), 2)


def test_a_large_count_of_a_phrase():
    at_most = ts.AtMost("the", 50_000)
    assert at_most.matches("the dog. " * 50_000)
    assert at_most.explain("the dog. " * 50_001).offset == 9 * 50_000 + len("the")


def test_what_plainly_cannot_fit_is_refused_when_it_is_built():
    with pytest.raises(ts.ConstraintError) as refusal:
        lesson(TWELVE, "(?s).{1,60}")
    assert refusal.value.kind == "empty"


def test_combinations_share_the_caches_of_their_list(vocab, gpt2_tokenizer):
    words, tokens = ts.Words(made_up(3000) + TWELVE), encode(gpt2_tokenizer, "little yellow boat")
    live = [after(words & ts.Ban(["pepsi"]), vocab, tokens)]
    assert allowed(live[0], vocab)
    first = vocab.cache_bytes
    for name in made_up(10):
        live.append(after(words & ts.Ban([name]), vocab, tokens))
        assert allowed(live[-1], vocab)
    assert vocab.cache_bytes < 3 * first


def test_caches_stay_level_over_many_combinations(vocab):
    words, sizes = ts.Words.english(extra=made_up(300)), []
    for name in made_up(300):
        assert allowed(ts.Matcher(words & ts.Require([name]) & STOP, vocab, 20), vocab)
        sizes.append(vocab.cache_bytes)
    assert sizes[-1] < 1.1 * sizes[20]


def test_a_ban_in_a_field_holds_up_to_its_last_character(vocab, gpt2_tokenizer):
    constraint = in_a_field(ts.Ban(["cat"], match="word"), maxLength=7)
    for copy, is_allowed in [("a cat", False), ("a cats", True), ("one cat", False)]:
        tokens = encode(gpt2_tokenizer, json.dumps({"copy": copy}))
        assert masks_allow(constraint, vocab, tokens) == is_allowed
    before_the_word = after(constraint, vocab, encode(gpt2_tokenizer, '{"copy": "one'))
    assert encode(gpt2_tokenizer, " cat")[0] not in allowed(before_the_word, vocab)


def test_a_matcher_knows_what_is_owed_and_how_much_room_is_left(vocab, gpt2_tokenizer):
    constraint = lesson(["boat", "red  apple", "river"], "(?s).{10,80}")
    tokens = encode(gpt2_tokenizer, "A river and a boat")
    owed, counts, needed, left = after(constraint, vocab, tokens, 20)._progress()
    assert owed == [["red apple"]]
    assert counts == [("characters", 18, 10, 80)]
    assert (needed, left) == (len(encode(gpt2_tokenizer, " red apple.")), 20 - len(tokens))
