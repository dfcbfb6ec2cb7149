//! A masked copy of a row of scores, for generation loops whose own scores must stay as they are.

use super::apply::{apply_bitmask, mask_block, vectorised};

const FORBIDDEN: u32 = f32::NEG_INFINITY.to_bits();

/// Writes `scores`, the bit patterns of `f32`s, to `masked` with minus infinity for each that
/// `bitmask` forbids or does not reach. Says whether any score is left that is not minus infinity.
///
/// # Panics
/// If the two rows differ in length.
pub fn copy_masked(masked: &mut [u32], scores: &[u32], bitmask: &[u32]) -> bool {
    assert_eq!(masked.len(), scores.len());
    let whole = scores.len().min(bitmask.len() * 32) / 32;
    let (targets, last) = masked.split_at_mut(whole * 32);
    last.copy_from_slice(&scores[whole * 32..]);
    apply_bitmask(last, &bitmask[whole..], FORBIDDEN);
    let blocks = targets.as_chunks_mut().0.iter_mut().zip(scores.as_chunks().0).zip(bitmask);
    vectorised(
        #[inline(always)]
        || {
            let mut is_any_left = has_any(last);
            for ((target, source), &word) in blocks {
                mask_block(target, Some(source), word, FORBIDDEN);
                is_any_left = is_any_left || (word != 0 && has_any(target));
            }
            is_any_left
        },
    )
}

fn has_any(scores: &[u32]) -> bool {
    scores.iter().any(|&score| score != FORBIDDEN)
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
