//! Cached masks against the naive recogniser, on random grammars and vocabularies.

use fastrand::Rng;

use super::naive::Texts;
use super::random::{self, CHARS, END};
use super::{allowed_tokens, seeds, tokens_that_advance};
use crate::syntax::phrases::{Match, ban};
use crate::{Constraint, Handle, Matcher};

/// Walks a random grammar, less the texts that hold `banned`. Returns how many masks it checked.
fn check(seed: u64, banned: Option<[u8; 2]>) -> usize {
    let random = &mut Rng::with_seed(seed);
    let rules = random::rules(random, true, 3);
    let (source, tokens) = (random::source(&rules), random::tokens(random, 24));
    let constraint = random::grammar(&source).and_then(|grammar| match banned {
        Some(bytes) => Constraint::all_of(&[
            &grammar,
            &ban(&[str::from_utf8(&bytes).unwrap()], Match::Anywhere)?,
        ]),
        None => Ok(grammar),
    });
    let every_char = CHARS.map(|c| c.to_string().into_bytes());
    assert_eq!(
        constraint.is_ok(),
        Texts::new(b"", &every_char, banned).meet(&rules),
        "seed {seed}\n{source}"
    );
    let Ok(constraint) = constraint.map(Handle::from) else { return 0 };

    // A token of single-byte tokens spells nothing new, and would only slow the recogniser.
    let is_needed =
        |token: &&Vec<u8>| token.len() == 1 || token.iter().any(|&b| !tokens.contains(&vec![b]));
    let pieces: Vec<_> = tokens.iter().filter(is_needed).cloned().collect();
    let is_viable = |text: &[u8]| Texts::new(text, &pieces, banned).meet(&rules);
    let engine = random::engine(&tokens, false);
    if random.usize(..4) == 0 {
        engine.set_cache_budget(random.usize(..4000));
    }
    let matcher = Matcher::new(&constraint, &engine, None);
    assert_eq!(matcher.is_ok(), is_viable(b""), "seed {seed}\n{source}");
    let Ok(mut matcher) = matcher else { return 0 };

    let mut taken: Vec<&[u8]> = Vec::new();
    for step in 1..=8 {
        let text = taken.concat();
        let is_complete = Texts::new(&text, &[], banned).meet(&rules);
        let viable =
            (1..).zip(&tokens).filter(|(_, token)| is_viable(&[&text, &token[..]].concat()));
        let onward: Vec<u32> = viable.map(|(id, _)| id).collect();
        let expected: Vec<u32> =
            is_complete.then_some(END).into_iter().chain(onward.clone()).collect();
        let case = format!("seed {seed}, after {:?}\n{source}", String::from_utf8_lossy(&text));
        assert_eq!(allowed_tokens(&matcher), expected, "{case}");
        assert_eq!(tokens_that_advance(&matcher), expected, "{case}");
        if let Ok(text) = str::from_utf8(&text) {
            assert_eq!(constraint.matches(text), Ok(is_complete), "{case}");
        }
        match random.choice(onward).filter(|_| taken.is_empty() || random.usize(..6) > 0) {
            Some(token) => {
                assert_eq!(matcher.advance(token), Ok(true));
                taken.push(&tokens[token as usize - 1]);
            }
            None if taken.is_empty() => return step,
            None => {
                let count = random.usize(1..=taken.len());
                matcher.rollback(count).unwrap();
                taken.truncate(taken.len() - count);
            }
        }
    }
    8
}

#[test]
fn masks_equal_the_naive_recognisers() {
    assert!(seeds(1500).map(|seed| check(seed, None)).sum::<usize>() > 5000);
}

#[test]
fn masks_under_a_ban_equal_the_naive_recognisers() {
    let banned = |seed| [*b"ab", *b"aa", *b"(b", [0xC3, 0xA9]][seed as usize % 4];
    assert!(seeds(600).map(|seed| check(seed, Some(banned(seed)))).sum::<usize>() > 1500);
}

#[test]
fn samples_are_texts_of_the_grammar() {
    for seed in seeds(500) {
        let rules = random::rules(&mut Rng::with_seed(seed), true, 3);
        let Ok(grammar) = random::grammar(&random::source(&rules)) else { continue };
        let sample = grammar.sample(seed).unwrap();
        assert_eq!(grammar.sample(seed).unwrap(), sample);
        assert!(
            sample.len() > 100 || Texts::new(sample.as_bytes(), &[], None).meet(&rules),
            "seed {seed}"
        );
    }
}
