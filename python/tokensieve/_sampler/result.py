"""What a generation hands back."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from dataclasses import dataclass

from .._trace import FinishReason, Step, Trace
from .arrays import Array


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A text that the sampler wrote, and how it came about.

    Attributes:
        trace: What was chosen at each step, what was taken back, and why.
        scores: With `output_scores=True`, the processed logits that each token was drawn from, and
            otherwise None. They are tensors, or numpy arrays on llama.cpp.
        score: From `beam_search`, the text's log-probability divided by `length ** length_penalty`,
            and otherwise None.
    """

    trace: Trace
    scores: tuple[Array, ...] | None = None
    score: float | None = None

    @property
    def text(self) -> str:
        """The new tokens decoded alone, without special tokens or a cut-off character.

        Under `Tools` or a `StructuralTag`, special tokens other than the end token are kept.
        """
        return self.trace.text

    @property
    def token_ids(self) -> list[int]:
        """The new tokens, with the end token if one was taken."""
        return [step.token_id for step in self.trace.steps]

    @property
    def finish_reason(self) -> FinishReason:
        """Why the text ended.

        It is `"stop"` after an end token or a stop string, `"length"` at `max_new_tokens`, and
        `"refused"` for a row of a batch that found no way on.
        """
        return self.trace.finish_reason

    @property
    def is_complete(self) -> bool:
        """Whether the text satisfies the constraint and the rules."""
        return self.trace.is_complete

    @property
    def backtracks(self) -> int:
        """How many steps back were taken, counting each token that a rule refused."""
        return len(self.trace.backtracks)

    @property
    def was_hurried(self) -> bool:
        """Whether the budget ever ruled out the likeliest token that the constraint allowed.

        Such a text is valid, but may have been cut short. Raise `max_new_tokens` to give it room.
        """
        return any(step.was_hurried for step in self.trace.steps)

    def __repr__(self) -> str:
        return (
            f"Result(text={self.text!r}, finish_reason={self.finish_reason!r}, "
            f"is_complete={self.is_complete}, backtracks={self.backtracks})"
        )

    def _repr_html_(self) -> str:
        return self.trace._repr_html_()


class Stream(Iterator[str]):
    """An iterator over the pieces of a text, as `Sampler.stream` returns it.

    A piece is never taken back, and never holds half of a character.

    Attributes:
        result (Result | None): The whole result once the last piece has been read, and None until
            then.
    """

    def __init__(self, steps: Generator[Step, None, Result | None]) -> None:
        self.result: Result | None = None
        self._steps = self._keep_result(steps)

    def _keep_result(
        self, steps: Generator[Step, None, Result | None]
    ) -> Generator[Step, None, None]:
        self.result = yield from steps

    def __next__(self) -> str:
        for step in self._steps:
            if step.text:
                return step.text
        raise StopIteration

    def close(self) -> None:
        """Stop generating, and free the model's cache."""
        self._steps.close()


class AsyncStream(AsyncIterator[str]):
    """A `Stream` for `async for`, as `Sampler.astream` returns it.

    The model runs in a thread, and only while a piece is awaited. Cancelling the reader stops it,
    as `aclose` does.

    Attributes:
        result (Result | None): The whole result once the last piece has been read, and None until
            then.
    """

    def __init__(self, begin: Callable[[threading.Event], Stream]) -> None:
        # `begin` makes the stream, which must stop once the event is set.
        self.result: Result | None = None
        self._is_closed = threading.Event()
        self._pieces = self._read(begin)

    def _read(self, begin: Callable[[threading.Event], Stream]) -> Iterator[str]:
        stream = begin(self._is_closed)
        yield from stream
        self.result = stream.result

    async def __anext__(self) -> str:
        try:
            piece = await asyncio.to_thread(next, self._pieces, "")
        except asyncio.CancelledError:
            await self.aclose()
            raise
        if not piece:
            raise StopAsyncIteration
        return piece

    async def aclose(self) -> None:
        """Stop generating after the forward pass that is running, and free the model's cache."""
        self._is_closed.set()
        self._pieces = iter(())
