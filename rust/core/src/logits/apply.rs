//! Writes minus infinity over the logits that a bitmask forbids.
//!
//! Logits are handled as their bit patterns, so one branch-free loop serves every float type, and
//! the compiler vectorises it: for the baseline (SSE2, NEON), and again for AVX2.

use std::ops::{BitAnd, BitXor};

/// The bit pattern of a float.
pub trait Logit: Copy + BitAnd<Output = Self> + BitXor<Output = Self> + 'static {
    /// For each byte of a bitmask, all ones in the lanes that it allows. With the bits already
    /// spread out, masking is three vector instructions on any processor.
    const LANES: &[[Self; 8]; 256];
}

macro_rules! logit {
    ($bits:ty) => {
        impl Logit for $bits {
            const LANES: &[[Self; 8]; 256] = &{
                let (mut lanes, mut bit) = ([[0; 8]; 256], 0);
                while bit < 256 * 8 {
                    lanes[bit / 8][bit % 8] = <$bits>::MAX * ((bit / 8) >> (bit % 8) & 1) as $bits;
                    bit += 1;
                }
                lanes
            };
        }
    };
}

logit!(u16);
logit!(u32);

/// Sets to `forbidden` each logit whose bit is 0, and each that lies past the end of `bitmask`.
pub fn apply_bitmask<T: Logit>(logits: &mut [T], bitmask: &[u32], forbidden: T) {
    vectorised(
        #[inline(always)]
        || apply_portably(logits, bitmask, forbidden),
    );
}

/// Runs `kernel`, which must be inlined, as compiled for the widest vectors that we can use here.
#[inline(always)]
pub(super) fn vectorised<R>(kernel: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        #[allow(unsafe_code)]
        // SAFETY: the function asks for AVX2 and nothing else, and this processor has it.
        return unsafe { with_avx2(kernel) };
    }
    kernel()
}

/// Writes `block`, or else `target` itself, to `target` with `forbidden` where `word` has a 0.
#[inline(always)]
pub(super) fn mask_block<T: Logit>(
    target: &mut [T; 32],
    block: Option<&[T; 32]>,
    word: u32,
    forbidden: T,
) {
    for (index, byte) in word.to_le_bytes().into_iter().enumerate() {
        let logits = block.unwrap_or(target).as_chunks::<8>().0[index];
        let keep = T::LANES[usize::from(byte)];
        target.as_chunks_mut::<8>().0[index] =
            std::array::from_fn(|lane| (logits[lane] ^ forbidden) & keep[lane] ^ forbidden);
        // Left to itself the compiler vectorises across blocks instead, with slow gathers.
        std::hint::black_box(());
    }
}

#[inline(always)]
fn apply_portably<T: Logit>(logits: &mut [T], bitmask: &[u32], forbidden: T) {
    let (covered, beyond) = logits.split_at_mut(logits.len().min(bitmask.len() * 32));
    beyond.fill(forbidden);
    let (blocks, rest) = covered.as_chunks_mut::<32>();
    for (lane, logit) in rest.iter_mut().enumerate() {
        if bitmask[blocks.len()] >> lane & 1 == 0 {
            *logit = forbidden;
        }
    }
    for (block, &word) in blocks.iter_mut().zip(bitmask) {
        mask_block(block, None, word, forbidden);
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
