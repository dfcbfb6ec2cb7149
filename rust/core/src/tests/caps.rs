//! Products under a cap on length, against a list of all their texts.

use fastrand::Rng;

use super::combinations::simple;
use super::random::{self, CHARS, END};
use super::{allowed_tokens, seeds, tokens_that_advance};
use crate::expr::Exprs;
use crate::{Constraint, Matcher};

/// Every text of at most `longest` characters.
fn all_texts(longest: usize) -> Vec<String> {
    let longer = |texts: &Vec<String>| {
        Some(texts.iter().flat_map(|text| CHARS.map(|c| format!("{text}{c}"))).collect())
    };
    std::iter::successors(Some(vec![String::new()]), longer).take(longest + 1).flatten().collect()
}

#[test]
fn masks_under_a_cap_allow_just_the_beginnings_of_its_texts() {
    let (texts, mut checked) = (all_texts(5), 0);
    for seed in seeds(400) {
        let random = &mut Rng::with_seed(seed);
        let (least, most) = ([0, 0, 1, 3][random.usize(..4)], random.usize(3..=5));
        let cap = format!("r0 ::= [{}]{{{least},{most}}}", String::from_iter(CHARS));
        let mut parts = vec![random::grammar(&cap).unwrap()];
        parts.extend((0..random.usize(1..=3)).filter_map(|_| simple(random).ok()));
        // The list of texts knows no special tokens.
        parts.retain(|part| !part.whole().unwrap().has_terminals());
        let is_member = |text: &&String| parts.iter().all(|part| part.matches(text).unwrap());
        let members: Vec<_> = texts.iter().filter(is_member).map(String::as_bytes).collect();
        let all = match Constraint::joined(&Vec::from_iter(&parts), Exprs::and) {
            Ok(all) => all,
            Err(error) => {
                assert!(members.is_empty() || error.to_string().contains("recursive"), "{seed}");
                continue;
            }
        };
        let mut tokens = random::tokens(random, 30);
        tokens.extend(String::from_iter(CHARS).bytes().map(|byte| vec![byte]));
        let mut matcher = Matcher::new(&all.into(), &random::engine(&tokens, false), None).unwrap();
        let mut text = Vec::new();
        for _ in 0..20 {
            let rests: Vec<_> = members.iter().filter_map(|m| m.strip_prefix(&text[..])).collect();
            let fits = |token: &[u8]| rests.iter().any(|rest| rest.starts_with(token));
            let onward: Vec<u32> = (1..).zip(&tokens).filter(|t| fits(t.1)).map(|t| t.0).collect();
            let end = rests.contains(&&[][..]).then_some(END);
            let expected: Vec<_> = end.into_iter().chain(onward.clone()).collect();
            assert_eq!(allowed_tokens(&matcher), expected, "seed {seed}, after {text:?}");
            assert_eq!(tokens_that_advance(&matcher), expected, "seed {seed}, after {text:?}");
            checked += 1;
            if let Some(token) = random.choice(onward) {
                assert_eq!(matcher.advance(token), Ok(true));
                text.extend(&tokens[token as usize - 1]);
            } else {
                matcher.reset();
                text.clear();
            }
        }
    }
    assert!(checked > 2000, "{checked}");
}
