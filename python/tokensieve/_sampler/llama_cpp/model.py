"""What the sampler needs to know of a `Llama`. It has the members of `Model`."""

from typing import Any

import numpy as np

from ..._decoding.lexicon import Lexicon
from ..._errors import ArgumentError, Keyword, Message, ModelError
from ..._vocabulary.of_llama_cpp import checked_llama, library
from ..arrays import Array
from ..driver import Answer
from ..options import Settings
from .decoder import Decoder
from .shared_decoder import SharedDecoder, can_share


class LlamaModel:
    generation_config = None

    def __init__(self, llm: Any) -> None:
        self._llm = checked_llama(llm)
        self.name: str = llm.model_path
        self.busy_cores: int = llm.n_threads_batch

    def zeros(self, size: int) -> Array:
        return np.zeros(size, np.float32)

    def check(self) -> None:
        if library().llama_model_has_encoder(self._llm._model.model) or not self._llm._ctx.memory:
            raise ModelError("the sampler drives causal models only, loaded with their weights")

    @property
    def can_share(self) -> bool:
        return can_share(self._llm)

    def answer(self, *, shares: bool, may_rewind: bool) -> Answer:
        return (SharedDecoder if shares else Decoder)(self._llm).answer

    def lexicon(self, tokenizer: Any, settings: Settings) -> Lexicon:
        settings.check_ids(len(tokenizer))
        return Lexicon(tokenizer, len(tokenizer), settings.eos_token_id)

    def check_room(self, prompt_length: int, max_new_tokens: int) -> None:
        limit = len(self._llm.input_ids)
        if (needed := prompt_length + max_new_tokens) > limit:
            raise ArgumentError(
                Message(
                    f"the context holds {limit} tokens: ",
                    f"too few for a prompt of {prompt_length} tokens and ",
                    Keyword("max_new_tokens", str(max_new_tokens)),
                    "; load the model with ",
                    Keyword("n_ctx", str(needed)),
                )
            )
