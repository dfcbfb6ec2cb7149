"""Tools, and turns that call them in the syntax of Hermes and Qwen. Everything is seeded."""

import json
import random
from typing import Any

from workloads import STORIES, Case, instance_of, record

from tokensieve._constraints.english import headwords

Tool = dict[str, Any]

TRIGGER, END = "<tool_call>", "}\n</tool_call>"
_FIELDS = [
    *[{"type": "string"}] * 4,
    {"type": "integer", "minimum": 0, "maximum": 500},
    {"type": "number"},
    {"type": "boolean"},
    {"type": "string", "format": "date"},
    {"enum": ["low", "normal", "high"]},
    {"type": "array", "items": {"type": "string"}},
]


def begin(tool: Tool) -> str:
    return f'{TRIGGER}\n{{"name": "{tool["name"]}", "arguments": '


def structural_tag(tools: list[Tool]) -> str:
    tags = [
        {
            "type": "tag",
            "begin": begin(tool),
            "content": {"type": "json_schema", "json_schema": tool["parameters"]},
            "end": END,
        }
        for tool in tools
    ]
    turn = {"type": "triggered_tags", "triggers": [TRIGGER], "tags": tags}
    return json.dumps({"type": "structural_tag", "format": turn})


def _tools(rng: random.Random, count: int) -> list[Tool]:
    words = [word for word in headwords() if word.isalpha() and word.islower()]
    tools = []
    for noun in rng.sample(words, count):
        fields = {key: rng.choice(_FIELDS) for key in rng.sample(words, rng.randint(2, 6))}
        verb = rng.choice(["get", "set", "find", "list", "create", "delete"])
        tools.append({"name": f"{verb}_{noun}", "parameters": record(**fields)})
    return tools


def _turn(rng: random.Random, tools: list[Tool]) -> str:
    """Perhaps a sentence, and then one call or two."""
    calls = [
        begin(tool) + json.dumps(instance_of(rng, tool["parameters"], None)) + END
        for tool in rng.sample(tools, rng.randint(1, 2))
    ]
    sentence = rng.choice(rng.choice(STORIES).split(". "))
    return "\n".join([f"{sentence}.", *calls] if rng.random() < 0.5 else calls)


def cases(tokenizer: Any, count: int) -> list[Case]:
    """Twenty sets of `count` tools, each with five turns."""
    rng = random.Random(count)
    sets = [_tools(rng, count) for _ in range(20)]
    turns = [[_turn(rng, tools) for _ in range(5)] for tools in sets]
    return [
        Case("tools", tools, [tokenizer.encode(t, add_special_tokens=False) for t in texts])
        for tools, texts in zip(sets, turns, strict=True)
    ]
