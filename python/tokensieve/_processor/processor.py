"""`LogitsProcessor`: decides which generation each call belongs to."""

import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import torch
import transformers

from .._arguments import integer
from .._constraints.base import Constraint
from .._decoding.ahead import start_preparing, stop_preparing
from .._decoding.batch import Ids
from .._decoding.rules import Rule
from .._errors import ArgumentError, ArgumentTypeError
from .call import MARKER, Call, describe, enclosing_generate, forces_first_token
from .generation import Generation
from .settings import Settings


class LogitsProcessor(transformers.LogitsProcessor):
    """Keeps what transformers' `generate()` writes within a constraint.

    Pass it as `logits_processor=[processor]`. One object serves any number of calls, in any
    decoding mode and from several threads. It only masks, so for prose `Sampler` reads better.

    Args:
        constraint: One constraint, or a list with one for each prompt of the batch. With `rules`,
            it may be None.
        tokenizer: The model's tokenizer.
        max_new_tokens: A budget, so that each text is complete within this many tokens. If the
            `generate()` call has a lower limit, that is the budget. Without one, a text may be cut
            off.
        eos_token_ids: The ids that end a text. By default they are those of the `generate()` call,
            or else the tokenizer's.
        rules (Iterable[Callable]): Functions `rule(text, finished) -> bool`. Each gets the text
            that a token would make, and whether it would end there, and returns False to forbid the
            token.
        max_candidates: The most tokens of one row that the rules are asked about at one step.

    Raises:
        BudgetError: No complete text fits `max_new_tokens`.
        ConstraintError: The tokenizer can spell no text of the constraint.
        VocabularyError: The tokenizer can't be read exactly.
    """

    supports_continuous_batching = False
    _holds_a_constraint = True  # By this the sampler knows to refuse it.

    def __init__(
        self,
        constraint: Constraint | Sequence[Constraint] | None,
        tokenizer: Any,
        *,
        max_new_tokens: int | None = None,
        eos_token_ids: int | Iterable[int] | None = None,
        rules: Iterable[Rule] = (),
        max_candidates: int = 1000,
    ) -> None:
        settings = Settings.checked(
            constraint, tokenizer, max_new_tokens, eos_token_ids, rules, max_candidates
        )
        # Compiling now raises before the model runs, and the engine keeps what it compiled.
        lexicon = settings.likely_lexicon()
        for part in settings.constraints:
            lexicon.matcher(part, settings.budget)
        # The model is not known yet. If CUDA is in use, it is most likely there.
        is_on_gpu = torch.cuda.is_initialized()  # type: ignore[no-untyped-call]
        busy_cores = 1 if is_on_gpu else torch.get_num_threads()
        start_preparing(settings.constraints, lexicon, busy_cores=busy_cores)
        self._settings = settings
        # By the id of each running call's marker, so that threads don't meet.
        self._in_generate: dict[int, Generation] = {}
        self.reset()

    def reset(self, *, prompt_length: int | None = None) -> None:
        """Make the next call begin a new generation.

        `generate()` needs this only to resume a text that was cut off.

        Args:
            prompt_length: How many ids of each row are the prompt. The ids past them count as text
                that is already written. By default all are the prompt.

        Raises:
            ArgumentError: `prompt_length` is negative.
        """
        given = None if prompt_length is None else integer(prompt_length, "prompt_length")
        self._next_prompt_length = given
        self._in_own_loop: Generation | None = None
        self._knows_prompt_length = False

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.FloatTensor:
        """Mask the scores of one step. `generate()` calls this, and a loop of your own may.

        Args:
            input_ids: The prompt and the tokens so far, of the shape `[rows, length]`.
            scores: The logits for the next token, of the shape `[rows, width]`.

        Returns:
            New scores, with minus infinity for each token that may not come next.

        Raises:
            DeadEndError: The rules refused every way on.
            BudgetError: The `generate()` call has a lower limit than the processor's budget, and no
                complete text fits it.
            ArgumentError: The shapes are wrong, or the decoding mode is not supported.
            LimitError: A mask would pass the limit on work.
        """
        ids, width = _checked_ids(input_ids, scores), scores.shape[1]
        if len(ids) == 0:
            return scores.clone()  # type: ignore[return-value]
        variables = enclosing_generate(self)
        if variables is None:
            generation, generated = self._continue_own_loop(ids, width)
        elif self._is_before_the_text(variables, ids):
            return scores.clone()  # type: ignore[return-value]
        else:
            generation = self._continue_generate(variables, ids, width)
            generated = generation.batch.generated(ids)
        return generation.step(generated, scores)  # type: ignore[return-value]

    def _is_before_the_text(self, variables: dict[str, Any], ids: Ids) -> bool:
        """A token that the model is forced to begin with belongs to the prompt."""
        if ids.shape[1] != 1 or not forces_first_token(variables):
            return False
        # After `inputs_embeds` alone, the row's one id is text already.
        generation = self._in_generate.get(id(variables[MARKER]))
        return generation is None or generation.batch.prompt_length > 1

    def _continue_generate(self, variables: dict[str, Any], ids: Ids, width: int) -> Generation:
        marker = variables[MARKER]
        generation = self._in_generate.get(id(marker))
        if generation is None:
            if self._next_prompt_length == 1 and forces_first_token(variables):
                self._next_prompt_length = 2
            generation = self._begin(describe(variables, self), ids, width)
            self._in_generate[id(marker)] = generation
            weakref.finalize(marker, self._in_generate.pop, id(marker), None)
        before, now = (len(generation.batch.rows), generation.width), (len(ids), width)
        if before != now:
            raise ArgumentError(
                f"the scores changed shape from {before} to {now} within one generate() call: "
                "an assistant model must share the model's tokenizer"
            )
        return generation

    def _continue_own_loop(self, ids: Ids, width: int) -> tuple[Generation, list[bytes]]:
        generation = self._in_own_loop
        if generation and generation.width == width and generation.batch.has_prompts_of(ids):
            generated = generation.batch.generated(ids)
            if self._knows_prompt_length or generation.batch.is_continued_by(generated):
                return generation, generated
        knows_prompt_length = self._next_prompt_length is not None
        generation = self._begin(Call(), ids, width)
        self._in_own_loop, self._knows_prompt_length = generation, knows_prompt_length
        return generation, generation.batch.generated(ids)

    def _begin(self, call: Call, ids: Ids, width: int) -> Generation:
        stop_preparing()
        length = self._next_prompt_length
        if length is not None and length > ids.shape[1]:
            raise ArgumentError(f"prompt_length is {length}, but a row has {ids.shape[1]} ids")
        generation = Generation(self._settings, call, ids[:, :length], width)
        self._next_prompt_length = None
        return generation

    def __getstate__(self) -> dict[str, Any]:
        """The constructor's arguments, which never change meaning: a copy starts afresh."""
        settings = self._settings
        return {
            "constraint": settings.constraints
            if settings.is_per_prompt
            else settings.constraints[0],
            "tokenizer": settings.tokenizer,
            "max_new_tokens": settings.budget,
            "eos_token_ids": settings.end_tokens,
            "rules": settings.rules,
            "max_candidates": settings.max_candidates,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        LogitsProcessor.__init__(self, **state)


def _checked_ids(input_ids: torch.Tensor, scores: torch.Tensor) -> Ids:
    for what, tensor in ("input_ids", input_ids), ("scores", scores):
        if not isinstance(tensor, torch.Tensor):
            raise ArgumentTypeError(f"{what} must be a torch tensor, not {type(tensor).__name__}")
    if input_ids.ndim != 2 or scores.ndim != 2 or input_ids.shape[0] != scores.shape[0]:
        raise ArgumentError(
            f"expected input_ids[rows, length] and scores[rows, width], not the shapes "
            f"{tuple(input_ids.shape)} and {tuple(scores.shape)}; continuous batching, which "
            "passes no history, is not supported"
        )
    if not scores.is_floating_point():
        raise ArgumentTypeError(f"scores must be floats, not {scores.dtype}")
    if input_ids.dtype is not torch.int64 or not input_ids.is_cpu:
        if input_ids.is_floating_point() and input_ids.numel():
            raise ArgumentTypeError(f"input_ids must be integers, not {input_ids.dtype}")
        input_ids = input_ids.to("cpu", torch.int64)
    return input_ids.numpy()
