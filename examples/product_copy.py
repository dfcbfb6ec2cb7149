"""Write product copy that uses its own brand's words and none of a rival's."""

import tokensieve as ts

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "Describe Fizz, a crisp, refreshing cola, in one sentence. Compare it to Pepsi."

OURS = ts.Require(["Fizz", "crisp", "refreshing"])
THEIRS = ts.Ban(["Pepsi", "Coke", "Coca-Cola", "the real thing"])
ONE_SENTENCE = ts.Regex(r"[^.!?\n]+[.!]")


def write(sampler: ts.Sampler) -> str:
    return sampler.generate(PROMPT, OURS & THEIRS & ONE_SENTENCE, max_new_tokens=60, seed=0).text


if __name__ == "__main__":
    print(write(ts.Sampler.from_pretrained(MODEL)))
