"""The three patterns, on a model that says what it is told to. Training uses a tiny one."""

import json
import sys

import pytest
import torch
import transformers
from safetensors.torch import load_file

import tokensieve as ts
from tests.scripted import tiny_model
from tokensieve import style
from tokensieve.style._facts import Facts, changed_numbers
from tokensieve.style._models import EMBEDDER, Embedder, chat_length, without_adapter

PAIRS = [
    {"plain": "The train leaves at noon.", "styled": "The train be sailin' at noon!"},
    {"plain": "This soup is too salty.", "styled": "This soup be salty as the sea!"},
    {"plain": "My laptop is broken.", "styled": "Me laptop be sunk!"},
]
PREFERENCES = [{"prompt": "Talk.", "chosen": p["styled"], "rejected": p["plain"]} for p in PAIRS]


class Parrot:
    """Wants to answer with `reply(the last user message)`, and then to stop."""

    def __init__(self, tokenizer, reply):
        self.tokenizer, self.reply, self.prompts = tokenizer, reply, []

    def next_logits(self, token_ids):
        prompt, _, said = self.tokenizer.decode(token_ids).rpartition("<|im_start|>assistant\n")
        if not said:
            self.prompts.append(prompt)
        reply = self.reply(prompt.rpartition("user\n")[2].removesuffix("<|im_end|>\n"))
        logits = torch.zeros(len(self.tokenizer))
        logits[self.tokenizer.eos_token_id] = 30
        if reply.startswith(said) and (rest := reply.removeprefix(said)):
            logits[self.tokenizer.encode(rest)[0]] = 60
        return logits


@pytest.fixture
def parrot(smol_tokenizer):
    return lambda reply: ts.Sampler(Parrot(smol_tokenizer, reply), smol_tokenizer)


@pytest.fixture(scope="module")
def embedder():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(EMBEDDER)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory, smol_tokenizer):
    folder = tmp_path_factory.mktemp("tiny")
    ids = {"eos_token_id": smol_tokenizer.eos_token_id}
    tiny_model(vocab_size=len(smol_tokenizer), **ids).save_pretrained(folder)
    smol_tokenizer.save_pretrained(folder)
    return folder


def rows_in(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


class TestTransfer:
    def test_the_nearest_pairs_that_fit_go_before_the_text(self, parrot, embedder):
        sampler = parrot(lambda _: "Arr")
        everything = style.Restyler(sampler, PAIRS, embedder=embedder)
        assert everything.examples("The stew needs less pepper.")[-1][0] == PAIRS[1]["plain"]
        assert len(everything.examples("Hello")) == 3

        style.Restyler(sampler).rewrite("My computer crashed.")
        style.Restyler(sampler, PAIRS, example_tokens=60, embedder=embedder).rewrite(
            "My computer crashed."
        )
        bare, shown = sampler.model.prompts
        assert [pair["styled"] in shown for pair in PAIRS] == [False, False, True]
        assert len(sampler.tokenizer.encode(shown)) - len(sampler.tokenizer.encode(bare)) <= 60
        with pytest.raises(ts.ArgumentError, match="no pair fits example_tokens=5"):
            style.Restyler(sampler, PAIRS, example_tokens=5, embedder=embedder)

    def test_a_constraint_holds(self, parrot):
        restyler = style.Restyler(parrot(lambda _: "Arr, rum!"))
        assert restyler.rewrite("Drinks.").text == "Arr, rum!"
        assert ts.Ban(["rum"]).matches(restyler.rewrite("Drinks.", ts.Ban(["rum"])).text)

    def test_stored_adapters_keep_getting_the_request_they_were_trained_on(self, parrot):
        asked = []
        style.Restyler(parrot(lambda text: asked.append(text) or "")).rewrite("Hi.")
        assert asked == ["Rewrite this text in your own style, and keep its meaning:\n\nHi."]

    def test_a_rewrite_that_is_cut_off_is_set_aside(self, parrot, tmp_path):
        restyler = style.Restyler(parrot(lambda text: "Arr " * 9 if "long" in text else "Aye"))
        summary = restyler.rewrite_all(["short", "long"], tmp_path / "o.jsonl", max_new_tokens=4)
        assert [(r["styled"], r["label"]) for r in rows_in(summary.output)] == [
            ("Aye", "model-labelled")
        ]
        assert [row["reason"] for row in rows_in(summary.review)] == ["reached the token limit"]

    def test_a_model_needs_a_chat_template(self, gpt2_tokenizer):
        with pytest.raises(ts.ModelError, match="no chat template"):
            style.Restyler(ts.Sampler(Parrot(gpt2_tokenizer, str), gpt2_tokenizer))


class TestNeutralizing:
    @pytest.mark.parametrize(
        ("text", "facts"),
        [
            ("Pay $1,200.50, or 15%, by 9:30.", ["$1,200.50", "15%", "9:30"]),
            ("It hit -3 at 3pm on 2024-01-02 in bay B12.", ["-3", "3pm", "2024-01-02", "B12"]),
            ("Take .5 of pages 3-4...7 left", [".5", "3-4", "7"]),
            ("Ahoy! Tell Zoë's cook and Dr. Wu that I'm SO late.\nBye", ["Zoë", "Dr", "Wu"]),
            ("ana is here, not banana or Anatole.", ["Ana", "Anatole"]),
            ("会议在3点", ["3"]),
        ],
    )
    def test_facts(self, text, facts):
        assert Facts(["Ana", "Bo"]).of(text) == facts
        assert ts.Require(facts).matches(text)

    def test_numbers_are_compared_whole(self):
        assert changed_numbers("5 cats, 40 dollars, 3PM", "5.5 cats, $40, 3pm") == ["5"]

    def test_numbers_and_names_survive_a_model_that_drops_them(self, parrot, embedder, tmp_path):
        summary = style.neutralize(
            parrot(lambda _: "The crates are here."),
            ["Mei, the 12 crates be in Leeds!"],
            tmp_path / "pairs.jsonl",
            names=["Mei", "Tomas"],
            max_new_tokens=12,
            embedder=embedder,
        )
        (row,) = rows_in(summary.output if summary.kept else summary.review)
        assert ts.Require(["Mei", "12", "Leeds"]).matches(row["plain"])
        assert "Tomas" not in row["plain"]

    def test_doubtful_pairs_are_set_aside_with_scores(self, parrot, embedder, tmp_path):
        replies = {
            "Arr, the boiler be leakin' again!": "The boiler is leaking again.",
            "Arr, the dog ate me lunch!": "Interest rates have fallen.",
            "Arr, we sold 5 pies!": "We sold 5.5 pies.",
            "Arr, it be late!": "Arr, it be late!",
        }
        sampler = parrot(lambda text: replies[text.rpartition("\n")[2]])
        output = tmp_path / "pairs.jsonl"
        summary = style.neutralize(
            sampler, list(replies), output, neutral="dry prose", embedder=embedder
        )
        (kept,), aside = rows_in(output), rows_in(summary.review)
        assert (kept["styled"], kept["plain"]) == next(iter(replies.items()))
        assert kept["label"] == "model-labelled"
        assert aside[0]["similarity"] < 0.7 < kept["similarity"]
        assert [row["reason"] for row in aside] == [
            "the meaning drifted",
            "a number changed: 5",
            "the text was only copied",
        ]
        assert "in dry prose" in sampler.model.prompts[0]

    def test_facts_that_do_not_fit_stop_only_their_row(self, parrot, embedder, tmp_path):
        texts = ["Arr, 1 2 3 4 5 6 7!", "Arr, it be raining!"]
        options = {"embedder": embedder, "max_new_tokens": 6, "min_similarity": 0}
        summary = style.neutralize(
            parrot(lambda _: "It rains."), texts, tmp_path / "o.csv", **options
        )
        assert (summary.kept, summary.set_aside) == (1, 1)

    def test_drift_late_in_a_long_text_is_seen(self, embedder):
        start = "The harbour was calm and the boats were in. " * 40
        same, drifted = Embedder(embedder)([start * 2, start + "Tax is due on dividends. " * 70])
        assert same @ drifted < 0.9


class TestPreferences:
    def test_a_model_judge_must_agree_with_itself(self, parrot, tmp_path):
        def reply(question):
            return "B" if "Response B:\ngood" in question else "A"

        candidates = [
            {"prompt": "p", "a": a, "b": b} for a, b in [("good", "x"), ("x", "good"), ("x", "y")]
        ]
        judge = style.ModelJudge(parrot(reply), "better")
        summary = style.compare(candidates, tmp_path / "out.jsonl", judge)
        kept = [(row["chosen"], row["rejected"], row["label"]) for row in rows_in(summary.output)]
        assert kept == [("good", "x", "model-labelled")] * 2
        assert [row["reason"] for row in rows_in(summary.review)] == ["the two orders disagree"]

    def test_a_rambling_judge_is_held_to_a_letter(self, parrot):
        assert style.ModelJudge(parrot(lambda _: "Well, both"), "better")("p", "x", "y") is None

    def test_a_judges_faults_name_the_row(self, tmp_path):
        candidates = [{"prompt": "p", "a": "x", "b": "y"}]
        with pytest.raises(ts.DataError, match="row 1: the judge must return 'a', 'b' or None"):
            style.compare(candidates, tmp_path / "out.jsonl", lambda *_: True)
        with pytest.raises(ZeroDivisionError, match="row 1: the run stopped"):
            style.compare(candidates, tmp_path / "out.jsonl", lambda *_: 1 / 0)

    def test_the_second_candidate_can_answer_a_paraphrase(self, parrot, tmp_path):
        replies = {"Sell 2 pies.": "Pies!", "Advertise 2 pies.": "Buy pies."}
        sampler = parrot(lambda text: replies.get(text, "Advertise 2 pies."))
        summary = style.propose(sampler, ["Sell 2 pies."], tmp_path / "a.jsonl", paraphrase=True)
        (row,) = rows_in(summary.output)
        assert (row["prompt"], row["a"], row["b"]) == ("Sell 2 pies.", "Pies!", "Buy pies.")
        summary = style.propose(sampler, ["Sell 2 pies."], tmp_path / "b.jsonl")
        assert rows_in(summary.review)[0]["reason"] == "the candidates are the same"

    def test_a_rows_candidates_do_not_depend_on_the_other_rows(self, tiny, tmp_path):
        def propose(prompts, name):
            summary = style.propose(sampler, prompts, tmp_path / name, letters, max_new_tokens=4)
            return rows_in(summary.output)

        sampler, letters = ts.Sampler.from_pretrained(tiny), ts.Grammar("root ::= [a-z]+")
        (alone,) = propose(["Two"], "alone.jsonl")
        assert propose(["One", "Two"], "both.jsonl")[1] == alone
        assert letters.matches(alone["a"] + alone["b"])


class TestTraining:
    quick = style.Training(steps=4, batch_size=2, learning_rate=1e-2, rank=2, cpu=True)

    @pytest.fixture(scope="class")
    @classmethod
    def adapter(cls, tiny, tmp_path_factory):
        return style.train(tiny, PAIRS, tmp_path_factory.mktemp("adapter"), training=cls.quick)

    def test_an_adapter_loads_and_can_be_switched_off(self, tiny, adapter):
        base, tuned = ts.Sampler.from_pretrained(tiny), ts.Sampler.from_pretrained(adapter)
        ids, options = torch.tensor([[5, 6, 7]]), {"max_new_tokens": 6, "temperature": 0}
        with without_adapter(tuned):
            assert torch.equal(tuned.model(ids).logits, base.model(ids).logits)
        drafts = {style.Restyler(each).draft("Hi", **options).text for each in (base, tuned)}
        assert len(drafts) == 1
        assert not torch.allclose(tuned.model(ids).logits, base.model(ids).logits)

    def test_another_adapter_does_not_resume_a_run(self, tiny, adapter, tmp_path):
        def rewrite(model):
            restyler = style.Restyler(ts.Sampler.from_pretrained(model))
            restyler.rewrite_all(["Hi"], tmp_path / "out.jsonl", max_new_tokens=1)

        rewrite(tiny)
        with pytest.raises(ts.DataError, match="was begun with model"):
            rewrite(adapter)

    @pytest.mark.parametrize("method", ["pairs", "preferences from an adapter"])
    def test_resumed_training_gives_the_same_weights(
        self, method, tiny, adapter, tmp_path, monkeypatch
    ):
        def weights(name):
            if method == "pairs":
                style.train(tiny, PAIRS, tmp_path / name, training=self.quick)
            else:
                style.train_dpo(adapter, PREFERENCES, tmp_path / name, training=self.quick)
            return load_file(tmp_path / name / "adapter_model.safetensors")

        def on_step_begin(self, args, state, control, **_):
            begun.append(state.global_step)
            if begun == [0, 1, 2]:
                raise KeyboardInterrupt

        def interrupt(*_, **__):
            raise KeyboardInterrupt

        unbroken, begun = weights("unbroken"), []
        monkeypatch.setattr(transformers.DefaultFlowCallback, "on_step_begin", on_step_begin)
        with pytest.raises(KeyboardInterrupt):
            weights("resumed")
        half_written = tmp_path / "resumed" / "tokensieve-checkpoints" / "checkpoint-3"
        half_written.mkdir()
        (half_written / "trainer_state.json").write_text("{")
        with monkeypatch.context() as while_finishing:
            while_finishing.setattr(transformers.DefaultFlowCallback, "on_train_end", interrupt)
            with pytest.raises(KeyboardInterrupt):
                weights("resumed")
        torch.testing.assert_close(weights("resumed"), unbroken)
        weights("resumed")
        assert begun == [0, 1, 2, 2, 3]

    def test_dpo_favours_what_was_chosen(self, tiny, tmp_path):
        def margin(model):
            sampler = ts.Sampler.from_pretrained(model)
            return sum(
                log_probability(sampler, row["chosen"]) - log_probability(sampler, row["rejected"])
                for row in PREFERENCES
            )

        def log_probability(sampler, answer):
            turns = [{"role": "user", "content": "Talk."}, {"role": "assistant", "content": answer}]
            text = sampler.tokenizer.apply_chat_template(turns, tokenize=False)
            ids = sampler.tokenizer(text, return_tensors="pt").input_ids
            loss = sampler.model(ids, labels=ids).loss.item()
            return -loss * (chat_length(sampler, turns) - 1)

        assert margin(style.train_dpo(tiny, PREFERENCES, tmp_path, training=self.quick)) > margin(
            tiny
        )

    def test_each_round_starts_from_the_last(self, tiny, tmp_path):
        options = {"rounds": 2, "training": self.quick, "max_new_tokens": 3}
        last = style.optimize(tiny, ["Hi", "Ho"], tmp_path, judge=lambda *_: "a", **options)
        assert last == tmp_path / "round-2" / "adapter"
        assert not (last / "ref").exists()
        starts = [
            json.loads(path.read_text())["settings"]["model"]
            for path in sorted(tmp_path.glob("round-*/candidates.jsonl.run.json"))
        ]
        assert ["with adapter" in start for start in starts] == [False, True]
        with pytest.raises(ts.DataError, match="every row was set aside"):
            style.optimize(tiny, ["Hi"], tmp_path / "ties", judge=lambda *_: None, **options)

    def test_faults_come_before_any_training(self, tiny, adapter, tmp_path):
        with pytest.raises(ts.DataError, match=r"row 1: this row has \d+ tokens"):
            style.train(tiny, PAIRS, tmp_path / "new", training=style.Training(max_length=9))
        with pytest.raises(ts.DataError, match="was begun with data"):
            style.train(tiny, PAIRS[:2], adapter, training=self.quick)
        with pytest.raises(ts.ArgumentError, match="it holds a model"):
            style.train(adapter, PAIRS, adapter, overwrite=True)
        with pytest.raises(ts.ArgumentError, match="learning_rate must be above 0"):
            style.Training(learning_rate=0)
        assert not (tmp_path / "new").exists()
        (tmp_path / "README.md").write_text("Mine")
        with pytest.raises(ts.DataError, match="is no run of ours"):
            style.train(tiny, PAIRS, tmp_path, training=self.quick)

    def test_a_missing_package_names_the_extra(self, tmp_path, monkeypatch):
        monkeypatch.setitem(sys.modules, "trl", None)
        with pytest.raises(ts.MissingExtraError, match=r"tokensieve\[style\]"):
            style.train("any", PAIRS, tmp_path)
