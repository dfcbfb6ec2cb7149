import pickle
from pathlib import Path

import pytest

import tokensieve as ts
from tokensieve._constraints.stored import restore, store

TEXTS = ["", "hm|(Dogs ran 3!)ok", "hm|(dog)no", "hm|(dog ran ran)ok", "hm|(cat)ok", "hm|(ran)ok"]


def every_kind():
    words = ts.Words(["dog", "run", "cat"], inflect=True, digits=True, punctuation="!")
    story = words & ts.Ban(["cat"], match="word") & ts.AtMost("ran", 1)
    story &= ts.Require(["dog"]) | ts.Require(["dogs"])
    grammar = ts.Grammar('top ::= "(" story ")"', root="top", rules={"story": story})
    return ts.After("|", grammar + ts.Choice(["ok", "no"]))


def verdicts(constraint):
    return [constraint.matches(text) for text in TEXTS]


def sample(name):
    return pickle.loads((Path(__file__).parents[1] / "data" / f"{name}.pickle").read_bytes())


def test_a_pickle_keeps_its_meaning():
    assert verdicts(pickle.loads(pickle.dumps(every_kind()))) == [0, 1, 1, 0, 0, 0]


def test_a_pickle_of_version_1_opens():
    assert verdicts(sample("constraint-v1")) == [0, 1, 1, 0, 0, 0]


def test_a_schema_of_version_1_opens_with_its_options():
    schema = sample("schema-v1")
    assert schema.parse('["AB", 12]') == ["AB", 12]
    assert not any(map(schema.matches, ['["ab", 12]', '["AB", 123]', '["AB",  12]']))


def test_a_pickle_holds_the_words_and_not_where_they_came_from(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("mouse\n")
    data = pickle.dumps(ts.Words.from_file(path, inflect=True))
    path.unlink()
    assert b"mice" in data
    assert pickle.loads(data).matches("mice")


def test_a_long_chain_is_stored_flat():
    chain = ts.Choice(["0"])
    for number in range(1, 300):
        chain |= ts.Choice([str(number)])
    assert pickle.loads(pickle.dumps(chain)).matches("299")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (store(ts.Choice(["a"])) | {"version": 2}, "version 2"),
        ({"version": 1, "constraint": {"kind": "spell", "arguments": {}}}, "unknown kind"),
        ({"version": 1, "constraint": {"kind": "ban", "arguments": {"path": "x"}}}, "malformed"),
        ([], "not a stored constraint"),
    ],
)
def test_other_data_is_refused(data, message):
    with pytest.raises(ts.ConstraintError, match=message):
        restore(data)
