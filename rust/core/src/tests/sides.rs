//! Sides that run beside each other, against the same intersection as one automaton.

use fastrand::Rng;

use super::combinations::{phrases, simple};
use super::random::{self, END};
use super::{allowed_tokens, seeds, tokens_that_advance};
use crate::expr::{Alphabet, Exprs};
use crate::syntax::phrases::{Case, Match, at_most, ban, choice, require};
use crate::syntax::{after, regex, words};
use crate::{Constraint, Error, Handle, Matcher, Mismatch, Result, Unit};

fn any_phrase(random: &mut Rng) -> String {
    let text = random::text(random, 1..=3);
    if text.trim().is_empty() { "b".into() } else { text }
}

pub(super) fn side(random: &mut Rng) -> Result<Constraint> {
    let (least, more) = (random.usize(..6), random.usize(2..14));
    let most = least + more;
    match random.usize(..13) {
        0 | 1 => {
            let listed = [phrases(random), phrases(random), vec!["a".into(), "b".into()]].concat();
            words::compile(
                &listed,
                words::Options { digits: false, punctuation: "(", spaces: true },
            )
        }
        2 => ban(&phrases(random), [Match::Start, Match::Word, Match::Anywhere][more % 3]),
        3 | 4 => {
            require(&[Vec::from_iter((0..1 + more % 2).map(|_| any_phrase(random)))], Case::Any)
        }
        5 => require(
            &Vec::from_iter((0..random.usize(2..=3)).map(|_| [any_phrase(random)])),
            Case::Any,
        ),
        6 => at_most(&any_phrase(random), random.u64(..3), Case::Any),
        7 => regex::compile(&format!("(?s).{{{least},{most}}}")),
        8 => regex::compile(&format!("(?s).{{{most},}}")),
        9 => regex::compile(&format!(" *[^ ]+( +[^ ]+){{{},{}}}", least / 2, most / 2 + 2)),
        10 => regex::compile(["(?s).*[(b]", "a.*", "[ab ]*", "[^ ]*"][more % 4]),
        11 => regex::compile(&format!("[ab é(]{{1,{most}}}[(]")),
        _ => random::grammar(&random::source(&random::rules(random, false, 2))),
    }
}

/// A split intersection, and the same as one automaton.
fn twins(random: &mut Rng, seed: u64) -> Option<(Handle, Handle)> {
    let sides: Vec<_> = (0..random.usize(1..=4)).filter_map(|_| side(random).ok()).collect();
    let sides: Vec<_> = sides.iter().collect();
    match (Constraint::all_of(&sides), Constraint::joined(&sides, Exprs::and)) {
        (Ok(split), Ok(whole)) => {
            split.split()?;
            let (marker, title) =
                (["<s>", "ab", "é "][random.usize(..3)], choice(&["ab", "b"]).unwrap());
            let (kind, other) =
                (random.usize(..14), side(random).or(choice(&["(", "b a"])).unwrap());
            let ending =
                if random.bool() { simple(random).ok()? } else { choice(&["(", " ab"]).unwrap() };
            let placed = |rest: &Constraint| match kind {
                0 => after::compile(marker, rest, None),
                1 => Constraint::sequence(&[&title, rest]),
                2 => Constraint::any_of(&[&title, rest, &other]),
                3 | 4 => Constraint::sequence(&[rest, &ending]),
                5 => Constraint::sequence(&[&title, &after::compile(marker, rest, None)?, &ending]),
                6 => {
                    Constraint::sequence(&[&title, &Constraint::any_of(&[rest, &other])?, &ending])
                }
                _ => Ok(rest.clone()),
            };
            let (split, whole) = (placed(&split).unwrap(), placed(&whole).unwrap());
            Some((split.into(), whole.without_shortcuts().into()))
        }
        (split, whole) => {
            assert_eq!(split.err(), whole.err(), "seed {seed}");
            None
        }
    }
}

/// Whether its sides are in several branches, or before a tail.
fn is_in_parts(constraint: &Constraint) -> bool {
    constraint.sides().is_none()
}

/// Whether some part of it requires several phrases.
fn may_pack(constraint: &Constraint) -> bool {
    constraint.sides().is_some_and(|sides| sides.layout.items.len() > 1)
        || constraint.suffix().is_some_and(|suffix| may_pack(&suffix.body))
        || constraint.branches().unwrap_or_default().iter().any(may_pack)
}

fn has_cap(matcher: &Matcher) -> bool {
    let counts = matcher.progress().unwrap().counts;
    counts.iter().any(|(counter, _)| counter.most.is_some() && counter.unit != Unit::Occurrences)
}

#[test]
fn masks_equal_those_of_the_whole_form_unless_phrases_are_packed() {
    let (mut exact, mut cautious) = (0, 0);
    for seed in seeds(2200) {
        let random = &mut Rng::with_seed(seed);
        let Some((split, whole)) = twins(random, seed) else { continue };
        let tokens = random::tokens(random, 50);
        let engine = random::engine(&tokens, tokens.contains(&vec![b' ']) && random.bool());
        let (mut fast, mut slow) =
            match (Matcher::new(&split, &engine, None), Matcher::new(&whole, &engine, None)) {
                (Ok(fast), Ok(slow)) => (fast, slow),
                (fast, slow) => {
                    assert_eq!(fast.is_ok(), slow.is_ok(), "seed {seed}");
                    continue;
                }
            };
        for _ in 0..30 {
            let (allowed, expected) = (allowed_tokens(&fast), allowed_tokens(&slow));
            assert_eq!(allowed, tokens_that_advance(&fast), "seed {seed}");
            assert_eq!(fast.is_accepting(), slow.is_accepting(), "seed {seed}");
            if fast.owes_several() && has_cap(&fast)
                || split.branches().is_some() && may_pack(&split)
            {
                assert!(allowed.iter().all(|token| expected.contains(token)), "seed {seed}");
                cautious += 1;
            } else {
                assert_eq!(allowed, expected, "seed {seed}");
                let [forced, all] = [&fast, &slow].map(|matcher| matcher.forced_bytes().unwrap());
                // The whole form keeps a branch that only uncut tokens rule out.
                let is_uncut = matches!(engine.vocabulary().alphabet, Alphabet::Pieces(_));
                let is_close = all.starts_with(&forced) || is_uncut && forced.starts_with(&all);
                assert!(
                    forced == all || is_in_parts(&split) && is_close,
                    "seed {seed}: {forced:?}, {all:?}"
                );
                exact += usize::from(fast.is_combined());
            }
            match random.choice(allowed).unwrap_or_else(|| panic!("seed {seed}: no token")) {
                END => _ = (fast.reset(), slow.reset()),
                token => assert!(fast.advance(token).unwrap() && slow.advance(token).unwrap()),
            }
        }
    }
    assert!(exact > 8000 && cautious > 200, "{exact}, {cautious}");
}

#[test]
fn masks_are_the_same_whatever_is_cached_and_after_any_rollback() {
    let mut compared = 0;
    for seed in seeds(1200) {
        let random = &mut Rng::with_seed(seed);
        let Some((split, whole)) = twins(random, seed) else { continue };
        let tokens = random::tokens(random, 50);
        let [warm, starved] = [(); 2].map(|()| random::engine(&tokens, false));
        starved.set_cache_budget(random.usize(..100_000));
        let budget = match Matcher::new(&split, &warm, Some(0)) {
            Err(Error::Budget { enough, .. }) if random.bool() => Some(enough + random.usize(..6)),
            Ok(_) | Err(Error::Budget { .. }) => None,
            Err(_) => continue,
        };
        let [mut steady, mut shaken] =
            [&warm, &starved].map(|e| Matcher::new(&split, e, budget).unwrap());
        if !steady.is_combined() && split.branches().is_none() {
            continue;
        }
        let mut slow = Matcher::new(&whole, &warm, None).unwrap();
        while !steady.is_finished() && steady.token_count() < 25 {
            let mut detour = 0;
            while !shaken.is_finished() && random.usize(..3) > 0 {
                let token = random.choice(allowed_tokens(&shaken)).unwrap();
                detour += usize::from(shaken.advance(token).unwrap());
            }
            shaken.rollback(detour).unwrap();
            let allowed = allowed_tokens(&steady);
            assert_eq!(allowed, allowed_tokens(&shaken), "seed {seed}");
            assert_eq!(allowed, tokens_that_advance(&shaken), "seed {seed}");
            let token = random.choice(allowed).unwrap_or_else(|| panic!("seed {seed}: no token"));
            for matcher in [&mut steady, &mut shaken, &mut slow] {
                assert_eq!(matcher.advance(token), Ok(true), "seed {seed}");
            }
            compared += 1;
        }
        assert!(budget.is_none_or(|budget| steady.token_count() <= budget + 1), "seed {seed}");
    }
    assert!(compared > 3000, "{compared}");
}

#[test]
fn texts_are_judged_and_drawn_as_by_the_whole_form() {
    let mut explained = 0;
    for seed in seeds(700) {
        let random = &mut Rng::with_seed(seed);
        let Some((split, whole)) = twins(random, seed) else { continue };
        assert_eq!(whole.matches(&split.sample(seed).unwrap()), Ok(true), "seed {seed}");
        let may_pack = may_pack(&split);
        for round in 0..12 {
            let text = random::text(random, 0..=12);
            assert_eq!(split.matches(&text), whole.matches(&text), "seed {seed}: {text:?}");
            if round > 1 {
                continue;
            }
            let [ours, expected] = [&split, &whole].map(|constraint| {
                // A literal that is expected in a prefix is quoted only to its end.
                let expected = |fault: Mismatch| {
                    (split.split().is_some() || split.suffix().is_some()).then_some(fault.expected)
                };
                constraint
                    .explain(&text)
                    .unwrap()
                    .map(|fault| (fault.place.offset, expected(fault)))
            });
            assert!(
                ours == expected
                    || may_pack && ours.as_ref().map(|o| o.0) >= expected.as_ref().map(|e| e.0),
                "seed {seed}: {text:?}: {ours:?}, {expected:?}"
            );
            explained += usize::from(ours.is_some());
        }
    }
    assert!(explained > 300, "{explained}");
}
