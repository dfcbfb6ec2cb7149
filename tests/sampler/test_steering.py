"""Drafts bring required phrases in early, end texts well, and never cost the guarantee."""

import json
import math
import pickle
import random
import re
from pathlib import Path

import pytest
import tokenizers

import tokensieve as ts
from tests.sampler.test_decoder import KINDS
from tests.scripted import END, PROMPT, Scripted, make_tokenizer, spelt, tiny_model, tiny_tokenizer
from tokensieve._sampler.steering.faults import Fault, Reader

STORED = Path(__file__).parent.parent / "data" / "drafts"

BYTES = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
NOUNS = {" dog": 0.3, " cat": 0.25, " man": 0.2, " bird": 0.15, " boat": 0.05, " lake": 0.05}
VERBS = {" saw": 0.4, " met": 0.3, " liked": 0.2, " left": 0.1}
OPENINGS = {" The": 0.4, " A": 0.3, " One": 0.2, " My": 0.1}


class Storyteller(Scripted):
    """Writes sentences such as `The dog saw a cat.`, and seldom wishes to stop."""

    def __init__(self, ending=1e-4):
        rows = [NOUNS, VERBS, {" a": 0.6, " the": 0.4}, NOUNS, {".": 0.9, " and": 0.1}]
        self.after_stop = {**OPENINGS, END: ending}
        self.rows = [self.after_stop, *rows]
        pieces = [piece for row in self.rows for piece in row]
        super().__init__({}, more_tokens=pieces)
        self.tokenizer = make_tokenizer([*map(spelt, self.tokens[1:]), *BYTES])
        self.tokens += ["?"] * (len(self.tokenizer) - len(self.tokens))
        backend = self.tokenizer.backend_tokenizer
        backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        backend.model.ignore_merges = True

    def next_logits(self, token_ids):
        pieces = [self.tokens[token] for token in token_ids[1:]]
        self.asked.append("".join(pieces))
        since = pieces[::-1].index(".") if "." in pieces else len(pieces)
        row = self.rows[since if since < 6 else 3 + since % 3]
        return [math.log(row.get(token, 1e-6)) for token in self.tokens]


SENTENCE = r" (The|A|One|My) \w+ (saw|met|liked|left) (a|the) \w+( and (a|the) \w+)*\."
STORY = f"({SENTENCE})+"
LESSON = ts.Require(["boat", "lake"]) & ts.Prose(words=(30, 45))


@pytest.mark.parametrize("seed", range(5))
def test_required_words_come_early_and_in_their_place(seed):
    result = Storyteller().sampler.generate(PROMPT, LESSON, seed=seed)
    words = re.findall(r"\w+", result.text)
    assert LESSON.matches(result.text)
    assert re.fullmatch(STORY, result.text)
    assert max(words.index("boat"), words.index("lake")) < len(words) / 2
    assert (result.finish_reason, result.was_hurried) == ("stop", False)


@pytest.mark.parametrize("limit", range(13, 26))
def test_the_text_ends_with_a_whole_sentence_before_the_budget_acts(limit):
    result = Storyteller().sampler.generate(PROMPT, ts.Prose(), max_new_tokens=limit, seed=limit)
    assert re.fullmatch(STORY, result.text)
    assert result.was_hurried
    assert not any(step.by_budget for step in result.trace.steps)


def test_the_model_may_end_the_text_and_without_a_budget_the_limit_cuts_it():
    assert Storyteller(ending=9).greedy(ts.Prose()).text.count(".") == 1
    cut = Storyteller().greedy(ts.Prose(), max_new_tokens=9, budget=False)
    assert (len(cut.token_ids), cut.finish_reason, cut.was_hurried) == (9, "length", False)


def test_the_last_sentence_that_is_allowed_ends_the_text():
    """Of what the model may still write, more marks are likelier than an end."""
    result = Storyteller(ending=1e-12).sampler.generate(PROMPT, ts.Prose(sentences=1), seed=0)
    assert re.fullmatch(SENTENCE, result.text)
    assert not result.was_hurried


def test_with_no_room_for_another_sentence_an_open_quote_is_closed():
    class Speaker(Storyteller):
        def next_logits(self, token_ids):
            if token_ids[1:]:
                return super().next_logits(token_ids[1:])
            return [0.0 if token == quote else -30.0 for token in range(len(self.tokens))]

    model = Speaker()
    (quote,) = model.tokenizer.encode('"')
    text = model.greedy(ts.Regex('"[^"]+"'), drafts=4, max_new_tokens=16).text
    assert re.fullmatch(f'"{STORY}"', text)


def test_a_greedy_model_does_not_say_one_sentence_twice():
    sentences = re.findall(r"[^.]+\.", Storyteller().greedy(ts.Prose(sentences=(4, 4))).text)
    assert len(set(sentences)) == 4
    plain = Storyteller().greedy(ts.Prose(sentences=(4, 4)), drafts=0, max_new_tokens=24).text
    assert plain.startswith(" The dog saw a dog." * 2)


def test_records_may_repeat_themselves():
    pieces = ["[", '"a b c"', ",", '"a b c"', ",", '"a b c"', "]"]
    table = {"".join(pieces[:at]): {piece: 0.9, "]": 0.1} for at, piece in enumerate(pieces)}
    listed = ts.JsonSchema({"type": "array"}) & ts.Require(["b"])
    assert Scripted(table).greedy(listed).text == "".join(pieces)


def test_phrases_are_led_to_under_a_nested_grammar_too():
    nested = ts.Grammar('root ::= [A-Za-z .]+ | "(" root ")"') & ts.Require(["lake"])
    assert "lake" in Storyteller().greedy(nested, max_new_tokens=40).text.partition(".")[0]


@pytest.mark.parametrize(
    ("constraint", "options", "has_drafts"),
    [
        (ts.Ban(["x"]), {}, False),
        (None, {"drafts": 2}, True),
        (ts.Prose(), {}, True),
        (ts.Prose(), {"drafts": 0}, False),
        (ts.Choice([" A"]) + (ts.Ban(["x"]) & ts.Require(["cat"])), {}, True),
    ],
)
def test_drafts_are_on_where_a_constraint_holds_a_require_or_a_prose(
    constraint, options, has_drafts
):
    result = Storyteller().greedy(constraint, max_new_tokens=20, **options)
    assert bool(result.trace.drafts) == has_drafts


def test_a_stream_yields_a_sentence_once_it_is_chosen_and_equals_generate():
    model = Storyteller()
    stream = model.sampler.stream(PROMPT, LESSON, seed=2)
    first = next(stream)
    assert max(text.count(".") for text in model.asked) == 1
    assert first + "".join(stream) == model.sampler.generate(PROMPT, LESSON, seed=2).text


def test_rules_hold_in_every_draft():
    rules = [lambda text, finished: " dog" not in text and (not finished or " bird" in text)]
    result = Storyteller(ending=9).sampler.generate(PROMPT, ts.Prose(), rules=rules, seed=0)
    assert " dog" not in result.text
    assert " bird" in result.text
    assert result.is_complete


def test_where_every_draft_dies_the_sampler_steps_back_instead():
    model = Scripted({"": {"a.": 0.99, "b": 0.01}}, otherwise={"c": 0.5, END: 0.5})
    options = {"drafts": 1, "rules": [lambda text, finished: text in ("a.", "b")]}
    assert model.greedy(**options).text == "a."
    options["rules"].append(lambda text, finished: not finished or text == "b")
    assert model.greedy(**options).text == "b"
    with pytest.raises(ts.Refused):
        model.greedy(drafts=4, rules=[lambda text, finished: False])


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_cache_drafts_as_a_model_without_one_does(kind):
    model = tiny_model(kind)

    class Uncached:
        def next_logits(self, token_ids):
            return model(model.dummy_inputs["input_ids"].new_tensor([token_ids])).logits[0, -1].data

    owed = ts.Require(["ab", "cd"]) & ts.Regex("([a-f ]{3,6}[.])+")
    options = {"do_sample": False, "max_new_tokens": 16, "drafts": 3}
    texts = [
        ts.Sampler(each, tiny_tokenizer()).generate([5, 9], owed, **options).text
        for each in (model, Uncached())
    ]
    assert texts[0] == texts[1]


@pytest.mark.parametrize("seed", range(60))
def test_any_steered_text_of_any_model_satisfies_its_constraint(seed):
    chance = random.Random(seed)
    pieces = [
        "A",
        " A",
        "b",
        " b",
        " ab",
        "a",
        " ",
        ".",
        "!",
        "...",
        '"',
        "\n",
        "3",
        "Mr",
        "。",
        END,
    ]

    class Noise(Scripted):
        def next_logits(self, token_ids):
            own = random.Random(f"{seed} {token_ids}")
            return [own.gauss(0, 3) for _ in self.tokens] + [-9.0] * len(rare)

    counts = {"words": (2, 9), "sentences": (1, 3), "sentence_words": 4, "characters": 40}
    prose = ts.Prose(**dict(chance.sample(sorted(counts.items()), chance.randint(0, 3))))
    required = ts.Require(chance.sample(["ab", "b a", "A3", "bb"], 2))
    constraint = chance.choice([prose, required, prose & required, prose & ts.Ban(["ba"])])
    limit = chance.choice([16, 30, 150])
    options = {"max_new_tokens": limit, "drafts": chance.choice([1, 2, 8]), "seed": seed}
    model = Noise({}, more_tokens=pieces)
    named = [spelt(token) for token in model.tokens[1:]]
    rare = [byte for byte in BYTES if byte not in named and seed % 4]
    sampler = ts.Sampler(model, make_tokenizer([*named, *rare]))
    result = sampler.generate(PROMPT, constraint, output_scores=True, **options)
    assert result.is_complete
    assert constraint.matches(result.text)
    assert len(result.scores) == len(result.token_ids) <= limit
    assert "".join(draft.text for draft in result.trace.drafts if draft.is_kept) == result.text


@pytest.mark.parametrize(
    ("sentence", "fault"),
    [
        ("We saw the old boat.", None),
        ("We saw the the boat.", Fault.DOUBLED_WORD),
        ("We saw lovely dogs and lovely cats.", Fault.REPEATED_WORD),
        ("We sat by the sea.", Fault.REPEATED_RUN),
        ("She lived by the sea.", Fault.REPEATED_SENTENCE),
        ("She ran home.", Fault.SAME_OPENING),
        ("We saw a big boat, a lake and more.", Fault.REQUIRED_LIST),
        ("We saw a big dog named Lake.", Fault.REQUIRED_AS_NAME),
        ("We saw a big dog named Mia.", None),
        ('We all like the word "boat."', Fault.REQUIRED_QUOTED),
        ("A boat.", Fault.FRAGMENT),
        ("We saw a boat and two boats.", Fault.REQUIRED_AGAIN),
    ],
)
def test_what_a_reader_minds(sentence, fault):
    reader = Reader([("boat", "boats"), ("lake",), ("Mia",)])
    reader.read("She lived by the sea.")
    found = list(reader.faults(sentence, is_whole=True))
    assert fault in found if fault else not found


def test_the_trace_and_the_page_hold_the_drafts():
    trace = Storyteller().sampler.generate(PROMPT, LESSON, seed=0).trace
    kept = [draft for draft in trace.drafts if draft.is_kept]
    assert sorted(phrase for draft in kept for phrase in draft.required) == ["boat", "lake"]
    assert len(trace.drafts) > 2 * len(kept)
    assert all(trace.steps[draft.position - 1].text == "." for draft in kept[1:])
    assert all(draft.text.strip() in trace.to_html() for draft in trace.drafts)
    assert ts.Trace.from_json(trace.to_json()) == pickle.loads(pickle.dumps(trace)) == trace


def test_a_draft_stays_text_on_the_page():
    hostile = Scripted({"": {"<script>\x1b.": 1.0}})
    page = hostile.greedy(drafts=2).trace.to_html()
    assert "<summary" in page
    assert "<script" not in page
    assert "\x1b" not in page


def test_stored_traces_with_drafts_open_whole():
    trace = ts.Trace.load(STORED / "trace.json")
    assert json.loads(trace.to_json()) == json.loads((STORED / "trace.json").read_text())
    result = pickle.loads((STORED / "result.pickle").read_bytes())
    assert result.trace == trace
    assert result.was_hurried
    assert trace.drafts[0].required == ("boat",)
