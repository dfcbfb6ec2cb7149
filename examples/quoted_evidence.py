"""Extract a complaint from a letter, with evidence that the model can only copy."""

from typing import Annotated, Literal

import pydantic

import tokensieve as ts

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LETTER = (
    "I ordered a blue teapot on 3 May. It came a week later. The lid was cracked when I opened "
    "the box. Please send me a new one."
)
PROMPT = (
    f"{LETTER}\n\n"
    'Give JSON with the "product", the "problem", and as "evidence" the sentence that shows it.'
)


class Complaint(pydantic.BaseModel):
    product: Annotated[str, ts.Quote(LETTER), pydantic.Field(max_length=20)]
    problem: Literal["damaged", "late", "missing"]
    evidence: Annotated[str, ts.Quote(LETTER, unit="sentence")]


SCHEMA = ts.JsonSchema(Complaint, order="any", extra_keys=False)

if __name__ == "__main__":
    sampler = ts.Sampler.from_pretrained(MODEL)
    result = sampler.generate(PROMPT, SCHEMA, max_new_tokens=70, temperature=0)
    print(SCHEMA.parse(result.text).model_dump_json())
