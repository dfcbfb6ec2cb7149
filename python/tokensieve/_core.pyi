from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, SupportsIndex, TypeAlias, final

import numpy as np
import torch
from numpy.typing import NDArray

import tokensieve

__all__ = [
    "VERSION",
    "Constraint",
    "Matcher",
    "PhraseFinder",
    "TokenTable",
    "Vocabulary",
    "apply_bitmask",
    "copy_masked",
    "fill_bitmasks",
]

_Bitmask: TypeAlias = NDArray[np.int32] | torch.Tensor
_Named: TypeAlias = Sequence[tuple[str, Constraint]]
_Bounds: TypeAlias = tuple[int, int | None]

VERSION: str

@final
class Constraint:
    @staticmethod
    def grammar(source: str, root: str, rules: _Named) -> Constraint: ...
    @staticmethod
    def grammar_warnings(source: str, root: str, rules: _Named) -> list[str]: ...
    @staticmethod
    def lark(source: str, start: str, rules: _Named) -> Constraint: ...
    @staticmethod
    def words(words: Sequence[str], digits: bool, punctuation: str, spaces: bool) -> Constraint: ...
    @staticmethod
    def ban(ban: Mapping[str, Any]) -> Constraint: ...
    @staticmethod
    def ban_unescaped(ban: Mapping[str, Any]) -> Constraint: ...
    def judge_words(self, text: str) -> list[tuple[int, int, bool]]: ...
    @staticmethod
    def prose(
        words: _Bounds, sentences: _Bounds, sentence_words: _Bounds, characters: _Bounds
    ) -> Constraint: ...
    @staticmethod
    def require(items: Sequence[Sequence[str]], case_sensitive: bool) -> Constraint: ...
    @staticmethod
    def at_most(phrase: str, times: int, case_sensitive: bool) -> Constraint: ...
    @staticmethod
    def quote(source: str, unit: str) -> Constraint: ...
    @staticmethod
    def regex(pattern: str) -> Constraint: ...
    @staticmethod
    def json_schema(source: str, options: Mapping[str, Any]) -> tuple[Constraint, list[str]]: ...
    @staticmethod
    def structural_tag(source: str) -> Constraint: ...
    @staticmethod
    def turn(source: str, style: str) -> Constraint: ...
    @staticmethod
    def choice(strings: Sequence[str]) -> Constraint: ...
    @staticmethod
    def after(marker: str, constraint: Constraint, max_characters: int | None) -> Constraint: ...
    @staticmethod
    def all_of(parts: Sequence[Constraint]) -> Constraint: ...
    @staticmethod
    def any_of(parts: Sequence[Constraint]) -> Constraint: ...
    @staticmethod
    def sequence(parts: Sequence[Constraint]) -> Constraint: ...
    def matches(self, text: str) -> bool: ...
    def explain(self, text: str) -> tuple[int, int, int, str, str] | None: ...
    def sample(self, seed: int) -> str: ...

@final
class PhraseFinder:
    def __new__(cls, ban: Mapping[str, Any]) -> Self: ...
    def find(self, text: str) -> list[tuple[int, int]]: ...

@final
class TokenTable:
    def __new__(cls, tokens: Sequence[bytes | None], special: dict[str, int]) -> Self: ...
    @staticmethod
    def from_huggingface(json: str, added_pieces: dict[int, str]) -> TokenTable: ...
    def __len__(self) -> int: ...

@final
class Vocabulary:
    def __new__(cls, table: TokenTable, size: int, end_tokens: Sequence[int]) -> Self: ...
    @property
    def size(self) -> int: ...
    @property
    def end_tokens(self) -> list[int]: ...
    def token_bytes(self, token: SupportsIndex, first: bool) -> bytes | None: ...
    def prepare(self, constraint: Constraint, seconds: float) -> None: ...
    @property
    def cache_bytes(self) -> int: ...
    @property
    def cache_budget(self) -> int: ...
    def set_cache_budget(self, bytes: int) -> None: ...

@final
class Matcher:
    """One sequence's place in a constraint: it gives the mask, and takes the chosen token.

    After any error, a matcher is as it was.

    Args:
        constraint: What the text must satisfy.
        vocab: The tokens to choose from.
        max_tokens: A budget, within which the text will be complete.
        eos_token_ids: End tokens to use in place of the vocabulary's.

    Raises:
        ConstraintError: The vocabulary can spell no text of the constraint.
        BudgetError: No complete text was found within `max_tokens`.
    """

    def __new__(
        cls,
        constraint: tokensieve.Constraint,
        vocab: tokensieve.Vocabulary,
        max_tokens: SupportsIndex | None = None,
        *,
        eos_token_ids: int | Iterable[int] | None = None,
    ) -> Self: ...
    def fill_bitmask(self, bitmask: _Bitmask, row: SupportsIndex = 0) -> None:
        """Write the mask over a row of a numpy array or a CPU tensor."""
    def bitmask(self) -> torch.Tensor:
        """Return the mask as a new tensor of one row."""
    def advance(self, token: SupportsIndex) -> bool:
        """Take `token` and return True, or stay put and return False if it is forbidden."""
    def validate(self, tokens: Iterable[SupportsIndex]) -> int:
        """Count how many of `tokens` would be taken in turn, without moving."""
    def rollback(self, count: SupportsIndex) -> None:
        """Undo the last `count` tokens, end tokens included."""
    def fork(self) -> Matcher:
        """Return an independent copy, in constant time."""
    def reset(self) -> None:
        """Undo all tokens."""
    def _progress(
        self,
    ) -> tuple[list[list[str]], list[tuple[str, int, int, int | None]], int, int | None]: ...
    def forced_bytes(self) -> bytes:
        """Return the bytes with which every completion begins."""
    @property
    def is_accepting(self) -> bool:
        """Whether the text so far is complete."""
    @property
    def is_finished(self) -> bool:
        """Whether an end token was taken."""
    def __copy__(self) -> Matcher: ...
    def __deepcopy__(self, memo: object, /) -> Matcher: ...

def fill_bitmasks(matchers: Iterable[Matcher], bitmask: _Bitmask) -> None:
    """Write each matcher's mask over its row of `bitmask`, on several threads if that is slow."""

def apply_bitmask(logits: NDArray[Any], bitmask: _Bitmask, forbidden: int) -> None: ...
def copy_masked(masked: NDArray[Any], scores: NDArray[Any], bitmask: _Bitmask) -> list[int]: ...
