//! A masked copy of a row of scores, for generation loops whose own scores must stay as they are.

use super::apply::apply_bitmask;

const FORBIDDEN: u32 = f32::NEG_INFINITY.to_bits();
/// Scores are copied and then masked a piece at a time, while the piece is in the nearest cache.
const PIECE_WORDS: usize = 64;

/// Writes `scores`, the bit patterns of `f32`s, to `masked` with minus infinity for each that
/// `bitmask` forbids. Says whether any score is left that is not minus infinity.
///
/// # Panics
/// If the two rows differ in length.
pub fn copy_masked(masked: &mut [u32], scores: &[u32], bitmask: &[u32]) -> bool {
    assert_eq!(masked.len(), scores.len());
    let mut words = bitmask.chunks(PIECE_WORDS);
    let mut is_any_left = false;
    for (target, source) in masked.chunks_mut(PIECE_WORDS * 32).zip(scores.chunks(PIECE_WORDS * 32))
    {
        let words = words.next().unwrap_or_default();
        if words.iter().all(|&word| word == 0) {
            target.fill(FORBIDDEN);
            continue;
        }
        target.copy_from_slice(source);
        apply_bitmask(target, words, FORBIDDEN);
        is_any_left = is_any_left || target.iter().any(|&score| score != FORBIDDEN);
    }
    is_any_left
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_masking_a_copy() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut bitmask = vec![0; random.usize(1..200)];
            for _ in 0..[0, 1, 500][random.usize(..3)] {
                let word = random.usize(..bitmask.len());
                bitmask[word] |= 1 << random.u32(..32);
            }
            let scores: Vec<u32> = (0..random.usize(..7000))
                .map(|_| if random.bool() { FORBIDDEN } else { random.f32().to_bits() })
                .collect();
            let mut expected = scores.clone();
            apply_bitmask(&mut expected, &bitmask, FORBIDDEN);
            let mut masked = vec![7; scores.len()];
            let is_any_left = copy_masked(&mut masked, &scores, &bitmask);
            assert_eq!(masked, expected);
            assert_eq!(is_any_left, expected.iter().any(|&score| score != FORBIDDEN));
        }
    }
}
