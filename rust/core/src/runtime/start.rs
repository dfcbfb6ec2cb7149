//! Chooses the machine that runs a constraint, and finds its first state.

use std::sync::Arc;

use super::alternatives::Alternatives;
use super::combined::Combined;
use super::cursor::Cursor;
use super::engine::Engine;
use super::handle::Handle;
use super::history::State;
use super::hosted::Hosted;
use super::machine::Machine;
use super::matcher::{Matcher, Runner};
use super::prefixed::Prefixed;
use super::single::Single;
use super::suffixed::{Suffixed, Tail};
use crate::automaton::Term;
use crate::budget::Witness;
use crate::error::{Error, Result};
use crate::joint::Place;

/// With so few required items, the whole form can search for a text in fewer tokens than a plan.
const ITEMS_WORTH_A_SEARCH: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Starter<'a> {
    /// The one for these end tokens.
    pub engine: &'a Arc<Engine>,
    pub end_tokens: &'a Arc<[u32]>,
    pub budget: Option<usize>,
}

impl Starter<'_> {
    pub fn start(self, constraint: &Handle) -> Result<Runner> {
        if constraint.branches().is_some() {
            let starts = constraint.parts().iter().map(|branch| self.start(branch).map(Matcher));
            return Alternatives::new(starts).map(Runner::Alternatives);
        }
        let planned = match constraint.parts() {
            [body, tail] => self.suffixed(body, tail),
            _ if constraint.host().is_some() => self.with_guests(constraint),
            _ => self.with_sides(constraint),
        };
        let too_few = match planned {
            Ok(Some(runner)) => return Ok(runner),
            Ok(None) => None,
            // Sides alone have searched already.
            Err(error) if constraint.split().is_none() && is_worth_a_search(constraint) => {
                Some(error)
            }
            Err(error) => return Err(error),
        };
        let start = self.whole(constraint).map_err(|error| fewer_needed(error, too_few))?;
        Ok(Runner::Single(self.cursor(start)))
    }

    fn cursor<M: Machine>(self, start: (M, State<M::Place>)) -> Cursor<M> {
        Cursor::new(self.engine.clone(), start, self.budget, self.end_tokens.clone())
    }

    fn single(self, constraint: &Handle) -> Result<Single> {
        Ok(Single::new(self.engine, constraint.compiled_for(self.engine, self.end_tokens)?))
    }

    fn whole(self, constraint: &Handle) -> Result<(Single, State<Term>)> {
        self.single(constraint)?.start(self.engine, self.budget)
    }

    /// `None` leaves the constraint to its whole form.
    fn with_sides(self, constraint: &Handle) -> Result<Option<Runner>> {
        let engine = self.engine;
        let Some(combination) = constraint.combination_for(engine, false)? else { return Ok(None) };
        let sides = Combined::new(engine, combination);
        if constraint.prefix().is_some() {
            let Some(prefix) = constraint.prefix_for(engine, self.end_tokens)? else {
                return Ok(None);
            };
            let start = Prefixed::start(engine, Single::new(engine, prefix), sides, self.budget)?;
            return Ok(start.map(|start| Runner::Prefixed(self.cursor(start))));
        }
        let Ok(Some(first)) = sides.start(engine, engine.vocabulary().spells_openings_apart())
        else {
            return Ok(None);
        };
        let first = self.within_budget(constraint, first)?;
        Ok(Some(Runner::Combined(self.cursor((sides, first)))))
    }

    fn with_guests(self, constraint: &Handle) -> Result<Option<Runner>> {
        let start = self.hosted(constraint)?.map(|hosted| hosted.start(self.engine, self.budget));
        Ok(start.transpose()?.map(|start| Runner::Hosted(self.cursor(start))))
    }

    /// `None` means that it has no guests, or that the vocabulary doesn't suit them.
    pub fn hosted(self, constraint: &Handle) -> Result<Option<Hosted>> {
        let (Some(host), engine) = (constraint.host(), self.engine) else { return Ok(None) };
        let (mut guests, mut starts, mut stand_ins) = (Vec::new(), Vec::new(), Vec::new());
        for (handle, guest) in constraint.guests().iter().zip(&host.guests) {
            let Some(combination) = handle.combination_for(engine, guest.is_quoted)? else {
                return Ok(None);
            };
            let sides = Combined::new(engine, combination);
            let stand_in = sides.with_sieve(engine, |sieve| sieve.solver.stand_in(guest.is_quoted));
            let (Some(first), Ok(Some(stand_in))) = (sides.starts(engine), stand_in) else {
                return Ok(None);
            };
            guests.push(sides);
            starts.push(first);
            stand_ins.push(stand_in);
        }
        let compiled =
            constraint.part_for(&*host.form_with(stand_ins)?, engine, self.end_tokens)?;
        Ok(compiled.map(|compiled| Hosted {
            host: Single::new(engine, compiled),
            guests: guests.into(),
            starts: starts.into(),
        }))
    }

    /// `first`, with a witness from a search of the whole form if its own is too long.
    fn within_budget(self, constraint: &Handle, first: State<Place>) -> Result<State<Place>> {
        let enough = first.witness.as_ref().map_or(0, Witness::len);
        let Some(budget) = self.budget.filter(|&budget| budget < enough) else { return Ok(first) };
        let too_few = Error::Budget { budget, enough };
        if !is_worth_a_search(constraint) {
            return Err(too_few);
        }
        let (_, found) =
            self.whole(constraint).map_err(|error| fewer_needed(error, Some(too_few)))?;
        Ok(State { witness: found.witness, ..first })
    }

    fn suffixed(self, body: &Handle, tail: &Handle) -> Result<Option<Runner>> {
        let Ok(tail) = Tail::new(self.engine, self.single(tail)?, self.budget.is_some()) else {
            return Ok(None);
        };
        let kept_back = tail.kept_back();
        let for_body =
            Starter { budget: self.budget.map(|budget| budget.saturating_sub(kept_back)), ..self };
        Ok(match (for_body.with_sides(body), self.budget) {
            (Err(Error::Budget { enough, .. }), Some(budget)) => {
                return Err(Error::Budget { budget, enough: enough + kept_back });
            }
            (Ok(Some(_)), Some(budget)) if budget < kept_back => {
                return Err(Error::Budget { budget, enough: kept_back });
            }
            (Ok(Some(Runner::Combined(body))), _) => Some(Runner::Suffixed(
                self.cursor(Suffixed::start(body.into_start(), tail, self.budget)),
            )),
            (Ok(Some(Runner::Prefixed(body))), _) => Some(Runner::Enclosed(
                self.cursor(Suffixed::start(body.into_start(), tail, self.budget)),
            )),
            (other, _) => other.map(|_| None)?,
        })
    }
}

fn is_worth_a_search(constraint: &Handle) -> bool {
    if let guests @ [_, ..] = constraint.guests() {
        let is_prose = |guest: &Handle| guest.split().is_some_and(|split| split.layout.is_prose());
        return guests.iter().all(|guest| is_worth_a_search(guest) && !is_prose(guest));
    }
    let body = constraint.suffix().map_or(&**constraint, |suffix| &suffix.body);
    body.sides().is_some_and(|split| split.layout.items.len() <= ITEMS_WORTH_A_SEARCH)
}

/// Of the errors of a search and of a plan, the one that names the smaller budget.
fn fewer_needed(searched: Error, planned: Option<Error>) -> Error {
    planned
        .filter(|planned| planned.enough_tokens() <= searched.enough_tokens())
        .unwrap_or(searched)
}
