"""Seeded comparisons with the `lark` package's Earley parser, and with plain definitions."""

import contextlib
import itertools
import json
import random
import re

import pytest

import tokensieve as ts

lark = pytest.importorskip("lark")

# The package tries the shorter matches of a regex only by cutting its longest one, and ignores only
# the longest. With these, that finds every split.
TERMINALS = ['"a"', '"b"', '"ab"', '"B"i', '"a".."c"', "/[ab]+/", "/c+a?/", "WORD", "PAIR"]
PRELUDE = 'WORD: /a[bc]*/\nPAIR: ("a" | "c")~2\nlisted{x, y}: x (y x)*\n'
IGNORED = ["", '%ignore " "', "%ignore / +/", "%ignore /[ \\n]+/\n%ignore /#[^\\n]*/"]


def accepts(parser, text):
    try:
        parser.parse(text)
    except lark.UnexpectedInput:
        return False
    return True


def earley(source):
    return lark.Lark(source, lexer="dynamic_complete", ambiguity="forest")


def item(rng, depth):
    match rng.randrange(9 if depth else 4):
        case 0 | 1 | 2:
            return rng.choice(TERMINALS)
        case 3:
            return rng.choice(["start", "one", "two"])
        case 4:
            return f"[{options(rng, depth - 1)}]"
        case 5:
            return f"listed{{{item(rng, 0)}, {item(rng, 0)}}}"
        case _:
            return f"({options(rng, depth - 1)}){rng.choice(['', '?', '*', '+', '~2', '~1..2'])}"


def options(rng, depth):
    sequences = ([item(rng, depth) for _ in range(rng.randint(1, 2))] for _ in range(2))
    return " | ".join(map(" ".join, sequences))


def random_grammar(rng, ignored):
    while True:
        rules = [f'{name}: {options(rng, 1)} | "c" "b"' for name in ("start", "one", "two")]
        source = "\n".join([*rules, PRELUDE, ignored])
        # The package refuses a rule in which two options come out the same.
        with contextlib.suppress(lark.GrammarError):
            return source, earley(source)


def mutated(rng, text, alphabet):
    at = rng.randint(0, len(text))
    return text[:at] + rng.choice(["", *alphabet]) + text[at + rng.randrange(2) :]


@pytest.mark.parametrize("seed", range(60))
def test_random_grammars_agree_with_earley(seed):
    rng = random.Random(seed)
    source, theirs = random_grammar(rng, IGNORED[seed % 4])
    ours = ts.Lark(source)
    texts = ["".join(rng.choices("aabbcc #\n", k=rng.randrange(7))) for _ in range(30)]
    texts += [ours.sample(seed=number)[:8] for number in range(15)]
    texts += [mutated(rng, text, "abc ") for text in texts if ours.matches(text)]
    for text in texts:
        assert ours.matches(text) == accepts(theirs, text), (source, text)


COMMON = """CNAME CPP_COMMENT CR C_COMMENT DECIMAL DIGIT ESCAPED_STRING FLOAT HEXDIGIT INT
LCASE_LETTER LETTER LF NEWLINE NUMBER SH_COMMENT SIGNED_FLOAT SIGNED_INT SIGNED_NUMBER SQL_COMMENT
UCASE_LETTER WORD WS WS_INLINE _EXP"""


@pytest.mark.parametrize("name", COMMON.split())
def test_common_terminals_agree_with_the_package(name):
    source, rng = f"start: {name}\n%import common.{name}", random.Random(0)
    ours, pattern = ts.Lark(source), re.compile(earley(source).terminals[0].pattern.to_regexp())
    texts = [ours.sample(seed=seed)[: rng.choice([3, 200])] for seed in range(100)]
    texts += [mutated(rng, text, '09.eE+-_gG"\\*/# \t\r\n\f\vé') for text in texts * 10]
    texts += ["/* */ */", "/***/", "/*/", '"\\\\"', '"a"b"']
    for text in texts:
        # Only the package keeps a line feed out of a string.
        if name != "ESCAPED_STRING" or "\n" not in text:
            first = pattern.match(text)
            assert ours.matches(text) == bool(first and first.end() == len(text)), text


@pytest.mark.parametrize("seed", range(30))
def test_substrings_are_the_runs_of_chunks(seed):
    rng = random.Random(seed)
    chunks = rng.choices(["a", "b", "ab", "aa"], k=rng.randrange(12))
    runs = {"".join(chunks[a:b]) for a in range(13) for b in range(13)}
    grammar = ts.Lark(f"start: %regex {json.dumps({'substring_chunks': chunks})}")
    short = ("".join(text) for size in range(7) for text in itertools.product("ab", repeat=size))
    for text in [*sorted(runs), *short]:
        assert grammar.matches(text) == (text in runs), (chunks, text)
