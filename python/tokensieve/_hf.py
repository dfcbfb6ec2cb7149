"""Facts that transformers keeps in more than one place or shape."""

from typing import Any


def end_token_ids(tokenizer: Any, generation_config: Any = None) -> tuple[int, ...]:
    """The ids that end a text: the generation config's, then the tokenizer's.

    Chat models often end a turn with an id that only one of the two names.
    """
    found: list[int] = []
    for source in (generation_config, tokenizer):
        ids: Any = getattr(source, "eos_token_id", None)
        if hasattr(ids, "tolist"):
            ids = ids.tolist()
        if ids is not None:
            found.extend([ids] if isinstance(ids, int) else ids)
    return tuple(dict.fromkeys(found))
