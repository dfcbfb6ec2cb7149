//! A masked copy of a row of scores, for generation loops whose own scores must stay as they are.

use super::apply::Logit;

const FORBIDDEN: u32 = f32::NEG_INFINITY.to_bits();

/// Writes `scores`, the bit patterns of `f32`s, to `masked` with minus infinity for each that
/// `bitmask` forbids or does not reach. Says whether any score is left that is not minus infinity.
///
/// # Panics
/// If the two rows differ in length.
pub fn copy_masked(masked: &mut [u32], scores: &[u32], bitmask: &[u32]) -> bool {
    assert_eq!(masked.len(), scores.len());
    let covered = scores.len().min(bitmask.len() * 32);
    masked[covered..].fill(FORBIDDEN);
    let (targets, last_target) = masked[..covered].as_chunks_mut::<32>();
    let (sources, last_source) = scores[..covered].as_chunks::<32>();
    let mut is_any_left = false;
    for ((target, source), &word) in targets.iter_mut().zip(sources).zip(bitmask) {
        copy_block(target, source, word);
        is_any_left = is_any_left || (word != 0 && has_any(target));
    }
    if !last_source.is_empty() {
        copy_block(last_target, last_source, bitmask[sources.len()]);
    }
    is_any_left || has_any(last_target)
}

#[inline(always)]
fn copy_block(target: &mut [u32], source: &[u32], word: u32) {
    for ((target, source), byte) in
        target.chunks_mut(8).zip(source.chunks(8)).zip(word.to_le_bytes())
    {
        for ((target, source), keep) in
            target.iter_mut().zip(source).zip(u32::LANES[usize::from(byte)])
        {
            *target = (source ^ FORBIDDEN) & keep ^ FORBIDDEN;
        }
    }
}

fn has_any(scores: &[u32]) -> bool {
    scores.iter().any(|&score| score != FORBIDDEN)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::apply_bitmask;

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
