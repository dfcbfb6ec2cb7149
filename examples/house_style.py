"""Keep to a house style: a date as in 4 May 2027, and calm punctuation."""

import tokensieve as ts

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "Our new library opens on 14 March 2027!!! When does the library open?"

# Words, commas and a full stop leave no room for exclamation marks, dashes or double spaces.
STYLE = ts.Grammar("""
root  ::= [A-Z] [a-z]* words " " date words "."
words ::= (","? " " [a-z']+)*
date  ::= day " " month " 20" [0-9]{2}
day   ::= [1-9] | [12] [0-9] | "3" [01]
month ::= "January" | "February" | "March" | "April" | "May" | "June" | "July"
        | "August" | "September" | "October" | "November" | "December"
""")


def write(sampler: ts.Sampler) -> str:
    return sampler.generate(PROMPT, STYLE, max_new_tokens=40, temperature=0).text


if __name__ == "__main__":
    print(write(ts.Sampler.from_pretrained(MODEL)))
