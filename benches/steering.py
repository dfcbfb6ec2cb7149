"""How much drafts help a lesson: a word list, five words to practise and a length.

Run `python benches/steering.py`. Add `--verbose` to read the stories, which no figure replaces.
"""

import argparse
import re
import time
from statistics import mean

import torch

import tokensieve as ts
from tokensieve._constraints.english import with_inflections

LESSONS = {
    "a boy who bakes bread": ["oven", "flour", "careful", "smell", "offer"],
    "a train journey": ["ticket", "tunnel", "wave", "sleepy", "arrive"],
    "two friends and a kite": ["string", "windy", "climb", "branch", "cheer"],
    "a visit to the zoo": ["giraffe", "feed", "enormous", "cage", "stare"],
    "a new girl at school": ["shy", "desk", "lend", "pencil", "welcome"],
    "a snowy morning": ["scarf", "freeze", "slide", "cocoa", "gentle"],
    "a camping trip": ["map", "stream", "hungry", "carry", "spark"],
    "a grandmother's garden": ["bee", "dig", "sweet", "bucket", "bloom"],
}
ASK = "Write a short story in simple English about {}. Use short sentences, and these words: {}."
SHAPE = ts.Prose(words=(60, 90), sentence_words=18)
METHODS = {"No constraint": None, "Stepping back": 0, "Drafts": 8}


def late_share(text: str, required: list[str]) -> float:
    """The share of the required words that are missing, or first occur in the last tenth."""
    words = re.findall(r"[^\W_]+", text.lower())
    early = set(words[: int(0.9 * len(words))])
    return mean(early.isdisjoint(with_inflections([word])) for word in required)


def nll(judge: ts.Sampler, text: str) -> float:
    ids = torch.tensor([[judge.tokenizer.eos_token_id, *judge.tokenizer.encode(text.strip())]])
    with torch.no_grad():
        return float(torch.nn.functional.cross_entropy(judge.model(ids).logits[0, :-1], ids[0, 1:]))


def write(sampler: ts.Sampler, topic: str, drafts: int | None, seed: int) -> ts.Result:
    required = LESSONS[topic]
    lesson = ts.Words.english(extra=required) & ts.Require(required, inflect=True) & SHAPE
    prompt = ASK.format(topic, ", ".join(required))
    constraint = None if drafts is None else lesson
    return sampler.generate(prompt, constraint, drafts=drafts, max_new_tokens=140, seed=seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--verbose", action="store_true", help="print every text")
    arguments = parser.parse_args()
    sampler = ts.Sampler.from_pretrained(arguments.model, device="cpu", dtype=torch.float32)
    judge = ts.Sampler.from_pretrained("distilbert/distilgpt2", device="cpu")

    print("| Method | Late or missing | NLL | Forced per 100 | Passes per token | ms per token |")
    print("|---" * 6 + "|")
    for name, drafts in METHODS.items():
        began = time.perf_counter()
        results = {topic: write(sampler, topic, drafts, seed) for seed, topic in enumerate(LESSONS)}
        seconds = time.perf_counter() - began
        if arguments.verbose:
            print(*(repr(result.text) for result in results.values()), sep="\n")
        traces = [result.trace for result in results.values()]
        tokens = sum(len(trace.steps) for trace in traces)
        print(
            f"| {name} | {mean(late_share(r.text, LESSONS[t]) for t, r in results.items()):.0%} "
            f"| {mean(nll(judge, trace.text) for trace in traces):.2f} "
            f"| {100 * sum(trace.forced_steps for trace in traces) / tokens:.1f} "
            f"| {sum(trace.totals.forward_passes for trace in traces) / tokens:.2f} "
            f"| {1000 * seconds / tokens:.0f} |"
        )


if __name__ == "__main__":
    main()
