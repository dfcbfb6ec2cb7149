import json
import logging
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

import tokensieve as ts
from tokensieve._decoding import source_cache, trial
from tokensieve._decoding.payload import MAX_CHARACTERS, to_payload
from tokensieve._decoding.source_cache import SourceCache
from tokensieve._decoding.sources import Source

from ..masking import allowed, byte_vocabulary
from ..served import SLOW_TO_COMPILE, TAG

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the servers run on Linux")

OPEN = '{"properties": {"a": {"const": 1}}, "type": "object"}'


@pytest.fixture
def cache():
    return SourceCache(logging.getLogger(__name__))


@pytest.mark.parametrize(
    ("source", "good", "bad"),
    [
        (Source("json", OPEN), '{"a": 1, "b": 2}', '{"a": 2}'),
        (Source("json", OPEN, max_whitespace=0), '{"a":1}', '{"a": 1}'),
        (Source("json", OPEN, extra_keys=False), '{"a": 1}', '{"a": 1, "b": 2}'),
        (Source("regex", "a+"), "aa", "b"),
        (Source("choice", '["a|b", "c"]'), "a|b", "a"),
        (Source("grammar", '# a: b\nroot ::= "x"'), "x", "y"),
        (Source("grammar", '// root ::= "x"\nstart: "a ::= b"'), "a ::= b", "x"),
        (Source("structural_tag", json.dumps(TAG)), "<a>123-ab</a>", "123-ab"),
        (Source("payload", to_payload(ts.Ban(["tea"]))), "milk", "tea"),
    ],
)
def test_each_kind_of_source(cache, source, good, bad):
    constraint = cache.constraint(source)
    assert constraint.matches(good)
    assert not constraint.matches(bad)


def test_a_fault_keeps_its_place(cache):
    with pytest.raises(ts.ConstraintError) as raised:
        cache.constraint(Source("grammar", 'root ::= a\na ::= "x" nobody'))
    assert (raised.value.line, raised.value.column) == (2, 11)


def test_threads_get_one_object_for_one_source(cache):
    with ThreadPoolExecutor(3) as pool:
        built = list(pool.map(cache.constraint, [Source("regex", "a+")] * 6))
    assert len(set(map(id, built))) == 1


def test_the_least_recently_used_is_dropped(cache, monkeypatch):
    monkeypatch.setattr(source_cache, "MAX_ENTRIES", 2)
    a, b, c = (Source("regex", letter) for letter in "abc")
    first_a, first_b = cache.constraint(a), cache.constraint(b)
    cache.constraint(a)
    cache.constraint(c)
    assert cache.constraint(a) is first_a
    assert cache.constraint(b) is not first_b


def test_long_sources_fill_the_cache_sooner(cache):
    sources = [Source("json", "{}" + " " * (MAX_CHARACTERS - 2 - n)) for n in range(5)]
    built = [cache.constraint(source, is_vetted=True) for source in sources]
    assert cache.constraint(sources[-1]) is built[-1]
    assert cache.constraint(sources[0], is_vetted=True) is not built[0]


def test_old_constraints_give_their_masks_up_before_the_budget_is_full(cache, monkeypatch):
    monkeypatch.setattr(source_cache, "MIN_ENTRIES", 1)
    vocab = byte_vocabulary()

    def serve(number):
        constraint = cache.constraint(Source("regex", f"{number}[a-z]+"), is_vetted=True)
        cache.make_room_in(vocab)
        allowed(ts.Matcher(constraint, vocab), vocab)
        return vocab.cache_bytes

    for number in range(10):
        serve(number)
    vocab.cache_budget = 4 * vocab.cache_bytes
    assert max(map(serve, range(10, 100))) < vocab.cache_budget // 2


def test_too_long_a_source_is_refused(cache):
    with pytest.raises(ts.ConstraintError, match="2,097,153 characters"):
        cache.constraint(Source("regex", "a" * (MAX_CHARACTERS + 1)))


@pytest.mark.parametrize(
    ("limit", "value", "pattern", "message"),
    [
        ("CPU_SECONDS", 0.2, SLOW_TO_COMPILE, "0.2 seconds of CPU time"),
        ("MEBIBYTES", 64, r"[\w-]" * 9999, "64 MiB of memory"),
    ],
    ids=["time", "memory"],
)
def test_too_costly_a_source_is_refused_alone(cache, monkeypatch, limit, value, pattern, message):
    with monkeypatch.context() as patch:
        patch.setattr(trial, limit, value)
        with pytest.raises(ts.ConstraintError, match=message) as raised:
            cache.constraint(Source("regex", pattern))
    assert raised.value.kind == "limit"
    assert cache.constraint(Source("regex", "a")).matches("a")


def test_a_child_that_died_while_idle_is_replaced(cache):
    cache.constraint(Source("regex", "a"))
    children = [child for idle in trial._idle.values() for child in idle]
    assert children
    for child in children:
        child.process.kill()
        child.process.wait()
    assert cache.constraint(Source("regex", "b")).matches("b")


def test_a_schemas_warning_is_logged_and_not_kept(caplog):
    with warnings.catch_warnings(action="error"):
        cache = SourceCache(logging.getLogger(__name__))
        cache.constraint(Source("json", '{"name": "string"}'))
    assert "allows all JSON" in caplog.text
