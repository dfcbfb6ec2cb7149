"""The class that vLLM loads, on the interface of its V2 model runner."""

from typing import Any

import torch
from vllm.tokenizers import cached_tokenizer_from_config
from vllm.v1.worker.gpu.sample import logits_processor

from .._errors import VocabularyError
from ._request import validate
from ._slots import Slots


class LogitsProcessor(logits_processor.LogitsProcessor):  # type: ignore[misc]
    """Keeps each request that carries `extra_args(constraint)` within its constraint.

    vLLM builds this class and calls its methods. You only name it, with
    `--logits-processors tokensieve.vllm:LogitsProcessor`.

    Args:
        vllm_config: The server's configuration.
        req_states: The model runner's record of its requests.

    Raises:
        VocabularyError: The server was started with `--skip-tokenizer-init`.
    """

    def __init__(self, vllm_config: Any, req_states: Any) -> None:
        tokenizer = cached_tokenizer_from_config(vllm_config.model_config)
        if tokenizer is None:
            raise VocabularyError("tokensieve needs the tokenizer: leave out --skip-tokenizer-init")
        self._slots = Slots(tokenizer, req_states)

    @classmethod
    def validate_params(cls, sampling_params: Any) -> None:
        """Check a request before the server accepts it.

        Args:
            sampling_params: The request's parameters.

        Raises:
            ConstraintError: Its constraint is malformed or too large.
            ArgumentError: It also uses vLLM's structured outputs.
        """
        validate(sampling_params)

    def add_request(self, req_idx: int, sampling_params: Any) -> bool:
        """Begin to follow a request.

        Args:
            req_idx: The request's place in the model runner.
            sampling_params: Its parameters.

        Returns:
            Whether the request has a constraint.
        """
        return self._slots.add(req_idx, sampling_params)

    def apply(self, logits: torch.Tensor, ctx: Any) -> torch.Tensor:
        """Mask the logits of one step, for each request that has a constraint.

        Args:
            logits: The logits of the batch.
            ctx: vLLM's record of which request each row belongs to.

        Returns:
            The masked logits.
        """
        return self._slots.apply(logits, ctx)
