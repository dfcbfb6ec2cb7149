"""tokensieve and its peers, each through its fastest public calls and on one thread.

Making an engine makes a new vocabulary, with empty caches. `compile` returns a function that
begins a text and returns two more: one fills the mask, and one takes a token.
"""

import json
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import tool_calls
from combinations import Combination, shared_parts

import tokensieve as ts

Begin = Callable[[], tuple[Callable[[], Any], Callable[[int], bool]]]

_SEPARATOR = r"""[ \n.,!?;:'"()\x2d]"""


def _new_bitmask(tokens):
    return np.zeros((1, (len(tokens) + 31) // 32), np.int32)


def _any_case(words):
    """Patterns that suit both a regex and GBNF. They are looser than `Words`, and smaller."""
    lower = sorted({word.lower() for word in words})
    return "|".join("".join(f"[{c}{c.upper()}]" for c in word) for word in lower)


class Tokensieve:
    kinds = ("words", "ban", "grammar", "schema", "tools")
    max_tokens = None

    def __init__(self, tokenizer, tokens):
        # `from_tokenizer` would hand back the vocabulary that it made before, caches and all.
        self.vocabulary = ts.Vocabulary(tokens, tokenizer.eos_token_id, tokenizer.get_added_vocab())
        self.bitmask = _new_bitmask(tokens)

    def compile(self, kind, source):
        build = {"words": ts.Words, "ban": ts.Ban, "grammar": ts.Grammar, "schema": ts.JsonSchema}
        build["tools"] = self._tools
        return self._begin(ts.Matcher(build[kind](source), self.vocabulary, self.max_tokens))

    def _tools(self, tools: list[tool_calls.Tool]) -> ts.Constraint:
        return ts.StructuralTag(tool_calls.structural_tag(tools))

    def _begin(self, matcher: ts.Matcher) -> Begin:
        def begin():
            matcher.reset()
            return partial(matcher.fill_bitmask, self.bitmask), matcher.advance

        return begin


class TokensieveWithBudget(Tokensieve):
    max_tokens = 4000


class TokensieveTools(Tokensieve):
    """The same syntax as the tag's, but with the keys in any order."""

    kinds = ("tools",)

    def _tools(self, tools: list[tool_calls.Tool]) -> ts.Constraint:
        return ts.Tools(tools, None, format="json")


class TokensieveCombining(Tokensieve):
    kinds = ("combination",)

    def __init__(self, tokenizer: Any, tokens: list[bytes | None]) -> None:
        super().__init__(tokenizer, tokens)
        self.parts = shared_parts()

    def compile(self, kind: str, source: Any) -> Begin:
        if not isinstance(source, Combination):
            return super().compile(kind, source)
        return self._begin(ts.Matcher(source.build(self.parts), self.vocabulary, source.max_tokens))


class Llguidance:
    kinds = ("words", "ban", "grammar", "schema", "tools")

    def __init__(self, tokenizer, tokens):
        import llguidance.hf

        self.library = llguidance
        self.vocabulary = llguidance.hf.from_tokenizer(tokenizer)
        self.bitmask = _new_bitmask(tokens)

    def _translate(self, kind, source):
        match kind:
            case "schema":
                return self.library.LLMatcher.grammar_from_json_schema(source)
            case "grammar":
                return self.library.grammar_from("gbnf", source)
            case "tools":
                tag, trigger, end = self.library.StructTag, tool_calls.TRIGGER, tool_calls.END
                tags = [
                    tag(
                        trigger=trigger, begin=tool_calls.begin(t), grammar=t["parameters"], end=end
                    )
                    for t in source
                ]
                return tag.to_grammar(tags, assume_special=False)
            # One terminal for the whole text keeps the work in the lexer, its fast part.
            case "words":
                text = f"(WORD? /{_SEPARATOR}/)* WORD?\nWORD: /{_any_case(source)}/"
            case "ban":
                phrases = "|".join(phrase.replace(" ", r"\s+") for phrase in source)
                text = rf"/(?s:.*)/ & ~/(?s:(.*\W)?(?i:{phrases}).*)/"
        return self.library.grammar_from("lark", f"start: TEXT\nTEXT: {text}")

    def compile(self, kind, source):
        # Its default limits refuse long lists.
        limits = self.library.LLParserLimits(
            initial_lexer_fuel=10**9,
            step_lexer_fuel=10**9,
            max_lexer_states=10**9,
            max_grammar_size=10**9,
        )
        grammar = self._translate(kind, source)
        new = partial(self.library.LLMatcher, self.vocabulary, grammar, log_level=0, limits=limits)
        matcher = new()
        if matcher.is_error():
            raise ValueError(matcher.get_error())
        buffer = self.bitmask.ctypes.data, self.bitmask.nbytes

        def begin():
            nonlocal matcher
            # A refused token leaves a matcher failed for good.
            if matcher.is_error():
                matcher = new()
            matcher.reset()
            return partial(matcher.unsafe_compute_mask_ptr, *buffer), matcher.consume_token

        return begin


class Xgrammar:
    kinds = ("words", "grammar", "schema", "tools")
    is_lazy = False

    def __init__(self, tokenizer, tokens):
        import xgrammar

        self.library = xgrammar
        vocabulary = xgrammar.TokenizerInfo.from_huggingface(tokenizer)
        self.compiler = xgrammar.GrammarCompiler(
            vocabulary, max_threads=1, enable_dynamic_compilation=self.is_lazy
        )
        self.bitmask = xgrammar.allocate_token_bitmask(1, len(tokens))

    def compile(self, kind, source):
        if kind == "words":
            source = f"root ::= (word? {_SEPARATOR})* word?\nword ::= {_any_case(source)}"
        if kind == "schema":
            compiled = self.compiler.compile_json_schema(json.dumps(source), strict_mode=False)
        elif kind == "tools":
            compiled = self.compiler.compile_structural_tag(tool_calls.structural_tag(source))
        else:
            compiled = self.compiler.compile_grammar(source)

        def begin():
            matcher = self.library.GrammarMatcher(compiled)
            return partial(matcher.fill_next_token_bitmask, self.bitmask), matcher.accept_token

        return begin


class LazyXgrammar(Xgrammar):
    is_lazy = True


class Glrmask:
    kinds = ("schema",)

    def __init__(self, tokenizer, tokens):
        import glrmask

        self.library = glrmask
        self.vocabulary = glrmask.Vocab.from_id_to_bytes({t: b for t, b in enumerate(tokens) if b})
        self.bitmask = _new_bitmask(tokens)[0]

    def compile(self, kind, source):
        compiled = self.library.Grammar.from_json_schema(source).compile(
            self.vocabulary, mask_strategy=self.library.MaskStrategy.FAST_MASKS
        )

        def begin():
            state = compiled.start()
            return partial(state.fill_mask, self.bitmask), state.commit_token

        return begin


OURS, BUDGETED = "tokensieve", "tokensieve, budget of 4,000"
COMBINING = "tokensieve, combining"
PEERS = {
    "llguidance": Llguidance,
    "xgrammar": Xgrammar,
    "xgrammar, lazy": LazyXgrammar,
    "glrmask": Glrmask,
}
ENGINES = {
    OURS: Tokensieve,
    BUDGETED: TokensieveWithBudget,
    "tokensieve, Tools": TokensieveTools,
    COMBINING: TokensieveCombining,
    **PEERS,
}


def is_installed(engine: str) -> bool:
    return find_spec(engine.partition(",")[0]) is not None
