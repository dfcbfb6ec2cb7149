"""From a piece of text to the tokens that the model is used to seeing it in."""

from typing import Any

from .._decoding.lexicon import Lexicon, Spelt
from .tree import Tokens


def tokens_of(text: str, tokenizer: Any, lexicon: Lexicon, *, first: bool) -> Tokens | None:
    """The tokenizer's own tokens for exactly `text`, or None if it would change the text.

    `first` says that nothing has been written before it.
    """
    if not text.isascii() and text != text.encode(errors="replace").decode():
        return None
    # Some tokenizers put a space before whatever they are given. A line feed takes that space.
    for lead in ("", "\n"):
        ids = tokenizer.encode(lead + text, add_special_tokens=False)
        for start in range(min(len(ids), 3)):
            if lexicon.spell(ids[start:], Spelt(has_text=not first))[:2] == (text, b""):
                return tuple(ids[start:])
    return None
