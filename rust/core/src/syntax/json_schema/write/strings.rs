//! Strings, and the keys of objects.

use super::super::Outcome;
use super::super::pattern::Pattern;
use super::super::shape::{Count, Strings};
use super::Writer;
use crate::expr::{CharSet, Expr, ExprId};

/// Closing an operand takes a pass over the whole pattern.
const MOST_OPERANDS: usize = 32;

impl Writer<'_> {
    pub(super) fn strings(&mut self, strings: &Strings) -> Outcome<ExprId> {
        self.quoted(strings, &CharSet::any())
    }

    /// Validators differ on how `.` and `$` treat line ends, so no key may use one to slip past a
    /// pattern.
    pub(super) fn key(&mut self, strings: &Strings) -> Outcome<ExprId> {
        if strings.unmatched.is_empty() {
            return self.strings(strings);
        }
        self.quoted(strings, &CharSet::from_iter("\n\r\u{2028}\u{2029}".chars()).negated())
    }

    /// Where no pattern says what the characters are, they come from `alphabet`.
    fn quoted(&mut self, strings: &Strings, alphabet: &CharSet) -> Outcome<ExprId> {
        let quote = self.exprs.char('"');
        let body = match &strings.only {
            Some(texts) => self.listed(texts)?,
            None => self.described(strings, alphabet, quote)?,
        };
        Ok(self.exprs.seq([quote, body]))
    }

    /// One of `texts`, and the closing quote.
    fn listed(&mut self, texts: &[&str]) -> Outcome<ExprId> {
        if texts.is_empty() {
            return Ok(ExprId::NOTHING);
        }
        self.schemas.spend(texts.len())?;
        let spelt = texts.iter().map(|text| self.speller.closed(&mut self.exprs, text)).collect();
        Ok(self.exprs.prefix_tree(spelt))
    }

    /// Every operand holds the closing quote, where alone an excluded text differs from the rest.
    fn described(
        &mut self,
        strings: &Strings,
        alphabet: &CharSet,
        quote: ExprId,
    ) -> Outcome<ExprId> {
        let mut length = strings.length;
        let mut kept = Vec::new();
        for &id in &strings.matched {
            let pattern = self.schemas.pattern(id).clone();
            length = beyond(length, pattern.length());
            let fitted =
                (length != Count::default()).then(|| pattern.with_length(length)).flatten();
            kept.push(self.closed_pattern(fitted.as_ref().unwrap_or(&pattern), quote)?);
            if fitted.is_some() {
                length = Count::default();
            }
        }
        let mut removed = vec![self.listed(&strings.except)?];
        for &id in &strings.unmatched {
            let pattern = self.schemas.pattern(id).clone();
            removed.push(self.closed_pattern(&pattern, quote)?);
        }
        let removed = self.exprs.alt(removed);
        if kept.is_empty() || length != Count::default() {
            let character = match kept.is_empty() && removed == ExprId::NOTHING {
                true => self.speller.any(&mut self.exprs),
                false => self.speller.one_of(&mut self.exprs, alphabet),
            };
            let characters = self.exprs.repeat(character, length.min, length.max);
            kept.push(self.exprs.seq([characters, quote]));
        }
        let kept = self.exprs.and(kept);
        Ok(self.exprs.minus(kept, removed))
    }

    fn closed_pattern(&mut self, pattern: &Pattern, quote: ExprId) -> Outcome<ExprId> {
        self.schemas.spend(pattern.size() / 4)?;
        // Each operand is closed by itself, so that it and a length are operands of one product.
        let (mut all, mut none, mut pending) = (Vec::new(), Vec::new(), vec![pattern.root]);
        let mut close = |part| {
            let spell = |exprs: &mut _, set: &_| self.speller.one_of(exprs, set);
            let body = self.exprs.import_with(&pattern.exprs, part, spell);
            self.exprs.seq([body, quote])
        };
        while let Some(part) = pending.pop() {
            match &pattern.exprs[part] {
                _ if all.len() + none.len() + pending.len() >= MOST_OPERANDS => {
                    all.push(close(part))
                }
                Expr::And(parts) if parts.len() <= MOST_OPERANDS => pending.extend(parts.iter()),
                &Expr::Minus([kept, removed]) => {
                    pending.push(kept);
                    none.push(close(removed));
                }
                _ => all.push(close(part)),
            }
        }
        let (all, none) = (self.exprs.and(all), self.exprs.alt(none));
        Ok(self.exprs.minus(all, none))
    }
}

/// The bounds of `asked` that `known` does not already imply.
fn beyond(asked: Count, known: Count) -> Count {
    let min = if asked.min > known.min { asked.min } else { 0 };
    Count { min, max: asked.max.filter(|&max| known.max.is_none_or(|known| known > max)) }
}
