"""The class that vLLM loads, on the interface of its V2 model runner."""

from typing import Any

import torch
from vllm.tokenizers import cached_tokenizer_from_config
from vllm.v1.worker.gpu.sample import logits_processor

from .._errors import VocabularyError
from ._request import validate
from ._slots import Slots


class LogitsProcessor(logits_processor.LogitsProcessor):  # type: ignore[misc]
    """Keeps each request that carries `extra_args(constraint)` within its constraint."""

    def __init__(self, vllm_config: Any, req_states: Any) -> None:
        tokenizer = cached_tokenizer_from_config(vllm_config.model_config)
        if tokenizer is None:
            raise VocabularyError("tokensieve needs the tokenizer: leave out --skip-tokenizer-init")
        self._slots = Slots(tokenizer, req_states)

    @classmethod
    def validate_params(cls, sampling_params: Any) -> None:
        validate(sampling_params)

    def add_request(self, req_idx: int, sampling_params: Any) -> bool:
        return self._slots.add(req_idx, sampling_params)

    def apply(self, logits: torch.Tensor, ctx: Any) -> torch.Tensor:
        return self._slots.apply(logits, ctx)
