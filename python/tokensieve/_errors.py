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
    """The base of all our errors. Each of them also derives from a built-in exception."""


class ConstraintError(TokensieveError, ValueError):
    """A constraint or its file is malformed or too large, or no text satisfies it.

    This is also a `ValueError`. A program should read its attributes rather than its message. Each
    is None where it is unknown, and all survive pickling.

    Attributes:
        kind (str | None): What is wrong. `"syntax"` means that the source can't be parsed or
            decoded, or could be read in several ways. `"invalid"` is a bad value, such as a blank
            phrase. `"unsupported"` is something that can't be enforced or read, such as a lookahead
            or a PDF file. `"empty"` means that no text satisfies the constraint, or that a word
            file has no entries. `"limit"` is a limit on size or depth.
        line (int | None): The line in the source or the file, from 1.
        column (int | None): The column, in characters from 1. A fault in a word file has none.
        pointer (str | None): The JSON Pointer of a schema's keyword, such as
            `/properties/tags/uniqueItems`. The root is `""`.
        hint (str | None): The part of the message that says what to do.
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
        self.line = line
        self.column = column
        self.pointer = pointer
        self.hint = None if hint is None else str(hint)


class VocabularyError(TokensieveError, ValueError):
    """A tokenizer can't be read exactly, or a vocabulary is malformed. Also a `ValueError`."""


class ArgumentError(TokensieveError, ValueError):
    """An argument has the right type and a wrong value. Also a `ValueError`."""


class ArgumentTypeError(TokensieveError, TypeError):
    """An argument has the wrong type, or an option is unknown. Also a `TypeError`."""


class BudgetError(TokensieveError, ValueError):
    """No complete text was found that fits the token budget. Also a `ValueError`.

    Attributes:
        enough (int): A budget that would be accepted. It is not always the least that would do.
    """

    def __init__(self, message: str, enough: int) -> None:
        super().__init__(message, enough)
        self.enough = enough

    def __str__(self) -> str:
        return str(self.args[0])


class LimitError(TokensieveError, RuntimeError):
    """An exact answer would pass the limit on work. Also a `RuntimeError`."""


class DeadEndError(TokensieveError, RuntimeError):
    """Rules left a `LogitsProcessor`, which can't step back, no way on. Also a `RuntimeError`."""


class FileError(TokensieveError, OSError):
    """A file can't be opened or read. Also an `OSError`, with its `errno` and `filename`."""

    def __str__(self) -> str:
        if self.filename is None:
            return super().__str__()
        return f"can't read {self.filename!r}: {self.strerror}"


class MissingFileError(FileError, FileNotFoundError):
    """A file does not exist. Also a `FileError` and a `FileNotFoundError`."""


class ModelError(TokensieveError, RuntimeError):
    """A model can't be loaded, can't be driven, or gave NaN. Also a `RuntimeError`."""


class DataError(TokensieveError, ValueError):
    """A row of data is malformed, or an output can't be resumed. Also a `ValueError`."""


class MissingExtraError(TokensieveError, ImportError):
    """A feature needs a library that is missing, which the message names. Also an `ImportError`."""


class TraceError(TokensieveError, ValueError):
    """A saved trace is malformed, or of a later version. Also a `ValueError`."""


class Refused(TokensieveError, RuntimeError):
    """The sampler found no way on within its retries. Also a `RuntimeError`.

    The usual cause is a rule that refuses every token. Options that rule tokens out, such as
    `min_new_tokens` and `bad_words_ids`, can cause it too.

    Attributes:
        trace (Trace): The text so far, and all that was tried.
    """

    def __init__(self, message: str, trace: "Trace") -> None:
        super().__init__(message, trace)
        self.trace = trace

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
