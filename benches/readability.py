"""How much stepping back helps a model that must keep to the embedded word list.

Run `python benches/readability.py`. The status is 1 if a target is missed.
"""

import argparse
import re
import sys
from dataclasses import dataclass, field

import torch

import tokensieve as ts
from tokensieve._constraints.english import headwords, with_inflections

PROMPTS = [
    "Tell me a short story about a dog who gets lost.",
    "Explain how plants make their food.",
    "Describe a day at the beach.",
    "Why is the sky blue?",
    "Write a letter to a friend about your new school.",
    "How do you bake bread?",
    "Tell me a bedtime story about a dragon.",
    "What causes earthquakes?",
    "Describe your favourite season.",
    "How does a computer work?",
    "Tell me about the life of a honeybee.",
    "Give me advice for my first job interview.",
    "What happened to the dinosaurs?",
    "Write a story about two sisters who find a map.",
    "Why do we need to sleep?",
    "Describe a busy market in a big city.",
]
METHODS = {"no constraint": None, "mask alone": False, "stepping back": True}

LISTED = {form.lower() for form in with_inflections(headwords())}
SEPARATORS = re.compile(r"""[ \n.,!?;:"()‘“”—–…-]+""")
CONTRACTION = re.compile(
    r"(i|you|he|she|it|we|they|who|that|there|what)'(m|re|ve|ll|d)"
    r"|(do|does|did|is|are|was|were|has|have|had|could|would|should|must|need|ca|wo)n't"
)


def unlisted_words(text: str) -> list[str]:
    """Judged by splitting the text and looking words up, without the engine."""
    words = (word.strip("'") for word in SEPARATORS.split(text.lower().replace("’", "'")))
    return [
        word
        for word in words
        if word and word.removesuffix("'s") not in LISTED and not CONTRACTION.fullmatch(word)
    ]


@dataclass
class Tally:
    tokens: int = 0
    passes: int = 0
    forced: int = 0
    forced_untempered: int = 0
    backtracks: int = 0
    nll: float = 0.0
    unlisted: list[str] = field(default_factory=list)

    def add(self, sampler, prompt_ids, result, constraint) -> None:
        ids = torch.tensor(result.token_ids)
        with torch.no_grad():
            inputs = torch.tensor([prompt_ids + result.token_ids[:-1]])
            logits = sampler.model(inputs, logits_to_keep=len(ids)).logits[0]
        log_probabilities = logits.log_softmax(1)
        self.nll -= log_probabilities[torch.arange(len(ids)), ids].sum().item()
        self.tokens += len(ids)
        self.passes += result.trace.totals.forward_passes
        self.forced += result.trace.forced_steps
        self.backtracks += result.backtracks
        self.unlisted += unlisted_words(result.text)
        if constraint is not None:
            vocabulary = ts.Vocabulary.from_tokenizer(sampler.tokenizer, size=logits.shape[1])
            matcher = ts.Matcher(constraint, vocabulary)
            for row, token in zip(log_probabilities, result.token_ids, strict=True):
                ts.apply_bitmask(row[None], matcher.bitmask().view(1, -1))
                self.forced_untempered += row.exp().sum().item() < 0.05
                matcher.advance(token)

    def row(self, name: str) -> str:
        per_100 = 100 / self.tokens
        return (
            f"| {name} | {self.tokens} | {len(self.unlisted)} | {self.nll / self.tokens:.2f} "
            f"| {self.forced * per_100:.2f} | {self.forced_untempered * per_100:.2f} "
            f"| {self.backtracks} | {self.passes / self.tokens:.3f} |"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--max-new-tokens", type=int, default=60)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--verbose", action="store_true", help="print every text")
    arguments = parser.parse_args()

    sampler = ts.Sampler.from_pretrained(arguments.model, device="cpu")
    tallies = {name: Tally() for name in arguments.methods}
    english = ts.Words.english()
    for index, prompt in enumerate(PROMPTS):
        prompt_ids = sampler.tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], add_generation_prompt=True, return_dict=True
        )["input_ids"]
        for seed in arguments.seeds:
            for name, tally in tallies.items():
                constraint = None if METHODS[name] is None else english
                result = sampler.generate(
                    prompt_ids,
                    constraint,
                    backtrack=METHODS[name],
                    max_new_tokens=arguments.max_new_tokens,
                    temperature=0.7,
                    seed=seed * len(PROMPTS) + index,
                )
                tally.add(sampler, prompt_ids, result, constraint)
                if arguments.verbose:
                    print(f"{name:>14}: {result.text!r}", flush=True)

    print(
        "| Method | Tokens | Unlisted words | NLL | Forced per 100 | Forced per 100, untempered "
        "| Steps back | Passes per token |\n" + "|---" * 8 + "|"
    )
    for name, tally in tallies.items():
        print(tally.row(name))
    if not {"mask alone", "stepping back"} <= tallies.keys():
        return 0
    return report_targets(tallies["mask alone"], tallies["stepping back"])


def report_targets(mask: Tally, ours: Tally) -> int:
    forced = 100 * ours.forced / ours.tokens
    gain = mask.nll / mask.tokens - ours.nll / ours.tokens
    extra = (ours.passes / ours.tokens) / (mask.passes / mask.tokens) - 1
    targets = {
        f"unlisted words: {ours.unlisted or 'none'}": not ours.unlisted,
        f"forced steps per 100 tokens: {forced:.2f} (at most 1.5)": forced <= 1.5,
        f"NLL below the mask alone: {gain:.3f} (at least 0.3)": gain >= 0.3,
        f"more forward passes: {extra:.1%} (at most 30%)": extra <= 0.3,
    }
    for target, is_met in targets.items():
        print("ok  " if is_met else "MISS", target)
    return int(not all(targets.values()))


if __name__ == "__main__":
    sys.exit(main())
