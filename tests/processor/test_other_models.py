"""Models that begin or limit their texts in ways of their own."""

import re

import pytest
import torch
import transformers

import tokensieve as ts
from tests.scripted import tiny_model, tiny_tokenizer

WHISPER = "openai/whisper-tiny"
PROMPT = torch.tensor([[5, 9, 14]])
SIZES = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "init_std": 0.5}
SIZES |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def translator():
    """A tokenizer with a language token, and a model that is forced to begin with it."""
    tokenizer = tiny_tokenizer()
    tokenizer = type(tokenizer)(
        tokenizer_object=tokenizer.backend_tokenizer, eos_token=tokenizer.eos_token
    )
    tokenizer.add_tokens(["fra_Latn"], special_tokens=True)
    ends = dict.fromkeys(["eos_token_id", "decoder_start_token_id", "pad_token_id"], 0)
    config = transformers.M2M100Config(vocab_size=len(tokenizer), **ends, **SIZES)
    model = transformers.M2M100ForConditionalGeneration(config).eval()
    model.generation_config.forced_bos_token_id = len(tokenizer) - 1
    return model, tokenizer


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("mode", ["greedy", "beams", "sampling", "assisted"])
def test_a_forced_first_token_is_not_part_of_the_text(translator, mode):
    model, tokenizer = translator
    options = {
        "beams": {"num_beams": 3},
        "sampling": {"do_sample": True},
        "assisted": {"assistant_model": model},
    }.get(mode, {})
    processor = ts.LogitsProcessor(ts.Regex("[a-f]+z"), tokenizer, max_new_tokens=20)
    [ids] = model.generate(PROMPT, logits_processor=[processor], max_new_tokens=6, **options)
    assert tokenizer.decode(ids[1]) == "fra_Latn"
    assert re.fullmatch("[a-f]+z", tokenizer.decode(ids, skip_special_tokens=True))


def test_a_text_with_a_forced_first_token_resumes(translator):
    model, tokenizer = translator
    processor = ts.LogitsProcessor(ts.Choice(["abcdefgh"]), tokenizer)
    begun = model.generate(PROMPT, logits_processor=[processor], max_new_tokens=3)
    processor.reset(prompt_length=1)
    [ids] = model.generate(
        PROMPT, decoder_input_ids=begun, logits_processor=[processor], max_new_tokens=12
    )
    assert tokenizer.decode(ids, skip_special_tokens=True) == "abcdefgh"


@pytest.mark.parametrize("beams", [1, 3])
def test_whisper_hears_a_command(beams):
    tokenizer = transformers.AutoTokenizer.from_pretrained(WHISPER)
    config = transformers.WhisperConfig.from_pretrained(WHISPER, max_source_positions=5, **SIZES)
    model = transformers.WhisperForConditionalGeneration(config).eval()
    model.generation_config = transformers.GenerationConfig.from_pretrained(WHISPER)
    commands = ts.Choice([" Open the door.", " Stop."])
    options = {"logits_processor": [ts.LogitsProcessor(commands, tokenizer)], "num_beams": beams}
    sound = torch.randn(2, 80, 10)
    texts = tokenizer.batch_decode(model.generate(sound, **options), skip_special_tokens=True)
    assert [commands.matches(text) for text in texts] == [True, True]
    with pytest.raises(ts.ArgumentError, match="return_timestamps"):
        model.generate(sound, return_timestamps=True, **options)


@pytest.mark.parametrize("rules", [[], [lambda text, finished: True]])
@pytest.mark.parametrize("options", [{"do_sample": True, "temperature": 0.5}, {"num_beams": 2}])
def test_remove_invalid_values_hides_no_clash(options, rules):
    tokenizer = tiny_tokenizer()
    processor = ts.LogitsProcessor(ts.Choice(["ab"]), tokenizer, rules=rules)
    with pytest.warns(RuntimeWarning, match="removed every token"):
        [ids] = tiny_model().generate(
            PROMPT,
            logits_processor=[processor],
            min_new_tokens=5,
            max_new_tokens=8,
            remove_invalid_values=True,
            **options,
        )
    assert tokenizer.decode(ids[3:], skip_special_tokens=True) == "ab"
