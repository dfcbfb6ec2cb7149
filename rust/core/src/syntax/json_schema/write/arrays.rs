//! Arrays.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::super::Outcome;
use super::super::decimal::Decimal;
use super::super::schemas::SchemaId;
use super::super::shape::{Arrays, Count, Numbers, Shape, Strings};
use super::super::style::{Framing, Quotes};
use super::{Marks, Writer};
use crate::error::limits;
use crate::expr::ExprId;

/// How far an array has come: its length and each tally, as far as they still make a difference.
type Progress = (usize, Vec<u32>);

impl<'a> Writer<'a> {
    pub(super) fn arrays(&mut self, arrays: &Arrays) -> Outcome<ExprId> {
        if arrays.length.is_empty() {
            return Ok(ExprId::NOTHING);
        }
        let marks = match self.inner_framing() {
            Some(framing @ Framing { around_items: Some([opening, _]), .. }) => {
                self.framed_marks(framing, opening)
            }
            _ => self.bracket_marks('[', ']'),
        };
        let items = if arrays.tallies.is_empty() {
            self.items(arrays, marks)?
        } else {
            self.tallied_items(arrays, marks)?
        };
        let may_be_empty =
            arrays.length.min == 0 && arrays.tallies.iter().all(|tally| tally.count.min == 0);
        let text = self.container(marks, may_be_empty, items);
        let is_short = |length: usize| {
            arrays.item(length) == SchemaId::NONE || arrays.length.max == Some(length as u32)
        };
        let Some(keyword) = arrays.unique.or(arrays.not_unique) else { return Ok(text) };
        if is_short(0) || is_short(1) {
            return Ok(if arrays.unique.is_some() { text } else { ExprId::NOTHING });
        }
        let Some(values) = self.possible_items(arrays)? else {
            let limit = limits::UNIQUE_VALUES;
            let reason = format!(
                "can be enforced only on items drawn from at most {limit} strings, numbers, booleans or null"
            );
            return self.schemas.give_up(keyword, reason).map(|()| text);
        };
        // An exclusion could not follow the special tokens in markers.
        if self.style.nests() || matches!(self.style.quotes, Quotes::Marker(_)) {
            if arrays.unique.is_none() || !arrays.prefix.is_empty() || !arrays.tallies.is_empty() {
                let reason = "can be enforced in this style only on a plain list";
                return self.schemas.give_up(keyword, reason).map(|()| text);
            }
            let items = self.distinct_items(&values, arrays.length, marks)?;
            return Ok(self.container(marks, may_be_empty, items));
        }
        let repeating = self.repeating(&values)?;
        Ok(match arrays.unique {
            Some(_) if arrays.length.min as usize > values.len() => ExprId::NOTHING,
            Some(_) => self.exprs.minus(text, repeating),
            None => self.exprs.and([text, repeating]),
        })
    }

    fn item(&mut self, schema: SchemaId) -> Outcome<ExprId> {
        self.value(schema).map(|value| self.as_item(value))
    }

    pub(super) fn as_item(&mut self, value: ExprId) -> ExprId {
        let around = self.inner_framing().and_then(|framing| framing.around_items.as_ref());
        let Some([_, closing]) = around else { return value };
        let closing = self.exprs.marker(closing);
        self.exprs.seq([value, closing])
    }

    /// One item or more, and the closing bracket.
    fn items(&mut self, arrays: &Arrays, marks: Marks) -> Outcome<ExprId> {
        let fixed =
            arrays.prefix.len().min(arrays.length.max.map_or(usize::MAX, |max| max as usize));
        self.schemas.spend(fixed)?;
        let mut rest = ExprId::NOTHING;
        if let Some(more) = arrays.length.less(fixed as u32 + 1) {
            let item = self.item(arrays.rest)?;
            let another = self.exprs.seq([marks.comma, item, marks.space]);
            let parts =
                [item, marks.space, self.exprs.repeat(another, more.min, more.max), marks.close];
            rest = self.exprs.seq(parts);
        }
        for index in (0..fixed).rev() {
            let item = self.item(arrays.prefix[index])?;
            let after = self.close_or_go_on(marks, arrays.length.contains(index + 1), rest);
            rest = self.exprs.seq([item, after]);
        }
        Ok(rest)
    }

    /// As [`Self::items`], under `contains`. Progress never goes back, so the only cycles are an
    /// item that changes nothing, and the states can be written from the last to the first.
    fn tallied_items(&mut self, arrays: &Arrays, marks: Marks) -> Outcome<ExprId> {
        let start: Progress = (0, vec![0; arrays.tallies.len()]);
        let mut moves = BTreeMap::new();
        let mut pending = vec![start.clone()];
        while let Some(progress) = pending.pop() {
            if let Entry::Vacant(entry) = moves.entry(progress) {
                let found = self.next_items(arrays, entry.key())?;
                pending.extend(entry.insert(found).iter().map(|(_, next)| next.clone()));
            }
        }
        let mut written = BTreeMap::<&Progress, ExprId>::new();
        let is_complete = |(length, counts): &Progress| {
            let mut tallies = arrays.tallies.iter().zip(counts);
            arrays.length.contains(*length)
                && tallies.all(|(tally, &count)| tally.count.contains(count as usize))
        };
        for (progress, moves) in moves.iter().rev() {
            let (mut idle, mut onward) = (Vec::new(), Vec::new());
            for (schema, next) in moves {
                let item = self.item(*schema)?;
                let more = written.get(next).copied().unwrap_or(ExprId::NOTHING);
                let after = self.close_or_go_on(marks, is_complete(next), more);
                onward.push(self.exprs.seq([item, after]));
                idle.extend(
                    (next == progress).then(|| self.exprs.seq([item, marks.space, marks.comma])),
                );
            }
            let idle = self.exprs.alt(idle);
            let parts = [self.exprs.star(idle), self.exprs.alt(onward)];
            written.insert(progress, self.exprs.seq(parts));
        }
        Ok(written[&start])
    }

    /// The kinds of item that may come next, each with where it leads.
    fn next_items(
        &mut self,
        arrays: &Arrays,
        (length, counts): &Progress,
    ) -> Outcome<Vec<(SchemaId, Progress)>> {
        if arrays.length.max == Some(*length as u32) {
            return Ok(Vec::new());
        }
        let marks = arrays.tallies.iter().map(|tally| tally.start);
        let horizon = marks.fold(arrays.prefix.len().max(arrays.length.min as usize), usize::max);
        let next_length =
            if arrays.length.max.is_some() { length + 1 } else { horizon.min(length + 1) };
        let mut moves = vec![(arrays.item(*length), (next_length, counts.clone()))];
        for (index, tally) in arrays.tallies.iter().enumerate() {
            let Count { min, max } = tally.count;
            if *length < tally.start || (max.is_none() && counts[index] >= min) {
                continue;
            }
            // Only an upper bound needs the other items to fail the schema.
            let uncounted =
                if max.is_some() { self.schemas.not(tally.schema) } else { SchemaId::ANY };
            self.schemas.spend(16 * moves.len() * counts.len())?;
            for (schema, mut next) in std::mem::take(&mut moves) {
                moves.push((self.schemas.both(schema, uncounted), next.clone()));
                if max != Some(counts[index]) {
                    next.1[index] += 1;
                    moves.push((self.schemas.both(schema, tally.schema), next));
                }
            }
            moves.retain(|(schema, _)| !self.schemas.is_surely_empty(*schema));
        }
        self.schemas.spend(16)?;
        Ok(moves)
    }

    /// Every value that an item can take, each as a shape, if they are few and simple.
    fn possible_items(&mut self, arrays: &Arrays) -> Outcome<Option<Vec<Shape<'a>>>> {
        let mut values = IndexSet::<Shape, FxBuildHasher>::default();
        let positions =
            arrays.length.max.map_or(usize::MAX, |max| max as usize).min(arrays.prefix.len() + 1);
        for index in 0..positions {
            for shape in self.schemas.shapes(arrays.item(index))?.iter() {
                match shape {
                    Shape::Null | Shape::Bool(_) => values.extend([shape.clone()]),
                    Shape::Number(numbers) => {
                        let Some(numbers) = few_numbers(numbers) else { return Ok(None) };
                        values.extend(numbers.into_iter().map(|value| Numbers::only(value).into()));
                    }
                    Shape::String(strings) if strings.only.is_some() => {
                        values.extend(
                            strings
                                .only
                                .iter()
                                .flatten()
                                .map(|&text| Strings::only(vec![text]).into()),
                        );
                    }
                    _ => return Ok(None),
                }
                if values.len() > limits::UNIQUE_VALUES {
                    return Ok(None);
                }
            }
        }
        Ok(Some(values.into_iter().collect()))
    }

    /// The texts that begin as an array in which one of `values` comes twice. Any text may follow
    /// the repeat, which lets the automaton see at once that nothing can mend it.
    fn repeating(&mut self, values: &[Shape<'a>]) -> Outcome<ExprId> {
        let texts = values.iter().map(|value| self.any_of(std::slice::from_ref(value)));
        let texts = texts.collect::<Outcome<Vec<_>>>()?;
        let any_value = self.exprs.alt(texts.clone());
        let entry = self.exprs.seq([any_value, self.space, self.comma]);
        let entries = self.exprs.star(entry);
        let twice =
            texts.iter().map(|&text| self.exprs.seq([text, self.space, self.comma, entries, text]));
        let twice = Vec::from_iter(twice);
        let delimiter = self.exprs.class(" \t\n\r,]".chars().collect());
        let parts = [
            self.exprs.char('['),
            self.space,
            entries,
            self.exprs.alt(twice),
            delimiter,
            self.exprs.any_text(),
        ];
        Ok(self.exprs.seq(parts))
    }
}

fn few_numbers(numbers: &Numbers) -> Option<Vec<Decimal>> {
    if let Some(value) = numbers.single() {
        return Some(vec![value.clone()]);
    }
    let (low, high) =
        (numbers.low.as_ref()?.value.truncated()?, numbers.high.as_ref()?.value.truncated()?);
    let is_few =
        numbers.is_integer == Some(true) && high.abs_diff(low) <= limits::UNIQUE_VALUES as u64 + 1;
    is_few
        .then(|| (low..=high).map(Decimal::from).filter(|value| numbers.contains(value)).collect())
}
