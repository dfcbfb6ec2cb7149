"""A GGUF file's tokenizer and chat template, with the members of transformers' that we use."""

from typing import Any

from ..._vocabulary.of_llama_cpp import Pieces, checked_llama, library
from .template import rendered


class LlamaTokenizer(Pieces):
    def __init__(self, llm: Any) -> None:
        super().__init__(llm)
        self.chat_template: str | None = llm.metadata.get("tokenizer.chat_template")
        self.added_tokens_decoder = self.special
        start, end = llm.token_bos(), llm.token_eos()
        self.bos_token_id = start if start >= 0 else None
        self.bos_token = self.convert_ids_to_tokens(start) if start >= 0 else ""
        self.eos_token = self.convert_ids_to_tokens(end) if end >= 0 else ""

    def __len__(self) -> int:
        return len(self.texts)

    def encode(self, text: str, *, add_special_tokens: bool = True) -> list[int]:
        model = checked_llama(self._llm)._model
        ids: list[int] = model.tokenize(text.encode(), add_special_tokens, True)
        return ids

    def decode(self, ids: list[int]) -> str:
        parts = (self.texts[token] or self.special[token].encode() for token in ids)
        return b"".join(parts).decode(errors="replace")

    def convert_ids_to_tokens(self, token: int) -> str:
        return self.decode([token])

    def get_added_vocab(self) -> dict[str, int]:
        attribute_of, engine = checked_llama(self._llm)._model.token_get_attr, library()
        added = engine.LLAMA_TOKEN_ATTR_CONTROL | engine.LLAMA_TOKEN_ATTR_USER_DEFINED
        return {self.decode([i]): i for i in range(len(self)) if attribute_of(i) & added}

    def apply_chat_template(
        self,
        messages: list[Any],
        *,
        tokenize: bool = True,
        chat_template: str | None = None,
        **variables: Any,
    ) -> Any:
        for_tools = self._llm.metadata.get("tokenizer.chat_template.tool_use")
        source = chat_template or (variables.get("tools") and for_tools) or self.chat_template
        names = {"bos_token": self.bos_token, "eos_token": self.eos_token}
        text = rendered(source, messages, names | variables)
        return self.encode(text, add_special_tokens=False) if tokenize else text
