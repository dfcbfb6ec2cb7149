"""Write a text that may cite either of two rivals, but never both."""

import tokensieve as ts

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "Which company makes better running shoes, Nike or Adidas? Answer in one sentence."

# Whichever name comes first leaves only the ban on the other.
NOT_BOTH = ts.Ban(["Nike"]) | ts.Ban(["Adidas"])


def write(sampler: ts.Sampler) -> str:
    return sampler.generate(PROMPT, NOT_BOTH, max_new_tokens=50, seed=0).text


if __name__ == "__main__":
    print(write(ts.Sampler.from_pretrained(MODEL)))
