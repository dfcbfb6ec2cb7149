"""Learns how a template writes arguments, by comparing calls that differ in one value."""

import json
import re
from typing import Any

from .probes import FIRST_KEY, SECOND_KEY, VALUE, Prober, UnlearnableError
from .syntax import JSON_WORDS, KEY

Style = dict[str, Any]
Frame = dict[str, Any]

_WORDS = ["null|None", "false|False", "true|True"]
_AWKWARD = f"{VALUE} \"'\\<&>\n {VALUE}"
_QUOTES = {'"': "json", "'": "python"}


def learn_style(prober: Prober, call: str) -> tuple[Style, str]:
    """The style, and the text of the arguments in `call`, which has one string."""
    written = re.search(rf"""\{{\s*(["']?){FIRST_KEY}\1\s*:\s*(\S+?){VALUE}\2\s*\}}""", call)
    if written is None:
        return _FrameLearner(prober, call).style()
    has_bare_keys = not written[1]
    if not has_bare_keys and written[2] != written[1]:
        raise UnlearnableError("quotes keys and strings differently")
    quotes = {"marker": written[2]} if has_bare_keys else _QUOTES[written[1]]
    return {"words": _inner_words(prober), "quotes": quotes, "framing": None}, written[0]


def _inner_words(prober: Prober) -> list[str]:
    text = prober.usual([{FIRST_KEY: [VALUE, None, False, True]}]) or ""
    found = re.search(r",\s*".join(f"({word})" for word in _WORDS), text)
    return list(found.groups()) if found else JSON_WORDS


class _FrameLearner:
    """Arguments are `opening`, a key and its framed value, with `separator` between them."""

    def __init__(self, prober: Prober, call: str) -> None:
        self._prober = prober
        two = prober.usual([{FIRST_KEY: VALUE, SECOND_KEY: VALUE}]) or ""
        if not re.search(f"{FIRST_KEY}.+{VALUE}.+{SECOND_KEY}.+{VALUE}", two, re.DOTALL):
            raise UnlearnableError("does not write each argument's name and then its value")
        self._head, _, rest = call.partition(FIRST_KEY)
        before, _, rest = rest.replace(FIRST_KEY, KEY).partition(VALUE)
        gap = two.partition(VALUE)[2].partition(SECOND_KEY)[0].replace(FIRST_KEY, KEY)
        self._opening = prober.common_end(self._head, gap)
        gap = gap.removesuffix(self._opening)
        after = prober.common_start(gap, rest)
        self._separator, self._tail = gap[len(after) :], rest[len(after) :]
        self._plain = before, after
        self._item: str | None = None

    def style(self) -> tuple[Style, str]:
        strings = self._string_frames()
        words, frames = self._scalars()
        quotes, containers = self._containers()
        _, repeats_key, after_key = self._plain[1].partition(KEY)
        around_items = None
        if self._item is not None:
            around_items = [
                self._opening + self._item,
                self._item + after_key if repeats_key else "",
            ]
        framing = {
            "opening": self._opening,
            "frames": [*strings, *frames, *containers],
            "after_repeated_key": after_key if repeats_key else None,
            "separator": self._separator,
            "around_items": around_items,
            "words": words,
        }
        inner = ["None", "False", "True"] if quotes == "mixed" else _inner_words(self._prober)
        style = {"words": inner, "quotes": quotes, "framing": framing}
        return style, self._member(FIRST_KEY)

    def _member(self, key: str) -> str:
        return self._opening + key + VALUE.join(self._plain).replace(KEY, key)

    def _around(self, value: Any, spelling: str) -> tuple[str, str, str] | None:
        """What is before `value`, its own text, and what is after it."""
        call = self._prober.usual([{FIRST_KEY: value}]) or ""
        framed = call.removeprefix(self._head + FIRST_KEY).removesuffix(self._tail)
        if len(framed) != len(call) - len(self._head + FIRST_KEY + self._tail):
            return None
        # The last match, since an attribute before it may name the type or hold a flag.
        found = re.fullmatch(f"(.*)({spelling})(.*)", framed.replace(FIRST_KEY, KEY), re.DOTALL)
        return (found[1], found[2], found[found.re.groups]) if found else None

    def _string_frames(self) -> list[Frame]:
        before, after = self._plain
        if escaped := self._around(_AWKWARD, re.escape(json.dumps(_AWKWARD))):
            return [_frame(["string"], escaped)]
        awkward = self._around(_AWKWARD, re.escape(_AWKWARD))
        if awkward is None:
            raise UnlearnableError("escapes strings in a way of its own")
        if not (closing := after.partition(KEY)[0]):
            raise UnlearnableError("does not mark where a string ends")
        stops = [closing.strip() or closing]
        frames = [_frame(["string"], (before, "", after), stops)]
        if wrapping := awkward[2].removesuffix(after):
            frames.append(_frame(["string"], awkward, [wrapping, *stops]))
        # The other kind of quotes lets a string hold this kind.
        if after in _QUOTES and before.endswith(after):
            other = "'" if after == '"' else '"'
            frames.append(_frame(["string"], (before[:-1] + other, "", other), [other]))
        return frames

    def _scalars(self) -> tuple[list[str], list[Frame]]:
        null, false, true = map(self._around, (None, False, True), _WORDS)
        integer, number = self._around(7351, "7351"), self._around(73.25, r"73\.25")
        if not (false and true and integer and number):
            raise UnlearnableError("writes numbers or booleans in a way of its own")
        # A template may leave out an argument that is null.
        null = null or (true[0], "null", true[2])
        found = {"null": null, "boolean": true, "integer": integer, "number": number}
        return [null[1], false[1], true[1]], [_frame([k], around) for k, around in found.items()]

    def _containers(self) -> tuple[str, list[Frame]]:
        one_item, one_member = [VALUE], {SECOND_KEY: VALUE}
        string = f"[\"']{VALUE}[\"']"
        array = self._around(one_item, rf"\[\s*{string}\s*\]")
        object_ = self._around(one_member, rf"\{{\s*.{SECOND_KEY}.:\s*{string}\s*\}}")
        if array and object_:
            quotes = {_QUOTES[text.partition(VALUE)[2][0]] for text in (array[1], object_[1])}
            name = "mixed" if len(quotes) > 1 else quotes.pop()
            return name, [_frame(["array"], array), _frame(["object"], object_)]
        item = re.escape(self._member(KEY)).replace(KEY, r"\w+")
        array = self._around(one_item, item)
        object_ = self._around(one_member, re.escape(self._member(SECOND_KEY)))
        if not (array and object_):
            raise UnlearnableError("writes lists or objects in a way of its own")
        self._item = array[1].removeprefix(self._opening).partition(self._plain[0] + VALUE)[0]
        return "json", [_frame(["array"], array), _frame(["object"], object_)]


def _frame(types: list[str], around: tuple[str, str, str], stops: list[str] | None = None) -> Frame:
    before, _, after = around
    return {"types": types, "before": before, "after": after.partition(KEY)[0], "stops": stops}
