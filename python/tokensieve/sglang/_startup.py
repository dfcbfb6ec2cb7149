"""SGLang calls `register` in each of its processes, whether or not it is to use tokensieve."""

from typing import Any

NAME = "tokensieve"


def register() -> None:
    """SGLang only logs an error here. The choice comes last, so that it then refuses the flag."""
    from sglang.srt.constrained.base_grammar_backend import register_grammar_backend
    from sglang.srt.server_args import add_grammar_backend_choices

    register_grammar_backend(NAME, _create)
    add_grammar_backend_choices([NAME])


def _create(_server_args: Any, tokenizer: Any, vocab_size: int, eos_token_ids: Any) -> Any:
    from ._backend import create_backend

    return create_backend(tokenizer, vocab_size, eos_token_ids)
