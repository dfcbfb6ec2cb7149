"""How many forward passes `jump=True` saves in extraction, and whether the answers change.

Run `python benches/jumping.py`, or give it `--schemas FILE.jsonl`, with a `schema` on each line.
"""

import argparse
import json
import warnings
from pathlib import Path
from typing import Any

import torch

import tokensieve as ts

TASKS = {
    "Order 4417 for Ana Ruiz: three jars of marmalade at 4.50 each, to be sent by Friday.": {
        "order_number": "integer",
        "customer_name": "string",
        "quantity": "integer",
        "unit_price": "number",
    },
    "Flight BA117 leaves London Heathrow at 08:25 and lands in New York. It is on time.": {
        "flight_number": "string",
        "departure_airport": "string",
        "arrival_city": "string",
        "is_delayed": "boolean",
    },
    "Dune, by Frank Herbert, came out in 1965 and has 412 pages.": {
        "title": "string",
        "author": "string",
        "publication_year": "integer",
        "page_count": "integer",
    },
    "Oslo, Tuesday: minus 3 degrees, light snow, wind at 12 km/h.": {
        "city": "string",
        "temperature_celsius": "number",
        "wind_speed_kmh": "number",
    },
}


def own_jobs() -> list[tuple[str, Any]]:
    return [
        (
            f"Give this as JSON with {', '.join(fields)}: {text}",
            {
                "type": "object",
                "properties": {name: {"type": kind} for name, kind in fields.items()},
                "required": list(fields),
                "additionalProperties": False,
            },
        )
        for text, fields in TASKS.items()
    ]


def jobs_in(path: Path) -> list[tuple[str, Any]]:
    schemas = (json.loads(line)["schema"] for line in path.read_text("utf-8").splitlines())
    return [(f"Write an example for this JSON Schema: {json.dumps(s)}", s) for s in schemas]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--schemas", type=Path)
    arguments = parser.parse_args()
    sampler = ts.Sampler.from_pretrained(arguments.model, device="cpu", dtype=torch.float32)
    prompts, schemas = zip(
        *(jobs_in(arguments.schemas) if arguments.schemas else own_jobs()), strict=True
    )
    options = {"do_sample": False, "backtrack": False, "max_new_tokens": 120}
    warnings.simplefilter("ignore")

    print("| Whitespace | Passes | With `jump` | Values that changed |\n" + "|---" * 4 + "|")
    for name, most in ("free", 64), ("`max_whitespace=0`", 0):
        each = [ts.JsonSchema(schema, lenient=True, max_whitespace=most) for schema in schemas]
        runs = [sampler.generate_batch(prompts, each, jump=on, **options) for on in (False, True)]
        walked, jumped = (sum(r.trace.totals.forward_passes for r in run) for run in runs)
        changed = sum(json.loads(a.text) != json.loads(b.text) for a, b in zip(*runs, strict=True))
        print(f"| {name} | {walked} | {jumped} | {changed} of {len(schemas)} |")


if __name__ == "__main__":
    main()
