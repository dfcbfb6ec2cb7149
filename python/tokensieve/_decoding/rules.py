"""Python rules: what no automaton can say."""

from collections.abc import Callable, Iterable

from .._errors import ArgumentTypeError

Rule = Callable[[str, bool], bool]


def allows(rule: Rule, text: str, finished: bool) -> bool:
    verdict: object = rule(text, finished)
    if hasattr(verdict, "__await__"):
        getattr(verdict, "close", lambda: None)()
        raise ArgumentTypeError("a rule must return True or False, so it can't be async")
    return bool(verdict)


def checked_rules(given: object) -> tuple[Rule, ...]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ArgumentTypeError(f"rules must be a list of functions, not {type(given).__name__}")
    rules = tuple(given)
    for rule in rules:
        if not callable(rule):
            raise ArgumentTypeError(f"each rule must be a function, not {type(rule).__name__}")
    return rules
