"""Our engine behind SGLang's `BaseGrammarBackend`."""

import logging
from collections.abc import Iterable
from typing import Any

from sglang.srt.constrained.base_grammar_backend import (
    BaseGrammarBackend,
    GrammarStats,
    InvalidGrammarObject,
)
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend
from sglang.srt.constrained.torch_ops.token_filter_torch_ops import set_token_filter_torch
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.runtime_context import get_serving

from .._constraints.regex import Regex
from .._core import VERSION
from .._decoding.cursor import Cursor
from .._decoding.lexicon import Lexicon
from .._decoding.source_cache import MASK_BYTES, SourceCache
from .._decoding.sources import MAX_WHITESPACE, Source, check_allows_compact_json
from .._errors import TokensieveError
from ._grammar import Grammar, Masks
from ._tags import standard_tag

_ANY_JSON = "$$ANY$$"

_log = logging.getLogger("sglang.tokensieve")


def create_backend(tokenizer: Any, vocab_size: int, eos_token_ids: Iterable[int] | None) -> Any:
    """SGLang wraps only its own back ends for reasoning, so we wrap ours."""
    serving = get_serving()
    backend = Backend(tokenizer, vocab_size, eos_token_ids, _max_whitespace(serving))
    _log.info("Structured outputs are served by tokensieve %s", VERSION)
    if not serving.reasoning_parser:
        return backend
    parser = ReasoningParser(
        model_type=serving.reasoning_parser, stream_reasoning=False, tokenizer=tokenizer
    )
    if not parser.detector.get_think_end_token_ids(tokenizer):
        return backend
    return ReasonerGrammarBackend(
        backend, parser, tokenizer, enable_strict_thinking=serving.enable_strict_thinking
    )


class Backend(Masks, BaseGrammarBackend):  # type: ignore[misc]
    is_support_token_filter = True
    set_token_filter = staticmethod(set_token_filter_torch)

    def __init__(
        self,
        tokenizer: Any,
        vocab_size: int,
        eos_token_ids: Iterable[int] | None,
        max_whitespace: int,
    ) -> None:
        super().__init__()
        # SGLang ends a text at the tokenizer's end token as well as at the model's.
        ends = {*(eos_token_ids or ()), getattr(tokenizer, "eos_token_id", None)}
        self._lexicon = Lexicon(tokenizer, vocab_size, [end for end in ends if end is not None])
        self._lexicon.vocabulary.cache_budget = MASK_BYTES
        self._max_whitespace = max_whitespace
        self._sources = SourceCache(_log)

    def dispatch_json(self, key_string: str) -> Any:
        schema = "true" if key_string == _ANY_JSON else key_string
        return self._compile(Source("json", schema, self._max_whitespace), "json")

    def dispatch_regex(self, key_string: str) -> Any:
        return self._compile(Source("regex", key_string), "regex")

    def dispatch_ebnf(self, key_string: str) -> Any:
        return self._compile(Source("grammar", key_string), "ebnf")

    def dispatch_structural_tag(self, key_string: str) -> Any:
        return self._compile(Source("structural_tag", standard_tag(key_string)), "structural_tag")

    def reset(self) -> None:
        super().reset()
        self._sources.clear()

    def _compile(self, source: Source, dispatch_type: str) -> Any:
        try:
            constraint = self._sources.constraint(source)
            cursor = Cursor(constraint, self._lexicon.vocabulary, self._lexicon.end_tokens, _log)
        except TokensieveError as error:
            return InvalidGrammarObject(str(error))
        # SGLang's cache keeps the constraint too, and so is charged as much of its room as ours.
        size = int(self._sources.share_of(source) * self.DEFAULT_CACHE_LIMIT_BYTES)
        return Grammar(cursor, GrammarStats(dispatch_type=dispatch_type), size)


def _max_whitespace(serving: Any) -> int:
    if (pattern := serving.constrained_json_whitespace_pattern) is not None:
        check_allows_compact_json(Regex(pattern), "--constrained-json-whitespace-pattern")
    if pattern is not None or serving.constrained_json_disable_any_whitespace:
        return 0
    count: int | None = serving.constrained_json_max_whitespace_cnt
    return MAX_WHITESPACE if count is None else count
