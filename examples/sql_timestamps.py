"""Write a SQL query whose timestamp is a real date and time, by grammar."""

import tokensieve as ts

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "Write SQL that selects the orders created after 2024-03-15 at 09:30."

# The grammar knows the length of each month. It leaves out 29 February.
QUERY = ts.Grammar("""
root      ::= "SELECT * FROM orders WHERE created_at " ("<" | ">") "="? " '" date " " time "';"
date      ::= "20" [0-9]{2} "-" month-day
month-day ::= ("0" [1-9] | "1" [0-2]) "-" ("0" [1-9] | "1" [0-9] | "2" [0-8])
            | ("0" [13-9] | "1" [0-2]) "-" ("29" | "30")
            | ("0" [13578] | "1" [02]) "-31"
time      ::= ([01] [0-9] | "2" [0-3]) ":" [0-5] [0-9] ":" [0-5] [0-9]
""")


def write(sampler: ts.Sampler) -> str:
    return sampler.generate(PROMPT, QUERY, max_new_tokens=50, temperature=0).text


if __name__ == "__main__":
    print(write(ts.Sampler.from_pretrained(MODEL)))
