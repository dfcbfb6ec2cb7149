"""`Regex`, against Python's own engine."""

import itertools
import pickle
import random
import re

import pytest

import tokensieve as ts

TEXTS = ["".join(text) for size in range(5) for text in itertools.product("aé \n", repeat=size)]
# Each in our dialect and in Python's.
ASSERTIONS = [
    ("^", "^"),
    ("$", r"\Z"),
    ("(?m:^)", "(?m:^)"),
    ("(?m:$)", "(?m:$)"),
    (r"\b", r"\b"),
    (r"\B", r"(?!\b)"),
    (r"(?-u:\b)", r"(?a:\b)"),
    (r"\<", r"\b(?=\w)"),
    (r"\>", r"\b(?<=\w)"),
]
ATOMS = [
    "a",
    "é",
    " ",
    "\n",
    "a ",
    ".",
    "(?s:.)",
    r"\w",
    r"\W",
    r"\s",
    "[^a]",
    "[a ]",
    "(?i:É)",
    "",
]
COUNTS = ["*", "+", "?", "*?", "{2}", "{0}", "{0,2}", "{1,3}", "{0,3}", "{2,}", "{3,4}"]


def random_pattern(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(ASSERTIONS) if rng.random() < 0.25 else (rng.choice(ATOMS),) * 2
    parts = [random_pattern(rng, depth - 1) for _ in range(rng.randint(2, 3))]
    if rng.random() < 0.35:
        count = rng.choice(COUNTS)
        return tuple(f"(?:{body}){count}" for body in parts[0])
    joint = rng.choice(["", "|"])
    return tuple(f"({joint.join(dialect)})" for dialect in zip(*parts, strict=True))


@pytest.mark.parametrize("seed", range(6))
def test_random_patterns_agree_with_python(seed):
    rng = random.Random(seed)
    for _ in range(150):
        ours, theirs = random_pattern(rng, 3)
        judge = re.compile(theirs)
        expected = [text for text in TEXTS if judge.fullmatch(text)]
        try:
            regex = ts.Regex(ours)
        except ts.ConstraintError as error:
            if expected or "no text" not in str(error):
                raise
            continue
        assert [text for text in TEXTS if regex.matches(text)] == expected, ours
        sample = regex.sample(seed=seed)
        # The two engines differ on which rare characters are words and spaces.
        assert judge.fullmatch(sample) or not (sample.isascii() and sample.isprintable()), ours


@pytest.mark.parametrize(
    ("pattern", "accepted", "rejected"),
    [
        ("on|off|offline", ["on", "offline"], ["offl", ""]),
        (r"^[A-F]{2}$|^\d{3}$", ["AF", "042", "٠٤٢"], ["AF042", "AF\n"]),
        ("<.+?>x??", ["<a><b>", "<a>x"], ["<>", "<a"]),
        (r"[a-z ]{0,500}\bend\b.*", ["end", "the end."], ["bend", "the ending"]),
        (r"(?Rm)a$\s*^b", ["a\r\nb", "a\rb"], ["a \r\nb", "ab"]),
        (r"(?Rm)a\r^\nb|c", ["c"], ["a\r\nb"]),
        (r"(\b\w+\b ?){2,1000}", ["a b", "ab " * 1000], ["ab", "a " * 1001]),
        (r"[\p{Greek}&&\p{Lu}]", ["Ω"], ["ω", "A"]),
        (r"(\w+ ?){2,}", ["ab", "a bc "], ["a", "a  b"]),
        ("(a*b+|c{2,})+", ["aabbcc", "ccc"], ["ba", "bc"]),
        ("a{100000}", ["a" * 100_000], ["a" * 99_999]),
    ],
)
def test_matches_in_full(pattern, accepted, rejected):
    regex = pickle.loads(pickle.dumps(ts.Regex(pattern)))
    assert all(map(regex.matches, accepted))
    assert not any(map(regex.matches, rejected))


@pytest.mark.parametrize(
    ("pattern", "named"),
    [
        ("(?!000)[0-9]{3}", "column 1: look-around"),
        ("a(?<=a)", "column 2: look-around"),
        (r"([a-z]+)=\1", "column 10: backreference"),
        (r"(?-u:\xFF)", "invalid UTF-8"),
        ("a{2000000000}", "column 2: this count is over the limit"),
        ("(" * 5000 + ")" * 5000, "nested"),
        (r"\w" * 10_001, "named classes"),
        (r"a\bb", "no text"),
        ("a^b", "no text"),
    ],
    ids=range(9),
)
def test_refuses_by_name(pattern, named):
    with pytest.raises(ts.ConstraintError, match=named):
        ts.Regex(pattern)


def test_an_error_points_at_its_character():
    with pytest.raises(ts.ConstraintError) as caught:
        ts.Regex("éé[a")
    assert str(caught.value) == "line 1, column 3: unclosed character class\n  éé[a\n    ^"
