"""What the sampler needs to know of a model, be it from transformers or any source of logits."""

from typing import Any

import torch

from .._decoding.lexicon import Lexicon
from .._errors import ArgumentError, ArgumentTypeError, Keyword, Message, ModelError
from .._vocabulary.of_transformers import end_token_ids
from .decoder import CachingDecoder, Decoder, Decoders, LogitsSource
from .driver import Answer
from .options import Settings
from .shared_decoder import SharedDecoder, can_share

_POSITION_TABLES = ("wpe", "embed_positions", "position_embeddings", "positions_embed")


class Model:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._is_transformers = not isinstance(model, LogitsSource)
        self.name: str = getattr(model, "name_or_path", "") or type(model).__name__
        self._device: torch.device | None = (
            getattr(model, "device", None) if self._is_transformers else None
        )
        self.generation_config = getattr(model, "generation_config", None)

    def zeros(self, size: int) -> torch.Tensor:
        return torch.zeros(size, device=self._device)

    def check(self) -> None:
        if not self._is_transformers:
            return
        if not (callable(self._model) and hasattr(self._model, "config")):
            raise ArgumentTypeError(
                "expected a transformers model or an object with next_logits(), not "
                f"{type(self._model).__name__}; Sampler.from_pretrained() loads a model by name"
            )
        if getattr(self._model.config, "is_encoder_decoder", False):
            raise ModelError(
                "the sampler drives causal models only; use LogitsProcessor with an encoder-decoder"
            )

    @property
    def can_share(self) -> bool:
        """Whether rows of any lengths can share a forward pass."""
        return self._is_transformers and can_share(self._model)

    def answer(self, *, shares: bool, may_rewind: bool) -> Answer:
        """A new decoder. `shares` needs a model that `can_share`."""
        model = self._model
        if shares:
            return SharedDecoder(model).answer
        if self._is_transformers:
            return Decoders(lambda ids: CachingDecoder(model, ids, may_rewind=may_rewind)).answer
        return Decoders(lambda ids: Decoder(model, ids)).answer

    @property
    def busy_cores(self) -> int:
        device = getattr(self._model, "device", None)
        return torch.get_num_threads() if getattr(device, "type", "cpu") == "cpu" else 1

    def lexicon(self, tokenizer: Any, settings: Settings) -> Lexicon:
        size = len(tokenizer)
        if self._is_transformers:
            size = self._model.config.get_text_config().vocab_size
        settings.check_ids(size)
        usual = [end for end in end_token_ids(tokenizer, self.generation_config) if end < size]
        return Lexicon(tokenizer, size, settings.eos_token_id or usual)

    def check_room(self, prompt_length: int, max_new_tokens: int) -> None:
        """A learnt table of positions has a hard end, which rotary positions don't."""
        if not self._is_transformers:
            return
        limit = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        if limit is None or prompt_length + max_new_tokens <= limit:
            return
        if any(name.endswith(_POSITION_TABLES) for name, _ in self._model.named_modules()):
            raise ArgumentError(
                Message(
                    f"the model has {limit} positions: ",
                    f"too few for a prompt of {prompt_length} tokens and ",
                    Keyword("max_new_tokens", str(max_new_tokens)),
                )
            )
