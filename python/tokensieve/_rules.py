"""Python rules: what no automaton can say."""

from collections.abc import Callable

from ._errors import ArgumentTypeError

Rule = Callable[[str, bool], bool]


def allows(rule: Rule, text: str, finished: bool) -> bool:
    verdict: object = rule(text, finished)
    if hasattr(verdict, "__await__"):
        getattr(verdict, "close", lambda: None)()
        raise ArgumentTypeError("a rule must return True or False, so it can't be async")
    return bool(verdict)
