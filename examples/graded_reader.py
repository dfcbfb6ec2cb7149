"""Open a story for learners, in common English words and the hero's name."""

import tokensieve as ts

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "Write a very short story for young children about Mia and her lost dog."

# For a class's own list, use ts.Words.from_file("level1.csv", inflect=True).
LEVEL = ts.Words.english(extra=["Mia"]) & ts.Require(["Mia"])
THREE_SENTENCES = ts.Regex(r"[^.!?\n]+\.( [^.!?\n]+\.){2}")


def write(sampler: ts.Sampler) -> str:
    return sampler.generate(PROMPT, LEVEL & THREE_SENTENCES, max_new_tokens=80, seed=0).text


if __name__ == "__main__":
    print(write(ts.Sampler.from_pretrained(MODEL)))
