"""An agent loop: the model calls Python functions, reads their results, and answers."""

import json
from typing import Any, Literal

import tokensieve as ts

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "What is the weather in Oslo?"
MAX_TURNS = 3


def get_weather(city: Literal["Lima", "Oslo", "Tokyo"]) -> dict[str, Any]:
    """Get the weather in a city.

    Args:
        city: The city.
    """
    sky, celsius = {"Lima": ("cloudy", 19), "Oslo": ("snowy", -3), "Tokyo": ("sunny", 11)}[city]
    return {"city": city, "sky": sky, "celsius": celsius}


def add(a: int, b: int) -> int:
    """Add two numbers.

    Args:
        a: The first number.
        b: The second number.
    """
    return a + b


FUNCTIONS = {function.__name__: function for function in (get_weather, add)}


def converse(sampler: ts.Sampler, question: str) -> list[dict[str, Any]]:
    """Every call is valid, so it runs without a check. The last turn must be an answer."""
    chat: list[dict[str, Any]] = [{"role": "user", "content": question}]
    for choice in ["required", *["auto"] * (MAX_TURNS - 2), "none"]:
        # SmolLM2's template has no syntax for calls. Leave `format` out for a model that has one.
        tools = ts.Tools(
            FUNCTIONS.values(), sampler.tokenizer, choice=choice, parallel=False, format="json"
        )
        result = sampler.generate(chat, tools, max_new_tokens=50, temperature=0)
        chat.append(message := tools.parse(result.text))
        if "tool_calls" not in message:
            break
        for call in message["tool_calls"]:
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            answer = json.dumps(FUNCTIONS[name](**arguments))
            chat.append({"role": "tool", "name": name, "content": answer})
    return chat


if __name__ == "__main__":
    for message in converse(ts.Sampler.from_pretrained(MODEL), QUESTION):
        print(json.dumps(message))
