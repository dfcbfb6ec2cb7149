"""A stand-in for vLLM's worker, which lays out a batch as it does."""

from types import SimpleNamespace

import numpy as np
import torch

from tokensieve.vllm._slots import Slots

SLOTS = 4
MAX_LENGTH = 40
PROMPT = [5, 6, 7]


class Worker:
    """`real_vllm.py` replaces the methods that start with an underscore by vLLM's own code."""

    def __init__(self, tokenizer):
        self.tokenizer = tokenizer
        self.width = len(tokenizer) + 47
        self.histories = {}
        self._start()

    def add(self, slot, extra_args, output=(), *, max_tokens=16, **options):
        self.histories[slot] = [*PROMPT, *output]
        self._add(slot, {"extra_args": extra_args, "max_tokens": max_tokens, **options})

    def commit(self, slot, tokens):
        history = self.histories[slot]
        history.extend(tokens)
        self.states.all_token_ids.gpu[slot, : len(history)] = torch.tensor(history)
        self.states.total_len.gpu[slot] = len(history)

    def step(self, drafts, logits=None):
        """The tokens chosen and the processed logits, given each scheduled slot's drafts."""
        rows = [
            (slot, depth, len(self.histories[slot]) - 1 + depth, token)
            for slot, tokens in drafts.items()
            for depth, token in enumerate([self.histories[slot][-1], *tokens])
        ]
        slots, depths, places, fed = torch.tensor(rows, dtype=torch.int32).T.contiguous()
        context = SimpleNamespace(
            expanded_idx_mapping=slots,
            idx_mapping=torch.tensor(list(drafts), dtype=torch.int32),
            idx_mapping_np=np.array(list(drafts), np.int32),
            pos=places.long(),
            input_ids=fed,
            expanded_local_pos=depths,
            seq_lens_upper_bound_np=np.full(len(drafts), MAX_LENGTH, np.int32),
        )
        logits = torch.randn(len(rows), self.width) if logits is None else logits.clone()
        return self._sample(logits, context)

    def _start(self):
        self.states = SimpleNamespace(
            vocab_size=self.width,
            all_token_ids=SimpleNamespace(gpu=torch.zeros(SLOTS, MAX_LENGTH, dtype=torch.int32)),
            prompt_len=SimpleNamespace(np=np.full(SLOTS, len(PROMPT), np.int32)),
            total_len=SimpleNamespace(gpu=torch.zeros(SLOTS, dtype=torch.int32)),
        )
        self.slots = Slots(self.tokenizer, self.states)

    def _add(self, slot, options):
        stops = {self.tokenizer.eos_token_id, *options.pop("stop_token_ids", ())}
        self.slots.add(slot, SimpleNamespace(all_stop_token_ids=stops, **options))
        self.commit(slot, [])

    def _sample(self, logits, context):
        logits = self.slots.apply(logits, context)
        return logits.argmax(dim=1), logits
