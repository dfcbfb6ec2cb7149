//! Prose with its counts beside the state, against the same with each count written out.

use fastrand::Rng;

use super::random::{self, END};
use super::{allowed_tokens, seeds, tokens_that_advance};
use crate::syntax::phrases::{Case, require};
use crate::syntax::{prose, words};
use crate::{Constraint, Error, Handle, Matcher};

const PIECES: [&str; 16] =
    ["A", "a", "b", "Mr", "1", "中", " ", " ", ".", "!", ",", "-", "\"", "(", ")", "\n"];

fn bounds(random: &mut Rng, largest: u32) -> prose::Bounds {
    let least = random.u32(..=largest / 2);
    [(0, None), (least, None), (least, Some(random.u32(least.max(1)..=largest)))][random.usize(..3)]
}

fn counts(random: &mut Rng) -> prose::Options {
    prose::Options {
        words: bounds(random, 6),
        sentences: bounds(random, 4),
        sentence_words: bounds(random, 4),
        characters: bounds(random, 20),
    }
}

fn list() -> Constraint {
    let options = words::Options { digits: true, punctuation: ".!,-\"()", spaces: true };
    words::compile(&["a", "ab", "abba", "mr", "b.a", "ba b"], options).unwrap()
}

/// Only a vocabulary that has every byte lets prose know its prospects.
fn tokens(random: &mut Rng) -> Vec<Vec<u8>> {
    let bytes = if random.bool() { (0..=255).collect() } else { PIECES.concat().into_bytes() };
    let piece = |random: &mut Rng| PIECES[random.usize(..PIECES.len())].bytes();
    let longer = (0..40).map(|_| (0..random.usize(1..=3)).flat_map(|_| piece(random)).collect());
    bytes.into_iter().map(|byte| vec![byte]).chain(longer).collect()
}

/// Or a walk would be lost among the bytes of rare characters.
fn ordinary_token(random: &mut Rng, allowed: Vec<u32>, tokens: &[Vec<u8>]) -> Option<u32> {
    let pieces = PIECES.concat().into_bytes();
    let is_ordinary = |&token: &u32| {
        token == END || tokens[token as usize - 1].iter().all(|byte| pieces.contains(byte))
    };
    let ordinary = Vec::from_iter(allowed.iter().copied().filter(is_ordinary));
    random.choice(ordinary).or_else(|| random.choice(allowed))
}

#[test]
fn masks_equal_those_of_the_whole_form() {
    let (mut compared, mut cautious) = (0, 0);
    for seed in seeds(60) {
        let random = &mut Rng::with_seed(seed);
        let options = counts(random);
        let Ok(prose) = prose::compile(options) else { continue };
        let list = list();
        let (required, owes) = (require(&[["ab"]], Case::Any).unwrap(), random.usize(..3) == 0);
        let parts = [Some(&prose), random.bool().then_some(&list), owes.then_some(&required)];
        let Ok(split) = Constraint::all_of(&Vec::from_iter(parts.into_iter().flatten())) else {
            continue;
        };
        let whole = Handle::from(Constraint::any_of(&[&split]).unwrap());
        let tokens = tokens(random);
        let (split, engine) = (Handle::from(split), random::engine(&tokens, false));
        let budget = match Matcher::new(&split, &engine, Some(0)) {
            Err(Error::Budget { enough, .. }) => random.bool().then_some(enough + 2),
            _ => continue,
        };
        let mut fast = Matcher::new(&split, &engine, budget).unwrap();
        let mut slow = Matcher::new(&whole, &engine, None).unwrap();
        for _ in 0..40 {
            let (allowed, expected) = (allowed_tokens(&fast), allowed_tokens(&slow));
            assert_eq!(allowed, tokens_that_advance(&fast), "seed {seed}");
            assert!(allowed.iter().all(|token| expected.contains(token)), "seed {seed}");
            // With a cap on characters too, the counts are a packing problem at the very edge.
            let is_short = !owes && budget.is_none() && allowed != expected;
            assert!(!is_short || options.characters.1.is_some(), "seed {seed}");
            cautious += usize::from(is_short);
            compared += 1;
            match ordinary_token(random, allowed, &tokens)
                .unwrap_or_else(|| panic!("seed {seed}: no token"))
            {
                END => _ = (fast.reset(), slow.reset()),
                token => assert!(fast.advance(token).unwrap() && slow.advance(token).unwrap()),
            }
        }
    }
    assert!(compared > 1000 && cautious < compared / 200, "{compared}, {cautious}");
}

#[test]
fn lessons_on_one_list_have_the_masks_that_each_has_alone() {
    let mut compared = 0;
    for seed in seeds(12).chain([41]) {
        let random = &mut Rng::with_seed(seed);
        let (list, tokens) = (Handle::from(list()), tokens(random));
        let shared = random::engine(&tokens, false);
        if random.bool() {
            shared.set_cache_budget(random.usize(..2_000_000));
        }
        let mut lessons = Vec::new();
        for _ in 0..8 {
            let Ok(prose) = prose::compile(counts(random)).map(Handle::from) else { continue };
            let items = [["ab"], ["abba"], ["ba b"]];
            let required = require(&items[random.usize(..3)..], Case::Any).unwrap().into();
            let parts = [&list, &prose, &required];
            let Ok(lesson) = Handle::all_of(&parts[..random.usize(2..=3)]) else { continue };
            let budget = random.bool().then(|| random.usize(8..20));
            let matchers = [&shared, &random::engine(&tokens, false)]
                .map(|engine| Matcher::new(&lesson, engine, budget));
            if let [Ok(together), Ok(alone)] = matchers {
                lessons.push([together, alone]);
            }
        }
        for turn in 0..25 * lessons.len() {
            let count = lessons.len();
            let [together, alone] = &mut lessons[turn % count];
            let allowed = allowed_tokens(together);
            assert_eq!(allowed, allowed_tokens(alone), "seed {seed}");
            match ordinary_token(random, allowed, &tokens).unwrap() {
                END => _ = (together.reset(), alone.reset()),
                token => assert!(together.advance(token).unwrap() && alone.advance(token).unwrap()),
            }
            compared += 1;
        }
    }
    assert!(compared > 500, "{compared}");
}
