"""Exact, fast constrained decoding for language models.

Build a constraint, such as `Words`, `Ban` or `JsonSchema`, and join it to others with `&`. Then
generate under it with a `Sampler`, with a `LogitsProcessor` in transformers' `generate()`, or with
a `Matcher` in a loop of your own.

The public names are those in `__all__`. A name that begins with `_` may change. Importing the
package loads neither torch nor transformers, which load when something first needs them.

Any call may raise `ArgumentTypeError` for an argument of the wrong type, so the docstrings leave
that out.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _core
from ._constraints.base import Constraint, Mismatch
from ._constraints.found import Found
from ._constraints.grammar import Grammar
from ._constraints.json_schema import JsonSchema
from ._constraints.lark import Lark
from ._constraints.phrases import After, AtMost, Ban, Choice, Require
from ._constraints.prose import Prose
from ._constraints.quote import Quote
from ._constraints.regex import Regex
from ._constraints.structural_tag import StructuralTag
from ._constraints.tools import Tools
from ._constraints.words import Words
from ._core import Matcher, fill_bitmasks
from ._errors import (
    ArgumentError,
    ArgumentTypeError,
    BudgetError,
    ConstraintError,
    DataError,
    DeadEndError,
    FileError,
    LimitError,
    MissingExtraError,
    MissingFileError,
    ModelError,
    Refused,
    TokensieveError,
    TraceError,
    VocabularyError,
)
from ._errors import needing as _needing
from ._masks import allocate_bitmask, apply_bitmask
from ._trace import Trace
from ._vocabulary import Vocabulary

__version__ = _core.VERSION

__all__ = [
    "After",
    "ArgumentError",
    "ArgumentTypeError",
    "AsyncStream",
    "AtMost",
    "Ban",
    "BudgetError",
    "Choice",
    "Constraint",
    "ConstraintError",
    "DataError",
    "DeadEndError",
    "FileError",
    "Found",
    "Grammar",
    "JsonSchema",
    "Lark",
    "LimitError",
    "LogitsProcessor",
    "Matcher",
    "Mismatch",
    "MissingExtraError",
    "MissingFileError",
    "ModelError",
    "Prose",
    "Quote",
    "Refused",
    "Regex",
    "Require",
    "Result",
    "Sampler",
    "Stream",
    "StructuralTag",
    "TokensieveError",
    "Tools",
    "Trace",
    "TraceError",
    "Vocabulary",
    "VocabularyError",
    "Words",
    "allocate_bitmask",
    "apply_bitmask",
    "fill_bitmasks",
]

# Names whose modules are slow to load, or need torch: each with its module.
_LAZY: dict[str, str] = {
    "AsyncStream": "._sampler",
    "LogitsProcessor": "._processor.processor",
    "Result": "._sampler",
    "Sampler": "._sampler",
    "Stream": "._sampler",
}

if _TYPE_CHECKING:
    from ._processor.processor import LogitsProcessor
    from ._sampler import AsyncStream, Result, Sampler, Stream
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'tokensieve' has no attribute {name!r}")
        with _needing(f"tokensieve.{name}"):
            return getattr(_import_module(_LAZY[name], __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
