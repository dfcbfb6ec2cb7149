//! `multipleOf`, as an automaton whose states are remainders.

use super::super::decimal::Decimal;
use super::super::shape::Numbers;
use super::super::{Outcome, Refusal};
use super::Writer;
use super::numbers::digits;
use crate::error::limits;
use crate::expr::{ExprId, Exprs};

/// A number, and whether it must divide the value or must not.
type Divisor<'a> = (&'a Decimal, bool);

impl Writer<'_> {
    /// The texts that meet the steps of `numbers`, if those ask anything. They are to be
    /// intersected with a range, which sees to the sign and to leading zeros.
    pub(super) fn multiples(&mut self, numbers: &Numbers) -> Outcome<Option<ExprId>> {
        if numbers.steps.is_empty() && numbers.is_integer != Some(false) {
            return Ok(None);
        }
        let (one, is_integer) = (Decimal::from(1), numbers.is_integer == Some(true));
        let mut divisors =
            Vec::from_iter((numbers.is_integer == Some(false)).then_some((&one, false)));
        for step in numbers
            .steps
            .iter()
            .filter(|step| !(is_integer && step.divides && one.is_multiple_of(&step.size)))
        {
            divisors.push((&step.size, step.divides));
            if self.schemas.tolerate(step.keyword, Remainders::new(&divisors))?.is_none() {
                divisors.pop();
            }
        }
        if divisors.is_empty() {
            return Ok(None);
        }
        let remainders = Remainders::new(&divisors)?;
        self.schemas.spend(10 * remainders.modulus * (remainders.scale + 1))?;
        Ok(Some(remainders.texts(&mut self.exprs)))
    }
}

/// Reads a number as an integer, by moving its point `scale` places to the right, or by setting
/// aside `zeros` zeros at its end.
struct Remainders {
    scale: usize,
    zeros: u32,
    divisors: Vec<(usize, bool)>,
    modulus: usize,
}

impl Remainders {
    fn new(divisors: &[Divisor]) -> Outcome<Self> {
        let limit = limits::MULTIPLE_STATES;
        let too_large = || {
            Refusal::over_limit(format!(
                "needs over {limit} states to track its remainders, the limit"
            ))
        };
        let scale = divisors.iter().map(|divisor| divisor.0.scale()).max().unwrap_or(0);
        let scaled = |&(size, divides): &Divisor| {
            Some((usize::try_from(size.scaled(scale)?).ok()?, divides))
        };
        let mut divisors: Vec<_> =
            divisors.iter().map(scaled).collect::<Option<_>>().ok_or_else(too_large)?;
        let mut zeros = 0;
        while scale == 0 && divisors.iter().all(|&(size, divides)| divides && size % 10 == 0) {
            divisors.iter_mut().for_each(|divisor| divisor.0 /= 10);
            zeros += 1;
        }
        let common = |a: usize, &(b, _): &(usize, bool)| {
            (1..=limit).map(|n| a * n).find(|&n| n % b == 0).filter(|&n| n <= limit)
        };
        let modulus =
            divisors.iter().try_fold(1, common).filter(|modulus| modulus * (scale + 1) <= limit);
        Ok(Remainders { scale, zeros, divisors, modulus: modulus.ok_or_else(too_large)? })
    }

    /// Whether a number may end with this remainder, `places` digits short of the scale.
    fn accepts(&self, remainder: usize, places: usize) -> bool {
        let remainder = (0..places).fold(remainder, |remainder, _| remainder * 10 % self.modulus);
        self.divisors.iter().all(|&(size, divides)| (remainder % size == 0) == divides)
    }

    fn texts(&self, exprs: &mut Exprs) -> ExprId {
        let ending = |is_allowed| if is_allowed { ExprId::EMPTY } else { ExprId::NOTHING };
        let (zero, digit) = (digits(exprs, 0, 1), digits(exprs, 0, 10));
        let (point, zeros) = (exprs.char('.'), exprs.star(zero));
        // A digit other than 0 beyond the scale makes the number a multiple of nothing.
        let may_be_finer = self.divisors.iter().all(|divisor| !divisor.1);
        let parts = [ending(may_be_finer), zeros, digits(exprs, 1, 10), exprs.star(digit)];
        let finer = exprs.seq(parts);
        let last = |remainder| {
            let exact = if self.accepts(remainder, 0) { zeros } else { ExprId::NOTHING };
            exprs.alt([exact, finer])
        };
        let mut fractions = Vec::from_iter((0..self.modulus).map(last));
        for places in 1..=self.scale {
            let earlier = |remainder| {
                self.digit_or(exprs, remainder, &fractions, ending(self.accepts(remainder, places)))
            };
            fractions = (0..self.modulus).map(earlier).collect();
        }

        let set_aside = exprs.repeat(zero, self.zeros, Some(self.zeros));
        let ends = fractions.iter().enumerate().map(|(remainder, &fraction)| {
            let options =
                [exprs.seq([point, fraction]), ending(self.accepts(remainder, self.scale))];
            exprs.alt(options)
        });
        let ends = Vec::from_iter(ends);
        let states = Vec::from_iter((0..self.modulus).map(|_| exprs.rule()));
        for (remainder, &state) in states.iter().enumerate() {
            let end = exprs.seq([set_aside, ends[remainder]]);
            let body = self.digit_or(exprs, remainder, &states, end);
            exprs.define(state, body);
        }
        let (minus, just_zero) = (exprs.char('-'), exprs.seq([zero, ends[0]]));
        let parts = [exprs.optional(minus), exprs.alt([states[0], just_zero])];
        exprs.seq(parts)
    }

    /// A digit, then the member of `next` for the remainder that it leaves; or else `other`.
    fn digit_or(
        &self,
        exprs: &mut Exprs,
        remainder: usize,
        next: &[ExprId],
        other: ExprId,
    ) -> ExprId {
        let option = |digit: u8| {
            let class = digits(exprs, digit, digit + 1);
            exprs.seq([class, next[(remainder * 10 + usize::from(digit)) % self.modulus]])
        };
        let options = Vec::from_iter((0..10).map(option).chain([other]));
        exprs.alt(options)
    }
}
