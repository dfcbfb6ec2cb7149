//! One visit to a guest on a vocabulary: its own tokens, and its share of the budget.

use std::sync::Arc;

use super::combined::Combined;
use super::crossings::Crossing;
use super::engine::Engine;
use super::history::State;
use super::hosted::Hosted;
use super::machine::Machine;
use crate::automaton::{Automaton, Term};
use crate::budget::Witness;
use crate::error::Limited;
use crate::joint::{House, Place, Solver, Visit, is_bare};
use crate::mask;
use crate::vocabulary::trie::Trie;

/// A visit that is known to end in time.
#[derive(Debug, Clone)]
pub(super) struct Stay {
    pub visit: Visit,
    is_opening: bool,
    /// As that of a state of the guest. Inside an escape there always is one.
    witness: Option<Witness>,
    /// Under a budget, the tokens that end the host after the visit.
    ending: Option<Witness>,
}

impl Stay {
    /// The tokens that are left for the guest itself.
    fn own_share(&self, left: Option<usize>) -> Option<usize> {
        left.map(|left| left.saturating_sub(self.ending.as_ref().map_or(0, Witness::len)))
    }

    fn state(&self) -> State<Place> {
        State {
            place: self.visit.place.clone(),
            generation: 0,
            is_opening: self.is_opening,
            is_accepting: false,
            is_finished: false,
            witness: self.witness.clone(),
        }
    }

    fn moved(&self, visit: Visit, witness: Option<Witness>) -> Stay {
        Stay { visit, is_opening: false, witness, ending: self.ending.clone() }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Lodging<'a> {
    pub hosted: &'a Hosted,
    pub engine: &'a Engine,
}

impl House for Lodging<'_> {
    fn with_host<T>(&mut self, work: impl FnOnce(&mut Automaton) -> Limited<T>) -> Limited<T> {
        self.hosted.host.with_planner(self.engine, |planner| work(&mut planner.masker.automaton))
    }

    fn with_guest<T>(
        &mut self,
        guest: usize,
        work: impl FnOnce(&mut Solver) -> Limited<T>,
    ) -> Limited<T> {
        self.hosted.guests[guest].with_sieve(self.engine, |sieve| work(&mut sieve.solver))
    }

    fn first_visit(&self, guest: usize, tail: Term) -> Visit {
        let escape = self.hosted.guests[guest].is_quoted().then(Default::default);
        Visit { guest, place: self.hosted.starts[guest][0].place.clone(), escape, tail }
    }
}

impl Lodging<'_> {
    fn guest(&self, visit: &Visit) -> &Combined {
        &self.hosted.guests[visit.guest]
    }

    /// The tokens that end the host after a visit, under a budget, and what that leaves for the
    /// visit. `None` means that they don't fit.
    fn shares(&self, tail: Term, left: Option<usize>) -> Limited<Option<(Option<Witness>, u64)>> {
        let Some(left) = left else { return Ok(Some((None, u64::MAX))) };
        let Some(ending) = self.hosted.host.ending(self.engine, tail)? else { return Ok(None) };
        Ok(left.checked_sub(ending.len()).map(|own| (Some(ending), own as u64)))
    }

    /// Those that may begin at the doors of `host`.
    pub fn first_stays(&mut self, host: &State<Term>, left: Option<usize>) -> Limited<Vec<Stay>> {
        let (mut stays, is_opening) = (Vec::new(), host.is_opening);
        for (guest, tail) in self.with_host(|automaton| automaton.doors(host.place))? {
            let witness = self.hosted.starts[guest][usize::from(is_opening)].witness.clone();
            let needed = witness.as_ref().map_or(0, Witness::len) as u64;
            if let Some((ending, _)) = self.shares(tail, left)?.filter(|share| needed <= share.1) {
                stays.push(Stay {
                    visit: self.first_visit(guest, tail),
                    is_opening,
                    witness,
                    ending,
                });
            }
        }
        Ok(stays)
    }

    pub fn stay_within(&self, visit: Visit, left: Option<usize>) -> Limited<Option<Stay>> {
        let Some((ending, own)) = self.shares(visit.tail, left)? else { return Ok(None) };
        let witness = self
            .guest(&visit)
            .with_sieve(self.engine, |sieve| sieve.witness_of_visit(&visit, own))?;
        Ok(witness.is_some().then_some(Stay { visit, is_opening: false, witness, ending }))
    }

    /// Whether [`Self::stay_within`] gives one.
    pub fn has_room(&self, visit: &Visit, left: Option<usize>) -> Limited<bool> {
        let Some((_, own)) = self.shares(visit.tail, left)? else { return Ok(false) };
        self.guest(visit).with_sieve(self.engine, |sieve| sieve.has_room(visit, own))
    }

    /// The host's state, if the visit can end here.
    pub fn host_after(&mut self, stay: &Stay) -> Limited<Option<State<Term>>> {
        if !self.with_guest(stay.visit.guest, |solver| Ok(stay.visit.may_end(solver)))? {
            return Ok(None);
        }
        let state = self.hosted.host.state_within(self.engine, stay.visit.tail, None)?;
        Ok(state.map(|state| State { witness: stay.ending.clone(), ..state }))
    }

    /// The tokens that are read a byte at a time. `None` stands for all of them.
    pub fn crossing_tokens(
        &self,
        Stay { visit, is_opening, .. }: &Stay,
    ) -> Limited<Option<Arc<Trie>>> {
        let crossing = Crossing::Out { tail: visit.tail, is_quoted: visit.escape.is_some() };
        let tokens = || self.hosted.host.crossing_tokens(self.engine, crossing, *is_opening);
        (!visit.is_in_escape()).then(tokens).transpose()
    }

    fn own_witness(&self, stay: &Stay, left: Option<usize>) -> Limited<Option<Witness>> {
        self.guest(&stay.visit).explicit_witness(self.engine, &stay.state(), stay.own_share(left))
    }

    pub fn whole_witness(&self, stay: &Stay, left: Option<usize>) -> Limited<Option<Witness>> {
        let ending = match &stay.ending {
            None => self.hosted.host.ending(self.engine, stay.visit.tail)?,
            known => known.clone(),
        };
        let witnesses = self.own_witness(stay, left)?.zip(ending);
        Ok(witnesses.map(|(own, ending)| ending.preceded_by(own.tokens().to_vec())))
    }

    /// Sets in `row` the tokens that [`Self::after_own_token`] takes.
    pub fn add_own_tokens(&self, stay: &Stay, left: Option<usize>, row: &mut [u32]) -> Limited<()> {
        let (visit, share) = (&stay.visit, stay.own_share(left));
        if share == Some(0) {
            return Ok(());
        }
        let mut own = vec![0; row.len()];
        if !visit.is_in_escape() {
            self.guest(visit).fill(self.engine, &stay.state(), share, &mut own)?;
        }
        if visit.escape.is_some() {
            let not_bare = self.hosted.host.not_bare_tokens(self.engine);
            own.iter_mut().zip(not_bare.iter()).for_each(|(word, not_bare)| *word &= !not_bare);
            let next = self.own_witness(stay, left)?.and_then(|witness| witness.next_token());
            next.into_iter().for_each(|token| mask::set(&mut own, token));
        }
        row.iter_mut().zip(own).for_each(|(word, own)| *word |= own);
        Ok(())
    }

    /// The stay after a token that the guest's mask allows as it stands, or that its witness has next.
    pub fn after_own_token(
        &mut self,
        stay: &Stay,
        left: Option<usize>,
        token: u32,
    ) -> Limited<Option<Stay>> {
        let (visit, share) = (&stay.visit, stay.own_share(left));
        let text = self.engine.vocabulary().token_bytes(token, stay.is_opening);
        let Some(text) = text.filter(|_| share != Some(0)) else { return Ok(None) };
        if visit.escape.is_none() || !visit.is_in_escape() && text.iter().all(|&byte| is_bare(byte))
        {
            let next = self.guest(visit).after(self.engine, &stay.state(), share, token)?;
            return Ok(next.map(|next| {
                stay.moved(Visit { place: next.place, ..visit.clone() }, next.witness)
            }));
        }
        let witness = self.own_witness(stay, left)?.and_then(|witness| witness.after(token));
        let next = self.with_guest(visit.guest, |solver| visit.after(solver, text))?;
        Ok(next.filter(|_| witness.is_some()).map(|next| stay.moved(next, witness)))
    }

    /// Copies a stay out of an older generation.
    pub fn adopt(&self, older: &Lodging, stay: &Stay, left: Option<usize>) -> Limited<Stay> {
        let (visit, engine) = (&stay.visit, self.engine);
        let place = self.guest(visit).adopt(engine, older.guest(visit), &visit.place)?;
        let tail = self.hosted.host.adopt(engine, &older.hosted.host, &visit.tail)?;
        Ok(stay.moved(Visit { place, tail, ..visit.clone() }, older.own_witness(stay, left)?))
    }
}
