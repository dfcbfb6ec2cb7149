"""Every fault that one constraint can find in a text."""

from bisect import bisect_right
from collections.abc import Iterator

import tokensieve as ts

from .._files.text import LINE_END

# The line, the column, and what is wrong there.
_Fault = tuple[int, int, str]


def faults(constraint: "ts.Constraint", text: str) -> Iterator[_Fault]:
    if (first := constraint.explain(text)) is None:
        return
    found, problem = [], ""
    if isinstance(constraint, ts.Words):
        found, problem = constraint.unknown(text), "is not in the word list"
    elif isinstance(constraint, ts.Ban):
        found, problem = constraint.find(text), "is banned"
    elif isinstance(constraint, ts.Require):
        yield from ((first.line, first.column, missing) for missing in _missing(constraint, text))
        return
    starts = [0, *(end.end() for end in LINE_END.finditer(text))]
    for each in found:
        line = bisect_right(starts, each.start)
        yield line, each.start - starts[line - 1] + 1, f"{each.text!r} {problem}"
    # A word list may also object to a sign between words.
    if not any(each.start <= first.offset + 1 and first.offset <= each.end + 1 for each in found):
        yield first.line, first.column, f"expected {first.expected}"


def _missing(required: "ts.Require", text: str) -> Iterator[str]:
    options = dict(required._arguments)
    for item in options.pop("phrases"):
        if not ts.Require([item], **options).matches(text):
            first, *others = [item] if isinstance(item, str) else item
            yield f"{first!r}{', or one of its forms or alternatives,' * bool(others)} is required"
