"""Every way of generating, each on a real model, with one processor object for all of them."""

import copy
import re
import threading

import pytest
import torch
import transformers

import tokensieve as ts
from tokensieve._processor import call

PATTERN = r"(red|green|blue) (cat|dog)s? [0-9]{1,2}\."
SOURCE = 'root ::= ("red" | "green" | "blue") " " ("cat" | "dog") "s"? " " [0-9]{1,2} "."'
LIMIT = 20
SUMS = r"""
root  ::= (expr "=" ws term "\n")+
expr  ::= term ([-+*/] term)*
term  ::= ident | num | "(" ws expr ")" ws
ident ::= [a-z] [a-z0-9_]* ws
num   ::= [0-9]+ ws
ws    ::= [ \t\n]*
"""
MODES = {
    "greedy": {},
    "sampling": {"do_sample": True, "temperature": 1.5},
    "narrow sampling": {"do_sample": True, "top_k": 1, "top_p": 0.1},
    "several sequences": {"do_sample": True, "num_return_sequences": 3},
    "beam search": {"num_beams": 3, "num_return_sequences": 3},
    "beam sampling": {"num_beams": 3, "do_sample": True, "num_return_sequences": 2},
}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def processor(gpt2_tokenizer):
    return ts.LogitsProcessor(ts.Grammar(SOURCE), gpt2_tokenizer)


@pytest.fixture(scope="module")
def assistant(gpt2):
    """A random model, so that most drafts are rejected."""
    config = transformers.GPT2Config(n_layer=1, n_head=1, n_embd=8)
    model = transformers.GPT2LMHeadModel(config).eval()
    model.generation_config.assistant_confidence_threshold = 0.0
    model.generation_config.num_assistant_tokens = 3
    return model


@pytest.fixture
def write(gpt2, gpt2_tokenizer, processor, generate):
    def write(prompts="I saw a", processor=processor, **options):
        return generate(gpt2, gpt2_tokenizer, prompts, processor, **options)

    return write


def assert_valid(texts, count=1):
    assert len(texts) == count
    assert [text for text in texts if not re.fullmatch(PATTERN, text)] == []


@pytest.mark.parametrize("mode", MODES)
def test_decoding_modes(write, mode):
    assert_valid(write(**MODES[mode]), MODES[mode].get("num_return_sequences", 1))


@pytest.mark.parametrize("pad", [50256, 13, 220], ids=["end token", "full stop", "space"])
@pytest.mark.parametrize("mode", ["several sequences", "beam search"])
def test_left_padded_batches_with_any_pad_token(write, mode, pad):
    prompts = ["Hi", "A much longer prompt than that one"]
    assert_valid(write(prompts, pad_token_id=pad, **MODES[mode]), 6)


@pytest.mark.parametrize("mode", MODES)
def test_a_constraint_for_each_prompt(write, gpt2_tokenizer, mode):
    choices = [["yes", "no", "maybe so"], ["1", "22", "333 444 555"]]
    processor = ts.LogitsProcessor([ts.Choice(strings) for strings in choices], gpt2_tokenizer)
    texts = write(["Same", "Same"], processor, **MODES[mode])
    half = len(texts) // 2
    assert {*texts[:half]} <= {*choices[0]}
    assert {*texts[half:]} <= {*choices[1]}


def test_beams_are_not_mistaken_for_prompts(write, gpt2_tokenizer):
    processor = ts.LogitsProcessor([ts.Choice(["a"]), ts.Choice(["b"])], gpt2_tokenizer)
    with pytest.raises(ts.ArgumentError, match=r"2 constraints needs as many prompts.*not 1"):
        write("One prompt", processor, num_beams=2)


@pytest.mark.parametrize("do_sample", [False, True])
def test_more_beams_than_texts(write, gpt2_tokenizer, do_sample):
    choices = ["yes", "no"]
    processor = ts.LogitsProcessor(ts.Choice(choices), gpt2_tokenizer)
    texts = write("Is it?", processor, num_beams=8, num_return_sequences=2, do_sample=do_sample)
    assert {*texts} <= {*choices}


@pytest.mark.parametrize("mode", ["greedy", "sampling", "beam search"])
def test_encoder_decoder_with_logits_wider_than_the_tokenizer(t5, t5_tokenizer, generate, mode):
    assert t5.config.vocab_size > len(t5_tokenizer)
    processor = ts.LogitsProcessor(ts.Grammar(SOURCE), t5_tokenizer)
    texts = generate(t5, t5_tokenizer, ["Name a pet.", "Hi"], processor, **MODES[mode])
    assert_valid(texts, 2 * MODES[mode].get("num_return_sequences", 1))


def test_sentencepiece_starts_with_the_token_that_the_model_wants(t5, t5_tokenizer):
    inputs = t5_tokenizer("Answer yes or no: is the sky blue?", return_tensors="pt")
    free = t5.generate(**inputs, max_new_tokens=4)
    assert t5_tokenizer.convert_ids_to_tokens(free[0])[1] in ("▁Yes", "▁No")
    processor = ts.LogitsProcessor(ts.Choice(["Yes", "No"]), t5_tokenizer)
    assert t5.generate(**inputs, max_new_tokens=4, logits_processor=[processor]).equal(free)


def test_the_constraint_covers_text_decoded_without_clean_up(t5, t5_tokenizer, generate):
    processor = ts.LogitsProcessor(ts.Choice(["a , b ."]), t5_tokenizer)
    assert generate(t5, t5_tokenizer, "Hi", processor) == ["a , b ."]


def test_input_embeddings(gpt2, gpt2_tokenizer, processor):
    embeddings = gpt2.get_input_embeddings()(torch.tensor([[40, 2497, 257]]))
    output = gpt2.generate(
        inputs_embeds=embeddings, logits_processor=[processor], max_new_tokens=LIMIT
    )
    assert_valid(gpt2_tokenizer.batch_decode(output, skip_special_tokens=True))


def test_assisted_decoding_changes_no_greedy_text(write, assistant, gpt2):
    plain = write()
    assert write(assistant_model=assistant) == plain
    # A copy, since transformers 4 changes an assistant's settings.
    assert write(assistant_model=copy.deepcopy(gpt2)) == plain


def test_assisted_sampling(write, assistant):
    assert_valid(write(assistant_model=assistant, do_sample=True))


def test_prompt_lookup_with_good_and_forbidden_drafts(write):
    prompt = "red cats and dogs\nred dogs 12!\ngreen cat 7 8 9\nblue dogs 3.\n"
    assert write(prompt, prompt_lookup_num_tokens=4) == write(prompt)
    assert_valid(write(prompt, prompt_lookup_num_tokens=4, do_sample=True))


def test_an_assistant_with_another_tokenizer_is_refused(write, smol_tokenizer, gpt2_tokenizer):
    config = transformers.GPT2Config(vocab_size=len(smol_tokenizer), n_layer=1, n_head=1, n_embd=8)
    other = transformers.GPT2LMHeadModel(config)
    with pytest.raises(ts.ArgumentError, match="tokenizer of its own"):
        write(assistant_model=other, tokenizer=gpt2_tokenizer, assistant_tokenizer=smol_tokenizer)


@pytest.mark.parametrize("batch_size", [1, 2])
def test_pipeline(gpt2, gpt2_tokenizer, processor, batch_size):
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        gpt2_tokenizer.name_or_path, padding_side="left", pad_token=gpt2_tokenizer.eos_token
    )
    pipeline = transformers.pipeline("text-generation", gpt2, tokenizer=tokenizer, device="cpu")
    results = pipeline(
        ["One", "And a second", "Three"],
        logits_processor=[processor],
        max_new_tokens=LIMIT,
        return_full_text=False,
        batch_size=batch_size,
    )
    assert_valid([result[0]["generated_text"] for result in results], 3)


def test_a_sum_is_answered_with_an_equation(smol, smol_tokenizer):
    pipeline = transformers.pipeline(
        "text-generation", smol, tokenizer=smol_tokenizer, device="cpu"
    )
    grammar = ts.Grammar(SUMS)
    [result] = pipeline(
        [{"role": "user", "content": "What is 12 + 7?"}],
        logits_processor=[ts.LogitsProcessor(grammar, smol_tokenizer, max_new_tokens=12)],
        max_new_tokens=12,
        do_sample=False,
        return_full_text=False,
    )
    assert grammar.matches(result["generated_text"])
    # A model this small writes the right sum, though not always the right answer.
    assert re.match(r"12 *\+ *7 *= *[0-9]+\s", result["generated_text"])


@pytest.mark.parametrize("cut", [0, 1, 2], ids=["whole", "without its end", "shorter still"])
def test_the_last_result_as_the_next_prompt(gpt2, gpt2_tokenizer, processor, cut):
    """Ids alone can't tell these from a continuation."""
    options = {"logits_processor": [processor], "max_new_tokens": LIMIT}
    first = gpt2.generate(torch.tensor([[40, 2497, 257]]), **options)
    prompt = first[:, : first.shape[1] - cut]
    second = gpt2.generate(prompt, attention_mask=torch.ones_like(prompt), **options)
    assert_valid([gpt2_tokenizer.decode(second[0, prompt.shape[1] :], skip_special_tokens=True)])


def test_the_next_chat_turn(smol, smol_tokenizer, generate):
    processor = ts.LogitsProcessor(ts.Choice(["Yes.", "No."]), smol_tokenizer)
    chat = []
    for question in "Is snow white?", "Is it hot?":
        chat.append({"role": "user", "content": question})
        prompt = smol_tokenizer.apply_chat_template(
            chat, tokenize=False, add_generation_prompt=True
        )
        [answer] = generate(smol, smol_tokenizer, prompt, processor)
        assert answer in ("Yes.", "No.")
        chat.append({"role": "assistant", "content": answer})


def test_resuming_a_text_that_was_cut_off(gpt2, gpt2_tokenizer, processor):
    prompt = torch.tensor([[40, 2497, 257]])
    whole = gpt2.generate(prompt, logits_processor=[processor], max_new_tokens=LIMIT)
    processor.reset(prompt_length=3)
    resumed = gpt2.generate(whole[:, :5], logits_processor=[processor], max_new_tokens=LIMIT)
    assert resumed.equal(whole)


def test_threads_share_one_processor(write):
    prompts = ["I saw a", "Once upon a time there was a"]
    expected, texts = {prompt: write(prompt) for prompt in prompts}, {}
    threads = [threading.Thread(target=lambda p=p: texts.update({p: write(p)})) for p in prompts]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert texts == expected


def test_a_wrapped_processor_still_sees_each_call(write, processor, assistant):
    def wrapper(input_ids, scores):
        return processor(input_ids, scores)

    assert write(processor=wrapper, assistant_model=assistant) == write()


def test_transformers_still_has_the_names_that_mark_a_call(write):
    seen = []

    def spy(input_ids, scores):
        seen.append(call.describe(call.enclosing_generate(spy), spy))
        return scores

    write(processor=spy, num_beams=2, max_new_tokens=1, eos_token_id=[5, 6])
    write(processor=spy, prompt_lookup_num_tokens=2, max_new_tokens=1)
    assert seen[0] == call.Call((5, 6), 4, rows_per_prompt=2, has_beams=True, candidates=6)
    assert seen[-1] == call.Call((50256,), 4, rows_per_prompt=1, has_drafts=True, candidates=1)


def test_a_finished_call_leaves_nothing_behind(write, gpt2_tokenizer):
    processor = ts.LogitsProcessor(ts.Choice(["yes"]), gpt2_tokenizer)
    write(processor=processor)
    assert processor._in_generate == {}


def test_raw_logits_are_left_alone(gpt2, processor):
    output = gpt2.generate(
        torch.tensor([[40]]),
        logits_processor=[processor],
        max_new_tokens=2,
        return_dict_in_generate=True,
        output_logits=True,
        output_scores=True,
    )
    assert output.logits[0].isfinite().all()
    assert 0 < output.scores[0].isfinite().sum() < 20


@pytest.mark.parametrize("do_sample", [False, True])
@pytest.mark.parametrize(
    "clash",
    [{"min_new_tokens": 18}, {"no_repeat_ngram_size": 1}, {"bad_words_ids": [[13]]}],
    ids=str,
)
def test_the_constraint_wins_a_clash_and_warns_once(write, gpt2_tokenizer, clash, do_sample):
    processor = ts.LogitsProcessor(ts.Choice(["a."]), gpt2_tokenizer)
    with pytest.warns(RuntimeWarning, match="removed every token") as caught:
        assert write("So.", processor, do_sample=do_sample, **clash) == ["a."]
    assert sum(warning.category is RuntimeWarning for warning in caught) == 1


def test_a_forced_end_token_does_not_cut_the_text(write, gpt2_tokenizer):
    processor = ts.LogitsProcessor(ts.Choice(["red cat"]), gpt2_tokenizer, max_new_tokens=2)
    with pytest.warns(RuntimeWarning, match="forced_eos_token_id"):
        texts = write(processor=processor, max_new_tokens=2, forced_eos_token_id=50256)
    assert texts == ["red cat"]


@pytest.mark.parametrize(
    ("given", "stops", "endings"),
    [(None, [198, 628], [[198], [628]]), ([50256], 198, [[50256, 198]])],
    ids=["those of the call", "ours and then one that stops the loop"],
)
def test_end_tokens(gpt2, gpt2_tokenizer, given, stops, endings):
    processor = ts.LogitsProcessor(ts.Choice(["a"]), gpt2_tokenizer, eos_token_ids=given)
    output = gpt2.generate(
        torch.tensor([[40]]), logits_processor=[processor], eos_token_id=stops, max_new_tokens=5
    )
    assert output[0, 2:].tolist() in endings


def test_a_tokenizer_without_an_end_token_takes_that_of_the_call(write, gpt2_tokenizer):
    bare = transformers.PreTrainedTokenizerFast(tokenizer_object=gpt2_tokenizer.backend_tokenizer)
    assert write(processor=ts.LogitsProcessor(ts.Choice(["yes"]), bare)) == ["yes"]
