//! Writes minus infinity over the logits that a bitmask forbids.
//!
//! Logits are handled as their bit patterns, so one branch-free loop serves every float type, and
//! the compiler vectorises it: for the baseline (SSE2, NEON), and again for AVX2.

use std::ops::{BitAnd, BitOr, Not};

/// The bit pattern of a float.
pub trait Logit: Copy + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self> {
    /// All ones if bit `lane` of `word` is set, else zero.
    fn spread(word: u32, lane: usize) -> Self;
}

impl Logit for u16 {
    #[inline(always)]
    fn spread(word: u32, lane: usize) -> Self {
        // Testing within 16 bits keeps the vector's lanes as narrow as the logits.
        let half = if lane < 16 { word as u16 } else { (word >> 16) as u16 };
        if half & 1 << (lane % 16) != 0 { u16::MAX } else { 0 }
    }
}

impl Logit for u32 {
    #[inline(always)]
    fn spread(word: u32, lane: usize) -> Self {
        if word & 1 << lane != 0 { u32::MAX } else { 0 }
    }
}

/// Sets to `forbidden` each logit whose bit is 0, and each that lies past the end of `bitmask`.
pub fn apply_bitmask<T: Logit>(logits: &mut [T], bitmask: &[u32], forbidden: T) {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx2") {
        #[allow(unsafe_code)]
        // SAFETY: the function asks for AVX2 and nothing else, and this processor has it.
        return unsafe { apply_with_avx2(logits, bitmask, forbidden) };
    }
    apply_portably(logits, bitmask, forbidden);
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn apply_with_avx2<T: Logit>(logits: &mut [T], bitmask: &[u32], forbidden: T) {
    apply_portably(logits, bitmask, forbidden);
}

#[inline(always)]
fn apply_portably<T: Logit>(logits: &mut [T], bitmask: &[u32], forbidden: T) {
    let (covered, beyond) = logits.split_at_mut(logits.len().min(bitmask.len() * 32));
    beyond.fill(forbidden);
    let (blocks, rest) = covered.as_chunks_mut::<32>();
    if !rest.is_empty() {
        blend(rest, bitmask[blocks.len()], forbidden);
    }
    for (block, &word) in blocks.iter_mut().zip(bitmask) {
        blend(block, word, forbidden);
    }
}

#[inline(always)]
fn blend<T: Logit>(block: &mut [T], word: u32, forbidden: T) {
    for (lane, logit) in block.iter_mut().enumerate() {
        let keep = T::spread(word, lane);
        *logit = *logit & keep | forbidden & !keep;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<T: Logit + Eq + std::fmt::Debug>(make: impl Fn(u32) -> T) {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..200 {
            let word =
                |random: &mut fastrand::Rng| [0, u32::MAX, random.u32(..)][random.usize(..3)];
            let bitmask: Vec<u32> = (0..random.usize(..8)).map(|_| word(&mut random)).collect();
            let logits: Vec<T> = (0..length).map(|_| make(random.u32(..))).collect();
            let is_allowed = |t: usize| bitmask.get(t / 32).is_some_and(|w| w >> (t % 32) & 1 == 1);
            let expected: Vec<T> =
                (0..length).map(|t| if is_allowed(t) { logits[t] } else { make(7) }).collect();
            for apply in [apply_bitmask, apply_portably] {
                let mut masked = logits.clone();
                apply(&mut masked, &bitmask, make(7));
                assert_eq!(masked, expected);
            }
        }
    }

    #[test]
    fn both_paths_agree_with_a_plain_loop() {
        check(|bits| bits);
        check(|bits| bits as u16);
    }
}
