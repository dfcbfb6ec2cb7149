"""Python rules, tried on a row's best candidates."""

import codecs
from collections.abc import Iterator, Sequence
from functools import lru_cache

import torch

from .._rules import Rule, allows
from .._vocabulary import Vocabulary

# Enough for beams and drafts, which ask again about the texts of the last few steps.
_REMEMBERED_VERDICTS = 4096


class Judge:
    def __init__(
        self,
        rules: Sequence[Rule],
        vocabulary: Vocabulary,
        *,
        budget: int | None,
        wanted: int,
        most_tries: int,
    ) -> None:
        self._vocabulary = vocabulary
        self._end_tokens = frozenset(vocabulary.eos_token_ids)
        self._budget = budget
        self._wanted = wanted
        self._most_tries = most_tries
        self._allows = lru_cache(_REMEMBERED_VERDICTS)(lambda *asked: _all_allow(rules, *asked))

    def text(self, tokens: Sequence[int]) -> str:
        """The whole characters that `tokens` spell."""
        return _split(self._bytes(tokens) or b"")[0]

    def refused(self, tokens: Sequence[int]) -> bool:
        """Whether the rules are against the text so far, as they may be for a spare beam."""
        text = self.text(tokens)
        return bool(text) and not self._allows(text, len(tokens) == self._budget)

    def narrow(self, tokens: Sequence[int], scores: torch.Tensor) -> bool:
        """Leave in one row of `scores` only the best tokens that pass. False if none did."""
        written = self._bytes(tokens)
        text, pending = _split(written or b"")
        is_last = len(tokens) + 1 == self._budget
        passed = []
        for token in self._best_first(scores):
            has_ended = token in self._end_tokens
            data = self._vocabulary.token_bytes(token, first=written is None) or b""
            piece = _split(pending + data)[0]
            is_finished = has_ended or is_last
            if not (piece or is_finished) or self._allows(text + piece, is_finished):
                passed.append(token)
                if len(passed) == self._wanted:
                    break
        if passed:
            kept = scores[passed]
            scores.fill_(-torch.inf)
            scores[passed] = kept
        return bool(passed)

    def _best_first(self, scores: torch.Tensor) -> Iterator[int]:
        values, tokens = scores.topk(min(self._most_tries, len(scores)))
        yield from tokens[values > -torch.inf].tolist()

    def _bytes(self, tokens: Sequence[int]) -> bytes | None:
        """None until some token is text, since the first may be spelt another way."""
        pieces: list[bytes] = []
        for token in tokens:
            if (data := self._vocabulary.token_bytes(token, first=not pieces)) is not None:
                pieces.append(data)
        return b"".join(pieces) if pieces else None


def _split(data: bytes) -> tuple[str, bytes]:
    """The whole characters, and the bytes of one that is only begun."""
    text, used = codecs.utf_8_decode(data, "replace", False)
    return text, data[used:]


def _all_allow(rules: Sequence[Rule], text: str, finished: bool) -> bool:
    return all(allows(rule, text, finished) for rule in rules)
