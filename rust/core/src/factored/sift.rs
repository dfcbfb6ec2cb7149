//! The mask of one step: a table, less the classes that fail, plus the tokens that pass alone.

use std::sync::Arc;

use smallvec::SmallVec;

use super::classes::{ClassId, Ways};
use super::numbers::Numbers;
use super::rule::{Judgement, Question, Way};
use super::tables::Chunk;
use super::{Position, Sieve};
use crate::error::Limited;
use crate::mask::{self, Mask};
use crate::sync::pace;
use crate::vocabulary::Spelling;

/// So few excused tokens are read one by one, which is quicker than a walk over their chunk.
const FEW_EXCUSED: usize = if cfg!(test) { 2 } else { 32 };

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
    /// How many tokens were looked at singly.
    looks: usize,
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
        let mut sifting =
            Sifting { question, spelling, endings, hops, judgements, looks: 0, sifted };
        self.sift(&mut sifting, &table.chunk, None)?;
        for (label, below) in table.chunk.labelled_below() {
            if !sifting.all_pass(below) {
                self.sift(&mut sifting, below, Some(label))?;
            }
        }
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

    /// Sifts the own tokens of a table's first chunk, or with a `label`, all of one below it.
    fn sift(&mut self, sifting: &mut Sifting, chunk: &Chunk, label: Option<u8>) -> Limited<()> {
        let groups = self.groups(chunk, label.is_none());
        let mut excused = SmallVec::<[&[u32]; 16]>::new();
        for (class, tokens) in groups.iter() {
            let judgement = self.judgement(sifting, class)?;
            if judgement == Judgement::Open {
                tokens.iter().try_for_each(|&token| self.look_again(sifting, token, true))?;
            }
            if !judgement.passes() {
                sifting.sifted.dropped.extend_from_slice(tokens);
            }
            if judgement == Judgement::Excused && !sifting.question.place.debt.is_paid() {
                excused.push(tokens);
            }
        }
        if excused.iter().map(|tokens| tokens.len()).sum::<usize>() <= FEW_EXCUSED {
            let mut tokens = excused.into_iter().flatten();
            return tokens.try_for_each(|&token| self.look_again_if_promising(sifting, token));
        }
        for &(token, class) in self.promising(&sifting.question, chunk, label)?.iter() {
            if sifting.judgements[class as usize] == Some(Judgement::Excused) {
                self.look_again(sifting, token, false)?;
            }
        }
        Ok(())
    }

    /// Looks again at a token of an excused class, if it does something for the debt.
    fn look_again_if_promising(&mut self, sifting: &mut Sifting, token: u32) -> Limited<()> {
        let text = sifting.spelling.text(token).unwrap_or_default();
        let mut debt = sifting.question.place.debt.clone();
        self.solver.pay_with(&mut debt, text)?;
        if self.is_promising(&sifting.question, text, &debt) {
            self.look_again(sifting, token, false)?;
        }
        Ok(())
    }

    fn judgement(&mut self, sifting: &mut Sifting, class: ClassId) -> Limited<Judgement> {
        if let Some(known) = sifting.judgements[class as usize] {
            return Ok(known);
        }
        let Ways { ending, hop, .. } = self.factors.classes.get(class).1;
        let judgement = match sifting.endings.contains(ending) && sifting.hops.contains(hop) {
            true => self.judge(&sifting.question, class)?,
            false => Judgement::Passes(Way::Own),
        };
        Ok(*sifting.judgements[class as usize].insert(judgement))
    }

    fn look_again(&mut self, sifting: &mut Sifting, token: u32, is_open: bool) -> Limited<()> {
        let (question, text) =
            (&mut sifting.question, sifting.spelling.text(token).unwrap_or_default());
        pace(8 * sifting.looks + 7);
        sifting.looks += 1;
        if let Some(next) = self.solver.run(question.place, text)?
            && (is_open || self.is_promising(question, text, &next.debt))
            && self.ends_by_itself(question, &next)?
        {
            sifting.sifted.regained.push(token);
        }
        Ok(())
    }
}
