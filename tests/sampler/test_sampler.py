"""The backtracking search, on scripted models whose right answers can be worked out by hand."""

import math
import pickle
import random
from collections import Counter

import pytest

import tokensieve as ts
from tests.scripted import END, PLAIN, PROMPT, Scripted, make_tokenizer, photosynthesis, spelt


def assert_frequencies(results, expected):
    seen = Counter(result.text for result in results)
    assert seen.keys() <= expected.keys()
    for text, share in expected.items():
        deviation = math.sqrt(share * (1 - share) / len(results))
        assert seen[text] / len(results) == pytest.approx(share, abs=4 * deviation), text


def endless(**options):
    return Scripted({}, otherwise={" a": 0.5, " b": 0.3, " c": 0.2}, **options)


class TestSteppingBack:
    def test_the_mask_alone_garbles(self):
        result = photosynthesis().greedy(ts.Regex(PLAIN), backtrack=False)
        assert (result.text, result.backtracks) == ("Plants use Photos.", 0)
        assert result.trace.forced_steps == 1

    def test_the_whole_word_is_taken_back(self):
        model = photosynthesis()
        result = model.greedy(ts.Regex(PLAIN))
        assert (result.text, result.finish_reason) == ("Plants use light.", "stop")
        assert result.is_complete
        assert result.trace.forced_steps == 0
        (back,) = result.trace.backtracks
        assert (back.context, back.abandoned, back.replacement) == (
            "Plants use",
            " Photos",
            " light",
        )
        assert (back.position, back.reason, back.on_final_path) == (2, "low_mass", True)
        assert back.allowed_mass == pytest.approx(0.01)
        assert [step.kind for step in result.trace.steps] == ["own"] * 2 + [
            "replacement",
            "own",
            "own",
        ]
        assert len(model.asked) == len(set(model.asked)) == result.trace.totals.forward_passes

    def test_a_lone_space_is_taken_back_with_the_word_before_it(self):
        model = Scripted(
            {"": {"at": 0.8, "late": 0.2}, "at": {" ": 1.0}, "at ": {"6": 0.999, " am": 0.001}}
        )
        result = model.greedy(ts.Words(["at", "am", "late"]))
        assert (result.text, result.trace.backtracks[0].abandoned) == ("late", "at ")

    @pytest.mark.parametrize(("first", "abandoned"), [("sun", "sun-x"), ("1945", "-x")])
    def test_a_hyphen_joins_words_but_not_numbers(self, first, abandoned):
        table = {"": {first: 1.0}, first: {"-": 1.0}, f"{first}-": {"x": 0.9, "y": 0.1}}
        model = Scripted({**table, f"{first}-x": {"z": 0.99, END: 0.01}})
        (back,) = model.greedy(ts.Regex("[^zq]*")).trace.backtracks
        assert back.abandoned == abandoned

    def test_a_word_that_the_text_needs_survives(self):
        model = photosynthesis()
        model.table["Plants use"] = {" Photo": 0.999, " light": 0.001}
        result = model.greedy(ts.Regex(PLAIN))
        assert (result.text, result.backtracks) == ("Plants use Photos.", 1)
        assert len(model.asked) == len(set(model.asked))

    @pytest.mark.parametrize("options", [{"min_mass": 0.005}, {"max_retries": 0}, {"window": 0}])
    def test_each_limit_can_prevent_it(self, options):
        result = photosynthesis().greedy(ts.Regex(PLAIN), **options)
        assert (result.text, result.backtracks) == ("Plants use Photos.", 0)

    def test_a_long_word_is_taken_back_only_as_far_as_the_window(self):
        model = Scripted(
            {"a" * n: {"a": 0.9, "b": 0.1} for n in range(12)}
            | {"a" * 12: {"x": 0.999, "b": 0.001}}
        )
        result = model.greedy(ts.Regex("a*b"), window=5)
        assert result.text == "a" * 10 + "b"
        assert [back.position for back in result.trace.backtracks] == [7]

    def test_retries_are_counted_for_each_furthest_position(self):
        words = [f" w{letter}" for letter in "abcdefghij"]
        table = {word: {"x": 0.999, " and": 0.001} for word in words}
        table |= {f"{word} and": {" Photo": 0.9, " light": 0.1} for word in words}
        table |= {f"{word} and Photo": {"x": 0.999, END: 0.001} for word in words}
        model = Scripted({"": dict.fromkeys(words, 0.1), **table})
        result = model.greedy(ts.Regex(" w. and (Photo|light)"), max_retries=3)
        assert [back.position for back in result.trace.backtracks] == [0, 0, 0, 2]
        assert result.text.endswith(" and light")

    def test_forced_text_is_not_taken_back(self):
        model = Scripted(
            {
                "": {'{"': 0.6, "{": 0.4},
                '{"': {"na": 0.5, "name": 0.3, "n": 0.2},
                '{"na': {"tion": 0.99, "me": 0.01},
                '{"name': {"s": 0.99, '":': 0.01},
                '{"name":': {" ": 0.6, "1": 0.3, " 1": 0.1},
                '{"name": ': {"null": 0.99, "1": 0.01},
            },
            floor=1e-6,
            more_tokens=['"', "}", "ame"],
        )
        result = model.greedy(ts.Regex(r'\{ ?"name": ?1\}'))
        assert (result.text, result.backtracks) == ('{"name": 1}', 0)

    @pytest.mark.parametrize(
        ("pattern", "wanted", "expected"),
        [
            ("[0-9]{4}", ".", "1945"),
            ("[0-9]{4}-", " was", "1945-"),
            ('[^",]*"', '",', '1945"'),
            ("[0-9]{4}-", "s", "2022-"),
            ("[0-9]{4} AD", ".", "2022 AD"),
        ],
    )
    def test_a_whole_word_is_kept_if_only_punctuation_is_forced(self, pattern, wanted, expected):
        endings = {"-": 0.3, '"': 0.4, " AD": 0.3, END: 0.3}
        table = {"": {"1945": 0.9, "2022": 0.1}, "1945": {wanted: 1000, **endings}, "2022": endings}
        assert Scripted(table).greedy(ts.Regex(pattern), min_mass=0.2).text == expected

    def test_a_ban_is_undone_from_the_start_of_the_name_and_only_there(self):
        model = Scripted(
            {
                "": {" Pe": 0.8, " Tea": 0.2},
                " Pe": {"ps": 1.0},
                " Peps": {"i": 0.999, " or": 0.001},
                " Tea": {" or": 1.0},
                " Tea or": {" Pe": 1.0},
                " Tea or Pe": {"ach": 1.0},
            }
        )
        ban = ts.Ban(["pepsi"])
        assert model.greedy(ban, backtrack=False).text == " Peps or"
        # The undone tokens don't count against the limit either.
        assert model.greedy(ban, max_new_tokens=4).text == " Tea or Peach"

    def test_a_banned_phrase_is_undone_from_its_first_word(self):
        model = Scripted(
            {"": {" Burger": 0.9, " Home": 0.1}, " Burger": {" King": 0.999, " Kin": 0.001}}
        )
        assert model.greedy(ts.Ban(["burger king", "king size"])).text == " Home"


class TestDistribution:
    TABLE = {  # noqa: RUF012
        "": {"a": 0.5, "b": 0.3, "c": 0.2},
        "a": {"x": 0.9, "y": 0.1},
        "b": {"x": 0.5, "y": 0.5},
        "c": {"x": 0.2, "y": 0.8},
    }

    def test_temperature(self):
        results = Scripted({"": self.TABLE[""]}).samples(1000, temperature=0.5)
        assert_frequencies(results, {"a": 25 / 38, "b": 9 / 38, "c": 4 / 38})

    def test_the_mask_alone_renormalises_each_step(self):
        results = Scripted(self.TABLE).samples(1000, ts.Regex("ay|b."), backtrack=False)
        assert_frequencies(results, {"ay": 5 / 8, "bx": 1.5 / 8, "by": 1.5 / 8})

    def test_a_second_draw_weighs_a_branch_by_its_allowed_mass(self):
        results = Scripted(self.TABLE).samples(2000, ts.Regex(".y"))
        # Half draw "a", meet a mass of 0.1, and draw again from weights 0.05, 0.3 and 0.2.
        again = 0.5 / 0.55
        expected = {"ay": 0.05 * again, "by": 0.3 + 0.3 * again, "cy": 0.2 + 0.2 * again}
        assert_frequencies(results, expected)

    def test_dead_ends_leave_the_conditional_distribution(self):
        results = Scripted(self.TABLE).samples(
            1000, rules=[lambda text, _: text[:2] not in ("ax", "ay")]
        )
        assert_frequencies(results, {"bx": 0.3, "by": 0.3, "cx": 0.08, "cy": 0.32})

    @pytest.mark.parametrize("options", [{"top_k": 1}, {"top_p": 0.1}, {"min_p": 0.9}])
    def test_the_mask_comes_before_truncation(self, options):
        results = Scripted({"": self.TABLE[""]}).samples(20, ts.Regex("[bc]"), **options)
        assert {result.text for result in results} == {"b"}

    def test_the_same_seed_gives_the_same_text(self):
        def text(seed):
            constraint = ts.Regex("( a b| b| c)*")
            return endless().sampler.generate(PROMPT, constraint, seed=seed, max_new_tokens=30).text

        assert text(7) == text(7) != text(8)


class TestRules:
    def corridor(self, depth, **options):
        """The likely way runs for `depth` tokens before the rule shuts it."""
        table = {" go" * n: {" go": 1.0} for n in range(1, depth + 1)}
        model = Scripted({"": {" go": 0.99, " stay": 0.01}, **table}, **options)
        return model, lambda text, done: text == " stay" or (text in table and not done)

    @pytest.mark.parametrize("depth", [4, 20])
    def test_a_deep_dead_end_is_escaped(self, depth):
        model, rule = self.corridor(depth)
        result = model.greedy(rules=[rule])
        assert (result.text, result.is_complete) == (" stay", True)
        assert {back.reason for back in result.trace.backtracks} >= {"rule", "dead_end"}

    @pytest.mark.parametrize("depth", [3, 12])
    def test_a_dead_end_with_too_many_tokens_to_try_is_escaped(self, depth):
        model, rule = self.corridor(depth, floor=1e-9, more_tokens=[f" {n}" for n in range(2000)])
        assert model.greedy(rules=[rule]).text == " stay"

    def test_only_drawn_tokens_are_asked_about_and_each_once(self):
        asked = []

        def rule(text, finished):
            asked.append((text, finished))
            return "Photos" not in text

        result = photosynthesis().greedy(rules=[rule])
        texts = ["", " use", " use Photo", " use Photos", " use light", " use light."]
        assert asked == [(f"Plants{text}", False) for text in texts] + [(result.text, True)]
        assert result.trace.totals.rule_calls == len(asked)

    def test_a_refused_ending_makes_the_text_go_on(self):
        model = Scripted({}, otherwise={END: 0.6, "a": 0.4})
        assert model.greedy(rules=[lambda text, done: not done or len(text) == 3]).text == "aaa"

    @pytest.mark.parametrize("max_retries", [0, 2, 32])
    def test_refused_at_the_limit(self, max_retries):
        model = endless(floor=1e-3, more_tokens=[str(n) for n in range(500)])
        with pytest.raises(ts.Refused, match=f"at the start.*max_retries={max_retries}") as caught:
            model.greedy(rules=[lambda *_: False], max_retries=max_retries)
        trace = pickle.loads(pickle.dumps(caught.value)).trace
        assert trace.totals.rule_calls == len(trace.backtracks) == 4 * max_retries + 1
        assert (trace.finish_reason, trace.is_complete) == ("refused", False)

    def test_refused_when_every_way_is_dead(self):
        with pytest.raises(ts.Refused, match="dead end"):
            photosynthesis().greedy(rules=[lambda _, finished: not finished])

    def test_without_backtracking_rules_only_filter(self):
        model, rule = self.corridor(2)
        with pytest.raises(ts.Refused, match="after ' go go'") as caught:
            model.greedy(rules=[rule], backtrack=False)
        assert caught.value.trace.text == " go go"

    def test_relax_takes_the_models_token_and_marks_it(self):
        result = photosynthesis().greedy(
            rules=[lambda text, _: not text.endswith("use")], on_dead_end="relax"
        )
        assert result.text == "Plants use Photosynthesis"
        assert [step.text for step in result.trace.steps if step.kind == "violation"] == [" use"]
        assert not result.is_complete

    def test_relax_keeps_the_constraint_and_asks_little_after_a_violation(self):
        model = endless(floor=1e-3, more_tokens=[f" {n}" for n in range(500)])
        constraint = ts.Regex("( b| c| [0-9]+)*")
        result = model.greedy(
            constraint, rules=[lambda *_: False], on_dead_end="relax", max_new_tokens=10
        )
        assert result.text == " b" * 10
        assert result.trace.totals.rule_calls == 129 + 9 * 5

    def test_relax_overrides_a_prefix_function_that_allows_nothing(self):
        options = {"prefix_allowed_tokens_fn": lambda *_: [], "max_new_tokens": 2}
        with pytest.raises(ts.Refused):
            endless().greedy(**options)
        assert endless().greedy(on_dead_end="relax", **options).text == " a a"

    def test_a_rules_own_error_passes_through(self):
        with pytest.raises(ZeroDivisionError):
            endless().greedy(rules=[lambda *_: 1 / 0])

    def test_an_async_rule_is_not_taken_for_true(self):
        async def rule(text, finished):
            return False

        with pytest.raises(ts.ArgumentTypeError, match="async"):
            endless().greedy(rules=[rule])

    @pytest.mark.parametrize("seed", range(40))
    def test_a_way_through_a_random_maze_is_found_if_and_only_if_there_is_one(self, seed):
        chance = random.Random(seed)
        open_texts, level = set(), [""]
        for _ in range(5):
            level = [
                text + t for text in level for t in (" a", " b", " c") if chance.random() < 0.45
            ]
            open_texts.update(level)
        options = {"rules": [lambda text, _: text in open_texts], "max_new_tokens": 5}
        options |= {"window": seed % 4, "max_retries": 1000, "seed": seed}
        if level:
            assert endless().sampler.generate(PROMPT, **options).text in level
        else:
            with pytest.raises(ts.Refused):
                endless().sampler.generate(PROMPT, **options)


class TestTokenLimit:
    def brackets(self):
        return Scripted({"": {"[": 1.0}}, otherwise={"1": 0.6, "2": 0.399, "]": 0.001})

    def test_the_budget_ends_the_text_whole_and_takes_no_step_back(self):
        result = self.brackets().greedy(ts.Regex(r"\[[12]*\]\]"), max_new_tokens=6)
        assert (result.text, result.finish_reason, result.is_complete) == ("[111]]", "length", True)
        assert [step.by_budget for step in result.trace.steps] == [False] * 4 + [True, False]
        assert result.backtracks == 0

    def test_without_the_budget_the_cut_is_reported(self):
        result = self.brackets().greedy(ts.Regex(r"\[[12]*\]"), max_new_tokens=3, budget=False)
        assert (result.text, result.finish_reason, result.is_complete) == ("[11", "length", False)

    def test_a_cut_never_leaves_a_banned_word(self):
        model = Scripted({"": {"cat": 0.9, "dog": 0.1}, "cat": {"alog": 1.0}})
        ban = ts.Ban(["cat"], match="word")
        assert model.greedy(ban, max_new_tokens=2).text == "catalog"
        assert model.greedy(ban, max_new_tokens=1).text == "dog"
        assert not model.greedy(ban, max_new_tokens=1, budget=False).is_complete

    def test_too_small_a_budget_raises_before_the_model_runs(self):
        model = self.brackets()
        with pytest.raises(ts.BudgetError) as caught:
            model.greedy(ts.Regex(r"\[1111\]"), max_new_tokens=3)
        assert model.asked == []
        assert model.greedy(ts.Regex(r"\[1111\]"), max_new_tokens=caught.value.enough).is_complete

    def test_rules_judge_the_last_token_as_an_ending(self):
        rules = [lambda text, finished: not finished or text.endswith("c")]
        result = endless().greedy(rules=rules, max_new_tokens=3)
        assert (result.text, result.is_complete) == (" a a c", True)
        result = endless().greedy(rules=rules, max_new_tokens=3, budget=False)
        assert (result.text, result.is_complete) == (" a a a", False)

    def test_no_tokens_at_all(self):
        result = endless().greedy(max_new_tokens=0)
        assert (result.text, result.token_ids, result.finish_reason) == ("", [], "length")


class TestStream:
    def test_abandoned_text_is_never_yielded(self):
        stream = photosynthesis().sampler.stream(PROMPT, ts.Regex(PLAIN), do_sample=False)
        assert stream.result is None
        assert list(stream) == ["Plants", " use", " light", "."]
        assert stream.result.backtracks == 1

    @pytest.mark.parametrize("seed", range(5))
    def test_it_equals_generate(self, seed):
        sampler, constraint = endless().sampler, ts.Regex("( a c| b| c)*")
        options = {"seed": seed, "max_new_tokens": 40, "window": 2}
        result = sampler.generate(PROMPT, constraint, **options)
        assert result.backtracks > 0
        assert "".join(sampler.stream(PROMPT, constraint, **options)) == result.text

    @pytest.mark.parametrize(("pattern", "passes"), [(None, 1), (".*", 9)])
    def test_it_lags_by_the_window_only_if_it_may_step_back(self, pattern, passes):
        model = endless()
        next(model.sampler.stream(PROMPT, pattern and ts.Regex(pattern)))
        assert len(model.asked) == passes

    def test_a_dead_end_never_reaches_into_streamed_text(self):
        model, rule = TestRules().corridor(12)
        stream = model.sampler.stream(PROMPT, rules=[rule], do_sample=False)
        assert [next(stream) for _ in range(4)] == [" go"] * 4
        with pytest.raises(ts.Refused) as caught:
            next(stream)
        assert caught.value.trace.text == " go" * 4

    def test_never_half_a_character(self):
        class Speller:
            def next_logits(self, token_ids):
                wanted = (len(token_ids) - 1) % 4 + 1
                return [0.0 if token == wanted else -math.inf for token in range(5)]

        sampler = ts.Sampler(Speller(), make_tokenizer(spelt("😀")))
        seen = []
        stream = sampler.stream(
            PROMPT, max_new_tokens=10, rules=[lambda text, _: seen.append(text) or True]
        )
        assert list(stream) == ["😀", "😀"]
        assert stream.result.text == "😀😀"
        assert set(seen) == {"😀", "😀😀"}

    def test_bad_options_raise_at_the_call(self):
        with pytest.raises(ts.ArgumentError):
            endless().sampler.stream(PROMPT, top_p=2)


def test_the_trace_holds_probabilities_before_and_after_the_mask():
    result = Scripted({"": {"a": 0.5, "b": 0.3, "c": 0.2}}).greedy(ts.Regex("[bc]"))
    step, end = result.trace.steps
    assert (step.text, step.kind, step.allowed_mass) == ("b", "replacement", pytest.approx(0.5))
    assert [(c.text, c.before, c.after) for c in step.candidates] == [
        (text, pytest.approx(before), pytest.approx(after))
        for text, before, after in [("a", 0.5, 0), ("b", 0.3, 0.6), ("c", 0.2, 0.4)]
    ]
    assert (end.text, end.candidates[0].text) == ("", END)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"temprature": 1}, ts.ArgumentTypeError, "did you mean 'temperature'"),
        ({"num_beams": 2}, ts.ArgumentTypeError, "beam_search"),
        ({"num_return_sequences": 2}, ts.ArgumentTypeError, "generate_many"),
        ({"temperature": -1}, ts.ArgumentError, "temperature must be a number from 0 up"),
        ({"temperature": math.nan}, ts.ArgumentError, "temperature"),
        ({"temperature": math.inf}, ts.ArgumentError, "temperature"),
        ({"top_k": 1.5}, ts.ArgumentTypeError, "whole number"),
        ({"max_new_tokens": True}, ts.ArgumentTypeError, "whole number"),
        ({"seed": 2**70}, ts.ArgumentError, "seed"),
        ({"backtrack": "no"}, ts.ArgumentTypeError, "True or False"),
        ({"rules": len}, ts.ArgumentTypeError, "rules must be a list"),
        ({"rules": ["no"]}, ts.ArgumentTypeError, "must be a function"),
        ({"on_dead_end": "ignore"}, ts.ArgumentError, "'raise' or 'relax'"),
        ({"eos_token_id": 99}, ts.ArgumentError, "eos_token_id holds 99"),
        ({"eos_token_id": []}, ts.ArgumentError, "at least one"),
        ({"bad_words_ids": [1]}, ts.ArgumentTypeError, "each of bad_words_ids"),
        ({"bad_words_ids": [[99]]}, ts.ArgumentError, "bad_words_ids holds 99"),
        ({"prefix_allowed_tokens_fn": lambda *_: [99]}, ts.ArgumentError, "model lacks"),
        ({"constraint": "[a-z]+"}, ts.ArgumentTypeError, "expected a constraint"),
        ({"prompt": ["one", "two"]}, ts.ArgumentTypeError, "one string"),
        ({"prompt": []}, ts.ArgumentError, "empty"),
        ({"prompt": ""}, ts.ArgumentError, "no start token"),
        ({"prompt": "\ud800"}, ts.ArgumentError, "not valid Unicode"),
        ({"prompt": [99]}, ts.ArgumentError, "id 99"),
        ({"prompt": [{"content": "a"}]}, ts.ArgumentError, "message 0.*role"),
        ({"prompt": [{"role": "user", "content": "a"}]}, ts.ArgumentError, "no chat template"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        endless().sampler.generate(**{"prompt": PROMPT, **options})


def test_bad_models_and_tokenizers(tmp_path):
    model = endless()
    with pytest.raises(ts.ArgumentTypeError, match="from_pretrained"):
        ts.Sampler("gpt2", model.tokenizer)
    with pytest.raises(ts.ArgumentTypeError, match="tokenizer"):
        ts.Sampler(model, None)
    with pytest.raises(ts.ModelError, match="can't load"):
        ts.Sampler.from_pretrained(tmp_path)
    with pytest.raises(ts.ArgumentError, match="device 'abacus'"):
        ts.Sampler.from_pretrained(tmp_path, device="abacus")
