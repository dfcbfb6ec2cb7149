//! Runs sides as the *guest* of one automaton, the *host*: a lesson in a grammar's rule, or in a
//! schema's string. A *visit* begins at each door of the host, and wherever it can end, the host
//! goes on with what follows that door.

use super::escapes::{Bytes, Escape};
use super::{Place, Solver, Verdict};
use crate::automaton::{Automaton, Term};
use crate::error::Limited;
use crate::expr::ByteSet;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Visit {
    pub guest: usize,
    pub place: Place,
    /// `None` outside a JSON string.
    pub escape: Option<Escape>,
    /// The host's state once the visit is over.
    pub tail: Term,
}

impl Visit {
    pub fn is_in_escape(&self) -> bool {
        self.escape.as_ref().is_some_and(Escape::is_begun)
    }

    /// The same visit after `text`, unless that rules it out by itself.
    pub fn after(&self, solver: &mut Solver, text: &[u8]) -> Limited<Option<Visit>> {
        let (mut escape, mut decoded) = (self.escape.clone(), Bytes::new());
        for &byte in text {
            match escape.as_mut().map(|escape| escape.read(byte)) {
                None => decoded.push(byte),
                Some(Some(bytes)) => decoded.extend(bytes),
                Some(None) => return Ok(None),
            }
        }
        Ok(solver.run(&self.place, &decoded)?.map(|place| Visit { place, escape, ..*self }))
    }

    pub fn first_bytes(&self, solver: &mut Solver) -> Limited<ByteSet> {
        if self.is_in_escape() {
            return Ok(ByteSet::ALL);
        }
        let mut bytes = solver.driver().first_bytes(self.place.pair.driver)?;
        if self.escape.is_some() {
            bytes.insert(b'\\');
        }
        Ok(bytes)
    }

    pub fn may_end(&self, solver: &Solver) -> bool {
        !self.is_in_escape() && solver.is_accepting(&self.place)
    }

    /// The first answer of `judge` for a place at which the sides may stand once any escape is
    /// written. It is also given the text that takes them there.
    pub fn find<'a, T>(
        &self,
        solver: &mut Solver<'a>,
        mut judge: impl FnMut(&mut Solver<'a>, &[u8], &Place) -> Limited<Option<T>>,
    ) -> Limited<Option<T>> {
        let Some(escape) = self.escape.as_ref().filter(|escape| escape.is_begun()) else {
            return judge(solver, &[], &self.place);
        };
        let (first_bytes, mut tried) =
            (solver.driver().first_bytes(self.place.pair.driver)?, Vec::new());
        for opening in escape.openings().filter(|bytes| first_bytes.contains(bytes[0])) {
            if let Some(place) =
                solver.run(&self.place, &opening)?.filter(|place| !tried.contains(place))
            {
                if let found @ Some(_) = judge(solver, &opening, &place)? {
                    return Ok(found);
                }
                tried.push(place);
            }
        }
        Ok(None)
    }

    /// The text of a plan that ends it, where every character can be spelt.
    pub fn ending(&self, solver: &mut Solver) -> Limited<Option<Vec<u8>>> {
        self.find(solver, |solver, opening, place| {
            let Verdict::Live(plan) = solver.solve(place, false, 0)? else { return Ok(None) };
            let text = [opening, &solver.text_of(&plan)?].concat();
            let written = self.escape.as_ref().map(|escape| escape.write(&text, |_| true));
            Ok(Some(written.unwrap_or(text)))
        })
    }
}

/// Every way to read a text so far. The host may be `DEAD`, and a visit may have no way to an end.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Spot {
    pub host: Term,
    pub visits: Vec<Visit>,
}

impl Spot {
    pub fn of_host(host: Term) -> Self {
        Spot { host, visits: Vec::new() }
    }

    pub fn is_dead(&self) -> bool {
        !self.host.is_live() && self.visits.is_empty()
    }
}

/// A host and its guests. They are lent one at a time, since guests may share a side.
pub(crate) trait House {
    fn with_host<T>(&mut self, work: impl FnOnce(&mut Automaton) -> Limited<T>) -> Limited<T>;

    fn with_guest<T>(
        &mut self,
        guest: usize,
        work: impl FnOnce(&mut Solver) -> Limited<T>,
    ) -> Limited<T>;

    fn first_visit(&self, guest: usize, tail: Term) -> Visit;

    /// All the bytes that may come next, and perhaps others.
    fn first_bytes(&mut self, spot: &Spot) -> Limited<ByteSet> {
        let mut bytes = ByteSet::default();
        if spot.host.is_live() {
            bytes = self.with_host(|host| match host.doors(spot.host)?[..] {
                [] => host.first_bytes(spot.host),
                _ => Ok(ByteSet::ALL),
            })?;
        }
        for visit in &spot.visits {
            bytes |= self.with_guest(visit.guest, |solver| visit.first_bytes(solver))?;
        }
        Ok(bytes)
    }

    fn step(&mut self, spot: &Spot, byte: u8) -> Limited<Spot> {
        let (mut next, mut entering) = (Spot::of_host(Term::DEAD), Vec::new());
        if spot.host.is_live() {
            let doors;
            (next.host, doors) =
                self.with_host(|host| Ok((host.next(spot.host, byte)?, host.doors(spot.host)?)))?;
            entering.extend(doors.into_iter().map(|(guest, tail)| self.first_visit(guest, tail)));
        }
        for visit in spot.visits.iter().chain(&entering) {
            let moved = self.with_guest(visit.guest, |solver| {
                Ok(visit.after(solver, &[byte])?.map(|visit| (visit.may_end(solver), visit)))
            })?;
            let Some((may_end, visit)) = moved.filter(|moved| !next.visits.contains(&moved.1))
            else {
                continue;
            };
            if may_end {
                next.host = self.with_host(|host| Ok(host.terms.alt(&[next.host, visit.tail])))?;
            }
            next.visits.push(visit);
        }
        Ok(next)
    }

    /// As `step`, less the visits whose places fail `is_hopeful`.
    fn step_hopefully(
        &mut self,
        spot: &Spot,
        byte: u8,
        mut is_hopeful: impl FnMut(usize, &mut Solver, &Place) -> Limited<bool>,
    ) -> Limited<Option<Spot>> {
        let Spot { host, visits } = self.step(spot, byte)?;
        let mut next = Spot::of_host(host);
        for visit in visits {
            let found = self.with_guest(visit.guest, |solver| {
                visit.find(solver, |solver, _, place| {
                    Ok(is_hopeful(visit.guest, solver, place)?.then_some(()))
                })
            })?;
            next.visits.extend(found.map(|()| visit));
        }
        Ok((!next.is_dead()).then_some(next))
    }
}

impl Solver<'_> {
    /// Some text of the sides that is not empty, as a host would hold it.
    pub fn stand_in(&mut self, is_quoted: bool) -> Limited<Option<String>> {
        let start = self.start()?;
        let first_bytes =
            super::search::by_preference(self.driver().first_bytes(start.pair.driver)?);
        let openings = first_bytes.iter().map(std::slice::from_ref);
        for opening in (!self.is_accepting(&start)).then_some(&[][..]).into_iter().chain(openings) {
            if let Some(place) = self.run(&start, opening)?
                && let Verdict::Live(plan) = self.solve(&place, false, 0)?
            {
                let mut text = [opening, &self.text_of(&plan)?].concat();
                if is_quoted {
                    text = Escape::default().write(&text, |c| self.prices.can_spell(c));
                }
                return Ok(String::from_utf8(text).ok());
            }
        }
        Ok(None)
    }
}
