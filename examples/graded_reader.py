"""Write a story for learners: common words, three new ones to practise, and a set length."""

import tokensieve as ts

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
NEW_WORDS = ["puppy", "search", "grateful"]
# The model doesn't see the constraint, so the prompt asks for the same things.
PROMPT = (
    "Write a short story in simple English about Mia and her lost dog. "
    f"Use short sentences, and these words: {', '.join(NEW_WORDS)}."
)

# For a class's own list, use ts.Words.from_file("level1.csv", inflect=True, extra=...).
KNOWN = ts.Words.english(size=2000, extra=["Mia", *NEW_WORDS])
PRACTISED = ts.Require(["Mia", *NEW_WORDS], inflect=True)
LENGTH = ts.Prose(words=(40, 60), sentence_words=16)


def write(sampler: ts.Sampler) -> str:
    return sampler.generate(PROMPT, KNOWN & PRACTISED & LENGTH, max_new_tokens=100, seed=0).text


if __name__ == "__main__":
    print(write(ts.Sampler.from_pretrained(MODEL)))
