"""A table of probabilities that stands in for a model, over a tiny byte-level tokenizer."""

import math

import tokenizers
import transformers

import tokensieve as ts

END = "<end>"

_TO_ALPHABET = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)


def spelt(text):
    """`text` in the byte alphabet, where each character stands for one byte."""
    return _TO_ALPHABET.pre_tokenize_str(text)[0][0]


def make_tokenizer(pieces):
    """Id 0 is the end token; the pieces, already spelt in the byte alphabet, follow."""
    names = dict.fromkeys([END, *pieces])
    backend = tokenizers.Tokenizer(tokenizers.models.BPE({n: i for i, n in enumerate(names)}, []))
    backend.pre_tokenizer = _TO_ALPHABET
    backend.decoder = tokenizers.decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token=END)


class Scripted:
    """`table[text]` maps the next tokens to their probabilities.

    After a text that the table lacks comes `otherwise`. Every other token gets `floor`.
    """

    def __init__(self, table, *, otherwise=None, floor=0.0, more_tokens=()):
        self.table = table
        self.otherwise = otherwise or {END: 1.0}
        self.floor = floor
        rows = [*table.values(), self.otherwise, more_tokens]
        self.tokens = list(dict.fromkeys([END, *(token for row in rows for token in row)]))
        self.tokenizer = make_tokenizer(spelt(token) for token in self.tokens[1:])
        self.asked = []

    def next_logits(self, token_ids):
        text = "".join(self.tokens[token] for token in token_ids[len(PROMPT) :])
        self.asked.append(text)
        row = self.table.get(text, self.otherwise)
        shares = (row.get(token, self.floor) for token in self.tokens)
        return [math.log(share) if share else -math.inf for share in shares]

    @property
    def sampler(self):
        return ts.Sampler(self, self.tokenizer)

    def greedy(self, constraint=None, **options):
        return self.sampler.generate(PROMPT, constraint, do_sample=False, **options)

    def samples(self, count, constraint=None, **options):
        options = {"temperature": 1.0, "seed": 0, "num_return_sequences": count, **options}
        return self.sampler.generate_many(PROMPT, constraint, **options)


PROMPT = [0]


def photosynthesis():
    """A model that starts a long word which the list `PLAIN` cuts short."""
    return Scripted(
        {
            "": {"Plants": 1.0},
            "Plants": {" use": 1.0},
            "Plants use": {" Photo": 0.7, " light": 0.3},
            "Plants use Photo": {"s": 1.0},
            "Plants use Photos": {"ynthesis": 0.99, ".": 0.01},
            "Plants use light": {".": 1.0},
        }
    )


PLAIN = r"Plants use (Photos|light)\."


def tiny_model(kind="llama", vocab_size=64, **overrides):
    """A random transformers model with the given kind of cache."""
    import torch

    sizes = {"vocab_size": vocab_size, "hidden_size": 32, "num_hidden_layers": 2}
    sizes |= {"eos_token_id": 0, "bos_token_id": 0, "pad_token_id": 0, "initializer_range": 0.3}
    sizes |= {"tie_word_embeddings": False}  # Else a random model only repeats its input.
    attention = {"intermediate_size": 64, "num_attention_heads": 4, "num_key_value_heads": 2}
    name, settings = {
        "llama": ("Llama", attention),
        "sliding": ("Mistral", {**attention, "sliding_window": 4}),
        "sliding and full": ("Gemma2", {**attention, "sliding_window": 4, "head_dim": 8}),
        "shared keys": (
            "Gemma3nText",
            {
                **attention,
                "num_hidden_layers": 4,
                "num_kv_shared_layers": 2,
                "layer_types": ["sliding_attention", "full_attention"] * 2,
                "activation_sparsity_pattern": [0.0] * 4,
                "sliding_window": 4,
                "head_dim": 8,
                "hidden_size_per_layer_input": 8,
                "vocab_size_per_layer_input": vocab_size,
            },
        ),
        "convolution": ("Lfm2", {**attention, "layer_types": ["conv", "full_attention"]}),
        "recurrent": ("Mamba", {"state_size": 4}),
        "recurrent and full": (
            "Qwen3Next",
            {
                **attention,
                "layer_types": ["linear_attention", "full_attention"],
                "head_dim": 8,
                "linear_key_head_dim": 8,
                "linear_value_head_dim": 8,
                "linear_num_key_heads": 2,
                "linear_num_value_heads": 2,
                "mlp_only_layers": [0, 1],
            },
        ),
        "list of tensors": ("Rwkv", {}),
        "learnt positions": ("GPT2", {"n_head": 4, "n_positions": 64}),
    }[kind]
    torch.manual_seed(0)
    config = getattr(transformers, f"{name}Config")(**(sizes | settings | overrides))
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def tiny_tokenizer(size=64):
    letters = "abcdefghijklmnopqrstuvwxyz"
    pairs = [first + second for first in " " + letters for second in letters]
    return make_tokenizer([spelt(piece) for piece in [" ", ".", *letters, *pairs][: size - 1]])
