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

#[test]
fn masks_equal_those_of_the_whole_form() {
    let (mut compared, mut cautious) = (0, 0);
    for seed in seeds(60) {
        let random = &mut Rng::with_seed(seed);
        let options = prose::Options {
            words: bounds(random, 6),
            sentences: bounds(random, 4),
            sentence_words: bounds(random, 4),
            characters: bounds(random, 20),
        };
        let Ok(prose) = prose::compile(options) else { continue };
        let list = words::Options { digits: true, punctuation: ".!,-\"()", spaces: true };
        let list = words::compile(&["a", "ab", "mr"], list).unwrap();
        let (required, owes) = (require(&[["ab"]], Case::Any).unwrap(), random.usize(..3) == 0);
        let parts = [Some(&prose), random.bool().then_some(&list), owes.then_some(&required)];
        let Ok(split) = Constraint::all_of(&Vec::from_iter(parts.into_iter().flatten())) else {
            continue;
        };
        let whole = Handle::from(Constraint::any_of(&[&split]).unwrap());
        let mut tokens: Vec<Vec<u8>> = PIECES.concat().bytes().map(|byte| vec![byte]).collect();
        let piece = |random: &mut Rng| PIECES[random.usize(..PIECES.len())].bytes();
        tokens.extend(
            (0..40).map(|_| (0..random.usize(1..=3)).flat_map(|_| piece(random)).collect()),
        );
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
            match random.choice(allowed).unwrap_or_else(|| panic!("seed {seed}: no token")) {
                END => _ = (fast.reset(), slow.reset()),
                token => assert!(fast.advance(token).unwrap() && slow.advance(token).unwrap()),
            }
        }
    }
    assert!(compared > 1000 && cautious < compared / 200, "{compared}, {cautious}");
}
