"""Random GGUF models with each kind of cache, over a SentencePiece tokenizer."""

import string

import gguf
import llama_cpp
import numpy as np

WIDTH = 32
_ATTENTION = dict.fromkeys(["attn_q", "attn_k", "attn_v", "attn_output"], (WIDTH, WIDTH))
_ATTENTION |= dict.fromkeys(["ffn_gate", "ffn_up", "ffn_down"], (WIDTH, WIDTH))
_LAYERS = {
    "llama": _ATTENTION | {"ffn_norm": WIDTH},
    "gemma2": _ATTENTION
    | dict.fromkeys(["ffn_norm", "post_attention_norm", "post_ffw_norm"], WIDTH),
    "mamba": {
        "ssm_in": (4 * WIDTH, WIDTH),
        "ssm_conv1d": (2 * WIDTH, 4),
        "ssm_conv1d.bias": 2 * WIDTH,
        "ssm_x": (2 + 2 * 16, 2 * WIDTH),
        "ssm_dt": (2 * WIDTH, 2),
        "ssm_dt.bias": 2 * WIDTH,
        "ssm_a": (2 * WIDTH, 16),
        "ssm_d": 2 * WIDTH,
        "ssm_out": (WIDTH, 2 * WIDTH),
    },
}
_PIECES = ["▁", *string.ascii_lowercase, *(f"▁{letter}" for letter in string.ascii_lowercase)]


def load(path, **options):
    usual = {"n_ctx": 512, "n_threads": 1, "n_threads_batch": 1, "verbose": False}
    return llama_cpp.Llama(str(path), **usual | options)


def tiny(folder, kind="llama", template=None, **options):
    writer = gguf.GGUFWriter(folder / f"{kind}.gguf", kind)
    _add_tokenizer(writer, template)
    _add_sizes(writer, kind)
    shapes = {"token_embd": (259 + len(_PIECES), WIDTH), "output_norm": WIDTH}
    for layer in range(2):
        named = {"attn_norm": WIDTH, **_LAYERS[kind]}
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in named.items()}
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        values = random.normal(1 if name.endswith("norm") else 0, 0.2, shape).astype(np.float32)
        suffix = "" if name.endswith((".bias", "ssm_a", "ssm_d")) else ".weight"
        writer.add_tensor(name + suffix, -abs(values) if name.endswith("ssm_a") else values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return load(folder / f"{kind}.gguf", **options)


def _add_tokenizer(writer, template):
    kinds = gguf.TokenType
    tokens = {"<unk>": kinds.UNKNOWN, "<s>": kinds.CONTROL, "</s>": kinds.CONTROL}
    tokens |= {f"<0x{byte:02X}>": kinds.BYTE for byte in range(256)}
    tokens |= dict.fromkeys(_PIECES, kinds.NORMAL)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(tokens))
    writer.add_token_types(list(tokens.values()))
    writer.add_token_scores([0.0] * len(tokens))
    if template:
        writer.add_chat_template(template)


def _add_sizes(writer, kind):
    writer.add_context_length(2048)
    writer.add_embedding_length(WIDTH)
    writer.add_block_count(2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_feed_forward_length(0 if kind == "mamba" else WIDTH)
    writer.add_head_count(0 if kind == "mamba" else 1)
    if kind == "gemma2":
        writer.add_sliding_window(8)
    if kind == "mamba":
        writer.add_ssm_conv_kernel(4)
        writer.add_ssm_inner_size(2 * WIDTH)
        writer.add_ssm_state_size(16)
        writer.add_ssm_time_step_rank(2)
