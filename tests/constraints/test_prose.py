"""Whole sentences and their counts. The crate's own tests hold the masks to the whole form."""

import pickle
import random
from pathlib import Path

import pytest

import tokensieve as ts
from tests.masking import END, byte_vocabulary, masks_allow, random_walk

BYTES = byte_vocabulary()


def verdicts(constraint, text):
    """By `matches`, `explain`, the masks, and as a part of another constraint."""
    return {
        constraint.matches(text),
        constraint.explain(text) is None,
        masks_allow(constraint, BYTES, [*text.encode(), END]),
        (constraint | ts.Choice(["\0"])).matches(text),
    }


@pytest.mark.parametrize(
    ("text", "words", "sentences"),
    [
        (" Tom isn't home.\n\n", 3, 1),
        ("A well-known cafe opens at 7:30, and sells 1,200 buns at $0.75.", 12, 1),
        ("Mrs. Park met Dr. Wu in St. Ives.", 8, 1),
        ("I saw Mrx. Then I left.", 6, 2),
        ('"Run!" he cried. "Why?" She sat down.', 7, 3),
        ("Well... maybe. Well… Maybe!", 4, 3),
        ("What?! (It was late.) 3 cats left.", 7, 3),
        ("The boys' ball—a red one—fell.\nIt broke.", 9, 2),
        ("‘Yes,’ she said, 'twas me 😀.", 5, 1),
        ("Tea & cake cost 50% more/less.", 6, 1),
        ("Эта кошка спит. שלום לך.", 5, 2),
        ("我用iPhone拍照。他说：“好！”", 8, 2),
    ],
)
def test_words_and_sentences_are_counted(text, words, sentences):
    exact = {"words": (words, words), "sentences": (sentences, sentences)}
    assert verdicts(ts.Prose(**exact, characters=(len(text), len(text))), text) == {True}
    assert not ts.Prose(words=(words + 1, None)).matches(text)
    assert not ts.Prose(sentences=(sentences + 1, None)).matches(text)
    assert not ts.Prose(words=words - 1).matches(text)
    assert not ts.Prose(characters=len(text) - 1).matches(text)


@pytest.mark.parametrize(
    "text",
    [
        *["", " ", "No end", "no capital.", "One. two.", "Hi Mr.", "  Two spaces.", "Done. "],
        *["Red,green.", "Red ,green.", "One.Two.", "A  gap.", "A\nline.", "One.\n\n\nTwo."],
        *['An "open quote.', "A (nested (pair)).", "A stray) one.", '"Over.\nTwo lines."'],
        *["A *bold* one.", "A # sign.", "A | bar.", "An_under score.", "A\ttab."],
    ],
)
def test_what_is_no_prose(text):
    assert verdicts(ts.Prose(), text) == {False}


@pytest.mark.parametrize(
    ("text", "fits"),
    [("We ran. They all sat.", True), ("Go. They sat.", False), ("We ran. Go.", False)],
)
def test_the_bounds_on_a_sentence_hold_for_each(text, fits):
    assert verdicts(ts.Prose(sentence_words=(2, 3)), text) == {fits}
    assert not ts.Prose(sentence_words=(2, 3)).matches("We ran. They all sat down.")


@pytest.mark.parametrize(
    ("counts", "kind", "message"),
    [
        ({"words": (5, 4)}, "invalid", "least of words"),
        ({"words": 0}, "empty", "can't fill"),
        ({"words": 3, "sentences": (4, 9)}, "empty", "can't fill"),
        ({"words": (21, None), "sentences": 4, "sentence_words": 5}, "empty", "can't hold"),
        ({"words": (10, None), "characters": 10}, "empty", "characters"),
        ({"sentences": 10**12}, "limit", "sentences is over the limit of 10000"),
    ],
)
def test_impossible_counts_are_named(counts, kind, message):
    with pytest.raises(ts.ConstraintError, match=message) as refusal:
        ts.Prose(**counts)
    assert refusal.value.kind == kind


@pytest.mark.parametrize("count", [-1, "5", 2.5, True, (1, 2, 3), (None, 5)])
def test_a_malformed_count_is_refused(count):
    with pytest.raises((ts.ArgumentError, ts.ArgumentTypeError), match="words"):
        ts.Prose(words=count)


def test_any_path_through_a_lesson_ends_in_time(gpt2_tokenizer):
    vocab = ts.Vocabulary.from_tokenizer(gpt2_tokenizer)
    prose = ts.Prose(words=(20, 30), sentences=(3, 6), sentence_words=8)
    lesson = ts.Words.english(size=1000) & ts.Require(["go", "water"], inflect=True) & prose
    for seed in range(3):
        tokens = random_walk(ts.Matcher(lesson, vocab, 50), vocab, random.Random(seed))
        assert len(tokens) <= 50
        assert lesson.matches(gpt2_tokenizer.decode(tokens))
        assert lesson.matches(lesson.sample(seed=seed))


def test_prose_may_fill_a_field_of_a_recursive_schema():
    schema = {"type": "object", "properties": {"a": {"type": "string", "format": "text"}}}
    schema = ts.JsonSchema(schema, formats={"text": ts.Prose(words=3)}) & ts.Ban(["cat"])
    assert schema.matches('{"a": "\\"Go,\\" we said."}')
    assert not schema.matches('{"a": "We said go now."}')


def test_a_pickle_of_version_1_opens_with_its_options():
    stored = (Path(__file__).parents[1] / "data" / "lesson-v1.pickle").read_bytes()
    lesson = pickle.loads(stored)
    assert lesson.matches("Mia ran to 中国人.")
    others = ["MIA ran to 中国人.", "Mia ran to 中国人", "Mia ran Mia.", "Mia to 中国人."]
    assert not any(map(lesson.matches, others))
