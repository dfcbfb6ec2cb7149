//! The mask of one step: a table, less the classes that fail, plus the tokens that pass alone.

use std::sync::Arc;

use smallvec::SmallVec;

use super::classes::Ways;
use super::numbers::Numbers;
use super::rule::{Judgement, Question, Way};
use super::tables::{Chunk, LOST};
use super::{Position, Sieve};
use crate::error::Limited;
use crate::joint::Debt;
use crate::mask::{self, Mask};
use crate::sync::pace;
use crate::vocabulary::Spelling;

#[derive(Debug)]
pub(crate) struct Sifted {
    table: Arc<Mask>,
    dropped: Vec<u32>,
    regained: Vec<u32>,
}

impl Sifted {
    pub fn write(&self, row: &mut [u32]) {
        self.table.write(row);
        self.dropped.iter().for_each(|&token| row[token as usize / 32] &= !(1 << (token % 32)));
        self.regained.iter().for_each(|&token| mask::set(row, token));
    }
}

/// What one step has found out so far.
struct Sifting<'a> {
    question: Question<'a>,
    spelling: &'a Spelling,
    /// The ways on that fail, of those in the table.
    endings: Numbers,
    hops: Numbers,
    /// By class.
    judgements: Vec<Option<Judgement>>,
    sifted: Sifted,
}

impl Sifting<'_> {
    /// Whether one of the two ways on serves every class of `chunk`.
    fn all_pass(&self, chunk: &Chunk) -> bool {
        !chunk.endings.meets(&self.endings) || !chunk.hops.meets(&self.hops)
    }
}

impl Sieve<'_> {
    /// The tokens that may come next, of which one must be left. `driver` is the driver's mask.
    pub fn mask(&mut self, position: Position, driver: Arc<Mask>) -> Limited<Sifted> {
        let table = self.table(position.place.pair, position.is_opening, driver)?;
        let sifted = Sifted { table: table.mask, dropped: Vec::new(), regained: Vec::new() };
        let question = self.question(position);
        let endings = self.failing_endings(&question, &table.chunk.endings);
        if endings.is_empty() {
            return Ok(sifted);
        }
        let hops = self.failing_hops(&question, &table.chunk.hops)?;
        if hops.is_empty() {
            return Ok(sifted);
        }
        let spelling = self.vocabulary.spelling(position.is_opening);
        let judgements = vec![None; self.factors.classes.len()];
        let mut sifting = Sifting { question, spelling, endings, hops, judgements, sifted };
        self.sift(&mut sifting, &table.chunk, (None, position.place.debt.clone()))?;
        if !sifting.sifted.dropped.is_empty() {
            let witness = self.explicit_witness(position)?;
            sifting.sifted.regained.extend(witness.and_then(|witness| witness.next_token()));
        }
        Ok(sifting.sifted)
    }

    fn failing_endings(&self, question: &Question, endings: &Numbers) -> Numbers {
        if !question.place.debt.is_paid() {
            return endings.clone();
        }
        endings.iter().filter(|&ending| !self.judge_ending(question, 0, ending).passes()).collect()
    }

    fn failing_hops(&mut self, question: &Question, hops: &Numbers) -> Limited<Numbers> {
        let mut failing = Numbers::default();
        for hop in hops.iter() {
            if !self.judge_hop(question, 0, hop, false)?.passes() {
                failing.insert(hop);
            }
        }
        Ok(failing)
    }

    fn sift(&mut self, sifting: &mut Sifting, chunk: &Chunk, paying: Paying) -> Limited<()> {
        let mut is_any_excused = false;
        for (token, class) in chunk.entries().filter(|entry| entry.1 != LOST) {
            let judgement = match sifting.judgements[class as usize] {
                Some(known) => known,
                None => {
                    let Ways { ending, hop, .. } = self.factors.classes.get(class).1;
                    let is_doubtful =
                        sifting.endings.contains(ending) && sifting.hops.contains(hop);
                    let judgement = match is_doubtful {
                        true => self.judge(&sifting.question, class)?,
                        false => Judgement::Passes(Way::Own),
                    };
                    *sifting.judgements[class as usize].insert(judgement)
                }
            };
            if judgement == Judgement::Open {
                self.look_again(sifting, token, true)?;
            }
            if !judgement.passes() {
                sifting.sifted.dropped.push(token);
                is_any_excused |= judgement == Judgement::Excused;
            }
        }
        if is_any_excused && !sifting.question.place.debt.is_paid() {
            self.regain_promising(sifting, chunk, paying.clone())?;
        }
        for (below, &(label, _)) in chunk.below.iter().zip(&chunk.outline.below) {
            if let Some(below) = below.as_ref().filter(|below| !sifting.all_pass(below)) {
                let paying = self.paid_on(&paying, label)?;
                self.sift(sifting, below, paying)?;
            }
        }
        Ok(())
    }

    fn look_again(&mut self, sifting: &mut Sifting, token: u32, is_open: bool) -> Limited<()> {
        let (question, text) =
            (&mut sifting.question, sifting.spelling.text(token).unwrap_or_default());
        pace(8 * sifting.sifted.dropped.len() + 7);
        if let Some(next) = self.solver.run(question.place, text)?
            && (is_open || self.is_promising(question, text, &next.debt))
            && self.ends_by_itself(question, &next)?
        {
            sifting.sifted.regained.push(token);
        }
        Ok(())
    }

    fn paid_on(&mut self, (first, debt): &Paying, label: u8) -> Limited<Paying> {
        let mut debt = debt.clone();
        self.solver.pay_with(&mut debt, &[label])?;
        Ok((first.or(Some(label)), debt))
    }

    /// Looks again at the chunk's own excused tokens that begin or pay a phrase.
    fn regain_promising(
        &mut self,
        sifting: &mut Sifting,
        chunk: &Chunk,
        start: Paying,
    ) -> Limited<()> {
        let outline = &*chunk.outline;
        // By depth, as the rides are in a table.
        let (mut path, mut index) = (SmallVec::<[Paying; 8]>::from_iter([start]), 0);
        while let Some(point) = outline.points.get(index) {
            if let Some(above) = (point.depth as usize).checked_sub(1) {
                path.truncate(above + 1);
                path.push(self.paid_on(&path[above], point.label)?);
            }
            let (first, debt) = &path[point.depth as usize];
            let has_paid = !debt.owes_alike(self.debt_after(&sifting.question, *first));
            if has_paid || debt.has_begun() {
                for at in outline.tokens_start(index)..point.tokens_end as usize {
                    let judgement = sifting.judgements.get(chunk.classes[at] as usize);
                    if judgement == Some(&Some(Judgement::Excused)) {
                        self.look_again(sifting, outline.tokens[at], false)?;
                    }
                }
            }
            let is_idle = !has_paid
                && !debt.has_begun()
                && (point.stays_in_word && debt.is_in_word()
                    || point.stays_at_edge && !self.solver.joint.layout.begins_at_sign);
            index += if is_idle { point.size as usize } else { 1 };
        }
        Ok(())
    }
}

/// The first byte of a token, once it is read, and what is owed after the bytes so far.
type Paying = (Option<u8>, Debt);
