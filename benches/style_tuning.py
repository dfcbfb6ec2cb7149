"""Does tuning move a small model, on inputs that it was not trained on?

    python benches/style_tuning.py FOLDER [transfer] [dpo]

Texts and adapters are kept in FOLDER, so a second run only counts them again.
"""

import argparse
import json
import math
import re
import runpy
import statistics
import time
from pathlib import Path

import tokensieve as ts
from tokensieve import style

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
EXAMPLES = Path(__file__).parents[1] / "examples" / "style"

PIRATE_WORD = re.compile(r"\b(?:ahoy|arr|avast|aye|matey|hearties|ye|yer)\b|\win'(?!\w)", re.I)

HELD_OUT_TEXTS = [
    "The museum is free on Sundays.",
    "Please water the plants while I am away.",
    "Your parcel is waiting at the front desk.",
    "We are moving to a bigger house.",
    "The dentist can see you at 4.",
    "I forgot to buy milk.",
    "The football match was cancelled.",
    "Can you lend me your bicycle?",
    "The heating is too high in this room.",
    "My sister is visiting in April.",
    "You left your umbrella in the car.",
    "The bank is closing its local branch.",
    "We are looking for 2 volunteers.",
    "The film was longer than I expected.",
    "Turn off the lights when you leave.",
    "The cat is sleeping on my chair.",
    "Your essay needs a better title.",
    "I am learning to play the piano.",
    "The bridge is being repaired.",
    "Dinner is in the oven.",
]
# fmt: off
HELD_OUT_PRODUCTS = [
    "an ice rink", "a wool blanket", "a locksmith", "a kettle", "a zoo", "a wristwatch",
    "a cooking class", "a suitcase", "a ferry line", "a juice bar", "a guitar", "a launderette",
    "an umbrella", "a chess club", "a lawn mower", "a seaside hotel", "a notebook", "an optician",
    "a vacuum cleaner", "a climbing wall",
]
# fmt: on
SAMPLING = {"max_new_tokens": 24, "temperature": 0.8}


def rows_of(summary):
    """All of a run's rows, those set aside too: leaving them out would flatter the model."""
    paths = [path for path in (summary.output, summary.review) if path.exists()]
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


def pirate_rate(texts):
    return 100 * len(PIRATE_WORD.findall(" ".join(texts))) / len(" ".join(texts).split())


def transfer(folder):
    import datasets
    from sentence_transformers import SentenceTransformer

    pairs = EXAMPLES / "pairs.csv"
    training = style.Training(epochs=3, cpu=True)
    adapter = style.train(MODEL, pairs, folder / "pirate", training=training)
    embedder = SentenceTransformer(EMBEDDER)
    base = ts.Sampler.from_pretrained(MODEL)
    restylers = {
        "base model": style.Restyler(base),
        "few-shot": style.Restyler(base, pairs, example_tokens=256, embedder=embedder),
        "adapter": style.Restyler(ts.Sampler.from_pretrained(adapter)),
    }
    columns = {}
    for name, restyler in restylers.items():
        rows = rows_of(restyler.rewrite_all(HELD_OUT_TEXTS, folder / f"{name}.jsonl"))
        columns[name] = [row["plain"] for row in rows], [row["styled"] for row in rows]
    target = datasets.Dataset.from_csv(str(pairs), cache_dir=str(folder / "cache"))
    columns["target"] = list(target["plain"]), list(target["styled"])

    print("\n| Rewriter | Pirate words per 100 | Texts with one | Similarity to the input |")
    for name, (plain, styled) in columns.items():
        marked = sum(bool(PIRATE_WORD.search(text)) for text in styled)
        alike = embedder.similarity_pairwise(embedder.encode(plain), embedder.encode(styled)).mean()
        print(f"| {name} | {pirate_rate(styled):.1f} | {marked} of {len(styled)} | {alike:.2f} |")


def adverts(model, output, seed):
    """Two texts for each held-out prompt."""
    prompts = [f"Write a one-sentence advert for {product}." for product in HELD_OUT_PRODUCTS]
    summary = style.propose(
        ts.Sampler.from_pretrained(model), prompts, output, seed=seed, **SAMPLING
    )
    return {row["prompt"]: (row["a"], row["b"]) for row in rows_of(summary)}


def dpo(folder):
    judge = runpy.run_path(str(EXAMPLES / "judge.py"))["speaks_to_reader"]
    training = style.Training(epochs=3, learning_rate=2e-4, cpu=True)
    prompts = EXAMPLES / "prompts.csv"
    adapter = style.optimize(
        MODEL, prompts, folder / "ads", judge=judge, training=training, **SAMPLING
    )
    base = adverts(MODEL, folder / "base adverts.jsonl", seed=100)
    tuned = adverts(adapter, folder / "tuned adverts.jsonl", seed=200)

    verdicts = [
        [judge(prompt, a, b) for a in tuned[prompt] for b in base[prompt]] for prompt in base
    ]
    # Comparisons that share a text are not independent, so the prompt is the unit.
    scores = [statistics.mean({"a": 1, None: 0.5, "b": 0}[v] for v in four) for four in verdicts]
    margin = 1.96 * statistics.stdev(scores) / math.sqrt(len(scores))
    wins, ties, losses = (sum(four.count(v) for four in verdicts) for v in ("a", None, "b"))
    print(f"\nAfter DPO, against the base model: {wins} wins, {ties} ties, {losses} losses")
    print(f"Win rate, a tie as half: {statistics.mean(scores):.0%} ± {margin:.0%}")


def main():
    parts = {"transfer": transfer, "dpo": dpo}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.parts:
        started = time.process_time()
        parts[name](arguments.folder)
        print(f"{name}: {time.process_time() - started:.0f} CPU-seconds", flush=True)


if __name__ == "__main__":
    main()
