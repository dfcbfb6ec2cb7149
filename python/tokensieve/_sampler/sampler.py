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
    """Generates text under a constraint, and steps back where a mask alone would garble it.

    `from_pretrained` loads a model by name. A sampler keeps nothing between calls.

    Args:
        model: A causal language model of transformers, which runs on its own device. Any object
            with a method `next_logits(token_ids)` serves too. That gets the prompt and the tokens
            so far, and returns one logit for each id of the tokenizer.
        tokenizer: The model's tokenizer, from transformers.

    Attributes:
        model (Any): The model.
        tokenizer (Any): Its tokenizer.

    Raises:
        ModelError: The model is an encoder-decoder. Use `LogitsProcessor` with those.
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
        """Load a model of transformers, or a PEFT adapter, with its tokenizer.

        Args:
            name: A name on the Hugging Face Hub, or a folder.
            device: Where the model runs. By default that is a GPU, if there is one.
            **model_options: Passed to transformers' `from_pretrained`. Unless they give a `dtype`,
                a model on the CPU is loaded in float32.

        Returns:
            A sampler over that model.

        Raises:
            ModelError: The model can't be loaded.
            ArgumentError: The device can't be used, or is given together with a `device_map`.
            MissingExtraError: torch or transformers is not installed.
        """
        with needing("a model of transformers"):
            from .loading import load
        return cls(*load(name, device, model_options))

    @classmethod
    def from_llama_cpp(cls, llm: Any) -> Self:
        """Make a sampler that runs on llama.cpp, and needs no torch.

        The tokenizer, the chat template and the end tokens are those of the GGUF file. Scores are
        numpy arrays, in results and in the functions that you pass as options.

        Args:
            llm: A `llama_cpp.Llama`. Its `n_ctx` must hold the prompt and `max_new_tokens`.

        Returns:
            A sampler over that model.

        Raises:
            ModelError: The model is closed, is not causal, or was loaded without its weights.
        """
        return cls(llm, LlamaTokenizer(llm))

    def generate(
        self,
        prompt: Prompt,
        constraint: Constraint | None = None,
        **options: Unpack[SamplingOptions],
    ) -> Result:
        """Write one text.

        The options from `max_new_tokens` to `output_scores` have the names and meanings of those in
        transformers. Where a default is "the model's", it comes from the model's
        `generation_config`. No other field of that is applied. An option that is None gets its
        default.

        Args:
            prompt (str | list): A string, a list of chat messages, or a list of token ids.
            constraint: What the new text must satisfy. It doesn't see the prompt, so a word that is
                begun there doesn't count.
            **options (Any): Any of the keywords below.

        Keyword Args:
            max_new_tokens (int): The most tokens in the text, by default 256. Tokens that were
                taken back don't count.
            min_new_tokens (int): The fewest tokens before the text may end, by default 0. If all
                the constraint's texts are shorter, the call raises `Refused`.
            stop_strings (str | list[str]): Strings that end the text, if it is complete there. They
                are sought only in the new text, and the token that finishes one stays in it.
            do_sample (bool): Whether to draw each token at random, which is the default. With
                `False` or `temperature=0`, the likeliest allowed token is taken.
            temperature (float): Higher values make unlikely tokens likelier. The default is the
                model's, or else 0.7.
            top_k (int): Draw from only so many of the likeliest allowed tokens. The default is the
                model's, or else off.
            top_p (float): Draw from only the likeliest allowed tokens that sum to this probability.
                The default is the model's, or else off.
            min_p (float): Drop tokens that have less than this share of the best allowed token's
                probability. The default is the model's, or else off.
            repetition_penalty (float): Above 1, it discourages tokens that have occurred. It
                applies before the mask. The default is the model's, or else off.
            no_repeat_ngram_size (int): Never write a run of so many tokens twice, counting the
                prompt. It applies before the mask, and is off by default.
            bad_words_ids (list[list[int]]): Runs of tokens that may not occur. It applies before
                the mask. The default is the model's, or else none.
            prefix_allowed_tokens_fn (Callable): A function `(batch_id, input_ids)` that lists the
                ids that may come next. An empty list is a dead end, and not an error.
            logits_processor (list[Callable]): Functions `(input_ids, scores)` that return new
                scores, before the temperature and the mask. Each is called with one row, on texts
                that go back and forth, so it must keep no state.
            eos_token_id (int | list[int]): The end tokens, by default those of the model and of the
                tokenizer.
            output_scores (bool): Whether to keep each step's logits in `Result.scores`. It is off
                by default.
            seed (int): The same seed gives the same text on the same device. Without one, a model
                of transformers draws from torch's global generator.
            chat (bool): By default a string becomes a user's message, if the tokenizer has a chat
                template. With `False`, the model continues it as plain text.
            tools (list): Tools to show to the chat template. A `Tools` constraint shows its own.
            template_options (dict): More keywords for the chat template, such as
                `{"enable_thinking": False}`. This and `tools` are errors if the prompt uses no
                template.
            budget (bool): By default the text is steered to be complete within `max_new_tokens`,
                with brackets closed and required phrases present. With `False` it may be cut off,
                and `Result.is_complete` says so.
            backtrack (bool): Whether to step back where the mask allows little of what the model
                wants, which is the default. `False` gives the mask alone.
            min_mass (float): Step back where the allowed tokens have less than this share of the
                model's probability, by default 0.3.
            window (int): The most tokens that such a step goes back, by default 8. `stream` lags by
                as many.
            max_retries (int): How many such steps are tried without getting further, by default 32.
                After them the mask alone decides. Rules may refuse four times as many tokens.
            drafts (int): How many versions of each sentence to write, of which the best is kept.
                The default is 8 if the constraint holds a `Require` or a `Prose`, and otherwise 0,
                which turns drafts off.
            jump (bool): Whether to feed text that the constraint fixes, such as the rest of a JSON
                key, in one pass. It is off by default.
            rules (list[Callable]): Functions `rule(text, finished) -> bool`, which are asked about
                each token that is drawn. `text` may end in the middle of a word, so return False
                only if nothing can mend it. `finished` says whether it would end there.
            on_dead_end (str): What to do if the rules leave no way on. `"raise"`, the default,
                raises `Refused`. `"relax"` takes the refused token that the model liked best, and
                marks it as a violation. The constraint always holds.

        Returns:
            The text, with its trace.

        Raises:
            BudgetError: No complete text fits `max_new_tokens`. The model has not run yet.
            Refused: The rules or the options left no way on.
            ArgumentError: The prompt is malformed or too long for the model, or an option has a
                wrong value.
            ArgumentTypeError: An option is unknown, or has the wrong type.
            ConstraintError: The tokenizer can spell no text of the constraint.
            VocabularyError: The tokenizer can't be read exactly.
            LimitError: A mask would pass the limit on work.
            ModelError: The model gave NaN.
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
        """Write several independent texts for one prompt, which the model reads only once.

        Args:
            prompt (str | list): As in `generate`.
            constraint: What each text must satisfy.
            num_return_sequences: How many texts to write.
            batch_size: As in `generate_batch`.
            progress: Whether to draw a progress bar on standard error.
            **options (Any): The options of `generate`.

        Returns:
            A result for each text.

        Raises:
            TokensieveError: As `generate` does. If any text finds no way on, that is `Refused`.
        """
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
        """Write a text for each of several prompts, in shared forward passes.

        A row that finds no way on does not raise, so the others are kept. Its `finish_reason` is
        `"refused"`, and its `trace.refusal` says why.

        Args:
            prompts (Iterable): The prompts, each as in `generate`.
            constraint: One constraint for all the texts, or a list with one for each prompt.
            batch_size: How many texts are written at once, which bounds memory. The default is 32,
                divided by `drafts` where those are on.
            progress: Whether to draw a progress bar on standard error.
            **options (Any): The options of `generate`. With a `seed`, each row has a random
                generator of its own, which depends on its place and not on `batch_size`.

        Returns:
            A result for each prompt, in order.

        Raises:
            TokensieveError: As `generate` does, except for `Refused`. A bad prompt or too small a
                budget raises before the model runs, and the message names the row.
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
        """Write one text, and give it in pieces as soon as they can't be taken back.

        Args:
            prompt (str | list): As in `generate`.
            constraint: What the new text must satisfy.
            **options (Any): The options of `generate`.

        Returns:
            An iterator over the pieces. Its `result` is set after the last one.

        Raises:
            TokensieveError: As `generate` does, either here or while the pieces are read.
        """
        return self._stream(prompt, constraint, options, threading.Event())

    def astream(
        self,
        prompt: Prompt,
        constraint: Constraint | None = None,
        **options: Unpack[SamplingOptions],
    ) -> AsyncStream:
        """Do as `stream` does for asyncio, without blocking the event loop.

        Args:
            prompt (str | list): As in `generate`.
            constraint: What the new text must satisfy.
            **options (Any): The options of `generate`.

        Returns:
            An iterator for `async for`. Cancelling its reader stops the model after the current
            pass.

        Raises:
            TokensieveError: As `generate` does, but only while the pieces are read. A bad argument
                raises at the first one.
        """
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
        """Find how likely the model is to give each of some labels as its whole answer.

        A label's weight is the probability of its tokens and then an end token, so it gains nothing
        by being the start of another label. No temperature or penalty applies.

        Args:
            prompt (str | list): As in `generate`.
            labels: The answers, spelt as the model would write them. After plain text, that usually
                means with a leading space.
            chat: As in `generate`.
            eos_token_id: As in `generate`.
            batch_size: How many labels share a forward pass, by default 32.

        Returns:
            The probability of each label, in the order given. They sum to 1.

        Raises:
            ArgumentError: There are no labels, one is empty or can't be spelt in tokens, or the
                prompt is malformed.
            ModelError: The model has no end token, or gives no label any probability.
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
        """Search for the likeliest texts with several beams.

        Args:
            prompt (str | list): As in `generate`.
            constraint: What each text must satisfy.
            **options (Any): The keywords below, and the options of `generate`, with `do_sample` off
                by default. Beams never step back, so `backtrack`, `min_mass`, `window`, `drafts`,
                `jump` and `on_dead_end` are not taken.

        Keyword Args:
            num_beams (int): How many texts are followed at once, by default 4.
            num_return_sequences (int): The most results to return, by default `num_beams`.
            length_penalty (float): A text's log-probability is divided by its length to this power,
                by default 1. Higher values favour longer texts.
            num_beam_groups (int): Divides the beams into so many equal groups, which avoid each
                other's tokens, as in transformers 4. The default is 1.
            diversity_penalty (float): How strongly the groups do so, by default 0. Set it above 0
                if there are several.

        Returns:
            Results with different texts, best first. Each has a `score`.

        Raises:
            TokensieveError: As `generate` does.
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
