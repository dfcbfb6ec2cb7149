"""What a generation hands back."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

import torch

from .._trace import FinishReason, Step, Trace


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A generated text, and how it came about."""

    trace: Trace
    scores: tuple[torch.Tensor, ...] | None = None
    """With `output_scores=True`, the processed logits that each token was drawn from."""
    score: float | None = None
    """From `beam_search`, the log-probability over `length ** length_penalty`."""

    @property
    def text(self) -> str:
        """The new tokens decoded alone, without special tokens or a cut-off character."""
        return self.trace.text

    @property
    def token_ids(self) -> list[int]:
        """The new tokens, with the end token if one was taken."""
        return [step.token_id for step in self.trace.steps]

    @property
    def finish_reason(self) -> FinishReason:
        """`"stop"` after an end token, `"length"` at the token limit."""
        return self.trace.finish_reason

    @property
    def is_complete(self) -> bool:
        """Whether the text satisfies the constraint and the rules."""
        return self.trace.is_complete

    @property
    def backtracks(self) -> int:
        """How many steps back were taken."""
        return len(self.trace.backtracks)

    def __repr__(self) -> str:
        return (
            f"Result(text={self.text!r}, finish_reason={self.finish_reason!r}, "
            f"is_complete={self.is_complete}, backtracks={self.backtracks})"
        )

    def _repr_html_(self) -> str:
        return self.trace._repr_html_()


class Stream(Iterator[str]):
    """Pieces of text that can no longer be undone."""

    def __init__(self, steps: Generator[Step, None, Result]) -> None:
        self.result: Result | None = None
        """The whole result, once the last piece has been read."""
        self._steps = self._keep_result(steps)

    def _keep_result(self, steps: Generator[Step, None, Result]) -> Generator[Step, None, None]:
        self.result = yield from steps

    def __next__(self) -> str:
        for step in self._steps:
            if step.text:
                return step.text
        raise StopIteration

    def close(self) -> None:
        """Stop generating, and free the model's cache."""
        self._steps.close()
