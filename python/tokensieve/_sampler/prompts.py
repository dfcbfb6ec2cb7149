"""From a prompt, as users give it, to token ids."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._constraints.tools import Tools
from .._errors import ArgumentError, ArgumentTypeError
from .._vocabulary import of_mistral
from .options import id_sequence

Prompt = str | Sequence[Mapping[str, Any]] | Sequence[int]


def encode(
    prompt: Prompt,
    tokenizer: Any,
    *,
    chat: bool,
    template_options: Mapping[str, Any],
    tools: Tools | None = None,
) -> tuple[tuple[int, ...], str]:
    """The prompt's ids, and the text that a trace shows for it."""
    has_template = bool(getattr(tokenizer, "chat_template", None)) or of_mistral.recognises(
        tokenizer
    )
    is_ids = isinstance(prompt, list | tuple) and prompt and not isinstance(prompt[0], Mapping)
    if template_options and (is_ids or not (chat and has_template)):
        name = next(iter(template_options))
        raise ArgumentError(f"{name!r} is for the chat template, which this prompt does not use")
    if isinstance(prompt, str):
        if chat and has_template:
            return _chat_ids(
                [{"role": "user", "content": prompt}], tokenizer, template_options, tools
            ), prompt
        if chat and tools and tools.instructions:
            prompt = f"{tools.instructions}\n\n{prompt}"
        return _text_ids(prompt, tokenizer, add_special_tokens=True), prompt
    if not isinstance(prompt, list | tuple) or any(isinstance(item, str) for item in prompt):
        raise ArgumentTypeError(
            "a prompt is one string, a list of chat messages or a list of token ids, "
            f"not {prompt!r:.60}"
        )
    if not prompt:
        raise ArgumentError("the prompt is an empty list")
    if is_ids:
        ids = id_sequence("the prompt", prompt)
        if max(ids) >= len(tokenizer):
            raise ArgumentError(f"the prompt holds id {max(ids)}, which the tokenizer lacks")
        return ids, tokenizer.decode(list(ids))
    messages: list[Any] = list(prompt)
    for index, message in enumerate(messages):
        if not isinstance(message, Mapping) or "role" not in message:
            raise ArgumentError(f"message {index} of the prompt has no 'role'")
        if "content" not in message and "tool_calls" not in message:
            raise ArgumentError(f"message {index} of the prompt has no 'content'")
    if not has_template:
        raise ArgumentError("this tokenizer has no chat template: give the prompt as a string")
    if not chat:
        raise ArgumentError("chat=False continues plain text: give the prompt as a string")
    shown = "\n".join(f"{message['role']}: {message.get('content')}" for message in messages)
    return _chat_ids(messages, tokenizer, template_options, tools), shown


def _chat_ids(
    messages: list[Any], tokenizer: Any, options: Mapping[str, Any], tools: Tools | None
) -> tuple[int, ...]:
    if tools:
        options = {**tools.chat_arguments(messages), **options}
        messages = options.pop("conversation")
    # Mistral's control tokens have no spelling that `encode` reads.
    gives_ids = of_mistral.recognises(tokenizer)
    form = {"tokenize": True, "return_dict": False} if gives_ids else {"tokenize": False}
    try:
        chat = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, **form, **options
        )
    except Exception as error:  # A template is a program, and raises what it likes.
        raise ArgumentError(f"the chat template refused the prompt: {error}") from error
    return tuple(chat) if gives_ids else _text_ids(chat, tokenizer, add_special_tokens=False)


def _text_ids(text: str, tokenizer: Any, *, add_special_tokens: bool) -> tuple[int, ...]:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ArgumentError(f"the prompt is not valid Unicode: {error.reason}") from None
    if ids := tokenizer.encode(text, add_special_tokens=add_special_tokens):
        return tuple(ids)
    if tokenizer.bos_token_id is None:
        raise ArgumentError("the prompt is empty, and this tokenizer has no start token")
    return (tokenizer.bos_token_id,)
