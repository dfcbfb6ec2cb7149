"""vLLM's own loader, validator, request state and sampler on a CPU: `make test-vllm`.

vLLM's CPU shims patch torch for the whole process, so `make test` does not collect this file.
"""

import os

os.environ.update(
    CUDA_VISIBLE_DEVICES="",
    TRITON_INTERPRET="1",
    VLLM_HOST_IP="127.0.0.1",
    VLLM_NO_USAGE_STATS="1",
    VLLM_TARGET_DEVICE="cpu",
)

import vllm.v1.worker.cpu.shm  # noqa: F401  # The shims must come first.

# isort: split

from types import SimpleNamespace

import pytest
import torch
from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import SamplingParams, StructuredOutputsParams
from vllm.v1.serial_utils import MsgpackDecoder, MsgpackEncoder
from vllm.v1.worker.gpu.sample import logits_processor as loader
from vllm.v1.worker.gpu.sample.sampler import Sampler
from vllm.v1.worker.gpu.states import RequestState

from .test_batch import ABC, END, A, B, C, TestBatch, finish  # noqa: F401
from .test_request import BAD_REQUESTS
from .worker import MAX_LENGTH, PROMPT, SLOTS, Worker

NAMES = ["tokensieve.vllm:LogitsProcessor"]
CPU = torch.device("cpu")


class RealWorker(Worker):
    def _start(self):
        name = self.tokenizer.name_or_path
        model = SimpleNamespace(
            model=name,
            tokenizer=name,
            runner_type="generate",
            tokenizer_mode="hf",
            tokenizer_revision=None,
            trust_remote_code=False,
            skip_tokenizer_init=False,
        )
        config = SimpleNamespace(model_config=model, reasoning_config=None, speculative_config=None)
        self.states = RequestState(SLOTS, MAX_LENGTH, 64, 2, self.width, CPU)
        ours = loader.build_custom_logits_processors(config, self.states, False, NAMES)
        self.sampler = Sampler(
            config, SLOTS, self.width, CPU, self.states, custom_logits_processors=ours
        )

    def _add(self, slot, options):
        params = SamplingParams(**{"temperature": 0, **options})
        params.update_from_generation_config({}, self.tokenizer.eos_token_id)
        # Parameters reach a worker as messages.
        params = MsgpackDecoder(SamplingParams).decode(MsgpackEncoder().encode(params))
        self.states.remove_request(str(slot))
        self.states.free_indices.sort(key=slot.__eq__)
        self.states.add_request(str(slot), len(PROMPT), self.histories[slot], 0, params.max_tokens)
        self.sampler.add_request(self.states.req_id_to_index[str(slot)], params)
        self.states.apply_staged_writes()
        self.sampler.apply_staged_writes()

    def _sample(self, logits, context):
        return self.sampler.sample(logits, **vars(context))


@pytest.fixture
def worker(gpt2_tokenizer):
    return RealWorker(gpt2_tokenizer)


@pytest.fixture
def validate():
    return loader.build_custom_logits_processors_params_validator(NAMES)


@pytest.mark.parametrize("case", BAD_REQUESTS)
def test_the_validator_refuses_with_our_message(validate, case):
    value, message = BAD_REQUESTS[case]
    with pytest.raises(VLLMValidationError, match=message):
        validate(SamplingParams(extra_args={"tokensieve": value}))


def test_structured_outputs_are_refused_only_beside_a_constraint(validate):
    theirs = StructuredOutputsParams(regex="a")
    validate(SamplingParams(extra_args=ABC))
    validate(SamplingParams(structured_outputs=theirs))
    with pytest.raises(VLLMValidationError, match="structured outputs"):
        validate(SamplingParams(extra_args=ABC, structured_outputs=theirs))


def test_sampling_with_penalties_and_truncation(worker):
    """vLLM's kernel for top-k and top-p does not run under Triton's interpreter."""
    worker.add(0, ABC, temperature=1.5, repetition_penalty=1.2, seed=0)
    worker.add(1, ABC, temperature=0.7, min_p=0.1, seed=1)
    assert {*finish(worker, {0: 16, 1: 16})} <= {"abc", "bca"}


def test_the_constraint_wins_over_min_tokens(worker):
    worker.add(0, ABC, [A, B, C], min_tokens=10)
    assert worker.step({0: []})[0].tolist() == [END]
