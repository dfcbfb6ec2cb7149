"""Extract a book's author, title and year into a Pydantic model, within any token budget."""

import pydantic

import tokensieve as ts

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = (
    "Mary Shelley was twenty when her novel Frankenstein was published in London in 1818.\n\n"
    'Give the book\'s "author", "title" and "year" as JSON.'
)


class Book(pydantic.BaseModel, extra="forbid"):
    author: str
    title: str
    year: int = pydantic.Field(ge=1450, le=2100)


SCHEMA = ts.JsonSchema(Book)


def extract(sampler: ts.Sampler, max_new_tokens: int = 60) -> Book:
    """The JSON is always complete: as the budget runs out, the masks steer it to an end."""
    result = sampler.generate(PROMPT, SCHEMA, max_new_tokens=max_new_tokens, temperature=0)
    return SCHEMA.parse(result.text)


if __name__ == "__main__":
    print(repr(extract(ts.Sampler.from_pretrained(MODEL))))
