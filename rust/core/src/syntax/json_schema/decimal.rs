//! Exact decimal numbers, as far as bounds and multiples need them.

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::error::limits;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Decimal {
    is_negative: bool,
    /// The digits before the point, at least one, then those after it, without zeros at the end.
    digits: SmallVec<[u8; 16]>,
    point: usize,
}

impl Decimal {
    pub fn zero() -> Self {
        Self::from(0)
    }

    /// Reads a JSON number, unless it has too many digits when written without an exponent.
    pub fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let mantissa = mantissa.trim_start_matches('-');
        let all = mantissa.bytes().filter(u8::is_ascii_digit).map(|digit| digit - b'0');
        let point = mantissa.find('.').unwrap_or(mantissa.len()) as isize
            + exponent.parse::<i16>().ok()? as isize;
        let mut digits: SmallVec<_> =
            std::iter::repeat_n(0, (1 - point).max(0) as usize).chain(all).collect();
        let mut point = point.max(1) as usize;
        let significant = digits.iter().rposition(|&digit| digit != 0).map_or(0, |last| last + 1);
        digits.resize(point.max(significant), 0);
        let zeros = digits[..point - 1].iter().take_while(|&&digit| digit == 0).count();
        digits.drain(..zeros);
        point -= zeros;
        let is_negative = text.starts_with('-') && significant > 0;
        (digits.len() <= limits::NUMBER_DIGITS).then_some(Decimal { is_negative, digits, point })
    }

    pub fn digits(&self) -> &[u8] {
        &self.digits
    }

    /// How many digits stand before the point.
    pub fn point(&self) -> usize {
        self.point
    }

    /// How many digits stand after the point.
    pub fn scale(&self) -> usize {
        self.digits.len() - self.point
    }

    pub fn is_negative(&self) -> bool {
        self.is_negative
    }

    pub fn is_zero(&self) -> bool {
        self.digits[..] == [0]
    }

    pub fn negated(&self) -> Self {
        Decimal { is_negative: !self.is_negative && !self.is_zero(), ..self.clone() }
    }

    /// The digits of the magnitude times ten to the power of `scale`, which is at least its own.
    fn shifted(&self, scale: usize) -> impl Iterator<Item = u8> {
        self.digits.iter().copied().chain(std::iter::repeat_n(0, scale - self.scale()))
    }

    /// The magnitude times ten to the power of `scale`, if that is whole and fits.
    pub fn scaled(&self, scale: usize) -> Option<u64> {
        let append = |sum: u64, digit: u8| sum.checked_mul(10)?.checked_add(digit.into());
        if scale < self.scale() { None } else { self.shifted(scale).try_fold(0, append) }
    }

    /// The part before the point, if it fits.
    pub fn truncated(&self) -> Option<i64> {
        let whole = Decimal { digits: self.digits[..self.point].into(), ..*self };
        let magnitude = i64::try_from(whole.scaled(0)?).ok()?;
        Some(if self.is_negative { -magnitude } else { magnitude })
    }

    /// `step` must fit [`Self::scaled`] at its own scale, and not be zero.
    pub fn is_multiple_of(&self, step: &Decimal) -> bool {
        let modulus = u128::from(step.scaled(step.scale()).unwrap_or(u64::MAX));
        let append = |rest: u128, digit: u8| (rest * 10 + u128::from(digit)) % modulus;
        self.scale() <= step.scale() && self.shifted(step.scale()).fold(0, append) == 0
    }
}

impl From<i64> for Decimal {
    fn from(value: i64) -> Self {
        let digits: SmallVec<_> =
            value.unsigned_abs().to_string().bytes().map(|digit| digit - b'0').collect();
        Decimal { is_negative: value < 0, point: digits.len(), digits }
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let magnitude = (self.point, &self.digits).cmp(&(other.point, &other.digits));
        other.is_negative.cmp(&self.is_negative).then(if self.is_negative {
            magnitude.reverse()
        } else {
            magnitude
        })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
