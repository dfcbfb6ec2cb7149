"""One vocabulary for all the generations of a tokenizer, whatever ends each of them."""

from collections.abc import Iterable
from typing import Any

from .._arguments import integer, token_ids
from .readers import reading_of
from .reading import Reading
from .vocabulary import Vocabulary


def shared_vocabulary(
    tokenizer: Any, size: int, end_tokens: Iterable[int] | None
) -> tuple[Vocabulary, tuple[int, ...]]:
    """A vocabulary, and the end tokens to give its matchers: by default, the tokenizer's."""
    reading, size = reading_of(tokenizer), integer(size, "size")
    ends = token_ids(reading.end_tokens if end_tokens is None else end_tokens, "eos_token_ids")
    own = _own_end_tokens(reading, size, ends)
    return Vocabulary._from_reading(reading, tokenizer, size, own), ends


def _own_end_tokens(reading: Reading, size: int, ends: tuple[int, ...]) -> tuple[int, ...]:
    """A vocabulary needs end tokens and forgets their text, so choose ids that lose nothing."""
    if not ends or max(ends) >= size:
        return ends  # The vocabulary says what is wrong with them.
    special = {token for token in reading.special_tokens if token < size}
    if reading.end_tokens and special.union(ends).issuperset(reading.end_tokens):
        return tuple(sorted(set(reading.end_tokens)))
    return (min(special),) if special else ends
