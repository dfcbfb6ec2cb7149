"""What a constraint adds to each token in llama-cpp-python: our processor, and llama.cpp's GBNF.

usage: .venv-local/bin/python benches/local.py .venv-local/smollm2.gguf

The model writes each text once, greedily and under our processor. At each of its tokens, three
sampler chains then draw from the same logits: a plain one, one with `grammar=`, and one with our
processor. A cost is a chain's CPU time less that of the plain chain, so ours includes the callback
into Python. Each text starts with a new constraint, whose caches are empty.
"""

import argparse
from pathlib import Path
from time import thread_time

import llama_cpp

import tokensieve as ts
from tokensieve._constraints.english import headwords
from tokensieve.llama_cpp import LogitsProcessor

RECORD = r"""
root   ::= "{" ws "\"name\":" ws string "," ws "\"born\":" ws [0-9]{4} "," ws "\"about\":" ws string "}"
string ::= "\"" [^"\\\x00-\x1F]* "\""
ws     ::= [ \n]{0,4}
"""  # noqa: E501
WORDS = 'root ::= word ([,.]? " " word)* "."\nword ::= ' + " | ".join(
    f'"{word}"' for word in headwords()[:300] if word.isalpha()
)
JSON = (Path(__file__).parent / "json.gbnf").read_text().replace("::= value", "::= object", 1)
WORKLOADS = {
    "Any JSON object": (JSON, "Ada Lovelace, with her life and works, as JSON:\n"),
    "A record of three fields": (RECORD, "Ada Lovelace, with a long paragraph about her, as JSON:"),
    "300 words": (WORDS, "Once upon a time there was a dog, and"),
}
TOKENS = 60


def microseconds(llm: llama_cpp.Llama, source: str, prompt: str) -> tuple[int, float, float]:
    """The tokens timed, and the mean cost of one under llama.cpp's grammar and under ours."""
    ours = llama_cpp.LogitsProcessorList([LogitsProcessor(ts.Grammar(source), llm)])
    chains = [
        llm._init_sampler(temp=0),
        llm._init_sampler(temp=0, grammar=llama_cpp.LlamaGrammar.from_string(source)),
        llm._init_sampler(temp=0, logits_processor=ours),
    ]
    llm.reset()
    llm.eval(llm.tokenize(prompt.encode()))
    totals, count = [0.0] * len(chains), 0
    while count < TOKENS:
        chains[0].sample(llm._ctx, -1)  # Or the first chain alone would pay for cold memory.
        drawn = []
        for number, chain in enumerate(chains):
            began = thread_time()
            drawn.append(chain.sample(llm._ctx, -1))
            totals[number] += thread_time() - began
        count += 1
        # Once the two disagree, they no longer follow one text.
        if drawn[1] != drawn[2] or llama_cpp.llama_vocab_is_eog(llm._model.vocab, drawn[2]):
            break
        llm.eval(drawn[2:])
    plain, with_grammar, with_ours = (total / count * 1e6 for total in totals)
    return count, with_grammar - plain, with_ours - plain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("gguf")
    llm = llama_cpp.Llama(parser.parse_args().gguf, n_threads=1, n_threads_batch=1, verbose=False)
    print(f"llama-cpp-python {llama_cpp.__version__}, {llm.n_vocab():,} tokens\n")
    print("| Grammar | Tokens | llama.cpp's GBNF | tokensieve | Ratio |\n|---|---|---|---|---|")
    for name, (source, prompt) in WORKLOADS.items():
        count, theirs, ours = microseconds(llm, source, prompt)
        print(f"| {name} | {count} | {theirs:,.0f} | {ours:,.0f} | {ours / theirs:.3f} |")


if __name__ == "__main__":
    main()
