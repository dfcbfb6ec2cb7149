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
    """Allows an assistant's turn in which each call names a real tool and has valid arguments.

    The syntax of a call is learnt from the tokenizer's chat template. Arguments are read as by
    `JsonSchema(parameters, order="any", extra_keys=False)`.

    Args:
        tools: The tools. Each is an OpenAI-style dict, a bare dict with `name` and `parameters` (or
            `input_schema` or `inputSchema`), or a Python function with type hints and a docstring
            that describes its arguments.
        tokenizer: The tokenizer whose chat template shows the syntax. With `format="json"` it may
            be None.
        choice: What the turn holds. `"auto"` is text, calls or both, `"required"` is calls alone,
            and `"none"` is text alone. A tool's name, or OpenAI's dict that names one, is calls to
            that tool.
        parallel: Whether a turn may have several calls. It has one at most if the template writes
            only one.
        format: `"template"` is the model's own syntax. `"json"` is a plain syntax of ours, for a
            model that has none.
        **template_options: Passed to the chat template, such as `enable_thinking=False`. They must
            be plain data, and one that the template never mentions gets a warning.

    Raises:
        ConstraintError: The template's syntax can't be learnt, a tool is malformed, or its schema
            can't be enforced.
        ArgumentError: `choice` names no tool, or `format` is unknown.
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
        """The text that tells a model the tools and our syntax. Empty unless `format="json"`."""
        return own_format.instructions(self._functions()) if self._syntax.is_ours else ""

    def chat_arguments(self, messages: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
        """Prepare a chat and the tools for `apply_chat_template`. `Sampler` does this itself.

        Under `format="json"`, `instructions` goes before the first message, earlier calls are
        written as text, and each `"tool"` message becomes a user's.

        Args:
            messages: The chat so far.

        Returns:
            Keywords to pass as `tokenizer.apply_chat_template(**keywords)`.

        Raises:
            ArgumentError: Under `format="json"`, a message or one of its calls is malformed.
        """
        if not self._syntax.is_ours:
            shown = {"conversation": list(messages), "tools": self.definitions}
            return {**self._template_options, **shown}
        try:
            taught = own_format.taught(messages, self.instructions)
        except (AttributeError, KeyError, TypeError) as error:
            raise ArgumentError(f"a message or one of its calls is malformed: {error!r}") from None
        return {**self._template_options, "conversation": taught}

    def parse(self, text: str) -> dict[str, Any]:
        """Turn a generated turn into a chat message, in the form that a template takes back.

        Args:
            text: The turn, decoded with its special tokens. End tokens and padding may follow it.

        Returns:
            A dict with `role` and `content`, and with `tool_calls` and `reasoning_content` if the
            turn has them. A call has its `name` and its `arguments`, as a dict, under `function`.
            It has an `id` if the model writes one.

        Raises:
            ArgumentError: The text does not match, or its calls can't be told apart.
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
