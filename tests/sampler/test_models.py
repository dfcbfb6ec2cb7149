"""The sampler on real models and tokenizers."""

import pytest
import tokenizers
import transformers

import tokensieve as ts
from tests.scripted import tiny_model, tiny_tokenizer

QUESTION = "Explain how plants make their food."


def test_greedy_with_a_chat_template_equals_generate(smol, smol_tokenizer):
    messages = [{"role": "user", "content": QUESTION}]
    inputs = smol_tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, return_dict=True, return_tensors="pt"
    )
    expected = smol.generate(**inputs, do_sample=False, max_new_tokens=10)[0, -10:]
    for prompt in (QUESTION, messages):
        result = ts.Sampler(smol, smol_tokenizer).generate(prompt, temperature=0, max_new_tokens=10)
        assert result.token_ids == expected.tolist()
        assert result.text == smol_tokenizer.decode(expected)


def test_chat_false_continues_plain_text(smol, smol_tokenizer):
    result = ts.Sampler(smol, smol_tokenizer).generate(
        "One, two, three,", chat=False, do_sample=False, max_new_tokens=1
    )
    assert (result.text, result.trace.totals.prompt_tokens) == (" four", 6)


def test_a_word_list_holds_and_steps_back(smol, smol_tokenizer):
    english = ts.Words.english()
    result = ts.Sampler(smol, smol_tokenizer).generate(
        QUESTION, english, do_sample=False, max_new_tokens=20
    )
    assert english.matches(result.text)
    assert result.is_complete
    assert result.backtracks > 0
    assert result.text == smol_tokenizer.decode(result.token_ids, skip_special_tokens=True)


def test_required_phrases_arrive_within_the_budget(gpt2, gpt2_tokenizer):
    constraint = ts.Require(["purple giraffe"]) & ts.Ban(["the"], match="word")
    sampler = ts.Sampler(gpt2, gpt2_tokenizer)
    results = [
        sampler.generate("It was", constraint, max_new_tokens=12, seed=0),
        *sampler.beam_search(
            "It was", constraint, max_new_tokens=8, num_beam_groups=2, diversity_penalty=1.0
        ),
    ]
    assert len({result.text for result in results}) == 5
    assert all(result.is_complete and constraint.matches(result.text) for result in results)


def test_a_leading_space_that_the_decoder_drops_is_not_in_the_text():
    pieces = [("</s>", 0.0), ("<unk>", 0.0), ("▁yes", -1.0), ("▁no", -1.0), ("▁", -2.0)]
    pieces += [(letter, -3.0) for letter in "yesno"]
    backend = tokenizers.Tokenizer(tokenizers.models.Unigram(pieces, unk_id=1))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    backend.decoder = tokenizers.decoders.Metaspace()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="</s>", unk_token="<unk>"
    )
    sampler = ts.Sampler(tiny_model(vocab_size=10), tokenizer)
    for result in sampler.generate_many("no", ts.Choice(["yes no"]), num_return_sequences=5):
        assert result.text == "yes no"
        assert tokenizer.decode(result.token_ids, skip_special_tokens=True) == "yes no"


def test_from_pretrained_loads_a_folder(tmp_path):
    model, tokenizer = tiny_model(), tiny_tokenizer()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    loaded = ts.Sampler.from_pretrained(tmp_path, device="cpu")
    options = {"seed": 0, "max_new_tokens": 10}
    assert loaded.generate("abc", **options).text == (
        ts.Sampler(model, tokenizer).generate("abc", **options).text
    )


def test_an_encoder_decoder_is_refused(t5, t5_tokenizer):
    with pytest.raises(ts.ModelError, match="LogitsProcessor"):
        ts.Sampler(t5, t5_tokenizer)
