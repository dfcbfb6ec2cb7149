"""Has a chat template write made-up turns, and cuts out what the model itself would write."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from .definitions import Function
from .syntax import BLANK, COUNTER, ID, NAME, PLACEHOLDERS, TEXT, THOUGHT

# No template holds these. The keys are in alphabetical order, as some templates sort them.
TOOL, FIRST_KEY, SECOND_KEY, VALUE = "zqtool", "zqkey", "zqmore", "zqvalue"
_QUESTION, _THOUGHT, _TEXT, _ID = "Zqquestion?", "Zqthought.", "Zqtext.", "zqcallid"
_SENTINELS = {TOOL: NAME, _THOUGHT: THOUGHT, _TEXT: TEXT, f"{_ID}[a-z]+": ID}
_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
}
_MARKER = r"<[^<>\s]+>|\[/?[A-Z_]{4,}\]"
_CONTEXT = 4


class UnlearnableError(Exception):
    """Its message completes "the chat template ..."."""


class Prober:
    def __init__(self, tokenizer: Any, options: Mapping[str, Any]) -> None:
        self._tokenizer, self._options = tokenizer, options
        self.end_token: str | None = getattr(tokenizer, "eos_token", None)
        added: dict[str, int] = getattr(tokenizer, "get_added_vocab", dict)()
        self.added_tokens = {name for name in added if re.fullmatch(r"[^\w\s]\S\S+", name)}
        self.failure: Exception | None = None
        """The template's first error."""
        self._marker, self._counters, self._has_thoughts = _MARKER, "", False
        plain = {FIRST_KEY: VALUE}
        shown = [
            self._rendered([], [plain], prompts=True),
            self._rendered([_turn([plain])], [plain]),
        ]
        used = [name for name in self.added_tokens if any(name in (text or "") for text in shown)]
        self._marker = "|".join([*map(re.escape, sorted(used, key=len, reverse=True)), _MARKER])
        self._has_thoughts = THOUGHT in (self.pattern([plain], thinks=True) or "")
        self._counters = _counters_in(self.usual([plain] * 3) or "")

    def markers(self, text: str) -> list[re.Match[str]]:
        found = re.finditer(self._marker, text)
        return [marker for marker in found if not re.search(f"[{PLACEHOLDERS}]", marker[0])]

    def atoms(self, text: str) -> list[str]:
        """Markers, words and single characters. Texts are compared by these, so none is cut."""
        return re.findall(rf"{self._marker}|\w+|.", text, re.DOTALL)

    def common_start(self, a: str, b: str) -> str:
        return "".join(_common(self.atoms(a), self.atoms(b)))

    def common_end(self, a: str, b: str) -> str:
        return "".join(_common(self.atoms(a)[::-1], self.atoms(b)[::-1])[::-1])

    def pattern(self, calls: Sequence[dict[str, Any]], **parts: bool) -> str | None:
        """`text` with placeholders."""
        if (text := self.text(calls, **parts)) is None:
            return None
        for sentinel, placeholder in _SENTINELS.items():
            text = re.sub(sentinel.replace(".", r"\."), placeholder, text)
        return re.sub(self._counters, COUNTER, text) if self._counters else text

    def usual(self, calls: Sequence[dict[str, Any]]) -> str | None:
        """The pattern of these calls, with a thought only where the prompt has opened one."""
        return self.pattern(calls) or self.pattern(calls, thinks=True)

    def text(
        self,
        calls: Sequence[dict[str, Any]],
        *,
        thinks: bool = False,
        speaks: bool = False,
        has_long_ids: bool = False,
    ) -> str | None:
        """What follows the prompt, through any end token. `calls` are their arguments."""
        prompt = self._rendered([], calls, prompts=True)
        whole = self._rendered([_turn(calls, thinks, speaks, has_long_ids)], calls)
        if prompt is None or whole is None:
            return None
        if whole.startswith(prompt):
            rest: str | None = whole[len(prompt) :]
        else:
            rest = None if thinks or self._has_thoughts else self._after_own_thought(prompt, whole)
        if rest is None or not self.end_token:
            return rest
        return "".join(rest.partition(self.end_token)[:2])

    def _after_own_thought(self, prompt: str, whole: str) -> str | None:
        """Some prompts end in an empty or an open thought, which a finished turn leaves out."""
        shared = len(self.common_start(prompt, whole))
        thought, rest = prompt[shared:].strip(), whole[shared:]
        markers = [marker[0] for marker in self.markers(thought)]
        if not markers or not thought.endswith(markers[-1]):
            return None
        if not re.search("think|thought", thought, re.IGNORECASE):
            return None
        if len(markers) > 1 or "/" in markers[0]:
            return rest.removeprefix(markers[-1])
        closing = f"{markers[0][0]}/{markers[0][1:]}"
        return f"{THOUGHT}{closing}{BLANK}{rest.removeprefix(closing).lstrip()}"

    def _rendered(
        self, turns: list[Any], calls: Sequence[dict[str, Any]], *, prompts: bool = False
    ) -> str | None:
        """From the question on, as a template may rewrite what comes before it."""
        tool = {"type": "function", "function": function_for(calls[0] if calls else {})}
        try:
            text: str = self._tokenizer.apply_chat_template(
                [{"role": "user", "content": _QUESTION}, *turns],
                tools=[tool],
                tokenize=False,
                add_generation_prompt=prompts,
                **self._options,
            )
        except Exception as error:  # A template is a program, and raises what it likes.
            self.failure = self.failure or error
            return None
        return text.rpartition(_QUESTION)[2]


def function_for(arguments: dict[str, Any]) -> Function:
    """The made-up tool, which takes such arguments."""
    return {"name": TOOL, "description": "A tool.", "parameters": _schema_of(arguments)}


def _schema_of(value: Any) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": _TYPES.get(type(value), "null"), "description": "A value."}
    if isinstance(value, dict):
        schema |= {"properties": {k: _schema_of(v) for k, v in value.items()}, "required": []}
    return schema | {"items": _schema_of(value[0])} if isinstance(value, list) else schema


def _turn(
    calls: Sequence[dict[str, Any]],
    thinks: bool = False,
    speaks: bool = False,
    has_long_ids: bool = False,
) -> dict[str, Any]:
    turn: dict[str, Any] = {"role": "assistant", "content": _TEXT if speaks else ""}
    for letter, arguments in zip("abc", calls, strict=False):
        function = {"name": TOOL, "arguments": arguments}
        identifier = _ID + letter * (9 if has_long_ids else 1)
        call = {"id": identifier, "type": "function", "function": function}
        turn.setdefault("tool_calls", []).append(call)
    if thinks:
        turn |= dict.fromkeys(("reasoning_content", "reasoning", "thinking"), _THOUGHT)
    return turn


def _counters_in(three_calls: str) -> str:
    """A regex for the numbers that differ from call to call, known by what is before them."""
    values = defaultdict(set)
    for number in re.finditer("[0-9]+", three_calls):
        values[three_calls[: number.start()][-_CONTEXT:]].add(number[0])
    contexts = [context for context, found in values.items() if len(found) > 1]
    return "|".join(f"(?<={re.escape(context)})[0-9]+" for context in contexts)


def _common(a: list[str], b: list[str]) -> list[str]:
    differing = (at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return a[: next(differing, min(len(a), len(b)))]
