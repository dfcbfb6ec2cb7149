//! Coarse kinds of bytes, few enough that a trie node can list those below it in one word.

use crate::expr::ByteSet;

/// A set of kinds. Letters of one case, digits and rare control codes are one kind each, and every
/// other ASCII byte is its own. The bytes that begin longer characters go by their low four bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Kinds(u64);

const KIND_OF_ASCII: [u8; 128] = {
    let (mut kinds, mut byte, mut next) = ([0; 128], 0u8, FIRST_SINGLE as u8 - 1);
    while byte < 128 {
        kinds[byte as usize] = match byte {
            b'a'..=b'z' => 2,
            b'A'..=b'Z' => 3,
            b'0'..=b'9' => 4,
            b' '..=b'~' | b'\t' | b'\n' | b'\r' | 0x7F => {
                next += 1;
                next
            }
            _ => 5,
        };
        byte += 1;
    }
    kinds
};

/// The kinds between these two are single bytes.
const FIRST_SINGLE: u32 = 7;
const FIRST_LEADING: u32 = 48;

impl Kinds {
    /// Characters beyond ASCII, the last of which may be unfinished.
    pub const NON_ASCII: Kinds = Kinds(1 | u64::MAX << FIRST_LEADING);
    /// Bytes that are no UTF-8 when read from a character's start.
    const MALFORMED: Kinds = Kinds(2);

    pub fn of_byte(byte: u8) -> Self {
        Kinds(match byte {
            ..0x80 => 1 << KIND_OF_ASCII[usize::from(byte)],
            0x80..0xC0 => 1,
            0xC0.. => 1 << FIRST_LEADING << (byte & 15),
        })
    }

    /// What a whole key adds to the kinds of its bytes.
    pub fn of_key(key: &[u8]) -> Self {
        let is_malformed =
            !key.is_ascii() && str::from_utf8(key).is_err_and(|error| error.error_len().is_some());
        if is_malformed { Self::MALFORMED } else { Self::default() }
    }

    /// The kinds of ASCII bytes that lie wholly in `bytes`.
    pub fn covered_by(bytes: ByteSet) -> Self {
        let missing = (0..128).filter(|&byte| !bytes.contains(byte)).map(Self::of_byte);
        Kinds(!missing.fold(Self::NON_ASCII.with(Self::MALFORMED), Self::with).0)
    }

    /// Roughly how much of a vocabulary is made of these.
    pub fn breadth(self) -> u32 {
        self.0.count_ones() + if Self::of_byte(b'a').are_among(self) { 64 } else { 0 }
    }

    pub fn with(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }

    pub fn meet(self, others: Kinds) -> bool {
        self.0 & others.0 != 0
    }

    #[inline]
    pub fn are_among(self, others: Kinds) -> bool {
        self.0 & !others.0 == 0
    }
}
