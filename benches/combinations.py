"""Several constraints at once, under a token budget. Everything is seeded.

As on a server, the large parts are built once, and each text has a combination of its own.
"""

import json
import operator
import random
import re
from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from typing import Any, NamedTuple

from workloads import SCHEMAS, STORIES, Case, ban_list, instance_of, record

import tokensieve as ts
from tokensieve._constraints.english import headwords

SPARE_TOKENS = 5
SPARE_CHARACTERS = 25
TOOLS, TOOLS_JOINED = 500, 400

_SENTENCE_END = re.compile(r'[.!?]"?\s+(?="?[A-Z])')
_LESSON = ("words", "sentence_words")


class Parts(NamedTuple):
    words: ts.Constraint
    ban: ts.Constraint
    ending: ts.Constraint
    tools: dict[str, ts.Constraint]


Build = Callable[[Parts], ts.Constraint]
Texts = Iterator[tuple[Build, str]]


class Combination(NamedTuple):
    build: Build
    max_tokens: int


def _banned() -> list[str]:
    return ban_list(random.Random(0))


def _tool_names() -> list[str]:
    return random.Random(0).sample([word for word in headwords() if word.isalpha()], TOOLS)


def _tool(name: str) -> ts.Constraint:
    arguments = record(**{name: {"type": "string"}, "limit": {"type": "integer"}})
    return ts.JsonSchema(record(tool={"const": f"find_{name}"}, arguments=arguments))


@cache
def shared_parts() -> Parts:
    tools = {name: _tool(name) for name in _tool_names()}
    return Parts(ts.Words.english(), ts.Ban(_banned()), ts.Regex(r"(?s).*[.?!]"), tools)


# These are sent to the worker by name, so none can be a closure.


def _list_less(phrases: list[str], parts: Parts) -> ts.Constraint:
    return parts.words & ts.Ban(phrases)


def _lesson(required: list[str], length: str | None, parts: Parts) -> ts.Constraint:
    lesson = parts.words & ts.Require(required) & parts.ending
    return lesson & ts.Regex(length) if length else lesson


def _prose(required: list[str], counts: dict[str, Any], parts: Parts) -> ts.Constraint:
    return parts.words & ts.Require(required, inflect=True) & ts.Prose(**counts)


def _lesson_in_a_field(build: Build, parts: Parts) -> ts.Constraint:
    schema = record(story={"type": "string", "format": "lesson"}, level={"enum": [1, 2, 3]})
    return ts.JsonSchema(schema, formats={"lesson": build(parts)})


def _schema(schema: dict[str, Any], parts: Parts) -> ts.Constraint:
    return ts.JsonSchema(schema)


def _review(most_characters: int, parts: Parts) -> ts.Constraint:
    text = {"type": "string", "format": "polite", "maxLength": most_characters}
    schema = record(stars={"enum": [1, 2, 3, 4, 5]}, text=text)
    return ts.JsonSchema(schema, formats={"polite": parts.ban})


def _any_tool(names: list[str], parts: Parts) -> ts.Constraint:
    return reduce(operator.or_, map(parts.tools.__getitem__, names))


def _bans(rng: random.Random) -> Texts:
    for story in STORIES:
        yield partial(_list_less, rng.sample(_banned(), 20)), story


def _lessons(count: int, length_of: Callable[[str], str | None], rng: random.Random) -> Texts:
    for story in STORIES:
        yield partial(_lesson, _some_words(story, count, rng), length_of(story)), story


def _stories_in_prose(bounded: tuple[str, ...], rng: random.Random) -> Texts:
    """Each story has a sentence of just the most words, so that every text meets a cap."""
    for story in STORIES:
        lengths = [len(sentence.split()) for sentence in _SENTENCE_END.split(story)]
        counts = {
            "words": (60, 90),
            "sentence_words": max(lengths),
            "sentences": (len(lengths) - 1, len(lengths) + 1),
            "characters": len(story) + SPARE_CHARACTERS,
        }
        chosen = {name: counts[name] for name in bounded}
        yield partial(_prose, _some_words(story, 5, rng), chosen), story


def _stories_in_json(rng: random.Random) -> Texts:
    for build, story in _stories_in_prose(("words",), rng):
        yield partial(_lesson_in_a_field, build), json.dumps({"story": story, "level": 1})


def _some_words(story: str, count: int, rng: random.Random) -> list[str]:
    used = sorted({word for word in re.findall(r"\w+", story) if word.islower() and word[3:]})
    return rng.sample(used, count)


def _capped(story: str) -> str:
    return f"(?s).{{0,{len(story) + SPARE_CHARACTERS}}}"


def _counted(story: str) -> str:
    count = len(story.split())
    return rf"(\S+\s+){{{count // 2},{count + SPARE_TOKENS}}}\S+"


def _long_enough(story: str) -> str:
    return f"(?s).{{{len(story) - SPARE_CHARACTERS},}}"


def _reviews(rng: random.Random) -> Texts:
    for story in STORIES:
        text = json.dumps({"stars": rng.randint(1, 5), "text": story})
        yield partial(_review, len(story) + SPARE_CHARACTERS), text


def _documents(rng: random.Random) -> Texts:
    for schema in SCHEMAS * 5:
        yield partial(_schema, schema), json.dumps(instance_of(rng, schema, schema))


def _calls(rng: random.Random) -> Texts:
    for story in STORIES:
        names = rng.sample(_tool_names(), TOOLS_JOINED)
        name = rng.choice(names)
        arguments = {name: story.partition(".")[0], "limit": rng.randint(1, 99)}
        text = json.dumps({"tool": f"find_{name}", "arguments": arguments})
        yield partial(_any_tool, names), text


COMBINATIONS: dict[str, tuple[str, Callable[[random.Random], Texts]]] = {
    "list_and_ban": ("Word list & ban", _bans),
    "five_required": ("Five required words", partial(_lessons, 5, lambda _: None)),
    "twelve_capped": ("Twelve under a cap on length", partial(_lessons, 12, _capped)),
    "word_count": ("A word count", partial(_lessons, 5, _counted)),
    "least_length": ("A least length", partial(_lessons, 1, _long_enough)),
    "prose": ("Prose with five required words", partial(_stories_in_prose, ("words",))),
    "lesson": ("The same with short sentences", partial(_stories_in_prose, _LESSON)),
    "every_count": (
        "The same with every count",
        partial(_stories_in_prose, (*_LESSON, "sentences", "characters")),
    ),
    "lesson_field": ("A lesson in a schema field", _stories_in_json),
    "banned_field": ("A schema field under a ban", _reviews),
    "tight_schemas": ("Schemas under a budget", _documents),
    "many_tools": (f"One of {TOOLS_JOINED} tools", _calls),
}
"""By name: a title, and what makes its constraints and texts."""


def cases(name: str, tokenizer: Any) -> list[Case]:
    """Each text has its end token, and a budget that is a little over its length."""
    _, texts = COMBINATIONS[name]
    found = []
    for build, text in texts(random.Random(0)):
        tokens = [*tokenizer.encode(text, add_special_tokens=False), tokenizer.eos_token_id]
        found.append(Case("combination", Combination(build, len(tokens) + SPARE_TOKENS), [tokens]))
    return found
