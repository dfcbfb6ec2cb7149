"""The processor that llama-cpp-python calls for each token."""

import logging
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._constraints.base import Constraint
from .._decoding.ahead import start_preparing, stop_preparing
from .._decoding.lexicon import Lexicon
from .._decoding.single import Follower, bitmask_after, running_call
from .._errors import ArgumentError, TokensieveError
from .._masks.numpy_arrays import masked_row
from .._vocabulary.of_llama_cpp import checked_llama

_log = logging.getLogger("tokensieve.llama_cpp")


class LogitsProcessor:
    """Keeps what a `llama_cpp.Llama` writes within a constraint.

    Pass it as `logits_processor=[processor]`, last in the list. One object serves any number of
    completions, chats and streams.

    Args:
        constraint: What each text must satisfy.
        llm: The `Llama` that the processor will be passed to.
        max_new_tokens: A budget, so that each text is complete within this many tokens. Keep it no
            larger than the call's `max_tokens`. Without one, a text may be cut off.

    Attributes:
        error (BaseException | None): What ended the latest text early, if anything did. llama.cpp
            lets no error out of a processor, so after a fault the processor allows only an end
            token, keeps the error here, and logs it to the logger `tokensieve.llama_cpp`.

    Raises:
        BudgetError: No complete text fits `max_new_tokens`.
        ArgumentError: The model was loaded with a `draft_model`.
        VocabularyError: The model's tokenizer can't be read exactly.
    """

    _holds_a_constraint = True  # By this the sampler knows to refuse it.

    def __init__(
        self, constraint: Constraint, llm: Any, *, max_new_tokens: int | None = None
    ) -> None:
        _refuse_drafts(checked_llama(llm))
        self._lexicon = Lexicon(llm, llm.n_vocab())
        self._follower = Follower(constraint, self._lexicon, max_new_tokens)
        self.error: BaseException | None = None
        start_preparing([constraint], self._lexicon, busy_cores=llm.n_threads_batch)

    def __call__(self, input_ids: NDArray[Any], scores: NDArray[Any]) -> NDArray[np.float32]:
        """Mask the scores of one step. llama-cpp-python calls this for each token.

        Args:
            input_ids: The prompt and the tokens so far, in one row.
            scores: One logit for each token of the vocabulary.

        Returns:
            New scores, with minus infinity for each token that may not come next.

        Raises:
            ArgumentError: The shapes are wrong, or a forbidden token was taken. Within a
                completion, `error` gets this instead.
        """
        loop = running_call("llama_cpp", ("Llama.generate", "Llama.sample"))
        self.error = None
        try:
            return self._masked(np.asarray(input_ids), np.asarray(scores), loop)
        except BaseException as error:  # A panic in Rust is no `Exception`.
            if loop is None:
                raise
            # ctypes would swallow the error, and the token would be drawn with no mask.
            self.error = error
            is_expected = isinstance(error, TokensieveError)
            _log.error("A constrained text was ended early: %r", error, exc_info=not is_expected)
            closing = np.full(len(scores), -np.inf, np.float32)
            closing[[token for token in self._lexicon.end_tokens if token < len(scores)]] = 0
            return closing

    def _masked(
        self, ids: NDArray[Any], scores: NDArray[Any], caller: FrameType | None
    ) -> NDArray[np.float32]:
        stop_preparing()
        if ids.ndim != 1 or scores.shape != (self._lexicon.size,):
            raise ArgumentError(
                f"expected one row of ids and {self._lexicon.size} scores, not the shapes "
                f"{ids.shape} and {scores.shape}: a processor serves the model that it was made for"
            )
        if loop := caller and running_call("llama_cpp", ("Llama.generate",)):
            _refuse_drafts(loop.f_locals["self"])
        row = self._follower.follow(ids, self._lexicon, loop)
        return masked_row(scores, bitmask_after(row, self._lexicon))


def _refuse_drafts(llm: Any) -> None:
    if llm.draft_model is not None:
        raise ArgumentError(
            "with a draft_model, llama-cpp-python doesn't tell a processor its place in the text: "
            "load the model without one"
        )
