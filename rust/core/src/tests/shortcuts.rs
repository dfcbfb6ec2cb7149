//! Every shortcut to a mask, against reading each token. The vocabularies here have whole kinds of
//! letters and digits, and the constraints are of the sorts that the shortcuts are for.

use fastrand::Rng;

use super::{random, seeds};
use crate::automaton::Term;
use crate::expr::{CharSet, ExprId, Exprs};
use crate::mask::{Masker, Preparation};
use crate::syntax::phrases::{Match, ban};
use crate::syntax::{json_schema, regex, structural_tag};
use crate::{Constraint, Engine, Result};

const RUNS: [&str; 7] = ["abcz", "abcz", "ABZ", "0129", " \n\u{A0}", "\"\\,:}_.", "éèжฬ語한😀"];
const CLASSES: [&str; 12] = [
    "[a-z]",
    "[A-Za-z]",
    "[a-c]",
    "[0-9]",
    "[1-9]",
    "[a-z0-9_]",
    "[^\"]",
    "[^b]",
    ".",
    "[ \n]",
    "[^é]",
    "[a-zж語]",
];

fn run(random: &mut Rng, chars: &str, most: usize) -> String {
    let chars: Vec<char> = chars.chars().collect();
    (0..random.usize(1..=most)).map(|_| chars[random.usize(..chars.len())]).collect()
}

/// As in a real vocabulary: every byte, and mostly runs of one kind after an optional lead.
fn tokens(random: &mut Rng) -> Vec<Vec<u8>> {
    let token = |_| {
        let mut text = ["", "", " ", "\"", "_"][random.usize(..5)].to_string();
        for _ in 0..[1, 1, 2, 3][random.usize(..4)] {
            let chars = RUNS[random.usize(..RUNS.len())];
            text += &run(random, chars, 3);
        }
        let mut bytes = text.into_bytes();
        if random.usize(..8) == 0 {
            bytes = bytes.split_off(random.usize(..2).min(bytes.len() - 1));
            bytes.truncate(random.usize(1..=6));
        }
        bytes
    };
    (0..=255).map(|byte| vec![byte]).chain((0..400).map(token)).collect()
}

fn pattern(random: &mut Rng, depth: u32) -> String {
    let part = |random: &mut Rng| {
        let body = match random.usize(..if depth == 0 { 3 } else { 4 }) {
            0 => run(random, "abZ1 _,", 3),
            1 | 2 => CLASSES[random.usize(..CLASSES.len())].into(),
            _ => format!("{}|{}", pattern(random, depth - 1), pattern(random, depth - 1)),
        };
        let counts = ["", "", "?", "*", "*", "+", "{2}", "{0,3}", "{2,7}", "{0,12}"];
        format!("({body}){}", counts[random.usize(..counts.len())])
    };
    (0..random.usize(1..=3)).map(|_| part(random)).collect()
}

fn schema(random: &mut Rng) -> Result<Constraint> {
    let value = |random: &mut Rng| {
        let mut string = serde_json::json!({"type": "string"});
        if random.bool() {
            string["pattern"] = format!("^{}$", pattern(random, 0)).into();
        }
        if random.bool() {
            string["maxLength"] = random.usize(1..20).into();
        }
        [string, serde_json::json!({"type": "integer"}), true.into()][random.usize(..3)].clone()
    };
    let mut schema = serde_json::json!({"type": "object", "properties": {}});
    for _ in 0..random.usize(1..=4) {
        let key = run(random, "ab_ ", 3);
        schema["properties"][key] = value(random);
    }
    if random.usize(..3) == 0 {
        let keys = format!("^{}", pattern(random, 0));
        schema["patternProperties"] = serde_json::json!({keys: value(random)});
    }
    let max_whitespace = [None, Some(0), Some(2)][random.usize(..3)];
    let options =
        json_schema::Options { max_whitespace, any_order: random.bool(), ..Default::default() };
    Ok(json_schema::compile(&schema.to_string(), &options)?.0)
}

fn banned(random: &mut Rng) -> Result<Constraint> {
    let word = |random: &mut Rng| {
        let chars = ["aabcz1é", "aabcz1é", "abcz", "aéж語😀"][random.usize(..4)];
        run(random, chars, 5)
    };
    let phrase = |random: &mut Rng| match random.bool() {
        true => word(random),
        false => format!("{} {}", run(random, "ab", 1), word(random)),
    };
    let phrases: Vec<_> = (0..random.usize(1..=6)).map(|_| phrase(random)).collect();
    ban(&phrases, [Match::Start, Match::Word, Match::Anywhere][random.usize(..3)])
}

/// Returns the tokens that may follow `state`, each with the state after it.
fn check_mask(
    masker: &mut Masker,
    engine: &Engine,
    state: Term,
    seed: u64,
) -> Result<Vec<(u32, Term)>> {
    let vocabulary = engine.vocabulary();
    masker.automaton.begin_step();
    let mask = masker.mask(engine.context(), state, false)?;
    let bits = mask.to_bits(vocabulary.mask_words());
    let mut onward = Vec::new();
    for token in 0..vocabulary.size() as u32 {
        let text = vocabulary.token_bytes(token, false);
        let next = text.map_or(Ok(Term::DEAD), |text| masker.automaton.run(state, text))?;
        assert_eq!(bits.contains(token), next.is_live(), "seed {seed}, token {text:?}");
        // Under a product, a length is that of the first completion that a search found.
        if next.is_live() && !masker.automaton.has_products(next) {
            assert!(
                masker.automaton.terms.shortest(next) <= mask.farthest,
                "seed {seed}, {text:?}"
            );
        }
        onward.extend(next.is_live().then_some((token, next)));
    }
    Ok(onward)
}

fn check_walk(random: &mut Rng, constraint: &Constraint, engine: &Engine, seed: u64) -> Result<()> {
    let lowered = &constraint.whole()?.plain;
    let mut masker = Masker::new(lowered.automaton.with_room(), None);
    let mut preparation = Preparation::new(lowered.roots[0]);
    for _ in 0..random.usize(..20) {
        preparation.advance(&mut masker, engine.context())?;
    }
    let mut state = lowered.roots[0];
    for _ in 0..24 {
        let mut onward = check_mask(&mut masker, engine, state, seed)?;
        // Or a walk would seldom leave a string, or spell a key.
        let favoured = [b"\"", b"a", b"b", b"_"][random.usize(..4)];
        let is_favoured = |&(token, _): &(u32, Term)| {
            engine.vocabulary().token_bytes(token, false) == Some(favoured)
        };
        if random.bool() && onward.iter().any(is_favoured) {
            onward.retain(is_favoured);
        }
        state = random.choice(onward).map_or(lowered.roots[0], |(_, next)| next);
    }
    Ok(())
}

/// Walks a few constraints on one vocabulary, so that they share its caches.
fn check(count: u64, make: impl Fn(&mut Rng) -> Result<Constraint>) {
    let mut checked = 0;
    for seed in seeds(count) {
        let random = &mut Rng::with_seed(seed);
        let engine = random::engine(&tokens(random), false);
        for _ in 0..4 {
            let Ok(constraint) = make(random) else { continue };
            // Counts within counts can be too much work.
            checked += u64::from(check_walk(random, &constraint, &engine, seed).is_ok());
        }
    }
    assert!(checked > 3 * count);
}

#[test]
fn masks_of_patterns_hold_just_the_tokens_that_can_be_read() {
    check(100, |random| regex::compile(&pattern(random, 2)));
}

#[test]
fn masks_of_schemas_hold_just_the_tokens_that_can_be_read() {
    check(60, schema);
}

#[test]
fn masks_of_free_text_hold_just_the_tokens_that_can_be_read() {
    check(40, |random| {
        let [end, excluded] = [(); 2].map(|()| format!("_{}", run(random, "ab\"_", 2)));
        let max_chars = random.bool().then(|| random.usize(..50));
        let text =
            serde_json::json!({"type": "any_text", "excludes": [excluded], "max_chars": max_chars});
        let tag = serde_json::json!({"type": "tag", "begin": "", "content": text, "end": end});
        let rest = serde_json::json!({"type": "regex", "pattern": pattern(random, 0)});
        let format = serde_json::json!({"type": "sequence", "elements": [tag, rest]});
        structural_tag::compile(&serde_json::json!({"format": format}).to_string())
    });
}

#[test]
fn masks_of_bans_hold_just_the_tokens_that_can_be_read() {
    check(30, banned);
}

#[test]
fn masks_of_strings_under_a_ban_hold_just_the_tokens_that_can_be_read() {
    check(20, |random| {
        let mut string = serde_json::json!({"type": "string", "format": "clean"});
        if random.bool() {
            string["maxLength"] = random.usize(1..40).into();
        }
        let formats = &[("clean", &banned(random)?)];
        let options =
            json_schema::Options { formats, max_whitespace: Some(0), ..Default::default() };
        Ok(json_schema::compile(&string.to_string(), &options)?.0)
    });
}

#[test]
fn masks_of_patterns_under_a_ban_hold_just_the_tokens_that_can_be_read() {
    check(20, |random| {
        Constraint::all_of(&[&regex::compile(&pattern(random, 1))?, &banned(random)?])
    });
}

/// A byte, a loop and a short end, in letters that many tokens repeat.
fn looping(random: &mut Rng, exprs: &mut Exprs) -> ExprId {
    let class = |random: &mut Rng, exprs: &mut Exprs| {
        let pattern = ["[aA]", "[b0]", "[ab]", "[a-z]", r"\s", r"[\sa]", "[éè]", "[é語_]", "."];
        exprs.class(CharSet::of_pattern(pattern[random.usize(..pattern.len())]))
    };
    let [first, second, third, end] = [(); 4].map(|()| class(random, exprs));
    let sometimes = exprs.optional(third);
    let body = [second, second, exprs.seq([second, third]), exprs.seq([second, sometimes])];
    let rounds = exprs.repeat(body[random.usize(..4)], 0, [None, None, Some(2)][random.usize(..3)]);
    let anything = exprs.any_text();
    let ends = [ExprId::EMPTY, end, exprs.seq([end, end]), exprs.seq([end, anything])];
    let lead = exprs.char([' ', '_'][random.usize(..2)]);
    exprs.seq([[lead, lead, first][random.usize(..3)], rounds, ends[random.usize(..4)]])
}

#[test]
fn masks_of_exclusions_with_loops_hold_just_the_tokens_that_can_be_read() {
    check(400, |random| {
        let mut exprs = Exprs::default();
        let [some, other, excluded, next] = [(); 4].map(|()| looping(random, &mut exprs));
        let (anything, last) = (exprs.any_text(), exprs.class(CharSet::of_pattern("[b\n]")));
        let kept = [
            anything,
            exprs.seq([anything, last]),
            exprs.alt([some, other]),
            exprs.alt([some, excluded]),
        ];
        let rest = exprs.minus(kept[random.usize(..4)], excluded);
        let root = if random.bool() { exprs.seq([rest, next]) } else { rest };
        Constraint::new(exprs, root)
    });
}
