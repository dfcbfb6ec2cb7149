//! A rough set of first bytes, small enough to keep in every term and every node of a trie.

use std::ops::BitOr;

/// It may seem to hold more bytes than were put in, never fewer. So where two don't meet, no token
/// below a node fits a term, and neither need be opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Initials(u32);

/// It stands for itself and all higher bytes.
const HIGHEST: u8 = 0x7F;
const FIRST_SIGN_BIT: u32 = 6;

/// Signs get most of the bits, since tokens and grammars branch most at those.
const BIT_OF_BYTE: [u32; HIGHEST as usize + 1] = {
    let (mut bits, mut byte, mut signs) = ([0; HIGHEST as usize + 1], 0, 0);
    while byte <= HIGHEST {
        let place = match byte {
            b'a'..=b'z' => 0,
            b'A'..=b'Z' => 1,
            b'0'..=b'9' => 2,
            b' ' => 3,
            ..b' ' => 4,
            HIGHEST => 5,
            _ => {
                signs += 1;
                FIRST_SIGN_BIT + signs % (u32::BITS - FIRST_SIGN_BIT)
            }
        };
        bits[byte as usize] = 1 << place;
        byte += 1;
    }
    bits
};

impl Initials {
    pub const ALL: Initials = Initials(u32::MAX);

    #[inline]
    pub fn of_byte(byte: u8) -> Self {
        Initials(BIT_OF_BYTE[usize::from(byte.min(HIGHEST))])
    }

    #[inline]
    pub fn of_range(first: u8, last: u8) -> Self {
        (first.min(HIGHEST)..=last.min(HIGHEST)).map(Self::of_byte).collect()
    }

    #[inline]
    pub fn meet(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }
}

impl BitOr for Initials {
    type Output = Self;

    #[inline]
    fn bitor(self, others: Self) -> Self {
        Initials(self.0 | others.0)
    }
}

impl FromIterator<Initials> for Initials {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Initials>>(all: I) -> Self {
        all.into_iter().fold(Self::default(), Self::bitor)
    }
}
