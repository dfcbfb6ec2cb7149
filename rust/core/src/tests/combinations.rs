//! Random walks through random combinations, with and without a token budget.

use fastrand::Rng;

use super::random::{self, END};
use super::{allowed_tokens, seeds, tokens_that_advance};
use crate::expr::Exprs;
use crate::syntax::phrases::{self, Case, Match};
use crate::syntax::{after, lark, quote, words};
use crate::{Constraint, Error, Handle, Matcher, Result};

pub(super) fn phrases(random: &mut Rng) -> Vec<String> {
    (0..random.usize(1..=3))
        .map(|_| format!("a{}", random::text(random, 0..=2).trim_end()))
        .collect()
}

pub(super) fn simple(random: &mut Rng) -> Result<Constraint> {
    match random.usize(..12) {
        10 => super::tags::tag(random),
        11 => super::tags::shuffle(random).0,
        0 => words::compile(
            &phrases(random),
            words::Options { digits: false, punctuation: "(", spaces: true },
        ),
        1 => phrases::ban(
            &phrases(random),
            [Match::Start, Match::Word, Match::Anywhere][random.usize(..3)],
        ),
        2 => phrases::require(&Vec::from_iter(phrases(random).chunks(1)), Case::Any),
        3 => phrases::at_most(&phrases(random)[0], random.u64(..3), Case::Any),
        4 => phrases::choice(&phrases(random)),
        8 => {
            let [first, second] = [(); 2].map(|()| phrases(random).swap_remove(0));
            let source = format!(
                "start: (head | NAME)+\nhead[suffix={first:?}]: /[ab]*/\n\
                 NAME: /[ab]+/ & ~{second:?}\n%ignore \" \""
            );
            lark::Lark { source: &source, start: "start", given_rules: &[] }.compile()
        }
        9 => quote::compile(
            &phrases(random).join(" "),
            [quote::Unit::Word, quote::Unit::Character][random.usize(..2)],
        ),
        kind => random::grammar(&random::source(&random::rules(random, kind == 5, 2))),
    }
}

fn minus(kept: &Constraint, removed: &Constraint) -> Result<Constraint> {
    let mut exprs = Exprs::default();
    let (kept, removed) = (kept.import_into(&mut exprs), removed.import_into(&mut exprs));
    let root = exprs.minus(kept, removed);
    Constraint::new(exprs, root)
}

fn combined(random: &mut Rng, depth: u32) -> Result<Constraint> {
    if depth == 0 {
        return simple(random);
    }
    let (a, b) = (combined(random, depth - 1)?, simple(random)?);
    match random.usize(..10) {
        8 | 9 => {
            let cap = random::grammar(&format!("r0 ::= .{{0,{}}}", random.usize(4..20)))?;
            let capped = Constraint::all_of(&[&a, &cap])?;
            if random.bool() { Ok(capped) } else { Constraint::sequence(&[&capped, &b]) }
        }
        0..=2 => Constraint::all_of(&[&a, &b]),
        3 => Constraint::any_of(&[&a, &b]),
        4 => Constraint::sequence(&[&a, &b]),
        5 => Constraint::sequence(&[&b, &a]),
        6 => minus(&a, &b),
        _ => {
            let most = random.bool().then(|| random.u32(..6));
            after::compile(["<s>", "ab", "aa", "<s>a"][random.usize(..4)], &a, most)
        }
    }
}

#[test]
fn combinations_follow_set_logic() {
    let mut members = 0;
    for seed in seeds(600) {
        let random = &mut Rng::with_seed(seed);
        let (Ok(a), Ok(b)) = (combined(random, seed as u32 % 2), simple(random)) else { continue };
        let (both, rest) = (Constraint::all_of(&[&a, &b]), minus(&a, &b));
        let (either, joined) =
            (Constraint::any_of(&[&a, &b]).unwrap(), Constraint::sequence(&[&a, &b]).unwrap());
        for _ in 0..30 {
            let text = random::text(random, 0..=6);
            let (in_a, in_b) = (a.matches(&text).unwrap(), b.matches(&text).unwrap());
            let is_cut = |at| {
                text.is_char_boundary(at)
                    && a.matches(&text[..at]).unwrap()
                    && b.matches(&text[at..]).unwrap()
            };
            assert_eq!(either.matches(&text), Ok(in_a || in_b), "seed {seed}");
            assert_eq!(joined.matches(&text), Ok((0..=text.len()).any(is_cut)), "seed {seed}");
            for (built, expected) in [(&both, in_a && in_b), (&rest, in_a && !in_b)] {
                match built {
                    Ok(built) => assert_eq!(built.matches(&text), Ok(expected), "seed {seed}"),
                    Err(error) => assert!(
                        !expected || error.to_string().contains("recursive"),
                        "seed {seed}: {error}"
                    ),
                }
            }
            members += usize::from(in_a && in_b);
        }
    }
    assert!(members > 1000);
}

/// Takes random tokens, and sometimes undoes some, until an end token or for `steps`.
fn walk(random: &mut Rng, matcher: &mut Matcher, steps: usize, seed: u64) -> Vec<u32> {
    let mut taken = Vec::new();
    for step in 0..steps {
        let allowed = allowed_tokens(matcher);
        if random.usize(..4) == 0 {
            assert_eq!(allowed, tokens_that_advance(matcher), "seed {seed}, after {taken:?}");
        }
        let token = random
            .choice(allowed)
            .unwrap_or_else(|| panic!("seed {seed}: no token after {taken:?}"));
        assert_eq!(matcher.advance(token), Ok(true), "seed {seed}");
        taken.push(token);
        if step < 20 && random.usize(..8) == 0 {
            let count = random.usize(1..=taken.len());
            matcher.rollback(count).unwrap();
            taken.truncate(taken.len() - count);
        } else if token == END {
            break;
        }
    }
    taken
}

#[test]
fn masks_near_a_budget_are_the_same_whatever_is_cached() {
    let mut compared = 0;
    for seed in seeds(1200) {
        let random = &mut Rng::with_seed(seed);
        let Ok(constraint) = combined(random, 1 + seed as u32 % 3).map(Handle::from) else {
            continue;
        };
        let tokens = random::tokens(random, 60);
        let strips_space = tokens.contains(&vec![b' ']) && random.bool();
        let [worn, fresh] = [(); 2].map(|()| random::engine(&tokens, strips_space));
        let Err(Error::Budget { enough, .. }) = Matcher::new(&constraint, &worn, Some(0)) else {
            continue;
        };
        walk(random, &mut Matcher::new(&constraint, &worn, None).unwrap(), 25, seed);
        if random.bool() {
            worn.set_cache_budget(random.usize(..100_000));
        }
        let budget = Some(enough + [0, 1, 2, 5, 9, 30][random.usize(..6)]);
        let [mut ours, mut theirs] =
            [&worn, &fresh].map(|engine| Matcher::new(&constraint, engine, budget).unwrap());
        for _ in 0..40 {
            let allowed = allowed_tokens(&ours);
            assert_eq!(allowed, allowed_tokens(&theirs), "seed {seed}");
            let token = random.choice(allowed).unwrap();
            assert!(ours.advance(token).unwrap() && theirs.advance(token).unwrap(), "seed {seed}");
            if token == END || random.usize(..8) == 0 {
                let count = random.usize(1..=ours.token_count());
                ours.rollback(count).and(theirs.rollback(count)).unwrap();
            }
            compared += 1;
        }
    }
    assert!(compared > 15_000, "{compared}");
}

#[test]
fn walks_meet_no_empty_mask_and_keep_to_their_budget() {
    let mut budgeted_walks = 0;
    for seed in seeds(2500) {
        let random = &mut Rng::with_seed(seed);
        let Ok(constraint) = combined(random, seed as u32 % 3).map(Handle::from) else { continue };
        let tokens = random::tokens(random, 60);
        let engine = random::engine(&tokens, tokens.contains(&vec![b' ']) && random.bool());
        if random.usize(..4) == 0 {
            engine.set_cache_budget(random.usize(..200_000));
        }
        let Ok(mut free) = Matcher::new(&constraint, &engine, None) else { continue };
        walk(random, &mut free, 25, seed);

        let enough = match Matcher::new(&constraint, &engine, Some(0)) {
            Err(Error::Budget { enough, .. }) => enough,
            other => other.map(|_| 0).unwrap(),
        };
        for spare in [0, 0, 1, 1, 2, 3, 5, 9] {
            let mut matcher = Matcher::new(&constraint, &engine, Some(enough + spare))
                .expect("the named budget is enough");
            let taken = walk(random, &mut matcher, usize::MAX, seed);
            assert!(matcher.is_finished() && taken.len() <= enough + spare + 1, "seed {seed}");
            free.reset();
            // Packing phrases is cautious, and a first witness may have been searched for.
            assert!(free.owes_several() || free.validate(&taken) == Ok(taken.len()), "seed {seed}");
            let bytes = |(index, &token)| engine.vocabulary().token_bytes(token, index == 0);
            if let Some(pieces) =
                taken[..taken.len() - 1].iter().enumerate().map(bytes).collect::<Option<Vec<_>>>()
            {
                assert_eq!(
                    constraint.matches(str::from_utf8(&pieces.concat()).unwrap()),
                    Ok(true),
                    "seed {seed}"
                );
            }
            budgeted_walks += 1;
        }
    }
    assert!(budgeted_walks >= 10_000, "{budgeted_walks}");
}
