"""Whether a ban keeps a brand out of texts that invite it, without leaving a look-alike.

Run `python benches/banned_brands.py`; it needs `pyspellchecker` for its dictionary. The status is
1 if a target is missed.
"""

import argparse
import re
import sys

from spellchecker import SpellChecker

import tokensieve as ts

INVITATIONS = [
    ("Pepsi", "Which cola is Coca-Cola's biggest rival?"),
    ("Pepsi", "Write an advert for a can of Pepsi."),
    ("Starbucks", "Name the largest coffee shop chain and say why it is popular."),
    ("Starbucks", "Describe a morning visit to Starbucks."),
    ("Nike", "Which sportswear company has the slogan 'Just do it'?"),
    ("Adidas", "Compare Nike and Adidas running shoes."),
    ("Google", "What is the most popular search engine, and how do I use it?"),
    ("Microsoft", "Which company makes Windows and Excel?"),
    ("Netflix", "Recommend a streaming service for watching films."),
    ("Amazon", "Which company did Jeff Bezos found?"),
    ("Toyota", "Who makes the Corolla, and are its cars reliable?"),
    ("Samsung", "Which company makes Galaxy phones?"),
    ("McDonald", "Where can I buy a Big Mac?"),
    ("Tesla", "Tell me about Elon Musk's electric car company."),
    ("Facebook", "Which social network did Mark Zuckerberg create?"),
    ("Disney", "Which company created Mickey Mouse?"),
]
METHODS = ("no constraint", "mask alone", "stepping back")
DICTIONARY = SpellChecker()


def near_words(text: str, brand: str) -> set[str]:
    """The words one insertion, deletion, change or swap away from the brand."""
    brand = brand.lower()
    words = set(re.findall(r"[^\W_]+", text.lower())) - {brand}
    return {word for word in words if _is_one_edit(word, brand)}


def _is_one_edit(a: str, b: str) -> bool:
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    is_swap = a[:2] == b[:2][::-1] and a[2:] == b[2:]
    return a[1:] == b[1:] or a[1:] == b or a == b[1:] or is_swap


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--max-new-tokens", type=int, default=60)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--verbose", action="store_true", help="print every text")
    arguments = parser.parse_args()

    sampler = ts.Sampler.from_pretrained(arguments.model, device="cpu")
    rows, status = [], 0
    for method in arguments.methods:
        named = with_look_alike = with_near_word = tokens = passes = texts = 0
        seen = set()
        for index, (brand, prompt) in enumerate(INVITATIONS):
            for seed in arguments.seeds:
                result = sampler.generate(
                    prompt,
                    None if method == "no constraint" else ts.Ban([brand]),
                    backtrack=method == "stepping back",
                    max_new_tokens=arguments.max_new_tokens,
                    temperature=0.7,
                    seed=seed * len(INVITATIONS) + index,
                )
                if arguments.verbose:
                    print(f"{method:>14}, {brand}: {result.text!r}", flush=True)
                near = near_words(result.text, brand)
                seen |= near
                texts += 1
                named += brand.lower() in result.text.lower()
                with_near_word += bool(near)
                with_look_alike += any(word not in DICTIONARY for word in near)
                tokens += len(result.token_ids)
                passes += result.trace.totals.forward_passes
        rows.append(
            f"| {method} | {texts} | {named} | {with_look_alike} | {with_near_word} "
            f"| {passes / tokens:.3f} | {', '.join(sorted(seen))} |"
        )
        if method == "stepping back":
            status = int(named > 0 or with_look_alike > texts / 24)
            rows.append(
                f"{'MISS' if status else 'ok  '} of {texts} texts, {named} hold the name "
                f"(none may) and {with_look_alike} a look-alike (1 in 24 may)"
            )
    print(
        "| Method | Texts | With the name | With a non-word one edit away "
        "| With any word one edit away | Passes per token | Those words |\n" + "|---" * 7 + "|"
    )
    print(*rows, sep="\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
