import json
import pickle
import random
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

import tokensieve as ts
from tests.masking import END, advancing, allowed, byte_vocabulary, masks_allow, random_walk
from tokensieve._constraints.stored import store
from tokensieve.vllm._request import constraint_of, extra_args

DATA = Path(__file__).parents[1] / "data"
BYTES = byte_vocabulary()
COMMENTS = "\n%import common (WS, WS_INLINE, NEWLINE, CPP_COMMENT, SH_COMMENT)\n"


@pytest.mark.parametrize(
    ("source", "good", "bad"),
    [
        (r'start: "\/\b\d\ud83d\ude00\U0001F600"', ["/\b\\d😀😀"], ["\\/\b\\d😀😀"]),
        ('start: "a" \\\n  "b" (\n"c"\n| "d"\n)', ["abc", "abd"], ["a"]),
        ('start: "a"~2\nA: "b"', ["aa"], ["a"]),
        ('start: a-b->c\na-b: "x"', ["x"], [""]),
        ("start: /a  # first\n b/x /^c$/m /é/iu", ["abcÉ"], ["a bcé"]),
        ("start: /<.*?>/", ["<a>b>"], ["<a"]),
        ("start:/a/i", ["A"], ["b"]),
        ('start: T\nT: "a" & "b" | "c"', ["c"], ["a", "b"]),
        ('start: T\nT: "x" ~"a"', ["x", "xaa"], ["xa"]),
        ('start: T\nT: (~"a")~2 & /a*/', ["", "aa"], ["a"]),
        ('start: n{"a"}\nn{x}: "(" n{x} ")" | x', ["a", "((a))"], ["(a"]),
        ('start: t{u{"a"}}\nt{x}: x x\nu{t}: t "!"\n%ignore " "', ["a ! a!"], ["a!"]),
        ('start: t{"a"}\nt{x}: x\n%extend t{x}: x "!"', ["a", "a!"], ["!"]),
        ('start: INT\n%import common.INT\n%import common.INT\n%extend INT: "x"', ["1", "x"], [""]),
        ('start: a "!"\na[suffix=END]: /.*/\nEND: /;+|,/', ["x;!", "x,!"], ["x;;!", "x!"]),
        ('start: a "!"\na[lazy]: "x" /y+/\n%ignore " "', [" xy !"], ["x y!", "xyy!"]),
        ('start: a+ /.*/\na[stop=";", capture="a"]: /.*/', ["x;;y", "x;"], ["x"]),
        ('start: "a" %json {"const": [1]} "b"\n%ignore "_"', ["_a_[ 1]_b_"], ["a[_1]b"]),
        ('start: "a" %lark { start: "b" "c" }\n%ignore " "', ["a bc "], ["ab c"]),
        ('start: %regex {"substring_words": "a_b,. c"}', ["a_b", ",. c", ""], ["a", ". c"]),
        ('start: %regex {"substring_chunks": ["a", "", "ab", "b"]}', ["aab", "abb"], ["aa"]),
        ('start: "a" | start2\nstart2: "b" start2', ["a"], ["b"]),
        ("start: ESCAPED_STRING\n%import common.ESCAPED_STRING", ['"\n\\""'], ['"a"b"', '"\\"']),
    ],
)
def test_syntax(source, good, bad):
    grammar = ts.Lark(source)
    for text in good + bad:
        assert grammar.matches(text) == (text in good), text
        assert masks_allow(grammar, BYTES, [*text.encode(), END]) == (text in good), text


@pytest.mark.parametrize(
    ("source", "good", "bad"),
    [
        (
            'start: "a" "b"\n%ignore WS\n%ignore CPP_COMMENT',
            ["//x\na//y\n//z\nb//", "a // b\r\nb"],
            ["a // b", "//ab"],
        ),
        (
            'start: ("a" NEWLINE)+\n%ignore WS_INLINE\n%ignore SH_COMMENT',
            ["a # x\na\n", "a\n# x\r", "a#\r\n"],
            ["a # x", "# a\n"],
        ),
        (
            'start: "a" /x*/ "b"\n%ignore NEWLINE | SH_COMMENT',
            ["a#\nb", "ax#b\nb"],
            ["a#b", "a#xb"],
        ),
        ('start: "a" "\\nb"\n%ignore /\\s*;[^\\r\\n]*/', ["a;x\n ;y\nb"], ["a;x\n b"]),
    ],
)
def test_an_ignored_comment_runs_to_the_end_of_its_line(source, good, bad):
    test_syntax(source + COMMENTS, good, bad)


@pytest.mark.parametrize(
    ("source", "kind", "line", "column", "words"),
    [
        ('start: "a"\n  | greting\ngreeting: "b"', "syntax", 2, 5, "did you mean `greeting`"),
        ("start: INT", "syntax", 1, 8, "%import common.INT"),
        ('start: "a"\nspare: missing', "syntax", 2, 8, "`missing` is not defined"),
        ('start: "a"\nt{x}: y', "syntax", 2, 7, "`y` is not defined"),
        ('top: "a"', "syntax", 1, 1, "`start` is not defined"),
        ("", "syntax", 1, 1, "`start` is not defined"),
        ('start: "a"\nstart: "b"', "syntax", 2, 1, "twice, first on line 1"),
        ('start: INT\nINT: "1"\n%import common.INT', "syntax", 3, 16, "twice"),
        ('start: A\nA: "a" B?\nB: A', "syntax", 2, 1, "`A` contains itself"),
        ("start: A\nA: A", "syntax", 2, 1, "`A` contains itself"),
        ('start: "é" (\n"a"\nb: "c"', "syntax", 1, 12, "never closed"),
        ('start: ("a"]', "syntax", 1, 12, r"expected \)"),
        ('start: "a\nb: "c"', "syntax", 1, 8, "never closed"),
        ("start: /a\nb: /c/", "syntax", 1, 8, "never closed"),
        ('start: "a"\n  "b"', "syntax", 2, 3, r"begins with \|"),
        ("start: 'a'", "syntax", 1, 8, "double quotes"),
        ('start: myRule\nmyRule: "a"', "syntax", 1, 8, "mixes cases"),
        ('Root ::= "a"', "syntax", 1, 6, "GBNF"),
        ('start: "z".."a"', "syntax", 1, 8, "backwards"),
        ('start: "aa".."z"', "syntax", 1, 8, "one character"),
        ('start: "a"~3..2', "syntax", 1, 11, "exceeds"),
        (r'start: "\ud83d"', "syntax", 1, 9, "no character"),
        ("start: /a/l", "syntax", 1, 11, "flag `l`"),
        ("start: /a(/i", "syntax", 1, 10, "unclosed group"),
        ('start: T\nT: "a" &', "syntax", 2, 8, "each side"),
        ("start: t\nt{x}: x", "syntax", 1, 8, "takes 1 argument, not 0"),
        ('start: "a"\n%extend b: "b"', "syntax", 2, 9, "`b` is not defined"),
        ("%import common.NUMBR", "syntax", 1, 16, "did you mean `NUMBER`"),
        ('start: %json {\n"a": }', "syntax", 2, 6, "not JSON"),
        ('start: A\nA: b\nb: "x"', "unsupported", 2, 4, "can't hold the rule `b`"),
        ('start: "a"\n%ignore start', "unsupported", 2, 9, "can't hold the rule"),
        ('start[lazy]: b\nb: "x"', "unsupported", 1, 14, "lazy"),
        ("start: A\nA: <s>", "unsupported", 2, 4, "token"),
        ("start: A\nA: %json {}", "unsupported", 2, 4, "%json"),
        ('start: "a" & "b"', "unsupported", 1, 12, "&"),
        ("start: /a(?=b)/", "unsupported", 1, 10, "look-around"),
        ("start: A\n%declare A", "unsupported", 2, 1, "%declare"),
        ("%import .local (A)", "unsupported", 1, 9, "local"),
        ("start[max_tokens=2]: /a/", "unsupported", 1, 7, "max_tokens"),
        ("start[temperature=0.5]: /a/", "unsupported", 1, 7, "temperature"),
        ('start[stop=""]: /a/', "unsupported", 1, 12, "stop"),
        ('start: a ";"\na[stop=";"]: /.*/', "unsupported", 2, 1, "stop="),
        (
            'start: b "x"? c\nb: a\nc: S\na[stop=";"]: /.*/\nS: "; "\n%ignore " "',
            "unsupported",
            4,
            1,
            "stop=",
        ),
        ('start: (";" a)+\na[stop=";"]: /.*/', "unsupported", 2, 1, "stop="),
        ("start: a::0", "unsupported", 1, 9, "parametric"),
        ("start: @other", "unsupported", 1, 8, "@name"),
        ("start: %int_ranges {}", "unsupported", 1, 8, "%int_ranges"),
        ('%llguidance {"ignore_once": true}', "unsupported", 1, 1, "ignore_once"),
        ('start: %regex {"type": "number"}', "unsupported", 1, 8, '"type"'),
        ('start: %json {"x-guidance": {}}', "unsupported", 1, 8, "x-guidance"),
        ('start: %regex {"substring_words": 1}', "invalid", 1, 8, "substring_words"),
        ('start: "a" start', "empty", 1, 1, "it can never end"),
        ('start: b\nb: "(" b ")"\n%ignore " "', "empty", 2, 1, "`b` can never end"),
        ('start: A\nA: "a" & "b"', "empty", 2, 1, "`A` matches none"),
        ('start: "a"~1000000001', "limit", 1, 12, "too large"),
        ('start: t{"a"}\nt{x}: x | t{u{x}}\nu{x}: x x', "limit", None, None, "steps"),
    ],
)
def test_errors(source, kind, line, column, words):
    with pytest.raises(ts.ConstraintError, match=words) as caught:
        ts.Lark(source)
    assert caught.value.kind == kind
    assert line is None or (caught.value.line, caught.value.column) == (line, column)


def test_a_fault_in_a_schema_has_a_line_and_a_pointer():
    with pytest.raises(ts.ConstraintError, match="uniqueItems") as caught:
        ts.Lark('start: a\na: %json {"type": "array", "uniqueItems": true}')
    assert (caught.value.line, caught.value.pointer) == (2, "/uniqueItems")


NESTINGS = {
    "groups": lambda n: "start: " + '("a" | "b" ' * n + ")" * n,
    "options": lambda n: "start: " + '["a" ' * (n // 2) + "]" * (n // 2) + "?" * (n // 2),
    "repeats": lambda n: 'start: "a"' + "?" * n,
    "arguments": lambda n: "t{x}: x\nstart: " + "t{" * n + '"a"' + "}" * n,
    "blocks": lambda n: "start: %lark {\n" * n + 'start: "a"' + "}" * n,
}


@pytest.mark.parametrize("nesting", NESTINGS)
def test_depth_is_bounded_and_fits_a_small_stack(nesting):
    verdicts = []
    threading.stack_size(512 << 10)
    try:
        thread = threading.Thread(
            target=lambda: verdicts.append(ts.Lark(NESTINGS[nesting](100)).matches("a"))
        )
        thread.start()
    finally:
        threading.stack_size(0)
    thread.join()
    assert verdicts == [True]
    for depth in 102, 100_000:
        with pytest.raises(ts.ConstraintError, match="limit of 100") as caught:
            ts.Lark(NESTINGS[nesting](depth))
        assert caught.value.kind == "limit"


def test_names_chain_to_any_length():
    links = "".join(f"r{n}: r{n + 1}\nT{n}: T{n + 1}\n" for n in range(20_000))
    assert ts.Lark(f'start: r0\n{links}r20000: T0\nT20000: "a"').matches("a")


def test_size_is_bounded():
    with pytest.raises(ts.ConstraintError, match="over the limit"):
        ts.Lark('start: "a"' + " " * (16 << 20))


def test_token_terminals():
    vocab = byte_vocabulary(None, None, special={"<s>": 257, "<t>": 258})
    grammar = ts.Lark('start: <s> <[97,258]> <[^0-257]> <[*]>\n%ignore " "')
    assert masks_allow(grammar, vocab, [257, 32, 97, 258, 5, END])
    assert not masks_allow(grammar, vocab, [*b"<s>"])
    assert not masks_allow(grammar, vocab, [257, 258, 257])


def test_given_rules_outrank_the_source_and_hold_no_ignored_text():
    given = {"pet": ts.Choice(["cat"]), "AGE": ts.Regex("[0-9]+")}
    grammar = ts.Lark('top: pet T\npet: "dog"\nT: AGE "y"\n%ignore " "', start="top", rules=given)
    assert grammar.matches(" cat 12y ")
    assert not any(map(grammar.matches, ["dog 1y", "c at 1y", "cat 1 y"]))
    with pytest.raises(ts.ConstraintError, match="did you mean `pet`"):
        ts.Lark('start: pet\npet: "dog"', rules={"pat": given["pet"]})


def test_it_combines_explains_and_keeps_to_a_budget():
    sums = ts.Lark('start: start "+" start | "(" start ")" | /[0-9]/\n%ignore " "')
    both = sums & ts.Ban(["7"], match="anywhere")
    assert both.explain("(1 + 7)").column == 6
    vocab, rng = byte_vocabulary(b"1+", b") ", b"(("), random.Random(0)
    for seed in range(20):
        assert sums.matches(both.sample(seed=seed))
        matcher = ts.Matcher(both, vocab, 12)
        assert allowed(matcher, vocab) == advancing(matcher, vocab)
        assert len(random_walk(matcher, vocab, rng)) <= 12


def test_files_and_paths(tmp_path):
    path = tmp_path / "g.lark"
    path.write_text('top: "é"\r\n  | "b"\r\n', encoding="utf-16")
    assert ts.Lark.from_file(path, start="top").matches("é")
    with pytest.raises(ts.ConstraintError, match=r"g\.lark.*`start`"):
        ts.Lark.from_file(path)
    for source in path, "g.lark", r"C:\grammars\g":
        with pytest.raises(ts.TokensieveError, match=r"Lark\.from_file"):
            ts.Lark(source)


@pytest.mark.parametrize(
    "source", ["start: /a/i", '// note\n?start: "a"', "%import common.WS\n", 'a[lazy]: "a"']
)
def test_grammar_recognises_lark(source):
    with pytest.raises(ts.ConstraintError, match="looks like Lark"):
        ts.Grammar(source)


def test_it_opens_from_pickles_and_requests():
    today = ts.Lark('top: pet+\n%ignore " "', start="top", rules={"pet": ts.Choice(["cat"])})
    bodies = [extra_args(today), json.loads((DATA / "lark-v1.request.json").read_bytes())]
    pickles = [pickle.dumps(today), (DATA / "lark-v1.pickle").read_bytes()]
    requested = [constraint_of(SimpleNamespace(extra_args=body)) for body in bodies]
    for opened in [*requested, *map(pickle.loads, pickles)]:
        assert store(opened) == store(today)
        assert (opened.matches("cat cat"), opened.matches("c at")) == (True, False)
