//! Strings, and the keys of objects.

use std::borrow::Cow;
use std::sync::LazyLock;

use super::super::Outcome;
use super::super::pattern::Pattern;
use super::super::schemas::{PatternId, PatternName};
use super::super::shape::{Count, Strings};
use super::super::style::Quotes;
use super::Writer;
use super::escapes::Quote;
use crate::error::{Error, Kind};
use crate::expr::{CharSet, Expr, ExprId};
use crate::syntax::free_text::{false_starts, spoilt};

/// Closing an operand takes a pass over the whole pattern.
const MOST_OPERANDS: usize = 32;

/// The steps that joining the sides of a guest counts as.
const GUEST_WORK: usize = 1000;

/// The characters of an undeclared key that has no quotes. No notation gives them a meaning.
static BARE_KEY: LazyLock<CharSet> =
    LazyLock::new(|| CharSet::of_pattern(r"[0-9A-Za-z_.$@\x{C0}-\x{1FFF}\x{3040}-\x{D7FF}-]"));

impl<'a> Writer<'a> {
    pub(super) fn strings(&mut self, strings: &Strings<'a>) -> Outcome<ExprId> {
        let (style, any) = (self.style, CharSet::any());
        if let Quotes::Marker(quote) = &style.quotes {
            let (text, quote) = (self.raw(strings, &[quote], quote)?, self.exprs.marker(quote));
            return Ok(self.exprs.seq([quote, text, quote]));
        }
        let strings = &*self.under_options(strings)?;
        let mut options = vec![self.quoted(strings, &any, Quote::Double)?];
        if style.quotes != Quotes::Json {
            options.push(self.quoted(strings, &any, Quote::Single)?);
        }
        Ok(self.exprs.alt(options))
    }

    /// A string without quotes or escapes, in which none of `stops` occurs before `closing` does.
    pub(super) fn raw(
        &mut self,
        strings: &Strings<'a>,
        stops: &[impl AsRef<str>],
        closing: &str,
    ) -> Outcome<ExprId> {
        let endings = false_starts(stops, closing)?;
        let mut strings = self.under_options(strings)?.into_owned();
        let Some(texts) = &mut strings.only else {
            let text = self.quoted(&strings, &CharSet::any(), Quote::None)?;
            let removed = spoilt(&mut self.exprs, stops, &endings);
            return Ok(self.exprs.minus(text, removed));
        };
        texts.retain(|text| {
            !stops.iter().any(|stop| text.contains(stop.as_ref()))
                && !endings.iter().any(|ending| text.ends_with(ending))
        });
        self.listed(texts, Quote::None)
    }

    /// `strings`, with what the options ask of every string value.
    fn under_options<'s>(&mut self, strings: &'s Strings<'a>) -> Outcome<Cow<'s, Strings<'a>>> {
        let mut strings = Cow::Borrowed(strings);
        let excluded = self.schemas.options.excluded;
        if strings.only.is_none() {
            let free =
                if strings.matched.is_empty() { PatternName::Strings } else { PatternName::Ban };
            for name in [free, PatternName::Unexcluded] {
                if let Some(pattern) = self.schemas.pattern_named(name)? {
                    strings.to_mut().matched.push(pattern);
                }
            }
        } else if !excluded.is_empty() {
            let is_clean = |text: &&str| !excluded.iter().any(|string| text.contains(string));
            strings.to_mut().only.iter_mut().for_each(|texts| texts.retain(is_clean));
        }
        Ok(strings)
    }

    /// Validators differ on how `.` and `$` treat line ends, so no key may use one to slip past a
    /// pattern.
    pub(super) fn key(&mut self, strings: &Strings, quote: Quote) -> Outcome<ExprId> {
        let mut strings = Cow::Borrowed(strings);
        if let Some(pattern) = self.schemas.pattern_named(PatternName::Unexcluded)? {
            strings.to_mut().matched.push(pattern);
        }
        if quote == Quote::None {
            strings.to_mut().length = strings.length.meet(Count::at_least(1));
            let (key, character) =
                (self.quoted(&strings, &BARE_KEY, quote)?, self.exprs.class(BARE_KEY.clone()));
            let run = self.exprs.plus(character);
            return Ok(if strings.matched.is_empty() { key } else { self.exprs.and([key, run]) });
        }
        if strings.unmatched.is_empty() {
            return self.quoted(&strings, &CharSet::any(), quote);
        }
        self.quoted(&strings, &CharSet::from_iter("\n\r\u{2028}\u{2029}".chars()).negated(), quote)
    }

    /// Where no pattern says what the characters are, they come from `alphabet`.
    fn quoted(&mut self, strings: &Strings, alphabet: &CharSet, quote: Quote) -> Outcome<ExprId> {
        let opening = quote.write(&mut self.exprs);
        let body = match &strings.only {
            Some(texts) => self.listed(texts, quote)?,
            None => self.described(strings, alphabet, quote)?,
        };
        Ok(self.exprs.seq([opening, body]))
    }

    /// One of `texts`, and the closing quote.
    fn listed(&mut self, texts: &[&str], quote: Quote) -> Outcome<ExprId> {
        if texts.is_empty() {
            return Ok(ExprId::NOTHING);
        }
        self.schemas.spend(texts.len())?;
        let spelt =
            texts.iter().map(|text| self.speller.closed(&mut self.exprs, text, quote)).collect();
        Ok(self.exprs.prefix_tree(spelt))
    }

    /// Every operand holds the closing quote, where alone an excluded text differs from the rest.
    fn described(
        &mut self,
        strings: &Strings,
        alphabet: &CharSet,
        quote: Quote,
    ) -> Outcome<ExprId> {
        let mut length = strings.length;
        if quote == Quote::Double
            && let Some(guest) = self.as_one_guest(strings)?
        {
            let closing = quote.write(&mut self.exprs);
            return Ok(self.exprs.seq([guest, closing]));
        }
        let mut kept = Vec::new();
        for &id in &strings.matched {
            let pattern = self.schemas.pattern(id).clone();
            length = beyond(length, pattern.length());
            let fitted =
                (length != Count::default()).then(|| pattern.with_length(length)).flatten();
            kept.push(match fitted {
                Some(fitted) => {
                    length = Count::default();
                    self.closed_pattern(&fitted, quote)?
                }
                None => self.known_pattern(id, quote)?,
            });
        }
        let mut removed = vec![self.listed(&strings.except, quote)?];
        for &id in &strings.unmatched {
            removed.push(self.known_pattern(id, quote)?);
        }
        let removed = self.exprs.alt(removed);
        if kept.is_empty() || length != Count::default() {
            let is_free = kept.is_empty() && removed == ExprId::NOTHING;
            let character =
                match is_free && quote == Quote::Double && self.style.quotes == Quotes::Json {
                    true => self.speller.any(&mut self.exprs),
                    false => self.speller.one_of(&mut self.exprs, alphabet, quote),
                };
            let parts = [
                self.exprs.repeat(character, length.min, length.max),
                quote.write(&mut self.exprs),
            ];
            kept.push(self.exprs.seq(parts));
        }
        let kept = self.exprs.and(kept);
        Ok(self.exprs.minus(kept, removed))
    }

    /// A guest can't run inside an intersection, so it takes in the string's length and other patterns.
    fn as_one_guest(&mut self, strings: &Strings) -> Outcome<Option<ExprId>> {
        let Strings { matched, length, .. } = strings;
        let is_joined = matched.len() > 1 || *length != Count::default();
        let has_guest = matched.iter().any(|&id| self.schemas.pattern(id).is_guest());
        if !is_joined || !has_guest || !strings.except.is_empty() || !strings.unmatched.is_empty() {
            return Ok(None);
        }
        let key = (matched.clone(), *length);
        if let Some(&known) = self.speller.guests.get(&key) {
            return Ok(Some(known));
        }
        let patterns = Vec::from_iter(matched.iter().map(|&id| &**self.schemas.pattern(id)));
        let guest = match Pattern::joined(&patterns, *length) {
            Ok(guest) if guest.is_guest() => guest,
            Err(Error::Constraint(fault)) if fault.kind == Kind::Empty => {
                return Ok(Some(ExprId::NOTHING));
            }
            _ => return Ok(None),
        };
        self.schemas.spend(GUEST_WORK)?;
        let character = self.speller.one_of(&mut self.exprs, &CharSet::any(), Quote::Double);
        let mut parts = vec![self.exprs.repeat(character, length.min, length.max)];
        for &id in matched {
            if !self.speller.unclosed.contains_key(&id) {
                let pattern = self.schemas.pattern(id).clone();
                self.schemas.spend(pattern.size() / 4)?;
                let spelt = self.spelt(&pattern, pattern.root, Quote::Double);
                self.speller.unclosed.insert(id, spelt);
            }
            parts.push(self.speller.unclosed[&id]);
        }
        let body = self.exprs.and(parts);
        let guest = guest.as_guest(&mut self.exprs, body, true);
        Ok(Some(*self.speller.guests.entry(key).or_insert(guest)))
    }

    fn spelt(&mut self, pattern: &Pattern, part: ExprId, quote: Quote) -> ExprId {
        let spell = |exprs: &mut _, set: &_| self.speller.one_of(exprs, set, quote);
        self.exprs.import_with(&pattern.exprs, part, quote == Quote::Double, spell)
    }

    fn known_pattern(&mut self, id: PatternId, quote: Quote) -> Outcome<ExprId> {
        if let Some(&known) = self.speller.patterns.get(&(id, quote)) {
            return Ok(known);
        }
        let text = self.closed_pattern(&self.schemas.pattern(id).clone(), quote)?;
        self.speller.patterns.insert((id, quote), text);
        Ok(text)
    }

    fn closed_pattern(&mut self, pattern: &Pattern, quote: Quote) -> Outcome<ExprId> {
        self.schemas.spend(pattern.size() / 4)?;
        // Each operand is closed by itself, so that it and a length are operands of one product.
        let (mut all, mut none, mut pending) = (Vec::new(), Vec::new(), vec![pattern.root]);
        let mut close = |part| {
            let body = self.spelt(pattern, part, quote);
            let closing = quote.write(&mut self.exprs);
            self.exprs.seq([body, closing])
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
