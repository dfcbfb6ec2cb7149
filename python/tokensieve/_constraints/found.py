"""Places in a text, for an editor who wants to see every fault at once."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Found:
    """A banned phrase from `Ban.find`, or an unlisted word from `Words.unknown`.

    Attributes:
        text: The phrase or the word, as it stands in the text.
        start: Where it begins, in characters from 0.
        end: Where it ends, so that the slice `[start:end]` of the text is `text`.
    """

    text: str
    start: int
    end: int


def found_in(text: str, places: Iterable[tuple[int, int]]) -> list[Found]:
    """`places` are in order, and count the bytes of `text` in UTF-8."""
    data, found, read, characters = text.encode(), [], 0, 0
    for start, end in places:
        part = data[start:end].decode()
        characters += len(data[read:start].decode())
        found.append(Found(part, characters, characters + len(part)))
        read, characters = end, characters + len(part)
    return found
