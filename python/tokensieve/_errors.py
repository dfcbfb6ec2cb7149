"""Every error that tokensieve raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple, Self

if TYPE_CHECKING:
    from ._trace import Trace


class Keyword(NamedTuple):
    """An argument that a message advises. The command line shows its flag instead."""

    name: str
    value: str = ""

    def __str__(self) -> str:
        return f"{self.name}={self.value}"


class Message(str):
    """A text that remembers the keywords in it. An f-string forgets them, so nest messages."""

    parts: tuple[str | Keyword, ...]

    def __new__(cls, *parts: str | Keyword) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(
            inner for part in parts for inner in (part.parts if isinstance(part, cls) else [part])
        )
        return message

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        """As plain text, so that no pickle names this class."""
        return str, (str(self),)


def message_of(error: BaseException) -> Message:
    first = error.args[0] if error.args else None
    return first if isinstance(first, Message) else Message(str(error))


class TokensieveError(Exception):
    """The base of all our errors."""


class ConstraintError(TokensieveError, ValueError):
    """A constraint, or the file that holds it, is malformed, or no text satisfies it.

    Each field is None where it is unknown.
    """

    def __init__(
        self,
        message: str = "",
        *,
        kind: str | None = None,
        line: int | None = None,
        column: int | None = None,
        pointer: str | None = None,
        hint: str | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        """`"syntax"`, `"unsupported"`, `"empty"`, `"limit"` or `"invalid"`."""
        self.line = line
        """In the source or the file, from 1."""
        self.column = column
        """In characters, from 1."""
        self.pointer = pointer
        """The JSON Pointer of a schema's keyword, which is `""` for the root."""
        self.hint = None if hint is None else str(hint)
        """The part of the message that says what to do."""


class VocabularyError(TokensieveError, ValueError):
    """A tokenizer can't be read exactly, or a vocabulary is malformed."""


class ArgumentError(TokensieveError, ValueError):
    """An argument has the right type and a wrong value."""


class ArgumentTypeError(TokensieveError, TypeError):
    """An argument has the wrong type."""


class BudgetError(TokensieveError, ValueError):
    """No complete text was found that fits the token budget."""

    def __init__(self, message: str, enough: int) -> None:
        super().__init__(message, enough)
        self.enough = enough
        """A budget that would be accepted."""

    def __str__(self) -> str:
        return str(self.args[0])


class LimitError(TokensieveError, RuntimeError):
    """An exact answer would take more work than the documented limit allows."""


class DeadEndError(TokensieveError, RuntimeError):
    """The rules of a logits processor, which can't step back, refused every way on."""


class FileError(TokensieveError, OSError):
    """A file can't be opened or read. `errno` and `filename` are those of the system's error."""

    def __str__(self) -> str:
        if self.filename is None:
            return super().__str__()
        return f"can't read {self.filename!r}: {self.strerror}"


class MissingFileError(FileError, FileNotFoundError):
    """A file does not exist."""


class ModelError(TokensieveError, RuntimeError):
    """A model can't be loaded, is of a kind that the sampler can't drive, or gave NaN."""


class DataError(TokensieveError, ValueError):
    """A row of data is malformed, or an output can't be resumed."""


class MissingExtraError(TokensieveError, ImportError):
    """A feature needs packages that are not installed."""


class TraceError(TokensieveError, ValueError):
    """A saved trace is malformed, or of a later version."""


class Refused(TokensieveError, RuntimeError):
    """The rules left no way on within the retry limit."""

    def __init__(self, message: str, trace: "Trace") -> None:
        super().__init__(message, trace)
        self.trace = trace
        """The text so far, and all that was tried."""

    def __str__(self) -> str:
        return str(self.args[0])


# What to install for each library that we can do without.
_PACKAGES = {
    "llama_cpp": "llama-cpp-python",
    "mlx": "mlx-lm",
    "torch": "torch transformers",
    "transformers": "torch transformers",
}


@contextmanager
def needing(feature: str) -> Iterator[None]:
    """Around imports: a library that is missing becomes advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = (error.name or "").partition(".")[0]
        if library not in _PACKAGES:
            raise
        message = f"{feature} needs {library}, which is missing: pip install {_PACKAGES[library]}"
        raise MissingExtraError(message, name=library) from None


def in_context(error: ConstraintError, context: str) -> ConstraintError:
    """The same fault, with where it was found before its message."""
    return _with_message(error, Message(context, ": ", message_of(error)), error.hint)


def with_hint(error: ConstraintError, joint: str, hint: str) -> ConstraintError:
    """The same fault, with `joint` and better advice after its message."""
    return _with_message(error, Message(message_of(error), joint, hint), hint)


def _with_message(error: ConstraintError, message: str, hint: str | None) -> ConstraintError:
    return ConstraintError(
        message,
        kind=error.kind,
        line=error.line,
        column=error.column,
        pointer=error.pointer,
        hint=hint,
    )
