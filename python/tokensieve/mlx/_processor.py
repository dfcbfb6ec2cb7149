"""The processor that mlx-lm calls for each token."""

from typing import Any

import mlx.core as mx
import numpy as np

from .._constraints.base import Constraint
from .._core import Matcher
from .._decoding.ahead import start_preparing, stop_preparing
from .._decoding.lexicon import Lexicon
from .._decoding.single import Follower, bitmask_after, running_call
from .._errors import ArgumentError, ArgumentTypeError, ConstraintError
from .._masks.mlx_arrays import masked_copy
from .._masks.numpy_arrays import Bitmask, bitmask_of
from .._vocabulary.of_mlx import streamed

_BATCH_LOOP = "GenerationBatch._step"
_LOOPS = ("generate_step", "speculative_generate_step", _BATCH_LOOP)


class LogitsProcessor:
    """Keeps what mlx-lm writes within a constraint.

    Pass it as `logits_processors=[processor]`, last in the list. One object serves any number of
    calls of `generate` and `stream_generate`, with or without a `draft_model`.

    Args:
        constraint: What each text must satisfy.
        tokenizer: The tokenizer that `mlx_lm.load` gave.
        max_new_tokens: A budget, so that each text is complete within this many tokens. Keep it no
            larger than the call's `max_tokens`. Without one, a text may be cut off.

    Raises:
        BudgetError: No complete text fits `max_new_tokens`.
        VocabularyError: The tokenizer can't be read exactly.
    """

    _holds_a_constraint = True  # By this the sampler knows to refuse it.

    def __init__(
        self, constraint: Constraint, tokenizer: Any, *, max_new_tokens: int | None = None
    ) -> None:
        if not hasattr(type(tokenizer), "detokenizer"):
            kind = type(tokenizer).__name__
            raise ArgumentTypeError(f"expected the tokenizer that mlx_lm.load gives, not {kind}")
        self._tokenizer = streamed(tokenizer)
        self._lexicon = Lexicon(self._tokenizer, len(tokenizer), tokenizer.eos_token_ids)
        self._follower = Follower(constraint, self._lexicon, max_new_tokens)
        start_preparing([constraint], self._lexicon, busy_cores=1)

    def __call__(self, tokens: mx.array, logits: mx.array) -> mx.array:
        """Mask the logits of one step. mlx-lm calls this for each token.

        Args:
            tokens: The tokens so far, in one row.
            logits: The logits for the next token, of the shape `[1, width]`.

        Returns:
            New logits, with minus infinity for each token that may not come next.

        Raises:
            ArgumentError: The call comes from `batch_generate`, the shapes are wrong, or a
                forbidden token was taken.
            ConstraintError: The text must begin with spaces that mlx-lm would drop.
        """
        loop = running_call("mlx_lm", _LOOPS)
        if loop is not None and loop.f_code.co_qualname == _BATCH_LOOP:
            raise ArgumentError(
                "mlx-lm's batches don't say whose row a call is: use generate or stream_generate"
            )
        _check(tokens, logits)
        stop_preparing()
        # A wider model needs no vocabulary of its own, as the mask rules out all ids past its end.
        if logits.shape[-1] < self._lexicon.size:
            self._lexicon = Lexicon(self._tokenizer, logits.shape[-1], self._lexicon.end_tokens)
        row = self._follower.follow(np.array(tokens), self._lexicon, loop)
        words = bitmask_after(row, self._lexicon)
        if self._tokenizer.lost_spaces and not row.ids:
            words = self._opening(words, row.matcher)
        return masked_copy(logits, words)

    def _opening(self, words: Bitmask, matcher: Matcher) -> Bitmask:
        """After a lone first space mlx-lm would drop a second one, which the matcher counts."""
        lone = self._tokenizer.lost_spaces
        risky = [token for token in lone if matcher.validate([token, token]) == 2]
        kept = words & ~bitmask_of(risky, self._lexicon.size)
        if not kept.any():
            message = "mlx-lm drops the spaces with which this tokenizer would begin the text"
            raise ConstraintError(message, kind="unsupported")
        return kept


def _check(tokens: mx.array, logits: mx.array) -> None:
    for what, array in ("tokens", tokens), ("logits", logits):
        if not isinstance(array, mx.array):
            raise ArgumentTypeError(f"{what} must be an MLX array, not {type(array).__name__}")
    if tokens.ndim != 1 or logits.shape[:-1] != (1,):
        raise ArgumentError(
            "expected tokens[length] and logits[1, width], not the shapes "
            f"{tokens.shape} and {logits.shape}"
        )
