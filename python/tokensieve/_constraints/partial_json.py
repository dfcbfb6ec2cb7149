"""Closing the start of a JSON text, so that it can be parsed."""

import re

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+(?P<closed>")?|[\[\]{}:,]|[^\s\[\]{}:,"\\]+', re.DOTALL)
# It stops before half an escape, and before the first of a pair of surrogates.
_WHOLE_CHARACTERS = re.compile(
    r'"(?:[^\\]++|\\[^u]|\\u[dD][89abAB]..(?=\\u....|[^\\]|\\[^u])|\\u(?![dD][89abAB])....)*+'
)
_WHOLE_SCALAR = re.compile(r"true|false|null|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_CLOSERS = {"[": "]", "{": "}"}


def closed(start: str) -> str:
    """`start`, which valid JSON begins with, without what is unfinished and with its closers."""
    closers: list[str] = []
    kept, quote, before = 0, "", ""
    for token in _TOKEN.finditer(start):
        first = token[0][0]
        is_key = closers[-1:] == ["}"] and before in "{," and first == '"'
        before = first
        if first in _CLOSERS:
            closers.append(_CLOSERS[first])
        elif first in "]}":
            closers.pop()
        elif is_key or first in ":,":
            continue
        elif not token["closed"]:
            pattern = _WHOLE_CHARACTERS if first == '"' else _WHOLE_SCALAR
            if whole := pattern.match(start, token.start()):
                kept, quote = whole.end(), '"' if first == '"' else ""
            continue
        kept = token.end()
    return start[:kept] + quote + "".join(reversed(closers)) or "null"
