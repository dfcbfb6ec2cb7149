"""The bytes of each token."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Self, SupportsIndex

from .. import _core
from .._arguments import instance, integer, token_ids
from .._errors import ArgumentError, ArgumentTypeError, VocabularyError
from .readers import reading_of
from .reading import Reading

if TYPE_CHECKING:
    from .._constraints.base import Constraint

# A tokenizer keeps this many vocabularies, which differ in size or in their end tokens.
_KEPT = 8


class Vocabulary:
    """All the tokens of a tokenizer as bytes, with the cached masks of the constraints on them.

    `from_tokenizer` is the usual way to get one. The constructor is for tokens that you list
    yourself. End tokens and special tokens are never text.

    Args:
        tokens: The bytes of each id, or None for an id that is not text.
        eos_token_ids: The id that ends a text, or several.
        special_tokens: The id of each special token by its name, so that markers and a grammar's
            token terminals can refer to it.

    Raises:
        VocabularyError: The vocabulary is malformed or too large.
    """

    def __init__(
        self,
        tokens: Sequence[bytes | None],
        eos_token_ids: int | Iterable[int],
        special_tokens: Mapping[str, int] | None = None,
    ) -> None:
        if isinstance(tokens, str | bytes | Mapping) or not isinstance(tokens, Iterable):
            raise ArgumentTypeError(
                f"tokens must be a list of bytes, not {type(tokens).__name__}; "
                "Vocabulary.from_tokenizer takes a tokenizer"
            )
        if special_tokens is not None and not isinstance(special_tokens, Mapping):
            raise ArgumentTypeError("special_tokens must be a dict from names to ids")
        listed = list(tokens)
        special = {
            instance(name, str, "a special token's name"): integer(token, f"the id of {name!r}")
            for name, token in (special_tokens or {}).items()
        }
        for name, token in special.items():
            if token >= len(listed):
                raise VocabularyError(f"{name!r} has the id {token}, past the {len(listed)} tokens")
        end_tokens = token_ids(eos_token_ids, "eos_token_ids")
        self._native = _core.Vocabulary(_core.TokenTable(listed, special), len(listed), end_tokens)

    @classmethod
    def from_tokenizer(
        cls,
        tokenizer: Any,
        size: int | None = None,
        eos_token_ids: int | Iterable[int] | None = None,
    ) -> Self:
        """Read the vocabulary of a tokenizer.

        Args:
            tokenizer: A tokenizer of transformers, tokenizers, tiktoken or mistral-common, or a
                `llama_cpp.Llama`.
            size: The width of the model's logits, where that is not the tokenizer's size.
            eos_token_ids: The model's end tokens, where they are not the tokenizer's.

        Returns:
            The vocabulary. Asking again returns the same object, with its caches.

        Raises:
            VocabularyError: The tokenizer can't be read exactly, as WordPiece can't.
        """
        reading = reading_of(tokenizer)
        size = len(reading.table) if size is None else integer(size, "size")
        given = reading.end_tokens if eos_token_ids is None else eos_token_ids
        return cls._from_reading(reading, tokenizer, size, token_ids(given, "eos_token_ids"))

    @classmethod
    def _from_reading(
        cls, reading: Reading, tokenizer: Any, size: int, end_tokens: tuple[int, ...]
    ) -> Self:
        key = cls, size, end_tokens
        vocabulary: Self | None = reading.vocabularies.get(key)
        if vocabulary is None:
            vocabulary = cls.__new__(cls)
            vocabulary._native = _core.Vocabulary(reading.table, size, end_tokens)
            reading.check(tokenizer, vocabulary._native)
            reading.vocabularies = dict([*reading.vocabularies.items(), (key, vocabulary)][-_KEPT:])
        return vocabulary

    @property
    def size(self) -> int:
        """How many ids a mask covers."""
        return self._native.size

    @property
    def eos_token_ids(self) -> tuple[int, ...]:
        """The ids that end a text."""
        return tuple(self._native.end_tokens)

    def token_bytes(self, token: SupportsIndex, *, first: bool = False) -> bytes | None:
        """Look up the text of a token.

        Args:
            token (int): The token's id.
            first: Whether the token begins the text. SentencePiece drops a leading space there.

        Returns:
            The bytes that the token adds to a text, or None if it is not text.

        Raises:
            ArgumentError: The id is out of range.
        """
        return self._native.token_bytes(token, bool(first))

    def prepare(self, constraint: Constraint, *, seconds: float = 1.0) -> None:
        """Compute a constraint's slow masks ahead of time. This changes no mask.

        Other threads run meanwhile, and so may matchers. The work stops short of the cache budget,
        and its results are kept for as long as the constraint is.

        Args:
            constraint: The constraint that is about to be used.
            seconds: Roughly the longest time to spend.

        Raises:
            ArgumentError: `seconds` is negative.
        """
        native = getattr(constraint, "_native", None)
        if not isinstance(native, _core.Constraint):
            raise ArgumentTypeError(
                f"constraint must be a Constraint, not {type(constraint).__name__}"
            )
        self._native.prepare(native, _duration(seconds))

    @property
    def cache_bytes(self) -> int:
        """Roughly how many bytes the cached states and masks hold now."""
        return self._native.cache_bytes

    @property
    def cache_budget(self) -> int:
        """The bytes past which the caches are dropped, to be rebuilt as needed. It can be set."""
        return self._native.cache_budget

    @cache_budget.setter
    def cache_budget(self, budget: int) -> None:
        """The size in bytes past which the caches are dropped, to be rebuilt as needed.

        It is 256 MiB until you assign to it.
        """
        self._native.set_cache_budget(integer(budget, "cache_budget", most=2**63))

    def __repr__(self) -> str:
        return f"<Vocabulary of {self.size} ids>"


def _duration(seconds: object) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, Real):
        raise ArgumentTypeError(f"seconds must be a number, not {type(seconds).__name__}")
    if seconds < 0 or seconds != seconds:
        raise ArgumentError(f"seconds must be 0 or more, not {seconds}")
    # An integer can be too large for a float.
    return float(seconds) if seconds < 2**63 else math.inf
