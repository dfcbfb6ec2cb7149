import itertools
import json
import pickle
import random
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

import tokensieve as ts
from tests.masking import END, allowed, byte_vocabulary, random_walk
from tokensieve._constraints.stored import store
from tokensieve.vllm._request import constraint_of, extra_args

DATA = Path(__file__).parents[1] / "data"
TOKENS = [b"a ", b" a", b"ab", b". B", b"\n\n", b"a-a"]
VOCAB = byte_vocabulary(*TOKENS)
PARTS = ["a", "a", "b", "B", "é", "1", "語", " ", " ", " ", "\n", ".", ". ", "-", '"']

UNITS = ["character", "word", "sentence"]

# What no quotation cuts, for sources that are made of those parts.
PATTERNS = {
    "character": r"\S",
    "word": r"[abBé1]+(?:(?:-|(?<=1)\.(?=1))[abBé1]+)*|\S",
}


def spans(source, unit):
    if unit != "sentence":
        return [found.span() for found in re.finditer(PATTERNS[unit], source)]
    ends = {found.end() for found in re.finditer(r'\."*(?=\s+[^\s.abé])', source)}
    ends |= {found.end() for found in re.finditer(r"\S(?=\Z| *\n *\n)", source)}
    edges = itertools.pairwise([0, *sorted(ends)])
    return [(end - len(source[start:end].lstrip()), end) for start, end in edges]


def quotations(source, unit):
    """Every one, by trying each pair of units and each way to write each run of whitespace."""
    for (start, _), (_, end) in itertools.combinations_with_replacement(spans(source, unit), 2):
        runs = re.split(r"(\s+)", source[start:end])
        ways = ({run, " "} if run.isspace() else {run} for run in runs)
        yield from map("".join, itertools.product(*ways))


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("seed", range(60))
def test_masks_agree_with_a_list_of_all_quotations(seed, unit):
    rng = random.Random(seed)
    source = "".join(rng.choices(rng.sample(PARTS, rng.randint(3, len(PARTS))), k=20)) + "a"
    quote, listed = ts.Quote(source, unit=unit), set(quotations(source, unit))
    for start, end in itertools.combinations_with_replacement(range(len(source) + 1), 2):
        for text in source[start:end], re.sub(r"\s+", " ", source[start:end]):
            assert quote.matches(text) == (text in listed), (source, text)

    whole = {text.encode() for text in listed}
    begun = {text[:length] for text in whole for length in range(len(text) + 1)}
    spellings = {byte: bytes([byte]) for byte in range(256)} | dict(enumerate(TOKENS, END + 1))
    for _ in range(5):
        matcher, text = ts.Matcher(quote, VOCAB), b""
        while True:
            onward = [token for token, more in spellings.items() if text + more in begun]
            assert allowed(matcher, VOCAB) == sorted(onward + [END] * (text in whole)), source
            if not onward:
                break
            matcher.advance(token := rng.choice(onward))
            text += spellings[token]


def test_words_are_those_of_prose():
    quote = ts.Quote("We can’t pay $3.50 for sun-dried figs, 東京.")
    assert all(map(quote.matches, ["can’t", "$3.50", "3.50", "sun-dried figs,", "京"]))
    assert not any(map(quote.matches, ["We can", "$3", "50", "dried", "fig"]))


def test_sentences():
    sentences = [
        "A title",
        '"Stop!" Mr. Li said.',
        '"Stop!" she said, e.g. at 3.50 (or later.)',
        "Well… maybe?!",
        "他说：「好。」",
        "明天到。",
    ]
    source = "{}\r\n\r\n{} {}\n{}  {}{}".format(*sentences)
    quote = ts.Quote(source, unit="sentence")
    assert quote.matches(source)
    assert all(map(quote.matches, [*sentences[:1], '"Stop!"', "Mr. Li said.", *sentences[2:]]))
    assert not any(
        map(quote.matches, ["Mr.", "Li said.", "Well…", "他说：「好。", "she said, e.g."])
    )


@pytest.mark.parametrize("unit", UNITS)
def test_a_megabyte(unit):
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshr", k=rng.randint(2, 9))) for _ in range(5000)]
    sentences = [" ".join(rng.choices(words, k=10)).capitalize() + "." for _ in range(16_000)]
    quote = ts.Quote(" ".join(sentences), unit=unit)
    assert quote.matches(" ".join(sentences[9000:9003]))
    assert not quote.matches(" ".join(sentences[9000:9004:2]))


def test_it_combines_and_keeps_to_a_budget():
    source = 'The lid was "cracked",\nand the seal was missing.'
    quote = ts.Quote(source) & ts.Require(["seal"]) & ts.Ban(["missing"])
    for seed in range(10):
        assert "seal" in quote.sample(seed=seed)
        assert len(random_walk(ts.Matcher(quote, VOCAB, 9), VOCAB, random.Random(seed))) <= 9
    field = ts.JsonSchema({"type": "string", "format": "q"}, formats={"q": ts.Quote(source)})
    assert field.matches(json.dumps('"cracked",\nand'))
    assert ts.Quote(source).explain("The lid is").column == 9


@pytest.mark.parametrize(
    ("source", "unit", "kind"),
    [
        ("", "word", "empty"),
        (" \n", "sentence", "empty"),
        ("a", "line", "invalid"),
        pytest.param("a" * (2 << 20) + "a", "word", "limit", id="large"),
    ],
)
def test_errors(source, unit, kind):
    with pytest.raises(ts.ConstraintError) as caught:
        ts.Quote(source, unit=unit)
    assert caught.value.kind == kind


def test_it_opens_from_pickles_and_requests():
    today = ts.Quote("It came late.\nWas it wet?", unit="sentence")
    bodies = [extra_args(today), json.loads((DATA / "quote-v1.request.json").read_bytes())]
    pickles = [pickle.dumps(today), (DATA / "quote-v1.pickle").read_bytes()]
    requested = [constraint_of(SimpleNamespace(extra_args=body)) for body in bodies]
    for opened in [*requested, *map(pickle.loads, pickles)]:
        assert store(opened) == store(today)
        assert (opened.matches("Was it wet?"), opened.matches("it wet?")) == (True, False)
