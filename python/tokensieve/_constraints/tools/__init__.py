"""An assistant's turn with tool calls, in the model's own syntax."""

import dataclasses
import json
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, Literal, Self
from weakref import WeakKeyDictionary

from ..._arguments import instance
from ..._errors import ArgumentError, ArgumentTypeError, ConstraintError
from ..base import Constraint
from ..json_text import as_json
from . import own_format
from .definitions import Function, functions_of
from .learning import learn
from .reading import TurnReader
from .syntax import Syntax
from .tag import compile_turn

_MODES = ("auto", "required", "none")
_OUR_OPTIONS = ("tools", "tokenize", "add_generation_prompt", "conversation")
_LEARNT: WeakKeyDictionary[Any, tuple[object, Syntax]] = WeakKeyDictionary()


class Tools(Constraint, kind="tools"):
    """An assistant's turn, whose calls are valid and in the syntax of the tokenizer's template.

    Other keywords go to the chat template, as `enable_thinking=False` does.

    Args:
        tools: OpenAI-style dicts, bare function schemas or typed Python functions.
        tokenizer: The tokenizer whose chat template shows the syntax.
        choice: `"auto"` (text, calls or both), `"required"`, `"none"` or the name of a tool.
        parallel: Whether a turn may have several calls.
        format: `"json"` is a plain syntax of ours, for a model that has none.

    Raises:
        ConstraintError: The template's syntax can't be learnt, or a tool's schema can't be
            enforced.
    """

    _has_json = _has_markers = True

    def __init__(
        self,
        tools: Iterable[Mapping[str, Any] | Callable[..., Any]],
        tokenizer: Any,
        *,
        choice: str | Mapping[str, Any] = "auto",
        parallel: bool = True,
        format: Literal["template", "json"] = "template",
        **template_options: Any,
    ) -> None:
        functions = functions_of(tools)
        if format not in ("template", "json"):
            raise ArgumentError(f'format must be "template" or "json", not {format!r:.40}')
        for name in template_options.keys() & _OUR_OPTIONS:
            raise ArgumentError(f"{name!r} is not an option for the chat template")
        options = as_json(template_options, "an option for the template")
        template = str(template_options.get("chat_template") or _template_of(tokenizer))
        for name in template_options.keys() - {"chat_template"}:
            if name not in template:
                warnings.warn(f"the chat template has no option {name!r}", stacklevel=2)
        syntax = own_format.SYNTAX if format == "json" else _syntax_of(tokenizer, options)
        ends = (getattr(tokenizer, name, None) for name in ("pad_token", "eos_token"))
        syntax = dataclasses.replace(syntax, end_tokens=[str(token) for token in ends if token])
        self._set_up(functions, syntax, choice, instance(parallel, bool, "parallel"), options)

    @classmethod
    def _restored(cls, arguments: dict[str, Any]) -> Self:
        tools = cls.__new__(cls)
        try:
            functions = functions_of(json.loads(arguments.pop("tools")))
            tools._set_up(functions, Syntax.restored(arguments.pop("syntax")), **arguments)
        except ConstraintError:
            raise
        except (AttributeError, LookupError, RecursionError, ValueError) as error:
            raise TypeError(repr(error)) from None
        return tools

    def _set_up(
        self,
        functions: list[Function],
        syntax: Syntax,
        choice: str | Mapping[str, Any],
        parallel: bool,
        template_options: str,
    ) -> None:
        callable_ = _chosen(functions, choice)
        self._syntax, self._template_options = syntax, dict(json.loads(template_options))
        may_reply = choice in ("auto", "none")
        self._build(
            lambda: compile_turn(syntax, callable_, may_reply=may_reply, parallel=parallel),
            tools=as_json(functions, "a tool"),
            syntax=syntax.stored(),
            choice=choice if isinstance(choice, str) else {"name": callable_[0]["name"]},
            parallel=parallel,
            template_options=template_options,
        )

    @property
    def definitions(self) -> list[dict[str, Any]]:
        """The tools as OpenAI-style dicts, for `tools=` of a chat template."""
        return [{"type": "function", "function": function} for function in self._functions()]

    @property
    def instructions(self) -> str:
        """Under `format="json"`, the text that tells a model the tools and the syntax."""
        return own_format.instructions(self._functions()) if self._syntax.is_ours else ""

    def chat_arguments(self, messages: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
        """The keywords for `apply_chat_template` that show the model `messages` and the tools."""
        if not self._syntax.is_ours:
            shown = {"conversation": list(messages), "tools": self.definitions}
            return {**self._template_options, **shown}
        try:
            taught = own_format.taught(messages, self.instructions)
        except (AttributeError, KeyError, TypeError) as error:
            raise ArgumentError(f"a message or one of its calls is malformed: {error!r}") from None
        return {**self._template_options, "conversation": taught}

    def parse(self, text: str) -> dict[str, Any]:
        """Return the message of a turn, as a chat template takes it back. `text` must match.

        It has `role` and `content`, and any `tool_calls` and `reasoning_content`. Decode the
        text with its special tokens. An end token may follow it.
        """
        text = self._without_end(instance(text, str, "text"))
        if mismatch := self.explain(text):
            raise ArgumentError(f"the text is not a turn with these tools: {mismatch}")
        if (message := self._reader.message(text)) is None:
            raise ArgumentError("the calls of this turn can't be told apart")
        return message

    def _without_end(self, text: str) -> str:
        """A batch pads a finished turn, so the padding goes first."""
        for token in filter(None, self._syntax.end_tokens):
            while (shorter := text.rstrip()).endswith(token):
                text = shorter.removesuffix(token)
        return text

    def _functions(self) -> list[Function]:
        return list(json.loads(self._arguments["tools"]))

    @cached_property
    def _reader(self) -> TurnReader:
        return TurnReader(self._syntax, self._functions())

    def __repr__(self) -> str:
        names = ", ".join(function["name"] for function in self._functions())
        return f"<Tools {names if len(names) <= 60 else names[:57] + '...'}>"


def _template_of(tokenizer: Any) -> object:
    return getattr(tokenizer, "chat_template", None)


def _syntax_of(tokenizer: Any, options: str) -> Syntax:
    if not hasattr(tokenizer, "apply_chat_template"):
        raise ArgumentTypeError(
            f"tokenizer must have apply_chat_template, which a {type(tokenizer).__name__} lacks"
        )
    key = (str(_template_of(tokenizer)), getattr(tokenizer, "eos_token", None), options)
    known_key, syntax = _LEARNT.get(tokenizer, (None, None))
    if syntax is None or known_key != key:
        syntax = learn(tokenizer, json.loads(options))
        _LEARNT[tokenizer] = key, syntax
    return syntax


def _chosen(functions: list[Function], choice: object) -> list[Function]:
    if choice in _MODES:
        return [] if choice == "none" else functions
    if isinstance(choice, Mapping):
        named = choice.get("function", choice)
        choice = named.get("name") if isinstance(named, Mapping) else None
    chosen = [function for function in functions if function["name"] == choice]
    if not chosen:
        raise ArgumentError(
            f'choice must be "auto", "required", "none" or the name of a tool, not {choice!r:.60}'
        )
    return chosen
