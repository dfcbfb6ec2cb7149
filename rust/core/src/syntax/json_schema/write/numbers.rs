//! Numbers between bounds, compared with them digit by digit.

use super::super::Outcome;
use super::super::decimal::Decimal;
use super::super::shape::{Bound, Numbers};
use super::Writer;
use crate::expr::{CharSet, ExprId, Exprs};

/// Enough for every float.
const EXPONENT_DIGITS: u32 = 3;

impl Writer<'_> {
    /// The parts of the text of `value`.
    pub(super) fn constant(&mut self, value: &Decimal, is_integer: bool) -> Vec<ExprId> {
        let mut parts = Vec::from_iter(value.is_negative().then(|| self.exprs.char('-')));
        for (index, &digit) in value.digits().iter().enumerate() {
            parts.extend((index == value.point()).then(|| self.exprs.char('.')));
            parts.push(digits(&mut self.exprs, digit, digit + 1));
        }
        if !is_integer && value.scale() == 0 {
            let fraction = self.exprs.literal(".0");
            parts.push(self.exprs.optional(fraction));
        }
        parts
    }

    pub(super) fn numbers(&mut self, numbers: &Numbers) -> Outcome<ExprId> {
        let max_digits = self.schemas.options.max_digits;
        let has_fraction = numbers.is_integer != Some(true);
        let multiples = self.multiples(numbers)?;
        let is_natural = |low: &Bound| low.is_inclusive && low.value.is_zero();
        if numbers.high.is_none()
            && numbers.low.as_ref().is_none_or(is_natural)
            && multiples.is_none()
        {
            return Ok(self.unbounded(numbers.low.is_none(), has_fraction, max_digits));
        }

        let point = if has_fraction { self.exprs.char('.') } else { ExprId::NOTHING };
        let mut magnitudes = Magnitudes { exprs: &mut self.exprs, point };
        let mirrored = |bound: &Bound| Bound { value: bound.value.negated(), ..*bound };
        let floor = |low: Option<Bound>, is_inclusive| match low {
            Some(low) if low.value.is_zero() => {
                Bound { is_inclusive: is_inclusive && low.is_inclusive, ..low }
            }
            Some(low) if !low.value.is_negative() => low,
            _ => Bound { value: Decimal::zero(), is_inclusive },
        };
        let positive = magnitudes.between(&floor(numbers.low.clone(), true), numbers.high.as_ref());
        let low = floor(numbers.high.as_ref().map(mirrored), false);
        let negative = magnitudes.between(&low, numbers.low.as_ref().map(mirrored).as_ref());
        let minus = self.exprs.char('-');
        let negative = self.exprs.seq([minus, negative]);
        let mut conditions = vec![self.exprs.alt([positive, negative])];
        conditions.extend(multiples);
        conditions.extend(max_digits.map(|_| self.unbounded(true, has_fraction, max_digits)));
        Ok(self.exprs.and(conditions))
    }

    fn unbounded(&mut self, has_sign: bool, has_fraction: bool, max_digits: Option<u32>) -> ExprId {
        let exprs = &mut self.exprs;
        let digit = digits(exprs, 0, 10);
        let parts = [
            digits(exprs, 1, 10),
            exprs.repeat(digit, 0, max_digits.map(|max| max.saturating_sub(1))),
        ];
        let options = [digits(exprs, 0, 1), exprs.seq(parts)];
        let mut parts = vec![exprs.alt(options)];
        if has_sign {
            let minus = exprs.char('-');
            parts.insert(0, exprs.optional(minus));
        }
        if has_fraction {
            let fraction = [exprs.char('.'), exprs.repeat(digit, 1, max_digits)];
            let (letter, sign) =
                (exprs.class("eE".chars().collect()), exprs.class("+-".chars().collect()));
            let exponent_digits =
                max_digits.map_or(EXPONENT_DIGITS, |max| max.min(EXPONENT_DIGITS));
            let exponent =
                [letter, exprs.optional(sign), exprs.repeat(digit, 1, Some(exponent_digits))];
            for part in [&fraction[..], &exponent[..]] {
                let part = exprs.seq(part);
                parts.push(exprs.optional(part));
            }
        }
        exprs.seq(parts)
    }
}

/// A digit from `first` up to, but not including, `end`.
pub(super) fn digits(exprs: &mut Exprs, first: u8, end: u8) -> ExprId {
    if first >= end {
        return ExprId::NOTHING;
    }
    exprs.class(CharSet::range((b'0' + first).into(), (b'0' + end - 1).into()))
}

/// Numbers without a sign or an exponent. Its methods give the rest of a number from the digit at
/// `index` on, where `width` digits stand before the point.
struct Magnitudes<'a> {
    exprs: &'a mut Exprs,
    /// The decimal point, or `NOTHING` for integers.
    point: ExprId,
}

impl Magnitudes<'_> {
    /// `low` is not negative.
    fn between(&mut self, low: &Bound, high: Option<&Bound>) -> ExprId {
        let width = low.value.point();
        let mut options = Vec::new();
        if let Some(high) = high {
            if high.value < low.value {
                return ExprId::NOTHING;
            }
            if high.value.point() == width {
                return self.of_one_width(low, high);
            }
            options.push(self.of_one_width(&power_of_ten(high.value.point()), high));
        }
        options.push(self.at_least(low, 0));
        let digit = digits(self.exprs, 0, 10);
        let more =
            self.exprs.repeat(digit, width as u32, high.map(|high| high.value.point() as u32 - 2));
        let parts = [digits(self.exprs, 1, 10), more, self.free(width, width)];
        options.push(self.exprs.seq(parts));
        self.exprs.alt(options)
    }

    fn of_one_width(&mut self, low: &Bound, high: &Bound) -> ExprId {
        let (width, highs) = (low.value.point(), high.value.digits());
        let low_digit = |index: usize| low.value.digits().get(index).copied().unwrap_or(0);
        let may_end = |index| low.is_inclusive && index >= low.value.digits().len();
        let fork = (0..highs.len()).find(|&index| low_digit(index) != highs[index]);
        let mut rest = match fork {
            None if low.is_inclusive => self.at_most(high, highs.len()),
            None => ExprId::NOTHING,
            Some(index) => {
                let (first, last) = (low_digit(index), highs[index]);
                let ways = [
                    (first, first + 1, self.at_least(low, index + 1)),
                    (first + 1, last, self.free(width, index + 1)),
                    (last, last + 1, self.at_most(high, index + 1)),
                ];
                self.step(width, index, may_end(index), &ways)
            }
        };
        for index in (0..fork.unwrap_or(highs.len())).rev() {
            rest =
                self.step(width, index, may_end(index), &[(highs[index], highs[index] + 1, rest)]);
        }
        rest
    }

    /// So far the digits have been those of `low`.
    fn at_least(&mut self, low: &Bound, index: usize) -> ExprId {
        let (width, lows) = (low.value.point(), low.value.digits());
        let end = lows.len().max(index);
        let mut rest = self.free(width, end);
        if !low.is_inclusive {
            let parts = [
                self.lead(width, end),
                self.zeros(0),
                digits(self.exprs, 1, 10),
                self.free(width, end + 1),
            ];
            rest = self.exprs.seq(parts);
        }
        for (index, &digit) in lows.iter().enumerate().skip(index).rev() {
            let ways = [(digit, digit + 1, rest), (digit + 1, 10, self.free(width, index + 1))];
            rest = self.step(width, index, false, &ways);
        }
        rest
    }

    /// So far the digits have been those of `high`.
    fn at_most(&mut self, high: &Bound, index: usize) -> ExprId {
        let (width, highs) = (high.value.point(), high.value.digits());
        let parts = [self.lead(width, highs.len()), self.zeros(1)];
        let zeros = self.exprs.seq(parts);
        let mut rest = if high.is_inclusive { self.exprs.optional(zeros) } else { ExprId::NOTHING };
        for (index, &digit) in highs.iter().enumerate().skip(index).rev() {
            let ways = [(digit, digit + 1, rest), (0, digit, self.free(width, index + 1))];
            rest = self.step(width, index, index >= width, &ways);
        }
        rest
    }

    fn free(&mut self, width: usize, index: usize) -> ExprId {
        let digit = digits(self.exprs, 0, 10);
        let Some(left) = width.checked_sub(index) else { return self.exprs.star(digit) };
        let parts = [self.point, self.exprs.plus(digit)];
        let fraction = self.exprs.seq(parts);
        let parts = [
            self.exprs.repeat(digit, left as u32, Some(left as u32)),
            self.exprs.optional(fraction),
        ];
        self.exprs.seq(parts)
    }

    /// One digit, by one of `ways`: a range of digits, and what follows them.
    fn step(
        &mut self,
        width: usize,
        index: usize,
        may_end: bool,
        ways: &[(u8, u8, ExprId)],
    ) -> ExprId {
        let way = |&(first, end, rest): &(u8, u8, ExprId)| {
            let digit = digits(self.exprs, first, end);
            self.exprs.seq([digit, rest])
        };
        let ways = Vec::from_iter(ways.iter().map(way));
        let parts = [self.lead(width, index), self.exprs.alt(ways)];
        let more = self.exprs.seq(parts);
        if may_end { self.exprs.optional(more) } else { more }
    }

    /// What stands just before the digit at `index`.
    fn lead(&self, width: usize, index: usize) -> ExprId {
        if index == width { self.point } else { ExprId::EMPTY }
    }

    fn zeros(&mut self, min: u32) -> ExprId {
        let zero = digits(self.exprs, 0, 1);
        self.exprs.repeat(zero, min, None)
    }
}

/// The least number with `width` digits, for a width above 1.
fn power_of_ten(width: usize) -> Bound {
    let value = Decimal::parse(&format!("1e{}", width - 1)).expect("a bound has as many digits");
    Bound { value, is_inclusive: true }
}
