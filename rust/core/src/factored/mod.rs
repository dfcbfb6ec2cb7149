//! The masks of sides that run beside each other.
//!
//! A mask is the driver's own, less the tokens after which the sides can't end together. For each
//! pair of states, `tables` sorts the tokens in the driver's `outlines` into a few `classes` that
//! lead on alike. At a step, `rule` judges those classes by the counts, the debt and the budget, and `sift` turns to
//! single tokens only where a class fails.

mod classes;
mod groups;
mod numbers;
mod outlines;
mod prices;
mod promising;
mod rule;
mod sift;
mod tables;

pub(crate) use outlines::Outlines;
pub(crate) use prices::Pricing;
pub(crate) use rule::Hubs;

use crate::budget::Witness;
use crate::error::{Exhausted, Limited};
use crate::joint::{Escape, LONGEST_ESCAPE, Place, Plan, Solver, Verdict, Visit};
use crate::vocabulary::Vocabulary;

/// What is known of one crew on one vocabulary. All of it can be computed again.
#[derive(Debug, Default)]
pub(crate) struct Factors {
    /// The id of the outlines that it rests on.
    outlines: u64,
    classes: classes::Classes,
    tables: tables::Tables,
}

impl Factors {
    pub fn bytes(&self) -> usize {
        self.classes.bytes() + self.tables.bytes
    }
}

pub(crate) struct Sieve<'a> {
    pub solver: Solver<'a>,
    hubs: &'a mut Hubs,
    factors: &'a mut Factors,
    /// These belong to the driver, with the solver's finishes.
    outlines: &'a mut Outlines,
    vocabulary: &'a Vocabulary,
    pricing: Pricing<'a>,
}

/// Where a text stands, and how it is known to have an end.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Position<'a> {
    pub place: &'a Place,
    pub is_opening: bool,
    /// `None` stands for the quick plan of the place.
    pub witness: Option<&'a Witness>,
    /// The tokens that may still be taken.
    pub left: u64,
}

impl<'a> Sieve<'a> {
    pub fn new(
        solver: Solver<'a>,
        hubs: &'a mut Hubs,
        factors: &'a mut Factors,
        outlines: &'a mut Outlines,
        pricing: Pricing<'a>,
    ) -> Self {
        if factors.outlines != outlines.id {
            *factors = Factors { outlines: outlines.id, ..Factors::default() };
        }
        Sieve { solver, hubs, factors, outlines, vocabulary: pricing.vocabulary, pricing }
    }

    fn witness_of(&self, text: &[u8], is_opening: bool) -> Option<Witness> {
        self.pricing.witness(&Escape::default(), text, is_opening)
    }

    /// The shortest witness that is easily found for the empty text, if it can be spelt.
    pub fn first_witness(&mut self, start: &Place, is_opening: bool) -> Limited<Option<Witness>> {
        let Verdict::Live(plan) = self.solver.solve(start, false, 0)? else { return Ok(None) };
        let text = self.solver.text_of(&plan)?;
        Ok(self.witness_of(&text, is_opening))
    }

    /// The witness of a place that was reached by a part of a token, if one fits in `left` more.
    pub fn witness_within(&mut self, place: &Place, left: u64) -> Limited<Option<Witness>> {
        match self.solver.solve(place, false, left)? {
            Verdict::Live(plan) if plan.tokens <= left => {
                let text = self.solver.text_of(&plan)?;
                Ok(self.witness_of(&text, false))
            }
            _ => Ok(None),
        }
    }

    /// The same for a visit, which may be inside an escape.
    pub fn witness_of_visit(&mut self, visit: &Visit, left: u64) -> Limited<Option<Witness>> {
        let (escape, pricing) = (visit.escape.clone().unwrap_or_default(), self.pricing);
        visit.find(&mut self.solver, |solver, opening, place| {
            let Some(plan) = solver.plan_within(place, left)? else { return Ok(None) };
            let witness =
                pricing.witness(&escape, &[opening, &solver.text_of(&plan)?].concat(), false);
            Ok(witness.filter(|witness| witness.len() as u64 <= left))
        })
    }

    /// Whether it has such a witness. Mostly that need not be written out.
    pub fn has_room(&mut self, visit: &Visit, left: u64) -> Limited<bool> {
        // An escape takes a token for each byte at most, and cuts one token of the plan into bytes.
        let escape_tokens = (LONGEST_ESCAPE + self.vocabulary.spelling(false).trie.depth) as u64;
        let is_clear = visit.find(&mut self.solver, |solver, opening, place| {
            let is_roomy = |plan: Plan| opening.is_empty() || plan.tokens + escape_tokens <= left;
            Ok(solver.plan_within(place, left)?.map(is_roomy))
        })?;
        Ok(is_clear == Some(true)
            || is_clear.is_some() && self.witness_of_visit(visit, left)?.is_some())
    }

    pub fn explicit_witness(&mut self, position: Position) -> Limited<Option<Witness>> {
        if let Some(witness) = position.witness {
            return Ok(Some(witness.clone()));
        }
        let Some(plan) = self.solver.quick_plan(position.place, position.left)? else {
            return Ok(None);
        };
        let text = self.solver.text_of(&plan)?;
        Ok(self.witness_of(&text, false))
    }

    /// The place after `token` and its witness, if the mask allows it. Some token must be left.
    pub fn after(
        &mut self,
        position: Position,
        token: u32,
    ) -> Limited<Option<(Place, Option<Witness>)>> {
        let Some(text) = self.vocabulary.token_bytes(token, position.is_opening) else {
            return Ok(None);
        };
        let Some(next) = self.solver.run(position.place, text)? else { return Ok(None) };
        let mut question = self.question(position);
        let (way, mut witness) = (self.way_after(&mut question, text, &next)?, None);
        if way.is_none() {
            witness = self.explicit_witness(position)?.and_then(|witness| witness.after(token));
            if witness.is_none() {
                return Ok(None);
            }
        }
        if self.solver.quick_plan(&next, question.left)?.is_some() {
            return Ok(Some((next, None)));
        }
        if let Some(way) = way {
            let text = self.text_by(way, &question, &next)?;
            witness = Some(self.witness_of(&text, false).ok_or(Exhausted)?);
        }
        Ok(Some((next, witness)))
    }
}
