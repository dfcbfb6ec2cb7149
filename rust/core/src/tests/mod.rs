//! Seeded property tests. They run inside the crate, where thresholds are tiny, so that small
//! vocabularies take every fast path.

mod caps;
mod combinations;
mod grammars;
mod guests;
mod naive;
mod prose;
mod random;
mod shortcuts;
mod sides;
mod strings;
mod tags;

use crate::Matcher;

/// `TOKENSIEVE_SEEDS=50` runs fifty times as many cases.
fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("TOKENSIEVE_SEEDS").map_or(1, |factor| factor.parse().unwrap())
}

fn allowed_tokens(matcher: &Matcher) -> Vec<u32> {
    let mut row = vec![u32::MAX; matcher.vocabulary().mask_words()];
    matcher.fill_bitmask(&mut row).unwrap();
    (0..row.len() as u32 * 32)
        .filter(|token| row[*token as usize / 32] >> (token % 32) & 1 == 1)
        .collect()
}

fn tokens_that_advance(matcher: &Matcher) -> Vec<u32> {
    (0..matcher.vocabulary().size() as u32)
        .filter(|&token| matcher.clone().advance(token).unwrap())
        .collect()
}
