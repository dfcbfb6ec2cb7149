"""What every constraint can do, and how constraints combine."""

from __future__ import annotations

import os
import random
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeAlias

from .. import _core
from .._arguments import instance, integer
from .._errors import ArgumentError, ArgumentTypeError, ConstraintError, LimitError
from .emptiness import why_empty
from .stored import KINDS, MAX_DEPTH, MAX_PARTS, restore, store

_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Mismatch:
    """The place where a text first breaks a constraint, as `Constraint.explain` gives it.

    Printing it shows a message, and the line with a caret under the place.

    Attributes:
        offset: The place in the text, in characters from 0. If the text is only unfinished, this is
            its length.
        line: The line of that place, from 1.
        column: Its column, in characters from 1.
        expected: What could have come there, in words.
    """

    offset: int
    line: int
    column: int
    expected: str
    _message: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self._message


class Constraint:
    """A rule about text, which stands for the set of all the texts that obey it.

    This is the base of `Words`, `Ban`, `JsonSchema` and the rest, and can't be built itself. A
    constraint is immutable and knows no tokenizer, so models and threads can share one. It can be
    pickled. Reuse the object where you can, since its masks are cached for as long as it lives.

    `a & b` is both, `a | b` is either, and `a + b` is one after the other.
    """

    _kind: ClassVar[str]
    # Whether some of its texts have JSON's escapes, and whether special tokens are part of them.
    _has_json = _has_markers = False

    _native: _core.Constraint
    _arguments: Mapping[str, Any]
    _held: tuple[Constraint, ...]
    _depth: int
    _part_count: int

    def __init_subclass__(cls, *, kind: str | None = None) -> None:
        if kind is not None:
            cls._kind, KINDS[kind] = kind, cls

    def __init__(self) -> None:
        raise ArgumentTypeError("Constraint is abstract: build a Grammar, Words, a Ban or another")

    @classmethod
    def _restored(cls, arguments: dict[str, Any]) -> Self:
        return cls(**arguments)

    def _build(self, compile_: Callable[[], _core.Constraint], **arguments: Any) -> None:
        """`arguments` are the keywords that build it again: plain data, and constraints."""
        held = tuple(part for value in arguments.values() for part in _constraints_in(value))
        self._set_size(
            depth=1 + max((part._depth for part in held), default=0),
            part_count=1 + sum(part._part_count for part in held),
        )
        self._native, self._arguments, self._held = compile_(), arguments, held

    def _set_size(self, *, depth: int, part_count: int) -> None:
        if depth > MAX_DEPTH:
            raise ConstraintError(
                f"constraints are nested deeper than the limit of {MAX_DEPTH}", kind="limit"
            )
        if part_count > MAX_PARTS:
            raise ConstraintError(
                f"more constraints are combined than the limit of {MAX_PARTS}", kind="limit"
            )
        self._depth, self._part_count = depth, part_count

    def matches(self, text: str) -> bool:
        """Say whether a text satisfies the constraint.

        Args:
            text: The text, which is judged as a whole.

        Returns:
            True if the text is complete as it stands.

        Raises:
            LimitError: The answer would pass the limit on work.
        """
        try:
            return self._native.matches(instance(text, str, "text"))
        except UnicodeEncodeError:
            return False

    def explain(self, text: str) -> Mismatch | None:
        """Say where a text first goes wrong.

        Args:
            text: The text, which is judged as a whole.

        Returns:
            The first place from which the text can't be completed, or None if it matches.

        Raises:
            ArgumentError: The text holds half of a surrogate pair.
            LimitError: The answer would pass the limit on work.
        """
        found = self._native.explain(checked_text(text, "the text", is_constraint=False))
        return None if found is None else Mismatch(*found)

    def sample(self, *, seed: int | None = None) -> str:
        """Draw a random text that satisfies the constraint, with no model.

        This shows what a constraint really allows. The texts are not all equally likely.

        Args:
            seed: The same seed gives the same text. Without one, Python's `random` is used.

        Returns:
            A complete text.

        Raises:
            LimitError: The text would be over 1 MiB, or would pass the limit on work.
        """
        if seed is None:
            return self._native.sample(random.getrandbits(64))
        return self._native.sample(integer(seed, "seed", least=-(2**63), most=2**64 - 1) % 2**64)

    def _unescaped(self) -> _core.Constraint | None:
        """What it also asks of JSON, once the escapes are undone."""
        return None

    def __get_pydantic_json_schema__(self, core_schema: Any, handler: Any) -> Any:
        """Pydantic calls this for `Annotated[str, constraint]`. Only our own generator cares."""
        schema, generator = handler(core_schema), handler.generate_json_schema
        return generator.constrained(schema, self) if hasattr(generator, "constrained") else schema

    def __and__(self, other: Constraint) -> _AllOf:
        """Join two constraints with `&`, so that a text must satisfy both.

        If exactly one side has a `parse` method, as a `JsonSchema` does, the combination's own
        `parse(text)` checks the text against all sides and then calls it.

        Args:
            other: The second constraint.

        Returns:
            (Constraint): The combination.

        Raises:
            ConstraintError: No text satisfies both, both are recursive, or the combination is too
                large. If other sides rule out phrases of a `Require`, the message names them. It
                tries up to 16 phrases, the likeliest first.
            LimitError: The search for a text that satisfies both passed the limit on work.
        """
        return _AllOf([self, other]) if isinstance(other, Constraint) else NotImplemented

    def __or__(self, other: Constraint) -> Constraint:
        """Join two constraints with `|`, so that a whole text must satisfy at least one.

        A chain such as `a | b | c` is compiled once, when it is first used, so its cost is in line
        with its length. If that passes the limit on work, the first use raises `LimitError`.

        Args:
            other: The second constraint.

        Returns:
            The combination.

        Raises:
            ConstraintError: The combination is too large or too deeply nested.
        """
        return _AnyOf._of(self, other) if isinstance(other, Constraint) else NotImplemented

    def __add__(self, other: Constraint) -> Constraint:
        """Join two constraints with `+`, so that a text of one is followed by one of the other.

        Nothing stands between the two parts, not even a space. As with `|`, a chain is compiled
        when it is first used.

        Args:
            other: The constraint on the second part.

        Returns:
            The combination.

        Raises:
            ConstraintError: The combination is too large or too deeply nested.
        """
        return _Sequence._of(self, other) if isinstance(other, Constraint) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (store(self),)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        shown = repr(next(iter(self._arguments.values())))
        return f"<{type(self).__name__} {shown if len(shown) <= 60 else shown[:57] + '...'}>"


class _Combination(Constraint):
    """`a & b & c` is stored as one level, however long it grows, and so are the other signs."""

    _sign: ClassVar[str]

    def __repr__(self) -> str:
        return "(" + f" {self._sign} ".join(map(repr, self._held)) + ")"


class _AllOf(_Combination, kind="and"):
    _sign = "&"

    def __init__(self, parts: Iterable[Constraint]) -> None:
        given = [instance(part, Constraint, "each part") for part in parts]
        flat = tuple(side for part in given for side in sides(part))
        natives = [part._native for part in given]
        if any(inner._has_json for part in flat for inner in within(part)):
            natives += filter(None, (part._unescaped() for part in flat))
        try:
            self._build(lambda: _core.Constraint.all_of(natives), parts=flat)
        except (ConstraintError, LimitError) as error:
            may_be_empty = isinstance(error, LimitError) or error.kind == "empty"
            if may_be_empty and (explained := why_empty(flat)):
                raise explained from None
            raise

    def parse(self, text: str) -> Any:
        """Return what the one side that has a `parse` makes of `text`, which must match."""
        return parsed(self, instance(text, str, "text"), text)


def within(constraint: Constraint) -> Iterator[Constraint]:
    """`constraint` and all that it is made of."""
    yield constraint
    for part in constraint._held:
        yield from within(part)


def sides(constraint: Constraint) -> tuple[Constraint, ...]:
    """Those of an intersection, or else itself."""
    return constraint._held if constraint._kind == "and" else (constraint,)


def parsed(whole: Constraint, text: str, own_part: str) -> Any:
    """What the one part of `whole` that can parse makes of its own part of `text`."""
    parsers: list[Any] = [part for part in whole._held if _can_parse(part)]
    if len(parsers) != 1:
        raise ArgumentError(
            f"parse needs exactly one part that has it, such as a JsonSchema, not {len(parsers)}"
        )
    if not whole.matches(text.strip(" \t\r\n")) and (mismatch := whole.explain(text)):
        raise ArgumentError(f"the text does not match the constraint: {mismatch}")
    return parsers[0].parse(own_part)


def _can_parse(constraint: Constraint) -> bool:
    if constraint._kind in ("and", "after"):
        return any(map(_can_parse, constraint._held))
    return hasattr(constraint, "parse")


_Tree: TypeAlias = "Constraint | tuple[_Tree, ...]"


class _Chain(_Combination):
    """Joined in constant time and compiled on first use, so that a long chain costs its length.

    That puts off no `ConstraintError`: parts that each have a text have one when joined.
    """

    _join: ClassVar[staticmethod[[list[_core.Constraint]], _core.Constraint]]

    def __init__(self, parts: Iterable[Constraint]) -> None:
        self._link([instance(part, Constraint, "each part") for part in parts])
        # These parts come from stored data, which must be refused while it is being read.
        self._compile()

    @classmethod
    def _of(cls, left: Constraint, right: Constraint) -> Self:
        chain = cls.__new__(cls)
        chain._link([left, right])
        return chain

    def _link(self, given: list[Constraint]) -> None:
        # Taking a shorter chain's tree, and not the chain, lets what it compiled be freed.
        branches: list[_Tree] = []
        depth = part_count = 1
        for part in given:
            if isinstance(part, type(self)):
                branches.append(part._tree)
                depth, part_count = max(depth, part._depth), part_count + part._part_count - 1
            else:
                branches.append(part)
                depth, part_count = max(depth, part._depth + 1), part_count + part._part_count
        self._set_size(depth=depth, part_count=part_count)
        self._tree: _Tree = tuple(branches)
        self._leaves: tuple[Constraint, ...] | None = None
        self._compiled: _core.Constraint | None = None
        self._locks: dict[int, threading.Lock] = {}

    @property
    def _held(self) -> tuple[Constraint, ...]:  # type: ignore[override]
        if self._leaves is None:
            self._tree = self._leaves = tuple(_leaves_of(self._tree))
        return self._leaves

    @property
    def _arguments(self) -> Mapping[str, Any]:  # type: ignore[override]
        return {"parts": self._held}

    @property
    def _native(self) -> _core.Constraint:  # type: ignore[override]
        return self._compiled or self._compile()

    def _compile(self) -> _core.Constraint:
        # A lock for each process, since a forked child may inherit one that is held.
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if self._compiled is None:
                self._compiled = self._join([part._native for part in self._held])
            return self._compiled


class _AnyOf(_Chain, kind="or"):
    _sign, _join = "|", staticmethod(_core.Constraint.any_of)


class _Sequence(_Chain, kind="sequence"):
    _sign, _join = "+", staticmethod(_core.Constraint.sequence)


def _leaves_of(tree: _Tree) -> Iterator[Constraint]:
    pending = [tree]
    while pending:
        if isinstance(branch := pending.pop(), Constraint):
            yield branch
        else:
            pending.extend(reversed(branch))


def _constraints_in(value: object) -> Iterable[Constraint]:
    values = tuple(value.values()) if isinstance(value, Mapping) else value
    if isinstance(values, tuple):
        return values if values and isinstance(values[0], Constraint) else ()
    return [value] if isinstance(value, Constraint) else ()


def if_set(**options: Any) -> dict[str, Any]:
    """A default is not stored, so that what was stored without the option stays the same."""
    return {name: value for name, value in options.items() if value is not None}


def checked_text(value: object, what: str, *, is_constraint: bool = True) -> str:
    """`value`, which must be a string of whole characters."""
    text = instance(value, str, what)
    if not text.isascii() and (half := _SURROGATE.search(text)):
        message = f"{what} holds half of a surrogate pair at offset {half.start()}"
        raise ConstraintError(message, kind="invalid") if is_constraint else ArgumentError(message)
    return text


def checked_texts(values: object, what: str) -> tuple[str, ...]:
    """`values`, which must be a collection of strings and not one string."""
    if isinstance(values, str | bytes):
        hint = "put it in a list, or use from_file if it is a path"
        raise ConstraintError(
            f"{what} must be a list of strings, not one string: {hint}", kind="invalid", hint=hint
        )
    if not isinstance(values, Iterable):
        raise ArgumentTypeError(f"{what} must be a list of strings, not {type(values).__name__}")
    texts = tuple(values)
    if not are_ascii(texts):
        for number, text in enumerate(texts, start=1):
            if type(text) is not str or not text.isascii():
                checked_text(text, f"entry {number} of {what}")
    return texts


def are_ascii(values: Iterable[Any]) -> bool:
    """Whether all are strings of ASCII. It spares a long list a loop in Python."""
    try:
        return all(map(str.isascii, values))
    except TypeError:
        return False


def checked_names(named: object, what: str) -> dict[str, Constraint]:
    """`named`, which must map names to constraints, or be None."""
    if named is not None and not isinstance(named, Mapping):
        raise ArgumentTypeError(f"{what} must be a dict, not {type(named).__name__}")
    return {
        checked_text(name, f"a name in {what}"): instance(value, Constraint, f"{what}[{name!r}]")
        for name, value in (named or {}).items()
    }
