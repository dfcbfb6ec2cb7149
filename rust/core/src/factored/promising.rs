//! The tokens that begin or pay a required phrase. Their classes take no account of that, so they
//! get a second look where a class fails.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Sieve;
use super::classes::ClassId;
use super::rule::Question;
use super::tables::{Chunk, LOST};
use crate::error::Limited;
use crate::joint::Debt;

type Entries = Vec<(u32, ClassId)>;

/// The first byte of a token, once it is read, and what is owed after the bytes so far.
type Paying = (Option<u8>, Debt);

/// By a chunk below the root, what is owed after its label, and what its classes take to be owed.
#[derive(Debug, Default)]
pub(super) struct Promising {
    known: FxHashMap<(u64, Debt, u32), Arc<Entries>>,
    pub bytes: usize,
}

impl Sieve<'_> {
    /// Those of the own tokens of a table's first chunk, or with a `label`, all of one below it.
    pub(super) fn promising(
        &mut self,
        question: &Question,
        chunk: &Chunk,
        label: Option<u8>,
    ) -> Limited<Arc<Entries>> {
        let (mut found, start) = (Vec::new(), (None, question.place.debt.clone()));
        let Some(label) = label else {
            self.add_own_promising(question, chunk, start, &mut found)?;
            return Ok(found.into());
        };
        let paying = self.paid_on(&start, label)?;
        let key = (chunk.id, paying.1.clone(), question.debt_number_after(Some(label)));
        if let Some(known) = self.hubs.promising.known.get(&key) {
            return Ok(known.clone());
        }
        self.add_promising(question, chunk, paying, &mut found)?;
        let promising = &mut self.hubs.promising;
        promising.bytes += 160 + found.capacity() * 8;
        Ok(promising.known.entry(key).or_insert(found.into()).clone())
    }

    fn add_promising(
        &mut self,
        question: &Question,
        chunk: &Chunk,
        start: Paying,
        found: &mut Entries,
    ) -> Limited<()> {
        for (label, below) in chunk.labelled_below() {
            let paying = self.paid_on(&start, label)?;
            self.add_promising(question, below, paying, found)?;
        }
        self.add_own_promising(question, chunk, start, found)
    }

    fn add_own_promising(
        &mut self,
        question: &Question,
        chunk: &Chunk,
        start: Paying,
        found: &mut Entries,
    ) -> Limited<()> {
        let outline = &*chunk.outline;
        // By depth, as the rides are in a table.
        let (mut path, mut index) = (SmallVec::<[Paying; 8]>::from_iter([start]), 0);
        while let Some(point) = outline.points.get(index) {
            if let Some(above) = (point.depth as usize).checked_sub(1) {
                if point.stays_in_word
                    && point.label.is_ascii_alphanumeric()
                    && self.is_idle_in_word(question, &path[above])
                {
                    index += point.size as usize;
                    continue;
                }
                path.truncate(above + 1);
                path.push(self.paid_on(&path[above], point.label)?);
            }
            let (first, debt) = &path[point.depth as usize];
            let has_paid = !debt.owes_alike(self.debt_after(question, *first));
            if has_paid || debt.has_begun() {
                let places = outline.tokens_start(index)..point.tokens_end as usize;
                let entries = places.map(|at| (outline.tokens[at], chunk.classes[at]));
                found.extend(entries.filter(|entry| entry.1 != LOST));
            }
            let is_idle = !has_paid
                && !debt.has_begun()
                && (point.stays_in_word && debt.is_in_word()
                    || point.stays_at_edge && !self.solver.joint.layout.begins_at_sign);
            index += if is_idle { point.size as usize } else { 1 };
        }
        Ok(())
    }

    /// Whether more letters would leave it as it is, with nothing paid and nothing begun.
    fn is_idle_in_word(&self, question: &Question, (first, debt): &Paying) -> bool {
        first.is_some()
            && debt.is_in_word()
            && !debt.has_begun()
            && debt.owes_alike(self.debt_after(question, *first))
    }

    fn paid_on(&mut self, (first, debt): &Paying, label: u8) -> Limited<Paying> {
        let mut debt = debt.clone();
        self.solver.pay_with(&mut debt, &[label])?;
        Ok((first.or(Some(label)), debt))
    }
}
