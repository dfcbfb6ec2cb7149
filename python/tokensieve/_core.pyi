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
    """Follows one text through a constraint: it gives the mask, and takes the chosen token.

    Use it in a decoding loop of your own, with one matcher for each sequence. After any error, a
    matcher is as it was.

    Args:
        constraint: What the text must satisfy.
        vocab: The tokens to choose from.
        max_tokens (int | None): A budget. The masks then allow only tokens after which the text can
            be complete within this many. The end token is not counted.
        eos_token_ids: One end token or several, to use in place of the vocabulary's.

    Raises:
        ConstraintError: The vocabulary can spell no text of the constraint.
        BudgetError: No complete text was found within `max_tokens`.
        LimitError: The search for a text passed the limit on work.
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
        """Write the mask for the next token over one row of a bitmask.

        Args:
            bitmask (Tensor | ndarray): An `int32` array or CPU tensor of one or two dimensions,
                such as `allocate_bitmask` makes.
            row (int): The row to overwrite.

        Raises:
            ArgumentError: The bitmask is too narrow for the vocabulary, or has no such row.
            LimitError: The mask would pass the limit on work.
        """
    def bitmask(self) -> torch.Tensor:
        """Compute the mask for the next token in a new bitmask.

        Returns:
            A CPU tensor of one row.

        Raises:
            LimitError: The mask would pass the limit on work.
            MissingExtraError: torch is not installed. `fill_bitmask` does without it.
        """
    def advance(self, token: SupportsIndex) -> bool:
        """Add a token to the text, if the mask allows it.

        Args:
            token (int): The token's id.

        Returns:
            True if the token was taken. If it is forbidden, the matcher stays where it was.

        Raises:
            ArgumentError: The id is out of range.
            LimitError: The step would pass the limit on work.
        """
    def validate(self, tokens: Iterable[SupportsIndex]) -> int:
        """Try some tokens in turn without moving, as speculative decoding needs to.

        Args:
            tokens (Iterable[int]): The ids to try.

        Returns:
            How many would be taken before the first that is forbidden.

        Raises:
            ArgumentError: An id is out of range.
            LimitError: A step would pass the limit on work.
        """
    def rollback(self, count: SupportsIndex) -> None:
        """Take back the last tokens.

        Args:
            count (int): How many to take back. An end token counts as one.

        Raises:
            ArgumentError: Fewer tokens than that were taken.
        """
    def fork(self) -> Matcher:
        """Copy the matcher in constant time, as `copy.copy` does too.

        Returns:
            An independent matcher at the same place.
        """
    def reset(self) -> None:
        """Take back all tokens, so that the matcher can follow a new text."""
    def _progress(
        self,
    ) -> tuple[list[list[str]], list[tuple[str, int, int, int | None]], int, int | None]: ...
    def forced_bytes(self) -> bytes:
        """Find the text that the constraint fixes next, such as the rest of a JSON key.

        Returns:
            The bytes with which every completion begins, up to 64 KiB. They may end in the middle
            of a character.
        """
    @property
    def is_accepting(self) -> bool:
        """Whether the text so far is complete."""
    @property
    def is_finished(self) -> bool:
        """Whether an end token was taken."""
    def __copy__(self) -> Matcher: ...
    def __deepcopy__(self, memo: object, /) -> Matcher: ...

def fill_bitmasks(matchers: Iterable[Matcher], bitmask: _Bitmask) -> None:
    """Write the masks of a batch of matchers over the first rows of a bitmask.

    Other Python threads run meanwhile, and a slow batch is spread over several threads.

    Args:
        matchers: A matcher for each row, in order.
        bitmask (Tensor | ndarray): An `int32` array or CPU tensor, such as `allocate_bitmask`
            makes.

    Raises:
        ArgumentError: The bitmask has too few rows, or is too narrow for a vocabulary.
        LimitError: A mask would pass the limit on work.
    """

def apply_bitmask(logits: NDArray[Any], bitmask: _Bitmask, forbidden: int) -> None: ...
def copy_masked(masked: NDArray[Any], scores: NDArray[Any], bitmask: _Bitmask) -> list[int]: ...
