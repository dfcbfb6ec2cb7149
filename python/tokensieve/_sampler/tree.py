"""The tree of visited prefixes, and what is known about the token after each."""

from __future__ import annotations

import math
import unicodedata
from dataclasses import dataclass, field

from .._core import Matcher
from .._trace import Draft, Step
from . import arrays
from .arrays import Array

Tokens = tuple[int, ...]


@dataclass(slots=True)
class Scores:
    """The model's view of the next token, after the mask."""

    logits: Array
    """With the penalties and the temperature applied, and `-inf` where masked."""
    log_total: float
    """The log of the sum that makes probabilities of the logits, taken before the mask."""
    allowed_mass: float
    mass_without_budget: float
    """Exact only where `allowed_mass` is low; elsewhere it is that number again."""
    favourites: dict[int, float]
    """The likeliest tokens before the mask, best first, with their probabilities."""
    is_hurried: bool = False
    """The budget rules out the likeliest of the tokens that the constraint allows."""
    is_fixed: bool = False
    """The constraint left no choice, and the model was not asked."""

    def probability(self, token: int) -> float:
        """The model's own probability for a favourite or an allowed token."""
        if token in self.favourites:
            return self.favourites[token]
        return min(1.0, math.exp(float(self.logits[token]) - self.log_total))


@dataclass(slots=True, eq=False, repr=False)
class Prefix:
    """A sequence of generated tokens. It points only to its parent, so a branch frees itself."""

    parent: Prefix | None = None
    token: int = -1
    depth: int = 0
    piece: str = ""
    """The whole characters that the last token adds."""
    pending: bytes = b""
    """The start of a character that is not whole yet."""
    has_text: bool = False
    has_ended: bool = False
    """The last token is an end token."""
    has_stopped: bool = False
    """A stop string has ended the text."""
    matcher: Matcher | None = None
    matcher_without_budget: Matcher | None = None
    step: Step | None = None
    """How the last token was chosen."""
    step_scores: Array | None = None
    drafts: tuple[Draft, ...] = ()
    """The wordings that were weighed for the sentence that ends here."""

    def path(self) -> list[Prefix]:
        """The prefixes from the first token to this one."""
        path = []
        prefix = self
        while prefix.parent is not None:
            path.append(prefix)
            prefix = prefix.parent
        return path[::-1]

    def tokens(self) -> Tokens:
        return tuple(prefix.token for prefix in self.path())

    def text(self) -> str:
        return "".join(prefix.piece for prefix in self.path())

    def tail(self, length: int) -> str:
        """The last pieces, with `length` characters or more if the text has them."""
        text, prefix = "", self
        while prefix.parent is not None and len(text) < length:
            text, prefix = prefix.piece + text, prefix.parent
        return text

    def continues_word(self) -> bool:
        """Whether the last token goes on with a word that an earlier one began."""
        before = self.parent
        if before is None or self.has_ended:
            return False
        if before.pending:
            return True
        # Part of a character is most likely part of a letter.
        joint = before.piece[-1:] + (self.piece[:1] or ("a" if self.pending else ""))
        if "-" in joint and any(character.isdigit() for character in joint):
            return False  # The fields of a date are words of their own.
        return len(joint) == 2 and all(_is_in_word(character) for character in joint)


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """A prefix, and what the backtracking search has learnt about the ways on from it."""

    prefix: Prefix
    scores: Scores | None = None
    """Freed behind the window, and computed again should a dead end lead back here."""
    discounts: dict[int, float] = field(default_factory=dict)
    """For each token tried, the log of the share of its branch that is still open."""
    doubt: float = 0.0
    """A discount on every token, for rules that keep refusing here."""
    refused: dict[int, float] = field(default_factory=dict)
    """The probability of each token that a rule refused or that led to a dead end."""
    has_triggered: bool = False
    first_choice: int | None = None
    last_choice: Prefix | None = None

    def weights(self, scores: Scores) -> Array:
        """The logits to draw from."""
        if not self.discounts:
            return scores.logits
        weights = arrays.copied(scores.logits)
        weights[list(self.discounts)] += arrays.floats_like(weights, list(self.discounts.values()))
        return weights

    def log_open_share(self, scores: Scores) -> float:
        """The log of the probability that the model, from here, stays on an open way."""
        log_open = arrays.log_sum_exp(self.weights(scores))
        return log_open if log_open == -math.inf else log_open - scores.log_total + self.doubt

    def less_refused(self, mass: float) -> float:
        return max(0.0, mass - sum(self.refused.values()))


def common_length(first: Tokens, second: Tokens) -> int:
    if second[: len(first)] == first:
        return len(first)
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), len(second))


def _is_in_word(character: str) -> bool:
    return character in "'’-_" or unicodedata.category(character)[0] in "LMN"
