//! The machine that runs a host as one automaton, and the sides of its guests beside it.
//!
//! The host's mask and each visit's are joined. The tokens that pass between the two, or that hold an
//! escape, are then read a byte at a time. A visit's budget keeps back the tokens that end the host.

use std::sync::Arc;

use super::combined::Combined;
use super::crossings::Crossing;
use super::engine::Engine;
use super::history::State;
use super::machine::Machine;
use super::passing::{Whereabouts, arrivals};
use super::single::Single;
use super::stays::{Lodging, Stay};
use crate::automaton::Term;
use crate::budget::Witness;
use crate::error::{Exhausted, Limited, Result, limits};
use crate::joint::{House, Place, Spot, Verdict};
use crate::mask;
use crate::sync::pace;
use crate::vocabulary::trie::{ROOT, Trie};

/// Every way to read a text so far. There is always one, and each has a witness of its own.
#[derive(Debug, Clone)]
pub(super) struct Party {
    host: Option<State<Term>>,
    /// Those that have taken some text. The others follow from the host's doors.
    stays: Vec<Stay>,
    left: Option<usize>,
}

#[derive(Debug, Clone)]
pub(super) struct Hosted {
    pub host: Single,
    pub guests: Arc<[Combined]>,
    /// The first state of each guest: after some text, and after none.
    pub starts: Arc<[[State<Place>; 2]]>,
}

impl Hosted {
    pub fn start(self, engine: &Engine, budget: Option<usize>) -> Result<(Self, State<Party>)> {
        let host = Some(self.host.clone().start(engine, budget)?.1);
        let first = self.state_of(Party { host, stays: Vec::new(), left: budget });
        Ok((self, first))
    }

    fn state_of(&self, place: Party) -> State<Party> {
        State {
            generation: self.generation(),
            is_opening: place.host.as_ref().is_some_and(|host| host.is_opening),
            is_accepting: place.host.as_ref().is_some_and(|host| host.is_accepting),
            is_finished: false,
            witness: None,
            place,
        }
    }

    fn lodging<'a>(&'a self, engine: &'a Engine) -> Lodging<'a> {
        Lodging { hosted: self, engine }
    }

    /// The stays that may take another token, with those that would begin with it.
    fn going_stays(&self, engine: &Engine, party: &Party) -> Limited<Vec<Stay>> {
        let mut stays = party.stays.clone();
        if let Some(host) = &party.host {
            stays.extend(self.lodging(engine).first_stays(host, party.left)?);
        }
        Ok(stays)
    }

    /// Sets in `row` the tokens of `trie` that lead from `start` to where a text can end in time.
    fn admit(
        &self,
        engine: &Engine,
        (start, trie): (Whereabouts, &Trie),
        left: Option<usize>,
        row: &mut [u32],
    ) -> Limited<()> {
        let lodging = self.lodging(engine);
        for (count, (whereabouts, nodes)) in arrivals(lodging, trie, start)?.into_iter().enumerate()
        {
            pace(8 * count + 7);
            let tokens = nodes.iter().flat_map(|&node| trie.tokens_at(node));
            if tokens.clone().any(|&token| !mask::has(row, token))
                && match whereabouts {
                    Whereabouts::Host(term) => {
                        self.host.state_within(engine, term, left)?.is_some()
                    }
                    Whereabouts::Guest(visit) => lodging.has_room(&visit, left)?,
                }
            {
                tokens.for_each(|&token| mask::set(row, token));
            }
        }
        Ok(())
    }
}

fn holds(trie: &Trie, text: &[u8]) -> bool {
    let node = text.iter().try_fold(ROOT, |node, &byte| trie.child(node, byte));
    node.is_some_and(|node| !trie.tokens_at(node).is_empty())
}

impl Machine for Hosted {
    type Place = Party;

    fn generation(&self) -> u64 {
        self.guests.iter().map(Machine::generation).fold(self.host.generation(), u64::max)
    }

    fn cache_id(&self) -> u64 {
        self.host.cache_id()
    }

    fn is_retired(&self) -> bool {
        self.host.is_retired() || self.guests.iter().any(Machine::is_retired)
    }

    fn renewed(&self, engine: &Engine) -> Self {
        let guests = self.guests.iter().map(|guest| guest.renewed(engine)).collect();
        Hosted { host: self.host.renewed(engine), guests, starts: self.starts.clone() }
    }

    fn fill(
        &self,
        engine: &Engine,
        State { place: party, .. }: &State<Party>,
        left: Option<usize>,
        row: &mut [u32],
    ) -> Limited<()> {
        // A failure must leave `row` as it was.
        let (mut all, lodging) = (vec![0; row.len()], self.lodging(engine));
        let left_after = left.map(|left| left - 1);
        if let Some(host) = &party.host {
            self.host.fill(engine, host, left, &mut all)?;
        }
        for stay in self.going_stays(engine, party)? {
            lodging.add_own_tokens(&stay, left, &mut all)?;
            let crossing = lodging.crossing_tokens(&stay)?;
            let trie = crossing.as_deref().unwrap_or(&engine.vocabulary().spelling(false).trie);
            self.admit(engine, (Whereabouts::Guest(stay.visit), trie), left_after, &mut all)?;
        }
        if let Some(host) = &party.host {
            let trie =
                self.host.crossing_tokens(engine, Crossing::In(host.place), host.is_opening)?;
            self.admit(engine, (Whereabouts::Host(host.place), &trie), left_after, &mut all)?;
        }
        row.copy_from_slice(&all);
        Ok(())
    }

    fn after(
        &self,
        engine: &Engine,
        state @ State { place: party, .. }: &State<Party>,
        left: Option<usize>,
        token: u32,
    ) -> Limited<Option<State<Party>>> {
        let (mut lodging, left_after) = (self.lodging(engine), left.map(|left| left - 1));
        let text = engine.vocabulary().token_bytes(token, state.is_opening);
        let (mut hosts, mut stays, mut starts) = (Vec::new(), Vec::<Stay>::new(), Vec::new());
        if let Some(host) = &party.host {
            hosts.extend(self.host.after(engine, host, left, token)?);
            let entering =
                self.host.crossing_tokens(engine, Crossing::In(host.place), host.is_opening)?;
            if !hosts.is_empty() || text.is_some_and(|text| holds(&entering, text)) {
                starts.push(Whereabouts::Host(host.place));
            }
        }
        for stay in self.going_stays(engine, party)? {
            stays.extend(lodging.after_own_token(&stay, left, token)?);
            let crossing = lodging.crossing_tokens(&stay)?;
            if text.is_some_and(|text| crossing.is_none_or(|trie| holds(&trie, text))) {
                starts.push(Whereabouts::Guest(stay.visit));
            }
        }
        let alone = Trie::new(text.map(|text| (text, token)));
        for start in starts {
            for whereabouts in arrivals(lodging, &alone, start)?.into_keys() {
                match whereabouts {
                    Whereabouts::Host(term) if hosts.iter().all(|known| known.place != term) => {
                        hosts.extend(self.host.state_within(engine, term, left_after)?);
                    }
                    Whereabouts::Guest(visit) if stays.iter().all(|known| known.visit != visit) => {
                        stays.extend(lodging.stay_within(visit, left_after)?);
                    }
                    _ => {}
                }
            }
        }
        let mut distinct = Vec::<Stay>::new();
        for stay in stays {
            if distinct.iter().all(|known| known.visit != stay.visit) {
                hosts.extend(lodging.host_after(&stay)?);
                distinct.push(stay);
            }
        }
        let host = self.host.union(engine, hosts, left_after)?;
        let party = Party { host, stays: distinct, left: left_after };
        Ok((party.host.is_some() || !party.stays.is_empty()).then(|| self.state_of(party)))
    }

    fn explicit_witness(
        &self,
        engine: &Engine,
        State { place: party, .. }: &State<Party>,
        left: Option<usize>,
    ) -> Limited<Option<Witness>> {
        let mut witnesses = Vec::new();
        if let Some(host) = &party.host {
            witnesses.extend(self.host.explicit_witness(engine, host, left)?);
        }
        for stay in &party.stays {
            witnesses.extend(self.lodging(engine).whole_witness(stay, left)?);
        }
        Ok(witnesses.into_iter().min_by_key(Witness::len))
    }

    fn adopt(&self, engine: &Engine, older: &Self, party: &Party) -> Limited<Party> {
        let (from, to, left) = (older.lodging(engine), self.lodging(engine), party.left);
        let host =
            party.host.as_ref().map(|host| self.host.adopt_state(engine, &older.host, host, left));
        let stays = party.stays.iter().map(|stay| to.adopt(&from, stay, left));
        Ok(Party { host: host.transpose()?, stays: stays.collect::<Limited<_>>()?, left })
    }

    fn replay(
        &self,
        engine: &Engine,
        (first, tokens, earlier): (&State<Party>, &[u32], &State<Party>),
        _: Option<usize>,
        _: Option<Witness>,
    ) -> Limited<State<Party>> {
        let mut state = first.clone();
        for (count, &token) in tokens.iter().enumerate() {
            pace(8 * count + 7);
            state = self.after(engine, &state, state.place.left, token)?.ok_or(Exhausted)?;
        }
        Ok(State { generation: self.generation(), ..earlier.at(state.place) })
    }

    fn forced_bytes(&self, engine: &Engine, party: &Party) -> Limited<Vec<u8>> {
        let host = party.host.as_ref().map_or(Term::DEAD, |host| host.place);
        let visits = party.stays.iter().map(|stay| stay.visit.clone()).collect();
        let (mut lodging, mut spot, mut forced) =
            (self.lodging(engine), Spot { host, visits }, Vec::new());
        while forced.len() < limits::FORCED_BYTES {
            let is_open = lodging.with_host(|host| {
                Ok(host.terms.is_accepting(spot.host)
                    || !host.terminal_steps(spot.host)?.is_empty())
            })?;
            let mut only = None;
            for byte in lodging.first_bytes(&spot)?.iter().filter(|_| !is_open) {
                let next = lodging.step_hopefully(&spot, byte, |_, solver, place| {
                    Ok(!matches!(solver.solve(place, false, u64::MAX)?, Verdict::Dead))
                })?;
                if next.is_some_and(|next| only.replace((byte, next)).is_some()) {
                    return Ok(forced);
                }
            }
            let Some((byte, next)) = only else { break };
            forced.push(byte);
            spot = next;
        }
        Ok(forced)
    }

    /// Nothing is owed for sure unless there is one visit.
    fn sides<'a>(&'a self, party: &'a Party) -> Option<(&'a Combined, &'a Place)> {
        let [Stay { visit, .. }] = &party.stays[..] else { return None };
        Some((&self.guests[visit.guest], &visit.place))
    }
}
