"""The public face of the sampler."""

import dataclasses
import os
from collections.abc import Generator, Iterable, Mapping
from typing import Any, Self, TypeVar, Unpack

import torch

from .._constraints.base import Constraint
from .._decoding.ahead import start_preparing
from .._decoding.lexicon import Lexicon
from .._errors import ArgumentError, ArgumentTypeError, Keyword, Message, ModelError
from .._trace import Step
from .._vocabulary.of_transformers import end_token_ids
from .beams import BeamSearch
from .decoder import CachingDecoder, Decoder, Decoders, LogitsSource
from .draft import Draft
from .driver import Asking, Driver
from .loading import load
from .options import BeamOptions, SamplingOptions, Settings, checked, settings_from
from .prompts import Prompt, encode
from .result import Result, Stream
from .search import Search
from .task import Task
from .tree import Tokens

_T = TypeVar("_T")

_POSITION_TABLES = ("wpe", "embed_positions", "position_embeddings", "positions_embed")


class Sampler:
    """Generates under a constraint, and steps back where a mask alone would garble the text.

    `model` is a transformers causal language model, or any object with a method
    `next_logits(token_ids)` that gives one logit for each id of the tokenizer.
    A sampler keeps nothing between calls.
    """

    def __init__(self, model: Any, tokenizer: Any) -> None:
        if not hasattr(tokenizer, "convert_ids_to_tokens"):
            kind = type(tokenizer).__name__
            raise ArgumentTypeError(f"expected a transformers tokenizer, not {kind}")
        self._is_transformers = not isinstance(model, LogitsSource)
        if self._is_transformers and not (callable(model) and hasattr(model, "config")):
            raise ArgumentTypeError(
                "expected a transformers model or an object with next_logits(), "
                f"not {type(model).__name__}; Sampler.from_pretrained() loads a model by name"
            )
        if self._is_transformers and getattr(model.config, "is_encoder_decoder", False):
            raise ModelError(
                "the sampler drives causal models only; use LogitsProcessor with an encoder-decoder"
            )
        self.model = model
        self.tokenizer = tokenizer

    @classmethod
    def from_pretrained(
        cls,
        name: str | os.PathLike[str],
        *,
        device: str | torch.device | None = None,
        **model_options: Any,
    ) -> Self:
        """Load a model or a PEFT adapter from the Hugging Face Hub or a folder.

        It goes to a GPU if there is one. `model_options` go to transformers' `from_pretrained`.
        """
        return cls(*load(name, device, model_options))

    def generate(
        self,
        prompt: Prompt,
        constraint: Constraint | None = None,
        **options: Unpack[SamplingOptions],
    ) -> Result:
        """Write one text.

        `do_sample` (True), `temperature` (0.7), `top_k`, `top_p`, `min_p`, `repetition_penalty`,
        `max_new_tokens` (256), `eos_token_id`, `bad_words_ids`, `prefix_allowed_tokens_fn` and
        `output_scores` mean what they do in transformers. The other options are:

        - `seed`: the same seed gives the same text.
        - `chat` (True): a string becomes a user message where there is a chat template.
        - `budget` (True): steer so that the text is complete within `max_new_tokens`.
        - `backtrack` (True): step back where less than `min_mass` (0.3) of the model's
          probability is allowed, by up to `window` (8) tokens and up to `max_retries` (32) times
          for each furthest position.
        - `rules`: functions `rule(text, finished) -> bool`, asked about each drawn token.
        - `on_dead_end`: where they leave no way on, `"raise"` raises `Refused`, and `"relax"`
          takes the model's token and marks it as a violation.
        """
        task = self._task(prompt, constraint, options, SamplingOptions)
        search = Search(Draft(task)).result()
        return self._driver([search], may_rewind=task.settings.backtrack).results()[0]

    def generate_many(
        self,
        prompt: Prompt,
        constraint: Constraint | None = None,
        *,
        num_return_sequences: int = 1,
        **options: Unpack[SamplingOptions],
    ) -> list[Result]:
        """Write independent texts from one prefill. The options are those of `generate`."""
        count = checked("num_return_sequences", num_return_sequences)
        task = self._task(prompt, constraint, options, SamplingOptions)
        searches = (Search(Draft(task, number)).result() for number in range(count))
        return self._driver(searches, may_rewind=task.settings.backtrack or count > 1).results()

    def stream(
        self,
        prompt: Prompt,
        constraint: Constraint | None = None,
        **options: Unpack[SamplingOptions],
    ) -> Stream:
        """Yield the text in pieces that can't be undone. The options are those of `generate`."""
        task = self._task(prompt, constraint, options, SamplingOptions)
        search = Search(Draft(task)).steps()
        return Stream(_steps_of(self._driver([search], may_rewind=task.settings.backtrack)))

    def beam_search(
        self,
        prompt: Prompt,
        constraint: Constraint | None = None,
        **options: Unpack[BeamOptions],
    ) -> list[Result]:
        """Find up to `num_beams` (4) different texts, best first.

        `num_beam_groups`, `diversity_penalty`, `length_penalty` and `num_return_sequences` mean
        what they do in transformers 4. The other options are those of `generate`, less those for
        stepping back; `do_sample` is off unless given.
        """
        chosen = {**options, "do_sample": options.get("do_sample") or False}
        search = BeamSearch(Draft(self._task(prompt, constraint, chosen, BeamOptions))).results()
        return self._driver([search], may_rewind=False).results()[0]

    def _driver(self, searches: Iterable[Asking[_T]], *, may_rewind: bool) -> Driver[_T]:
        def decoder_for(prompt: Tokens) -> Decoder:
            if self._is_transformers:
                return CachingDecoder(self.model, prompt, may_rewind=may_rewind)
            return Decoder(self.model, prompt)

        # A decoder caches one text, so searches that took turns would undo each other's work.
        return Driver(searches, Decoders(decoder_for).answer, at_once=1)

    def _task(
        self,
        prompt: Prompt,
        constraint: Constraint | None,
        options: Mapping[str, Any],
        known: type,
    ) -> Task:
        if constraint is not None and not isinstance(constraint, Constraint):
            raise ArgumentTypeError(
                f"expected a constraint, such as Words or Grammar, not {type(constraint).__name__}"
            )
        config = getattr(self.model, "generation_config", None)
        settings = settings_from(options, known, config)
        can_be_blocked = (
            settings.rules or settings.bad_words_ids or settings.prefix_allowed_tokens_fn
        )
        if known is BeamOptions or (constraint is None and not can_be_blocked):
            settings = dataclasses.replace(settings, backtrack=False)
        ids, prompt_text = encode(prompt, self.tokenizer, chat=settings.chat)
        if self._is_transformers:
            self._check_room(len(ids), settings.max_new_tokens)
        task = Task(
            ids,
            self._lexicon(settings, config),
            constraint,
            settings,
            tokenizer=self.tokenizer,
            prompt_text=prompt_text,
            model_name=getattr(self.model, "name_or_path", "") or type(self.model).__name__,
        )
        if constraint is not None:
            start_preparing([constraint], task.lexicon, busy_cores=self._busy_cores())
        return task

    def _busy_cores(self) -> int:
        device = getattr(self.model, "device", None)
        return torch.get_num_threads() if getattr(device, "type", "cpu") == "cpu" else 1

    def _lexicon(self, settings: Settings, generation_config: Any) -> Lexicon:
        size = len(self.tokenizer)
        if self._is_transformers:
            size = self.model.config.get_text_config().vocab_size
        given = {
            "eos_token_id": settings.eos_token_id or (),
            "bad_words_ids": [token for ids in settings.bad_words_ids for token in ids],
        }
        for name, ids in given.items():
            if ids and max(ids) >= size:
                raise ArgumentError(f"{name} holds {max(ids)}, but the model has {size} ids")
        usual = [end for end in end_token_ids(self.tokenizer, generation_config) if end < size]
        return Lexicon(self.tokenizer, size, settings.eos_token_id or usual)

    def _check_room(self, prompt_length: int, max_new_tokens: int) -> None:
        """A learnt table of positions has a hard end, which rotary positions don't."""
        limit = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        if limit is None or prompt_length + max_new_tokens <= limit:
            return
        if any(name.endswith(_POSITION_TABLES) for name, _ in self.model.named_modules()):
            raise ArgumentError(
                Message(
                    f"the model has {limit} positions: ",
                    f"too few for a prompt of {prompt_length} tokens and ",
                    Keyword("max_new_tokens", str(max_new_tokens)),
                )
            )


def _steps_of(driver: Driver[Result]) -> Generator[Step, None, Result]:
    """The settled steps of a driver's only search, and then its result."""
    for _, step in driver.steps():
        yield step
    return driver.results()[0]
