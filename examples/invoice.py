"""Write the note for an invoice, in which the invoice's number appears exactly once."""

import tokensieve as ts

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
NUMBER = "INV-2041"
PROMPT = f"Rewrite politely: Pay invoice {NUMBER}. Invoice {NUMBER} is due on Friday."

EXACTLY_ONCE = ts.Require([NUMBER]) & ts.AtMost(NUMBER, 1)


def write(sampler: ts.Sampler) -> str:
    return sampler.generate(PROMPT, EXACTLY_ONCE, max_new_tokens=70, seed=0).text


if __name__ == "__main__":
    print(write(ts.Sampler.from_pretrained(MODEL)))
