import json

import pytest

import tokensieve as ts
from tests.masking import END, JSON, advancing, after, allowed, byte_vocabulary


def test_an_error_has_a_place_a_caret_and_a_suggestion():
    with pytest.raises(ts.ConstraintError) as caught:
        ts.Grammar('root ::= x\nx ::= "語" naem\nname ::= [a-z]+')
    assert str(caught.value) == (
        "line 2, column 11: the rule `naem` is not defined; did you mean `name`?\n"
        '  x ::= "語" naem\n'
        "             ^"
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('root ::= "a" spiral\nspiral ::= "o" spiral', r"line 2.*`root`.*`spiral` can never end"),
        ('Root ::= "a"', "no rule named `root`; did you mean `Root`"),
        ('root ::= "a" (= "b") "c"', "lookahead may only end a rule"),
        ('root ::= "a"{1000000001}', "limit is 1000000000"),
        ("root ::= “a”", "straight double quotes"),
        ("root ::= <[7-3]>", "runs backwards"),
        ("root ::= \x1b[31m", r"found \\u\{1b\}"),
        ('root ::= "\ud800"', "surrogate"),
        ("#" * (2**24 + 1), "over the limit"),
    ],
    ids=range(9),
)
def test_errors_name_their_cause(source, message):
    with pytest.raises(ts.ConstraintError, match=message):
        ts.Grammar(source)


def test_a_fault_in_a_file_names_the_file(tmp_path):
    path = tmp_path / "answer.gbnf"
    path.write_bytes('answer ::= "yes"\r\n | "né"\r\n'.encode("utf-16"))
    assert ts.Grammar.from_file(path, root="answer").matches("né")
    path.write_text("root ::= (")
    with pytest.raises(ts.ConstraintError, match=r"answer\.gbnf: line 1, column 10"):
        ts.Grammar.from_file(path)


def test_warnings():
    source = 'root ::= a | loop\na ::= "1"\na ::= "2"\nspare ::= "s"\nloop ::= "x" loop'
    assert ts.Grammar(source, rules={"idle": ts.Choice(["x"])}).warnings == (
        "line 2: the rule `a` is redefined later, so this definition is ignored",
        "line 4: the rule `spare` is unused",
        "line 5: the rule `loop` is endless: it matches no text",
        'the rule "idle" in rules= is unused',
    )
    assert ts.Grammar(JSON).warnings == ()


def test_rules_can_be_other_constraints():
    words = ts.Words(["red", "fox"]) & ts.Require(["fox"])
    grammar = ts.Grammar('root ::= "<" (story | root) ">"', rules={"story": words})
    assert grammar.matches("<<Red fox.>>")
    assert not grammar.matches("<<red>>")
    assert ts.Grammar('root ::= a\na ::= "old"', rules={"a": ts.Choice(["new"])}).matches("new")


@pytest.mark.parametrize(
    ("text", "offset", "line", "column", "expected"),
    [
        ('[1,\n "é", tx]', 11, 2, 8, '"rue"'),
        ("[1", 2, 1, 3, r"[\t\n\r ,.0-9E\]e]"),
        ("1x", 1, 1, 2, "[.0-9Ee] or the end of the text"),
        ("null!", 4, 1, 5, "the end of the text"),
        ('"a\n', 2, 1, 3, r"[^\x00-\x1F]"),
    ],
)
def test_explain(text, offset, line, column, expected):
    mismatch = ts.Grammar(JSON).explain(text)
    assert (mismatch.offset, mismatch.line, mismatch.column) == (offset, line, column)
    assert mismatch.expected == expected
    assert str(mismatch).startswith(f"line {line}, column {column}: expected {expected}, found ")
    assert str(mismatch).endswith("\n  " + " " * (column - 1) + "^")


def test_explain_points_at_the_start_of_a_character():
    assert ts.Grammar('root ::= "aé"').explain("aè").offset == 1


def test_half_a_surrogate_pair_is_no_text():
    assert not ts.Grammar("root ::= .*").matches("a\ud800")
    with pytest.raises(ts.ArgumentError, match="offset 1"):
        ts.Grammar("root ::= .*").explain("a\ud800")


def test_samples_are_varied_members_and_follow_their_seed():
    grammar = ts.Grammar(JSON)
    samples = [grammar.sample(seed=seed) for seed in range(200)]
    assert {type(json.loads(text)) for text in samples} >= {dict, list, str, int, bool}
    assert samples == [grammar.sample(seed=seed) for seed in range(200)]


class TestTokenTerminals:
    THINK, AB, TAG, UNUSED = 257, 258, 259, 260
    VOCAB = byte_vocabulary(None, b"ab", b"<b>", None, special={"<think>": THINK})

    def allowed(self, source, *tokens):
        matcher = after(ts.Grammar(f"root ::= {source}"), self.VOCAB, tokens)
        assert allowed(matcher, self.VOCAB) == advancing(matcher, self.VOCAB)
        return allowed(matcher, self.VOCAB)

    def test_a_name_is_its_token_and_not_its_spelling(self):
        assert self.allowed("<think> | <b>") == [self.THINK, self.TAG]
        assert self.allowed("<think>", self.THINK) == [END]

    def test_characters_never_match_a_special_token(self):
        assert self.allowed('"<think>"') == [ord("<")]
        assert self.THINK not in self.allowed(".*")

    def test_a_terminal_starts_at_a_token_boundary(self):
        assert self.allowed('"a" <[98]>') == [ord("a")]

    def test_ids_and_ranges(self):
        assert self.allowed("<[1,5-7]> | <[999]>") == [1, 5, 6, 7]

    def test_negation_leaves_out_end_tokens_and_ids_without_a_token(self):
        assert self.allowed("!<b>") == [*range(256), self.THINK, self.AB]

    def test_a_token_can_be_read_both_ways(self):
        assert self.allowed('<b> "1" | "<b>2"', self.TAG) == [ord("1"), ord("2")]

    @pytest.mark.parametrize(
        ("source", "message"), [("<nope>", "<nope> is not one token"), ("<[256]>", "end tokens")]
    )
    def test_what_the_vocabulary_lacks_is_an_error(self, source, message):
        with pytest.raises(ts.ConstraintError, match=message):
            self.allowed(source)

    def test_only_a_matcher_can_resolve_them(self):
        grammar = ts.Grammar('root ::= "a" | <think>')
        for judge in (lambda: grammar.matches("a"), lambda: grammar.explain("a"), grammar.sample):
            with pytest.raises(ts.ConstraintError, match="token terminals"):
                judge()

    def test_a_ban_sees_their_text_and_not_a_special_token(self):
        grammar = ts.Grammar('root ::= "p" <think> [qr] | <b> | <[120]>')
        both = grammar & ts.Ban(["pq", "b"], match="anywhere")
        assert allowed(after(both, self.VOCAB, []), self.VOCAB) == [*b"px"]
        assert allowed(after(both, self.VOCAB, [*b"p", self.THINK]), self.VOCAB) == [*b"r"]


def test_rules_that_call_each_other_last_may_be_joined_with_a_recursive_grammar():
    even = ts.Grammar('root ::= ("(" odd | ")" root)?\nodd ::= "(" root | ")" odd')
    both = even & ts.Grammar('root ::= ("(" root ")")*')
    assert [both.matches(text) for text in ["(())", "()", "(("]] == [True, False, False]
