import pytest
import torch


@pytest.fixture(scope="session")
def generate():
    """Generate from left-padded prompts, and give each new text up to its end token."""

    def generate(model, tokenizer, prompts, processor, /, **options):
        rows = [tokenizer.encode(p) for p in ([prompts] if isinstance(prompts, str) else prompts)]
        end, width = tokenizer.eos_token_id, max(map(len, rows))
        options = {"max_new_tokens": 20, "do_sample": False, "pad_token_id": end, **options}
        ids = [[options["pad_token_id"]] * (width - len(row)) + row for row in rows]
        mask = [[0] * (width - len(row)) + [1] * len(row) for row in rows]
        output = model.generate(
            torch.tensor(ids),
            attention_mask=torch.tensor(mask),
            logits_processor=[processor],
            **options,
        )
        written = output[:, 1 if model.config.is_encoder_decoder else width :].tolist()
        return [
            tokenizer.decode(row[: [*row, end].index(end)], clean_up_tokenization_spaces=False)
            for row in written
        ]

    return generate
