//! The mask of one step: a table, less the classes that fail, plus the tokens that pass alone.

use std::sync::Arc;

use super::classes::ClassId;
use super::rule::{Judgement, Question};
use super::tables::Chunk;
use super::{Position, Sieve};
use crate::error::Limited;
use crate::joint::Debt;
use crate::mask::{self, Mask};
use crate::sync::pace;
use crate::vocabulary::Spelling;
use crate::vocabulary::trie::ROOT;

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
    judgements: Vec<Option<Judgement>>,
    sifted: Sifted,
}

impl Sieve<'_> {
    /// The tokens that may come next, of which one must be left. `driver` is the driver's mask.
    pub fn mask(&mut self, position: Position, driver: Arc<Mask>) -> Limited<Sifted> {
        let table = self.table(position.place.pair, position.is_opening, driver)?;
        let sifted = Sifted { table: table.mask, dropped: Vec::new(), regained: Vec::new() };
        let question = self.question(position);
        if self.all_pass(&question, &table.chunk)? {
            return Ok(sifted);
        }
        let spelling = self.vocabulary.spelling(position.is_opening);
        let judgements = vec![None; self.factors.classes.len()];
        let mut sifting = Sifting { question, spelling, judgements, sifted };
        self.sift(&mut sifting, &table.chunk)?;
        if !sifting.sifted.dropped.is_empty() {
            self.regain_begun(&mut sifting)?;
            let witness = self.explicit_witness(position)?;
            sifting.sifted.regained.extend(witness.and_then(|witness| witness.next_token()));
        }
        Ok(sifting.sifted)
    }

    /// Whether one of the two ways on serves every class of `chunk`.
    #[inline]
    fn all_pass(&mut self, question: &Question, chunk: &Chunk) -> Limited<bool> {
        let passes = |judgement| matches!(judgement, Judgement::Passes(_));
        if chunk.endings.iter().all(|&ending| passes(self.judge_ending(question, 0, ending))) {
            return Ok(true);
        }
        for &hop in &chunk.hops {
            if !passes(self.judge_hop(question, 0, hop)?) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn sift(&mut self, sifting: &mut Sifting, chunk: &Chunk) -> Limited<()> {
        let mut is_any_excused = false;
        for (count, &(token, class)) in chunk.entries.iter().enumerate() {
            let judgement = match sifting.judgements[class as usize] {
                Some(known) => known,
                None => *sifting.judgements[class as usize]
                    .insert(self.judge(&sifting.question, class)?),
            };
            match judgement {
                Judgement::Passes(_) => continue,
                Judgement::Breaks => {}
                Judgement::Excused => is_any_excused = true,
                Judgement::Open => {
                    pace(count);
                    self.look_again(sifting, token, true)?
                }
            }
            sifting.sifted.dropped.push(token);
        }
        if is_any_excused && !sifting.question.place.debt.is_paid() {
            for &(token, class) in self.touching(sifting.spelling, chunk)? {
                if sifting.judgements[class as usize] == Some(Judgement::Excused) {
                    self.look_again(sifting, token, false)?;
                }
            }
        }
        for below in &chunk.below {
            if !self.all_pass(&sifting.question, below)? {
                self.sift(sifting, below)?;
            }
        }
        Ok(())
    }

    fn look_again(&mut self, sifting: &mut Sifting, token: u32, is_open: bool) -> Limited<()> {
        let (question, text) =
            (&mut sifting.question, sifting.spelling.text(token).unwrap_or_default());
        if let Some(next) = self.solver.run(question.place, text)?
            && (is_open || self.is_promising(question, text, &next.debt))
            && self.ends_by_itself(question, &next)?
        {
            sifting.sifted.regained.push(token);
        }
        Ok(())
    }

    /// The entries whose token begins or pays some phrase, if all are owed and an edge is before it.
    fn touching<'c>(
        &mut self,
        spelling: &Spelling,
        chunk: &'c Chunk,
    ) -> Limited<&'c [(u32, ClassId)]> {
        if let Some(known) = chunk.touching.get() {
            return Ok(known);
        }
        let everything = Debt::of(self.solver.joint.layout.items.len()).lenient();
        let mut touching = Vec::new();
        self.solver.driver().spend(chunk.entries.len() / 4)?;
        for &entry in &chunk.entries {
            let mut debt = everything.clone();
            self.solver.pay_with(&mut debt, spelling.text(entry.0).unwrap_or_default())?;
            if debt.has_begun() || !debt.owes_alike(&everything) {
                touching.push(entry);
            }
        }
        self.factors.tables.bytes += touching.len() * 8;
        Ok(chunk.touching.get_or_init(|| touching))
    }

    /// Looks at the tokens that go on with a phrase that the text has begun.
    fn regain_begun(&mut self, sifting: &mut Sifting) -> Limited<()> {
        let Sifting { question, spelling, sifted, .. } = sifting;
        let (trie, start) = (&spelling.trie, question.place);
        let mut pending =
            Vec::from_iter(start.debt.has_begun().then(|| (ROOT, None, start.clone())));
        while let Some((node, first, place)) = pending.pop() {
            for &token in trie.tokens_at(node) {
                let text = spelling.text(token).unwrap_or_default();
                sifted.regained.extend(self.way_after(question, text, &place)?.map(|_| token));
            }
            let first_bytes = self.solver.driver().first_bytes(place.pair.driver)?;
            for (label, child) in trie.children(node).filter(|child| first_bytes.contains(child.0))
            {
                let first = first.or(Some(label));
                if let Some(next) = self.solver.run(&place, &[label])?
                    && (next.debt.has_begun()
                        || !next.debt.owes_alike(self.debt_after(question, first)))
                {
                    pending.push((child, first, next));
                }
            }
        }
        Ok(())
    }
}
