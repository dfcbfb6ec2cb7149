"""Learns a model's syntax for calls from what its chat template writes."""

import contextlib
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..._errors import ConstraintError, Keyword, Message
from .probes import FIRST_KEY, SECOND_KEY, VALUE, Prober, UnlearnableError, function_for
from .reading import TurnReader
from .styles import learn_style
from .syntax import (
    ARGUMENTS,
    BLANK,
    COUNTER,
    FREE,
    ID,
    MAY_END,
    NAME,
    PLACEHOLDERS,
    TEXT,
    THOUGHT,
    Syntax,
)
from .tag import compile_turn

_ONE_STRING = {FIRST_KEY: VALUE}
_OF_EACH_TYPE = {
    FIRST_KEY: "if a < b: é {c}, [d]",
    SECOND_KEY: {"words": ["to do", "42"], "size": 0.5, "shown": False},
    "count": -3,
    "digits": "2024",
    "on": True,
}
# Whether a turn has a thought, and whether it has text. A reader tries them in this order.
_PARTS = [(True, True), (True, False), (False, True), (False, False)]


def learn(tokenizer: Any, options: Mapping[str, Any]) -> Syntax:
    try:
        prober = Prober(tokenizer, options)
        syntax = _TurnLearner(prober).syntax()
        _check(prober, syntax)
    except UnlearnableError as reason:
        hint = Message("pass ", Keyword("format", '"json"'), " for a plain syntax of ours")
        message = Message(f"calls can't be learnt from the chat template, which {reason}: ", hint)
        raise ConstraintError(message, kind="unsupported", hint=hint) from None
    return syntax


class _TurnLearner:
    def __init__(self, prober: Prober) -> None:
        self._prober = prober
        turn = prober.usual([_ONE_STRING])
        if turn is None and prober.failure:
            raise UnlearnableError(f"fails on a call ({str(prober.failure)[:200]!r})")
        if turn is None:
            raise UnlearnableError("rewrites its prompt once a call follows")
        if NAME not in turn or VALUE not in turn:
            raise UnlearnableError("writes no call in an assistant's turn")
        self._style, self._arguments = learn_style(prober, turn)
        turn = turn.replace(self._arguments, ARGUMENTS)
        own = [at for at, c in enumerate(turn) if c in (NAME, ARGUMENTS, ID, COUNTER)]
        self._call = turn[own[0] : own[-1] + 1]
        self._lead, self._tail = turn[: own[0]], turn[own[-1] + 1 :]
        self._between = self._learn_between()

    def syntax(self) -> Syntax:
        prober = self._prober
        leads, tails, replies = [], [], []
        for thinks, speaks in _PARTS:
            parts = self._around_calls(prober.pattern([_ONE_STRING], thinks=thinks, speaks=speaks))
            if len(parts) == 2:
                leads.append(_loose(parts[0]))
                tails.append(self._ending(parts[1]))
            if speaks and TEXT in (reply := prober.pattern([], thinks=thinks, speaks=True) or ""):
                replies.append(self._ending(reply))
        replies = replies or [TEXT]
        leads += _with_text(leads, replies)
        patterns = [*leads, *tails, *replies]
        if any(re.search(f"[{FREE}]({TEXT}|{THOUGHT}|$)", lead) for lead in leads):
            raise UnlearnableError("does not mark where a call begins")
        return Syntax(
            leads=_distinct(leads),
            call=self._call,
            between=self._between,
            tails=_distinct(tails),
            replies=_distinct(replies),
            stops=self._stops([*patterns, self._call, self._between or ""]),
            style=self._style,
            empty_call=self._empty_call(),
            has_short_ids=prober.pattern([_ONE_STRING], has_long_ids=True)
            != prober.pattern([_ONE_STRING]),
        )

    def _around_calls(self, turn: str | None) -> list[str]:
        return (turn or "").replace(self._arguments, ARGUMENTS).split(self._call)

    def _learn_between(self) -> str | None:
        match self._around_calls(self._prober.usual([_ONE_STRING] * 3)):
            case [self._lead, first, second, self._tail] if first == second:
                return first
        return None

    def _empty_call(self) -> str | None:
        turn = self._prober.usual([{}]) or ""
        call = turn.removeprefix(self._lead).removesuffix(self._tail)
        usual = self._call.replace(ARGUMENTS, "" if self._style["framing"] else "{}")
        is_framed_alike = self._lead + call + self._tail == turn and NAME in call
        return call if is_framed_alike and call != usual else None

    def _ending(self, pattern: str) -> str:
        """Without the end token. A turn may stop at one that only the model's settings name."""
        end_token = self._prober.end_token
        has_end = bool(end_token and pattern.endswith(end_token))
        pattern = _loose(pattern.removesuffix(end_token or ""))
        body = pattern.rstrip()
        blank = MAY_END + pattern[len(body) :] if body != pattern else ""
        for marker in self._prober.markers(body)[-1:]:
            is_last = marker.end() == len(body) and marker[0] in self._prober.added_tokens
            if is_last and not has_end and marker[0] not in (self._between or ""):
                return body[: marker.start()] + MAY_END + marker[0] + blank
        return body + blank

    def _stops(self, patterns: list[str]) -> list[str]:
        """Every marker, and the start of whatever else ends free text."""
        stops = [marker[0] for pattern in patterns for marker in self._prober.markers(pattern)]
        for pattern in patterns:
            for literal in re.findall(f"[{FREE}]([^{PLACEHOLDERS}]+)", pattern):
                if not self._prober.markers(literal):
                    stops.append(re.sub(r'(?<=\S)\s*"$', "", literal))
        return _distinct(stops)


def _loose(pattern: str) -> str:
    """Free text takes over the whitespace beside it, so that a model may vary that."""
    return re.sub(rf"\s*([{FREE}])\s*", r"\1", pattern)


def _with_text(leads: list[str], replies: list[str]) -> list[str]:
    """Some templates drop the text before a call. It may still stand where a reply would."""
    if any(TEXT in lead for lead in leads):
        return []
    starts = [reply.partition(TEXT)[0] for reply in replies]
    return [
        _loose(start + TEXT + lead[len(start) :])
        for start in starts
        for lead in leads
        if lead.startswith(start) and (THOUGHT in start) == (THOUGHT in lead)
    ]


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def _check(prober: Prober, syntax: Syntax) -> None:
    """The syntax must allow a harder turn than those that it was learnt from, and read it back."""
    calls = [_OF_EACH_TYPE, {}] if syntax.between is not None else [_OF_EACH_TYPE]
    turn = prober.text(calls) or prober.text(calls, thinks=True) or ""
    turn = re.sub(f"[{THOUGHT}{BLANK}]", "", turn).removesuffix(prober.end_token or "")
    functions = [function_for(_OF_EACH_TYPE)]
    with contextlib.suppress(ConstraintError):
        if compile_turn(syntax, functions, may_reply=True, parallel=True).matches(turn):
            read = (TurnReader(syntax, functions).message(turn) or {}).get("tool_calls", [])
            if [call["function"]["arguments"] for call in read] == calls:
                return
    raise UnlearnableError("writes a call with several arguments unlike one with a single string")
