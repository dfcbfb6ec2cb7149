"""What the masks are timed on: constraints, and texts that satisfy them. Everything is seeded."""

import json
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokensieve._constraints.english import headwords, with_inflections

JSON_GRAMMAR = Path(__file__).with_name("json.gbnf").read_text()
STORIES = [
    "A small dog lived by the river with an old man who made boats. Every morning the dog ran down "
    "to the water and watched the fish. One day a strong wind pulled the newest boat away from the "
    'land. "Stop!" cried the man, but the boat did not listen. The dog jumped in, took the rope '
    "between his teeth and swam back slowly. That night he had chicken for dinner, and slept "
    "beside the fire.",
    "My sister wanted to grow the tallest flower in town. She planted seven seeds behind the "
    "kitchen, gave them water and waited. Nothing happened for two weeks, and she was ready to "
    "forget the whole idea.\n\nThen it rained for three days. When the sun returned, a thin green "
    "line was standing in the dirt. By the end of summer it could look through our bedroom window, "
    "and the neighbors came to take pictures.",
    "The last train had already left when the doctor reached the station. Snow covered the road, "
    'and her telephone was dead. "Where do you need to go?" asked a woman with a truck full of '
    "bread. They drove across the mountain together, talking about music, children and the price "
    "of coffee. At midnight they found the farm. The baby arrived an hour later, healthy and very "
    "loud, and everyone ate warm bread until morning.",
    "Nobody at school believed that the library had a secret door. However, a quiet boy noticed "
    "that one shelf was always cold. He moved the heavy history books, pushed the wall and "
    "discovered some narrow stairs. At the bottom sat his teacher, drinking tea in a comfortable "
    'chair. "Please keep this to yourself," she whispered. "It is the only place where I can '
    'finish a chapter." He promised, and she offered him half of her cake.',
    "Once there was a king who was afraid of the dark. He ordered his people to burn a thousand "
    "candles every evening, so the city never saw the stars. Finally a young girl explained the "
    "problem: the birds could not sleep, and neither could she. She held his hand while the lights "
    "went out, one after another. The king looked up for a long time. Why had no one told him that "
    "the sky was so beautiful?",
]


@dataclass(frozen=True)
class Case:
    """One constraint, and the tokens of texts that satisfy it."""

    kind: str
    source: Any
    texts: list[list[int]]


def record(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _list_of(items):
    return {"type": "array", "items": items}


_TEXT, _NUMBER, _FLAG = {"type": "string"}, {"type": "number"}, {"type": "boolean"}
_COUNT = {"type": "integer", "minimum": 0, "maximum": 500}
_DATE = {"type": "string", "format": "date"}
SCHEMAS = [
    record(name=_TEXT, age=_COUNT, born=_DATE, member=_FLAG, hobbies=_list_of(_TEXT)),
    record(
        issued=_DATE,
        currency={"enum": ["EUR", "GBP", "JPY", "USD"]},
        lines=_list_of(record(item=_TEXT, quantity=_COUNT, price=_NUMBER)),
        note={"anyOf": [{"type": "string", "maxLength": 120}, {"type": "null"}]},
    ),
    _list_of(
        {
            "anyOf": [
                record(tool={"enum": ["search"]}, query=_TEXT, limit=_COUNT),
                record(tool={"enum": ["weather"]}, latitude=_NUMBER, longitude=_NUMBER),
                record(tool={"enum": ["remind"]}, message=_TEXT, day=_DATE, urgent=_FLAG),
            ]
        }
    ),
    record(title=_TEXT, score=_NUMBER, replies=_list_of({"$ref": "#"})),
]


def _phrase(rng):
    return " ".join(rng.choices(headwords(), k=rng.randint(1, 6)))


def random_json(rng, depth=0):
    """A document with nesting, numbers, escapes and text outside ASCII."""
    if depth == 0 or (depth < 4 and rng.random() < 0.35):
        values = [random_json(rng, depth + 1) for _ in range(rng.randint(1, 6))]
        return values if rng.random() < 0.3 else {rng.choice(headwords()): v for v in values}
    awkward = _phrase(rng) + rng.choice(["\n", ' "so"', " café", " 東京", "\\"])
    numbers = [rng.randint(-99, 99_999), round(rng.uniform(0, 1000), 2)]
    return rng.choice([_phrase(rng), _phrase(rng), awkward, *numbers, rng.random() < 0.5, None])


def instance_of(rng, schema, root, depth=0):
    """A value that is valid under one of `SCHEMAS`."""
    match schema:
        case {"$ref": "#"}:
            return instance_of(rng, root, root, depth)
        case {"anyOf": options}:
            return instance_of(rng, rng.choice(options), root, depth)
        case {"enum": values}:
            return rng.choice(values)
        case {"properties": properties}:
            return {key: instance_of(rng, part, root, depth) for key, part in properties.items()}
        case {"items": items}:
            length = rng.randint(1, 3) if depth < 2 else 0
            return [instance_of(rng, items, root, depth + 1) for _ in range(length)]
        case {"format": "date"}:
            return f"{rng.randint(1950, 2030)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
    return {
        "string": _phrase(rng),
        "integer": rng.randint(0, 500),
        "number": round(rng.uniform(-90, 90), 2),
        "boolean": rng.random() < 0.5,
        "null": None,
    }[schema["type"]]


def ban_list(rng):
    """300 words and 100 pairs of words, none of which the stories use."""
    told = " ".join(STORIES).lower()
    unused = [word for word in headwords() if word.isalpha() and word not in told]
    return rng.sample(unused, 300) + [" ".join(rng.sample(unused, 2)) for _ in range(100)]


def _dumps(value, indent=None):
    return json.dumps(value, ensure_ascii=False, indent=indent)


def _case(tokenizer, kind, source, texts):
    return Case(kind, source, [tokenizer.encode(t, add_special_tokens=False) for t in texts])


def built_in(tokenizer) -> dict[str, list[Case]]:
    rng = random.Random(0)
    documents = [_dumps(random_json(rng), rng.choice([None, 2])) for _ in range(60)]
    return {
        "words": [_case(tokenizer, "words", with_inflections(headwords()), STORIES)],
        "ban": [_case(tokenizer, "ban", ban_list(rng), STORIES)],
        "json": [_case(tokenizer, "grammar", JSON_GRAMMAR, documents)],
        "schemas": [
            _case(tokenizer, "schema", s, [_dumps(instance_of(rng, s, s)) for _ in range(5)])
            for s in SCHEMAS
        ],
    }


def maskbench(tokenizer, folder: Path) -> list[Case]:
    """The schemas that have valid instances, shuffled so that a run cut short is a fair sample."""
    cases = []
    for path in sorted(folder.rglob("*.json")):
        try:
            file = json.loads(path.read_bytes())
            texts = [_dumps(test["data"]) for test in file.get("tests", []) if test["valid"]]
            schema = file["schema"]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"{path} is not a MaskBench file: {error!r}") from None
        # A lone surrogate has no UTF-8, so it stays a JSON escape.
        texts = [text.encode(errors="backslashreplace").decode() for text in texts]
        if texts:
            cases.append(_case(tokenizer, "schema", schema, texts))
    if not cases:
        raise ValueError(f"{folder} holds no .json file with a schema and a valid test")
    random.Random(0).shuffle(cases)
    return cases
