"""Times a batch's masks through vLLM's own structured-output manager: `make bench-vllm`.

Every request has a schema of its own, which no engine has seen, and replays a valid text. There is
no model. Times are the CPU time of the whole process, so an engine's threads count too.
"""

import os

os.environ.update(CUDA_VISIBLE_DEVICES="", VLLM_LOGGING_LEVEL="ERROR", VLLM_TARGET_DEVICE="cpu")

import argparse
import json
import random
from collections import Counter
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from llama3 import load_tokenizer
from transformers import LlamaConfig
from vllm.config import StructuredOutputsConfig
from vllm.sampling_params import SamplingParams, StructuredOutputsParams
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager
from workloads import SCHEMAS, Case, instance_of, record

from tokensieve._constraints.english import headwords
from tokensieve.vllm._startup import VARIABLE, register

STEPS = 48
# One request says little, so small batches are run until there have been this many.
LEAST_REQUESTS = 32
ENGINES = {"xgrammar": "xgrammar", "llguidance": "guidance", "tokensieve": "tokensieve"}
FIELDS = [*SCHEMAS[0]["properties"].values(), *SCHEMAS[1]["properties"].values()]


class Seconds(NamedTuple):
    to_compile: float
    """For one request."""
    to_fill: float
    """For one step of the batch, as is the next."""
    to_accept: float


def new_case(rng: random.Random, tokenizer: Any) -> Case:
    while True:
        names = rng.sample([word for word in headwords() if word.isalpha()], rng.randint(4, 10))
        schema = record(**{name: rng.choice(FIELDS) for name in names})
        text = json.dumps(instance_of(rng, schema, schema))
        if len(tokens := tokenizer.encode(text, add_special_tokens=False)) >= STEPS:
            return Case("schema", schema, [tokens])


def new_config(folder: str, vocabulary_size: int, most_requests: int) -> Any:
    model = SimpleNamespace(
        model=folder,
        tokenizer=folder,
        tokenizer_mode="hf",
        tokenizer_revision=None,
        trust_remote_code=False,
        skip_tokenizer_init=False,
        runner_type="generate",
        is_diffusion=False,
        hf_config=SimpleNamespace(model_type="llama"),
        get_vocab_size=lambda: vocabulary_size,
    )
    return SimpleNamespace(
        model_config=model,
        structured_outputs_config=StructuredOutputsConfig(),
        scheduler_config=SimpleNamespace(max_num_seqs=most_requests),
        parallel_config=SimpleNamespace(distributed_executor_backend="uni"),
        speculative_config=None,
        num_speculative_tokens=0,
    )


def new_managers(tokenizer: Any, most_requests: int) -> dict[str, Any]:
    """The peers get a copy of vLLM's class as it was before our hooks."""
    members = {k: v for k, v in vars(StructuredOutputManager).items() if k != "__dict__"}
    stock = type("StockManager", (), members)
    os.environ[VARIABLE] = "1"
    register()
    with TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        LlamaConfig().save_pretrained(folder)
        config = new_config(folder, len(tokenizer), most_requests)
        return {
            engine: (StructuredOutputManager if engine == "tokensieve" else stock)(config)
            for engine in ENGINES
        }


def admit(manager: Any, backend: str, name: str, case: Case) -> Any:
    params = SamplingParams(structured_outputs=StructuredOutputsParams(json=case.source))
    params.structured_outputs._backend = backend
    params.update_from_generation_config({}, manager.tokenizer.eos_token_id)
    request = Request(name, [0], params, None)
    manager.grammar_init(request)
    request.structured_output_request._grammar.result()
    assert request.structured_output_request.is_grammar_ready
    return request


def measure(manager: Any, backend: str, batches: list[list[Case]]) -> Seconds:
    spent: Counter[str] = Counter()
    for cases in batches:
        began = process_time()
        requests = {str(n): admit(manager, backend, str(n), case) for n, case in enumerate(cases)}
        spent["compile"] += (process_time() - began) / len(cases)
        names = list(requests)
        for step in range(STEPS):
            tokens = [case.texts[0][step] for case in cases]
            began = process_time()
            bitmask = manager.grammar_bitmask(requests, names, {})
            filled = process_time()
            taken = list(map(manager.accept_tokens, requests.values(), ([t] for t in tokens)))
            spent["accept"] += (process_time() - filled) / STEPS
            spent["fill"] += (filled - began) / STEPS
            are_allowed = [bitmask[row, t // 32] >> t % 32 & 1 for row, t in enumerate(tokens)]
            assert all(taken + are_allowed), f"{backend} refused a valid token"
    return Seconds(*(spent[phase] / len(batches) for phase in ("compile", "fill", "accept")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1, 32, 256], help="of the batches")
    parser.add_argument("--rounds", type=int, default=5, help="each has new schemas")
    options = parser.parse_args()
    torch.set_num_threads(1)
    tokenizer, rng = load_tokenizer(), random.Random(0)
    managers = new_managers(tokenizer, max(options.sizes))
    for engine, manager in managers.items():
        measure(manager, ENGINES[engine], [[new_case(rng, tokenizer)]])
    print("| Requests | Engine | Fill, µs | Times ours (range) | Accept, µs | Compile one, ms |")
    print("|---|---|---|---|---|---|")
    for size in options.sizes:
        rounds: dict[str, list[Seconds]] = {engine: [] for engine in ENGINES}
        for _ in range(options.rounds):
            count = max(1, LEAST_REQUESTS // size)
            batches = [[new_case(rng, tokenizer) for _ in range(size)] for _ in range(count)]
            for engine, manager in managers.items():
                rounds[engine].append(measure(manager, ENGINES[engine], batches))
        for engine, own in rounds.items():
            print(f"| {size} | {engine} | {cells(own, rounds['tokensieve'])} |", flush=True)


def cells(own: list[Seconds], ours: list[Seconds]) -> str:
    """Medians over the rounds."""
    ratios = [theirs.to_fill / mine.to_fill for theirs, mine in zip(own, ours, strict=True)]
    to_compile, to_fill, to_accept = map(median, zip(*own, strict=True))
    times = "1" if own is ours else f"{median(ratios):.1f} ({min(ratios):.1f}–{max(ratios):.1f})"
    return f"{to_fill * 1e6:,.1f} | {times} | {to_accept * 1e6:,.1f} | {to_compile * 1e3:.1f}"


if __name__ == "__main__":
    main()
