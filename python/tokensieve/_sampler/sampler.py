"""The public face of the sampler."""

import dataclasses
import functools
import os
import threading
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from .._constraints.base import Constraint, within
from .._constraints.tools import Tools
from .._decoding.ahead import start_preparing
from .._errors import ArgumentTypeError, needing
from .._trace import Step
from .._vocabulary import of_llama_cpp
from . import batch, choosing
from .beams import BeamSearch
from .driver import Asking, Driver
from .llama_cpp import LlamaModel, LlamaTokenizer
from .options import BeamOptions, SamplingOptions, Settings, checked, settings_from
from .prompts import Prompt, encode
from .result import AsyncStream, Result, Stream
from .steering import search_for, usual_drafts
from .task import Task
from .writer import Writer, seed_of

if TYPE_CHECKING:
    import torch

    from .model import Model

_T = TypeVar("_T")


class Sampler:
    """Generates under a constraint, and steps back where a mask alone would garble the text.

    A sampler keeps nothing between calls.

    Args:
        model: A transformers causal language model, or any object with a method
            `next_logits(token_ids)` that gives one logit for each id of the tokenizer.
        tokenizer: The model's tokenizer.

    Raises:
        ModelError: The model is of a kind that the sampler can't drive.
    """

    def __init__(self, model: Any, tokenizer: Any) -> None:
        if of_llama_cpp.is_llama(model) and not isinstance(tokenizer, LlamaTokenizer):
            raise ArgumentTypeError("a Llama needs no tokenizer: use Sampler.from_llama_cpp(llm)")
        if not hasattr(tokenizer, "convert_ids_to_tokens"):
            kind = type(tokenizer).__name__
            raise ArgumentTypeError(f"expected a transformers tokenizer, not {kind}")
        self.model = model
        self.tokenizer = tokenizer
        self._model.check()

    @classmethod
    def from_pretrained(
        cls,
        name: str | os.PathLike[str],
        *,
        device: "str | torch.device | None" = None,
        **model_options: Any,
    ) -> Self:
        """Load a model or a PEFT adapter. Other keywords go to transformers' `from_pretrained`.

        Args:
            name: A name on the Hugging Face Hub, or a folder.
            device: Where it runs. By default that is a GPU, if there is one.

        Raises:
            ModelError: The model can't be loaded.
        """
        with needing("a model of transformers"):
            from .loading import load
        return cls(*load(name, device, model_options))

    @classmethod
    def from_llama_cpp(cls, llm: Any) -> Self:
        """A sampler over a `llama_cpp.Llama`. It needs no torch: its scores are numpy arrays."""
        return cls(llm, LlamaTokenizer(llm))

    def generate(
        self,
        prompt: Prompt,
        constraint: Constraint | None = None,
        **options: Unpack[SamplingOptions],
    ) -> Result:
        """Write one text.

        `do_sample` (True), `temperature` (0.7), `top_k`, `top_p`, `min_p`, `repetition_penalty`,
        `no_repeat_ngram_size`, `max_new_tokens` (256), `min_new_tokens`, `stop_strings`,
        `eos_token_id`, `bad_words_ids`, `prefix_allowed_tokens_fn`, `logits_processor` and
        `output_scores` mean what they do in transformers. The other options are:

        - `seed`: the same seed gives the same text.
        - `chat` (True): a string becomes a user message where there is a chat template.
        - `tools`, `template_options`: passed to the chat template.
        - `jump` (False): feed text that the constraint fixes in one pass.
        - `budget` (True): steer so that the text is complete within `max_new_tokens`.
        - `backtrack` (True): step back where less than `min_mass` (0.3) of the model's
          probability is allowed, by up to `window` (8) tokens and up to `max_retries` (32) times
          for each furthest position.
        - `drafts`: write each sentence so many ways at once, and keep the best. It is 8 where
          the constraint holds a `Require` or a `Prose`, and otherwise 0, which turns it off.
        - `rules`: functions `rule(text, finished) -> bool`, asked about each drawn token.
        - `on_dead_end`: where they leave no way on, `"raise"` raises `Refused`, and `"relax"`
          takes the model's token and marks it as a violation.

        Args:
            prompt: A string, a list of chat messages, or a list of token ids.
            constraint: What the new text must satisfy.

        Raises:
            BudgetError: No complete text fits `max_new_tokens`.
            Refused: The rules left no way on.
            ArgumentError: An option has a wrong value.
        """
        task = self._task(prompt, constraint, options, SamplingOptions)
        return self._driver([search_for(Writer(task)).result()], [task.settings]).results()[0]

    def generate_many(
        self,
        prompt: Prompt,
        constraint: Constraint | None = None,
        *,
        num_return_sequences: int = 1,
        batch_size: int | None = None,
        progress: bool = False,
        **options: Unpack[SamplingOptions],
    ) -> list[Result]:
        """Write independent texts from one prefill. The options are those of `generate_batch`."""
        count = checked("num_return_sequences", num_return_sequences)
        task = self._task(prompt, constraint, options, SamplingOptions)
        searches = (search_for(Writer(task, number)).result() for number in range(count))
        driver = self._driver(searches, [task.settings], count=count, batch_size=batch_size)
        return batch.collected(driver.in_order(), count, progress=checked("progress", progress))

    def generate_batch(
        self,
        prompts: Iterable[Prompt],
        constraint: Constraint | Sequence[Constraint | None] | None = None,
        *,
        batch_size: int | None = None,
        progress: bool = False,
        **options: Unpack[SamplingOptions],
    ) -> list[Result]:
        """Write a text for each prompt, under one constraint or one for each.

        Up to `batch_size` texts share each forward pass, and `progress=True` draws a bar. The
        other options are those of `generate`. A row that finds no way on does not raise: its
        `finish_reason` is `"refused"`, and its `trace.refusal` says why.
        """
        settings_from(options, SamplingOptions, None)  # A bad option is no row's fault.
        tasks = []
        for number, (prompt, own) in enumerate(batch.paired(prompts, constraint)):
            with batch.naming_row(number):
                tasks.append(self._task(prompt, own, options, SamplingOptions, row=number))
        results = self._rows(tasks, batch_size)
        return batch.collected(results, len(tasks), progress=checked("progress", progress))

    def stream(
        self,
        prompt: Prompt,
        constraint: Constraint | None = None,
        **options: Unpack[SamplingOptions],
    ) -> Stream:
        """Yield the text in pieces that can't be undone. The options are those of `generate`."""
        return self._stream(prompt, constraint, options, threading.Event())

    def astream(
        self,
        prompt: Prompt,
        constraint: Constraint | None = None,
        **options: Unpack[SamplingOptions],
    ) -> AsyncStream:
        """`stream` for asyncio. It never blocks the loop, and cancelling its reader stops it."""
        return AsyncStream(functools.partial(self._stream, prompt, constraint, options))

    def choose(
        self,
        prompt: Prompt,
        labels: Iterable[str],
        *,
        chat: bool = True,
        eos_token_id: int | Sequence[int] | None = None,
        batch_size: int | None = None,
    ) -> dict[str, float]:
        """Each label's probability as the whole answer: its own tokens, and then an end token.

        The probabilities sum to 1. No temperature or penalty applies.
        """
        listed = choosing.checked_labels(labels)
        options = {"chat": chat, "eos_token_id": eos_token_id, "max_new_tokens": 0}
        task = self._task(prompt, None, options, SamplingOptions)
        spellings = [choosing.label_tokens(task, label) for label in listed]
        self._model.check_room(len(task.prompt), max(map(len, spellings)))
        searches = (choosing.log_probability(task, tokens) for tokens in spellings)
        driver = self._driver(searches, [task.settings], count=len(listed), batch_size=batch_size)
        return choosing.shares(listed, driver.results())

    def beam_search(
        self,
        prompt: Prompt,
        constraint: Constraint | None = None,
        **options: Unpack[BeamOptions],
    ) -> list[Result]:
        """Find up to `num_beams` (4) different texts, best first.

        `num_beam_groups`, `diversity_penalty`, `length_penalty` and `num_return_sequences` mean
        what they do in transformers 4. The other options are those of `generate`, less those for
        stepping back and drafts; `do_sample` is off unless given.
        """
        chosen = {**options, "do_sample": options.get("do_sample") or False}
        search = BeamSearch(Writer(self._task(prompt, constraint, chosen, BeamOptions))).results()
        model = self._model
        return Driver([search], model.answer(shares=model.can_share, may_rewind=False)).results()[0]

    @property
    def _model(self) -> "Model | LlamaModel":
        if of_llama_cpp.is_llama(self.model):
            return LlamaModel(self.model)
        with needing("a sampler over this model"):
            from .model import Model
        return Model(self.model)

    def _rows(self, tasks: Sequence[Task], batch_size: int | None) -> Iterator[Result]:
        """The result of each task, as soon as it and those before it are written."""
        settings = [task.settings for task in tasks]
        searches = map(batch.row, tasks)
        return self._driver(searches, settings, count=len(tasks), batch_size=batch_size).in_order()

    def _stream(
        self,
        prompt: Prompt,
        constraint: Constraint | None,
        options: Mapping[str, Any],
        is_closed: threading.Event,
    ) -> Stream:
        task = self._task(prompt, constraint, options, SamplingOptions)
        driver = self._driver([search_for(Writer(task)).steps()], [task.settings])
        return Stream(_steps_of(driver, is_closed))

    def _driver(
        self,
        searches: Iterable[Asking[_T]],
        settings: Sequence[Settings],
        *,
        count: int = 1,
        batch_size: int | None = None,
    ) -> Driver[_T]:
        """A driver for `count` searches, each of which has one of `settings`."""
        model = self._model
        drafts = max((each.drafts or 0 for each in settings), default=0)
        at_once = batch.default_size(drafts) if batch_size is None else batch_size
        checked("batch_size", at_once)
        may_rewind = count > 1 or any(each.backtrack for each in settings)
        jumps = any(each.jump for each in settings)
        shares = (count > 1 or drafts > 0 or jumps) and model.can_share
        answer = model.answer(shares=shares, may_rewind=may_rewind)
        # Otherwise a decoder caches one text, and searches that took turns would undo its work.
        return Driver(searches, answer, at_once=at_once if shares else 1)

    def _task(
        self,
        prompt: Prompt,
        constraint: Constraint | None,
        options: Mapping[str, Any],
        known: type,
        *,
        row: int = 0,
    ) -> Task:
        if constraint is not None and not isinstance(constraint, Constraint):
            raise ArgumentTypeError(
                f"expected a constraint, such as Words or Grammar, not {type(constraint).__name__}"
            )
        model = self._model
        given = settings_from(options, known, model.generation_config)
        can_step_back = known is not BeamOptions and (constraint is not None or given.can_block)
        settings = dataclasses.replace(
            given,
            backtrack=given.backtrack and can_step_back,
            drafts=usual_drafts(constraint) if given.drafts is None else given.drafts,
            seed=seed_of(given.seed, row),
        )
        parts = list(within(constraint)) if constraint else []
        ids, prompt_text = encode(
            prompt,
            self.tokenizer,
            chat=settings.chat,
            template_options=settings.for_template,
            tools=next((part for part in parts if isinstance(part, Tools)), None),
        )
        model.check_room(len(ids), settings.max_new_tokens)
        task = Task(
            ids,
            model.lexicon(self.tokenizer, settings),
            constraint,
            settings,
            tokenizer=self.tokenizer,
            prompt_text=prompt_text,
            model_name=model.name,
            zeros=model.zeros,
        )
        if any(part._has_markers for part in parts):
            task.lexicon.keep_markers(self.tokenizer)
        if constraint is not None:
            start_preparing([constraint], task.lexicon, busy_cores=model.busy_cores)
        return task


def _steps_of(
    driver: Driver[Result], is_closed: threading.Event
) -> Generator[Step, None, Result | None]:
    """The settled steps of a driver's only search, and then its result."""
    for _, step in driver.steps(until=is_closed.is_set):
        yield step
    return None if is_closed.is_set() else driver.results()[0]
