//! Markers, passages and shuffles, each against a plain statement of what it means.

use fastrand::Rng;
use serde_json::json;

use super::random::{self, END};
use super::{allowed_tokens, seeds};
use crate::expr::{Chart, End, Exprs, Step};
use crate::syntax::structural_tag;
use crate::{Constraint, Handle, Matcher, Result};

fn triggered(trigger: &str, body: &str, excluded: &str) -> Result<Constraint> {
    let content = json!({"type": "const_string", "value": body});
    let tags = [json!({"begin": trigger, "content": content, "end": ""})];
    let format = json!({"type": "triggered_tags", "triggers": [trigger], "tags": tags, "excludes": [excluded]});
    structural_tag::compile(&json!({"format": format}).to_string())
}

fn marker(random: &mut Rng) -> String {
    (0..random.usize(1..=3)).map(|_| ["a", "b", "<s>"][random.usize(..3)]).collect()
}

pub(super) fn tag(random: &mut Rng) -> Result<Constraint> {
    triggered(&marker(random), &random::text(random, 0..=2), &marker(random))
}

/// Reads from the left: the first trigger to end must be followed by `body`.
fn is_triggered(mut text: &str, trigger: &str, body: &str, excluded: &str) -> bool {
    while let Some(at) = text.find(trigger) {
        // An exclusion holds in the free text, and where it ends before the trigger does.
        let reaches_in = |(start, _): (usize, char)| {
            start < at && text[start..at + trigger.len() - 1].starts_with(excluded)
        };
        if text[..at].contains(excluded) || text.char_indices().any(reaches_in) {
            return false;
        }
        let Some(rest) = text[at + trigger.len()..].strip_prefix(body) else { return false };
        text = rest;
    }
    !text.contains(excluded)
}

#[test]
fn a_trigger_is_found_whether_it_is_spelt_out_or_written_with_special_tokens() {
    let names = ["a", "b", "(", "<", "s>", "<s>"];
    let tokens = ["a", "b", "(", "<", "s>", "s", ">"].map(|text| text.as_bytes().to_vec());
    let (engine, mut accepted) = (random::engine(&tokens, false), 0);
    for seed in seeds(300) {
        let random = &mut Rng::with_seed(seed);
        let (trigger, excluded) = (marker(random), marker(random));
        let constraint = Handle::from(triggered(&trigger, "(", &excluded).unwrap());
        for _ in 0..60 {
            let picks = Vec::from_iter((0..random.usize(..7)).map(|_| random.usize(..names.len())));
            let text = String::from_iter(picks.iter().map(|&pick| names[pick]));
            let expected = is_triggered(&text, &trigger, "(", &excluded);
            assert_eq!(constraint.matches(&text), Ok(expected), "seed {seed}, {text:?}");

            let mut matcher = Matcher::new(&constraint, &engine, None).unwrap();
            let id = |&pick: &usize| if names[pick] == "<s>" { 8 } else { pick as u32 + 1 };
            let is_taken = picks.iter().map(id).chain([END]).all(|token| {
                let is_allowed = allowed_tokens(&matcher).contains(&token);
                assert_eq!(matcher.advance(token), Ok(is_allowed), "seed {seed}, {text:?}");
                is_allowed
            });
            // A special token that is no part of a marker doesn't break one that is spelt around it.
            let is_unseen = text.contains("<s>") && !(trigger.clone() + &excluded).contains("<s>");
            assert!(is_taken == expected || is_unseen && !is_taken, "seed {seed}, {text:?}");
            accepted += usize::from(is_taken && text.contains(&trigger));
        }
    }
    assert!(accepted > 100, "{accepted}");
}

const MEMBERS: [&str; 4] = ["aa", "ab", "b", "é"];

/// Some members between spaces, with `(` as the extra one. Also returns which members are
/// required, and the most extras.
pub(super) fn shuffle(random: &mut Rng) -> (Result<Constraint>, [bool; 4], Option<u32>) {
    let (required, most_extras) =
        (MEMBERS.map(|_| random.usize(..3) == 0), random.bool().then(|| random.u32(..3)));
    let mut exprs = Exprs::default();
    let parts = [" ", "("].iter().chain(&MEMBERS).map(|text| exprs.literal(text)).collect();
    let ends = vec![End { node: 4, least_extras: 0, most_extras }];
    let keys = [None, None].into_iter().chain((0..4).map(Some)).collect();
    let mut chart = Chart { node_count: 5, steps: Vec::new(), ends, keys };
    for (key, is_required) in (0..).zip(required) {
        let step = |part| Step { from: key, to: key + 1, key, part };
        chart
            .steps
            .extend([step(Some(key + 2))].into_iter().chain((!is_required).then(|| step(None))));
    }
    let root = exprs.shuffle(parts, chart.into());
    (Constraint::new(exprs, root), required, most_extras)
}

#[test]
fn a_shuffle_takes_each_member_once_in_any_order() {
    for seed in seeds(100) {
        let random = &mut Rng::with_seed(seed);
        let (constraint, required, most_extras) = shuffle(random);
        let constraint = constraint.unwrap();
        for _ in 0..200 {
            let pick = |_| *MEMBERS.get(random.usize(..5)).unwrap_or(&"(");
            let picks = Vec::from_iter((0..1 + seed % 6).map(pick));
            let count = |member: &str| picks.iter().filter(|&&pick| pick == member).count();
            let is_fit = |(member, is_required): (&str, bool)| {
                (usize::from(is_required)..=1).contains(&count(member))
            };
            let expected = MEMBERS.into_iter().zip(required).all(is_fit)
                && most_extras.is_none_or(|most| count("(") <= most as usize);
            assert_eq!(
                constraint.matches(&picks.join(" ")),
                Ok(expected),
                "seed {seed}, {picks:?}"
            );
        }
    }
}
