import logging
from unittest.mock import Mock

import numpy as np
import pytest

import tokensieve as ts
from tokensieve._decoding.cursor import Cursor

from ..masking import END, byte_vocabulary

BYTES = byte_vocabulary()
A, B, C = b"abc"


def cursor_of(constraint, ends=(END,)):
    return Cursor(constraint, BYTES, ends, logging.getLogger(__name__))


def allowed(cursor):
    bitmask = ts.allocate_bitmask(2, BYTES.size, library="numpy")
    cursor.fill(bitmask, 1)
    assert (bitmask[0] == -1).all()
    return np.flatnonzero(np.unpackbits(bitmask[1].view(np.uint8), bitorder="little")).tolist()


@pytest.mark.parametrize("bad", [C, END, -1, BYTES.size])
def test_tokens_are_taken_all_or_none(bad):
    cursor = cursor_of(ts.Regex("abc"))
    assert cursor.count_acceptable([A, bad, B]) == 1
    assert not cursor.accept([A, bad])
    assert allowed(cursor) == [A]
    assert cursor.accept([A, B])
    assert allowed(cursor) == [C]


def test_tokens_past_the_end_are_passed_over_and_can_be_undone():
    cursor = cursor_of(ts.Regex("ab?"))
    assert cursor.accept([A, END, C, C])
    assert allowed(cursor) == [END]
    cursor.rollback(2)
    assert cursor.is_finished
    cursor.rollback(1)
    assert not cursor.is_finished
    assert allowed(cursor) == [B, END]


def test_an_end_token_that_is_text_waits_for_a_whole_text():
    cursor = cursor_of(ts.Regex("[a-c]{2}"), [END, C])
    assert allowed(cursor) == [A, B]
    assert cursor.accept([A, B, C])
    assert cursor.is_finished


def test_a_fork_moves_alone_and_a_reset_starts_again():
    cursor = cursor_of(ts.Regex("ab"))
    assert cursor.accept([A])
    fork = cursor.fork()
    assert fork.accept([B, END])
    assert allowed(cursor) == [B]
    fork.reset()
    assert allowed(fork) == [A]


@pytest.mark.parametrize("error", [ts.LimitError("too much"), BaseException("a panic")], ids=str)
def test_a_mask_that_fails_allows_only_an_end_which_is_then_refused(caplog, error):
    """The work limit takes seconds to reach, so only the tests of real servers go there."""
    cursor = cursor_of(ts.Regex("a*"))
    cursor._matcher = Mock(wraps=cursor._matcher, **{"fill_bitmask.side_effect": error})
    assert cursor.accept([A])
    assert allowed(cursor) == [END]
    assert not cursor.accept([END])
    assert not cursor.accept([A])
    assert cursor.fault == str(error)
    assert str(error) in caplog.text


def test_a_constraint_that_the_vocabulary_lacks_is_refused_at_once():
    with pytest.raises(ts.ConstraintError, match="<think>"):
        cursor_of(ts.Grammar("root ::= <think>"))
