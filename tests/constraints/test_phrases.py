import random
import re

import pytest

import tokensieve as ts
from tests.masking import END, JSON, after, allowed, byte_vocabulary, masks_allow, random_walk


def occurrences(phrase, text, match="word"):
    """Count with `re`. For the characters used here, `\\w` is a word character."""
    body = r"\s+".join(map(re.escape, phrase.split()))
    left = r"(?<!\w)" if match != "anywhere" and phrase[0].isalnum() else ""
    right = r"(?!\w)" if match == "word" and phrase[-1].isalnum() else ""
    return len(re.findall(left + body + right, text, re.IGNORECASE))


@pytest.mark.parametrize("seed", range(40))
def test_phrase_constraints_equal_a_regex_search(seed):
    rng = random.Random(seed)
    phrases = rng.sample(["a", "ab", "a a", "a b", "é", "#a", "a#", "#", "b1", "a ab"], 2)
    times, match = rng.randint(0, 2), rng.choice(["start", "word", "anywhere"])
    ban, require = ts.Ban(phrases, match=match), ts.Require(phrases)
    at_most = ts.AtMost(phrases[0], times)
    for _ in range(400):
        text = "".join(rng.choices("aaAbéÉ1#  \n", k=rng.randint(0, 10)))
        assert ban.matches(text) == (not any(occurrences(p, text, match) for p in phrases)), text
        assert require.matches(text) == all(occurrences(p, text) for p in phrases), text
        assert at_most.matches(text) == (occurrences(phrases[0], text) <= times), text


def test_a_ban_reads_apostrophes_and_accents_either_way():
    ban = ts.Ban(["L'Oréal"])
    assert not any(map(ban.matches, ["l’oréal", "L'ORE\u0301AL"]))
    assert ban.matches("L'Oreal")


@pytest.mark.parametrize("emoji", ["😀", "❤️", "✔️", "1️⃣"])
def test_an_emoji_is_no_part_of_a_word(emoji):
    assert not ts.Ban(["pepsi"]).matches(f"I {emoji}Pepsi")
    assert not ts.Ban(["❤️"], match="word").matches("I ❤️you")
    assert ts.Ban(["pepsi"]).matches("e\u0301pepsi")


@pytest.mark.parametrize(
    ("constraint", "text", "told"),
    [
        (ts.Ban(["pepsi"]), "I like Pepsi a lot", 'found "i" in "Pepsi"'),
        (ts.Ban(["cat"], match="word"), "a cat, too", 'found "," after "cat"'),
        (ts.Words(["photo"]), "photosynthesis", 'found "s" in "photosynthesis"'),
        (ts.Require(["cat", "dog"]), "a cat", 'adding " dog" would complete it'),
        (ts.Choice(["yes"]), "y", 'expected "es", found the end of the text\n'),
    ],
)
def test_a_mismatch_names_the_word(constraint, text, told):
    assert told in str(constraint.explain(text))


def test_a_search_leaves_a_branch_that_only_grows_the_stack():
    nested = ts.Grammar('root ::= [ab] ("ba" | root) "("*')
    assert (nested & ts.Ban(["ab"], match="anywhere")).matches("bba")


def test_ban_from_file(tmp_path):
    path = tmp_path / "rivals.txt"
    path.write_text("# rivals\nZorva Cola\nC++\n")
    ban = ts.Ban.from_file(path, match="word")
    assert [ban.matches(text) for text in ("zorva  cola", "c++", "Zorva Colas")] == [0, 0, 1]


def test_a_ban_holds_under_any_tokenization(gpt2_tokenizer):
    vocab, rng = ts.Vocabulary.from_tokenizer(gpt2_tokenizer), random.Random(0)
    ids = {vocab.token_bytes(token): token for token in range(vocab.size)}

    def spelt(text):
        while text:
            cut = rng.choice([n for n in range(1, len(text) + 1) if text[:n] in ids])
            yield ids[text[:cut]]
            text = text[cut:]

    ban = ts.Ban(["tapestry"])
    for _ in range(200):
        assert not masks_allow(ban, vocab, spelt(rng.choice([b"a tapestry", b"a TapESTry"])))
        assert masks_allow(ban, vocab, spelt(b"a tapestr y"))


def test_choice_is_exact():
    choice = ts.Choice(["yes", "yes!", "", "no"])
    assert [choice.matches(text) for text in ("yes", "yes!", "", "Yes", "ye")] == [1, 1, 1, 0, 0]


class TestAfter:
    ANSWER = ts.After("</think>", ts.Choice(["yes", "no"]))

    def test_only_the_first_marker_counts(self):
        assert self.ANSWER.matches("hm </thin </think>yes")
        assert not self.ANSWER.matches("</think>maybe</think>yes")
        assert not self.ANSWER.matches("yes")

    def test_the_marker_may_end_inside_a_token(self):
        vocab = byte_vocabulary(b">yes", b">maybe")
        tokens = allowed(after(self.ANSWER, vocab, b"hm</think"), vocab)
        assert (257 in tokens, 258 in tokens, END in tokens) == (True, False, False)

    @pytest.mark.parametrize("also", [ts.Ban([]), ts.Ban(["no"])])
    def test_the_marker_may_be_a_special_token(self, also):
        vocab = byte_vocabulary(None, special={"</think>": 257})
        matcher = after(self.ANSWER & also, vocab, [*b"hm ", 257])
        assert bytes(allowed(matcher, vocab)) == (b"ny" if also.matches("no") else b"y")


class TestCombinations:
    VOCAB = byte_vocabulary()

    def test_a_word_that_can_only_end_banned_is_never_begun(self):
        both = ts.Words(["pepsi", "tea"]) & ts.Ban(["pepsi"])
        assert ord("p") not in allowed(after(both, self.VOCAB, b"tea "), self.VOCAB)

    def test_a_bracket_that_can_never_close_is_never_opened(self):
        both = ts.Grammar(JSON) & ts.Ban(["}"])
        assert {*b"[{"} & {*allowed(after(both, self.VOCAB, b"[["), self.VOCAB)} == {*b"["}

    def test_either_of_two_bans(self):
        one = ts.Ban(["x"]) | ts.Ban(["y"])
        assert [one.matches(text) for text in ("x x", "y", "x y")] == [True, True, False]

    @pytest.mark.parametrize(
        ("a", "b", "message"),
        [
            (ts.Words(["tea"]), ts.Require(["coffee"]), "no text satisfies"),
            (ts.Require(["tea"]), ts.Ban(["tea"]), "no text satisfies"),
            (ts.Grammar('root ::= "(" root? ")"'), ts.Ban(["()"]), "no text satisfies"),
            (ts.Grammar(JSON), ts.Grammar('root ::= "[" root? "]"'), "two recursive"),
        ],
    )
    def test_impossible_intersections(self, a, b, message):
        with pytest.raises(ts.ConstraintError, match=message):
            a & b

    def test_walks_on_a_real_vocabulary_meet_no_dead_end(self, gpt2_tokenizer):
        vocab, rng = ts.Vocabulary.from_tokenizer(gpt2_tokenizer), random.Random(0)
        rules = ts.Ban(["the", "a"]) & ts.Require(["good dog"]) & ts.AtMost("dog", 1)
        for constraint in (ts.Words.english() & rules, ts.Grammar(JSON) & rules):
            for _ in range(10):
                tokens = random_walk(ts.Matcher(constraint, vocab, 12), vocab, rng)
                assert constraint.matches(gpt2_tokenizer.decode(tokens))


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: ts.Ban("pepsi"), ts.ConstraintError, "not one string"),
        (lambda: ts.Ban(["a", " "]), ts.ConstraintError, "phrase 2"),
        (lambda: ts.Ban(["a"], match="whole"), ts.ConstraintError, "whole"),
        (lambda: ts.Require("a"), ts.ConstraintError, "not one string"),
        (lambda: ts.AtMost("a", -1), ts.ArgumentError, "times"),
        (lambda: ts.Choice([]), ts.ConstraintError, "no string"),
        (lambda: ts.After("", ts.Choice(["a"])), ts.ConstraintError, "marker"),
        (lambda: ts.After("x", "a"), ts.ArgumentTypeError, "Constraint"),
    ],
)
def test_bad_arguments(build, error, message):
    with pytest.raises(error, match=message):
        build()


def test_any_form_or_one_of_a_list_pays_for_an_item():
    required = ts.Require(["give up", ["ox", "goose"]], inflect=True)
    assert required.matches("The geese gave up.")
    assert required.matches("Oxen: giving up?")
    assert not required.matches("The geese gave in.")
    assert not ts.Require(["give up", ["ox", "goose"]]).matches("The geese gave up.")


def test_case_may_count():
    once = ts.Require(["US"], case_sensitive=True) & ts.AtMost("US", 1, case_sensitive=True)
    assert [once.matches(text) for text in ["us in the US", "us", "US, US"]] == [True, False, False]


@pytest.mark.parametrize(("item", "message"), [([], "no phrase"), (["a", " "], "2 .* is blank")])
def test_an_item_needs_phrases(item, message):
    with pytest.raises(ts.ConstraintError, match=message):
        ts.Require(["first", item])


def test_an_item_that_the_list_rules_out_is_named():
    with pytest.raises(ts.ConstraintError, match="rule out the required phrase 'swim'"):
        _ = ts.Words(["ran"]) & ts.Require(["run", "swim"], inflect=True)
