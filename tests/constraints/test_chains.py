"""Chains of `|` and `+`, which are compiled once, on first use."""

import multiprocessing
import operator
import os
import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import pytest

import tokensieve as ts
from tests.masking import byte_vocabulary
from tokensieve._constraints.base import _AnyOf, _Sequence
from tokensieve._constraints.stored import MAX_DEPTH, MAX_PARTS, restore, store

A, B, C, D = (ts.Choice([letter]) for letter in "abcd")
each_sign = pytest.mark.parametrize("join", [operator.or_, operator.add], ids=["or", "add"])


@pytest.fixture
def compiled(monkeypatch):
    """The number of parts in each chain that gets compiled."""
    sizes = []
    for chain in _AnyOf, _Sequence:

        def counting(parts, join=chain._join):
            sizes.append(len(parts))
            return join(parts)

        monkeypatch.setattr(chain, "_join", staticmethod(counting))
    return sizes


@pytest.mark.parametrize(("join", "text"), [(operator.or_, "a"), (operator.add, "a" * 500)])
def test_a_chain_is_compiled_once_when_it_is_first_used(compiled, join, text):
    chain = reduce(join, [A] * 500)
    assert repr(chain).count("Choice") == len(store(chain)["constraint"]["arguments"]["parts"])
    assert compiled == []
    assert chain.matches(text)
    assert chain.sample() == text
    assert ts.Matcher(chain, byte_vocabulary()).forced_bytes() == text.encode()
    assert compiled == [500]


def test_parts_keep_their_order_however_they_are_grouped():
    used = A + B
    assert used.matches("ab")
    for chain in A + B + C + D, A + (B + (C + D)), (A + B) + (C + D), used + C + D:
        assert chain._arguments == {"parts": (A, B, C, D)}
        assert chain.sample() == "abcd"
    assert used._held == (A, B)


def test_other_signs_stay_nested():
    chain = (A | B) + C | D & D
    assert repr(chain) == f"((({A} | {B}) + {C}) | ({D} & {D}))"
    assert [text for text in ("a", "ac", "bc", "c", "d") if chain.matches(text)] == [
        "ac",
        "bc",
        "d",
    ]


@each_sign
@pytest.mark.parametrize("leftwards", [False, True])
def test_the_longest_chain_is_shown_stored_and_freed(join, leftwards):
    def longest(first):
        step = (lambda chain, part: join(part, chain)) if leftwards else join
        return reduce(step, [A] * (MAX_PARTS - 2), first)

    first = ts.Choice(["b"])
    unused, alive = longest(first), weakref.ref(first)
    with pytest.raises(ts.ConstraintError, match=f"limit of {MAX_PARTS}"):
        join(unused, A)
    del unused, first
    assert alive() is None
    assert repr(longest(B)).count("Choice") == MAX_PARTS - 1
    assert pickle.dumps(longest(B))


def test_depth_is_limited_when_a_chain_is_built(compiled):
    nested = A
    for level in range(MAX_DEPTH - 1):
        nested = nested | B | C if level % 2 else nested + B + C
    with pytest.raises(ts.ConstraintError, match=f"limit of {MAX_DEPTH}"):
        nested | D
    assert compiled == []
    assert nested.matches("cbc")


@each_sign
def test_a_longer_chain_keeps_no_shorter_one_alive(join):
    shorter = join(A, B)
    longer, alive = join(shorter, C), weakref.ref(shorter)
    del shorter
    assert alive() is None
    assert longer._held == (A, B, C)


def test_stored_data_and_intersections_are_refused_at_once():
    with pytest.raises(ts.ConstraintError, match="no text"):
        restore({"version": 1, "constraint": {"kind": "or", "arguments": {"parts": []}}})
    with pytest.raises(ts.ConstraintError, match="no text"):
        (A | B) & (C + D)


@each_sign
def test_a_part_that_only_a_vocabulary_can_judge_is_joined(join):
    unsure = ts.Grammar('root ::= <ab> "c"') & ts.Regex("<ab>c")
    matcher = ts.Matcher(join(unsure, unsure), byte_vocabulary(b"<ab>"))
    assert not matcher.is_accepting


def test_a_failed_compilation_is_tried_again(monkeypatch):
    def interrupted(parts):
        raise KeyboardInterrupt

    chain = A | B
    with monkeypatch.context() as patch:
        patch.setattr(_AnyOf, "_join", staticmethod(interrupted))
        with pytest.raises(KeyboardInterrupt):
            chain.matches("a")
    assert chain.matches("a")


def test_threads_share_one_compilation(compiled):
    chain, together = reduce(operator.add, [A, B] * 5000), threading.Barrier(8)

    def native(_):
        together.wait()
        return chain._native

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(native, range(8)))) == 1
    assert compiled == [10_000]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system can't fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_the_compilation_makes_its_own(monkeypatch):
    chain, join, parent = A | B, _AnyOf._join, os.getpid()
    child = multiprocessing.get_context("fork").Process(target=chain.matches, args=["a"])

    def forking(parts):
        if os.getpid() == parent:
            child.start()
        return join(parts)

    monkeypatch.setattr(_AnyOf, "_join", staticmethod(forking))
    assert chain.matches("a")
    child.join(60)
    child.kill()
    assert child.exitcode == 0
