"""Write copy for a range of drinks in one batch: each with its own words, and none of a rival's."""

import tokensieve as ts

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PRODUCTS = {"Fizz": ["crisp", "cola"], "Zest": ["lemon", "summer"], "Brook": ["pure", "water"]}

RIVALS = ts.Ban(["Pepsi", "Coke", "Coca-Cola", "Sprite", "Evian", "the real thing"])
FITS_THE_BOX = ts.Prose(sentences=2, characters=(40, 140))


def write(sampler: ts.Sampler) -> list[str]:
    prompts = [
        f"Tell a shopper why our new drink {name} is good. Mention {' and '.join(words)}."
        for name, words in PRODUCTS.items()
    ]
    rules = [
        ts.Require([name], case_sensitive=True) & ts.Require(words) & RIVALS & FITS_THE_BOX
        for name, words in PRODUCTS.items()
    ]
    results = sampler.generate_batch(prompts, rules, max_new_tokens=60, seed=0)
    return [" ".join(result.text.split()) for result in results]


if __name__ == "__main__":
    print(*write(ts.Sampler.from_pretrained(MODEL)), sep="\n")
