//! Completions of products that are the same whatever is cached.
//!
//! The automaton's search stops at any product that an earlier search has settled, so the length
//! that it finds depends on what came before. A *route* asks the automaton only which states are
//! live. It goes downhill in legs, each chosen by the state alone, so routes that meet share the rest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::spelling::nodes_along;
use crate::automaton::{Automaton, Item, Node, Symbol, Term};
use crate::error::{Exhausted, Limited, limits};
use crate::sync::pace;
use crate::vocabulary::Vocabulary;

/// A leg toward a distant operand ends where a multiple of this many bytes is left of that.
const LEG: u32 = if cfg!(test) { 6 } else { 16 };
/// How many of the nearest operands a leg may head for, besides the farthest.
const NEAREST_TRIED: usize = 3;
/// Bytes beyond ASCII lead to many states, so a search tries them as if they came this much later.
const WIDE_TOLL: u64 = 16;

/// A symbol and all that follow it. The default is the empty route.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Route {
    link: Option<u32>,
    bytes: u32,
    /// The fewest that spell it, or `u32::MAX` if none do.
    pub tokens: u32,
}

#[derive(Debug, Default)]
pub(super) struct Routes {
    by_state: FxHashMap<Term, Route>,
    links: Vec<(Symbol, Route)>,
}

impl Routes {
    pub fn bytes(&self) -> usize {
        self.by_state.len() * 32 + self.links.capacity() * size_of::<(Symbol, Route)>()
    }

    /// Each symbol, with the route after it.
    fn steps(&self, route: Route) -> impl Iterator<Item = (Symbol, Route)> {
        let first = |route: Route| Some(self.links[route.link? as usize]);
        std::iter::successors(first(route), move |&(_, rest)| first(rest))
    }

    pub fn symbols(&self, route: Route) -> impl Iterator<Item = Symbol> {
        self.steps(route).map(|(symbol, _)| symbol)
    }

    fn prepend(&mut self, vocabulary: &Vocabulary, symbol: Symbol, rest: Route) -> Route {
        let link = Some(self.links.len() as u32);
        self.links.push((symbol, rest));
        let route = Route { link, bytes: rest.bytes + 1, tokens: 0 };
        let trie = &vocabulary.spelling(false).trie;
        let ends = nodes_along(trie, self.symbols(route)).zip(self.steps(route));
        let rests = ends.filter(|&(node, _)| !trie.tokens_at(node).is_empty());
        let after_first = match symbol {
            Symbol::Token(_) => rest.tokens,
            Symbol::Byte(_) => rests.map(|(_, (_, rest))| rest.tokens).fold(u32::MAX, u32::min),
        };
        Route { tokens: after_first.saturating_add(1), ..route }
    }
}

/// Whether a search gave `term` its length, and so may give it another in the next generation.
#[inline]
pub(super) fn is_searched(automaton: &mut Automaton, term: Term) -> Limited<bool> {
    if !automaton.has_products(term) || automaton.terms.is_accepting(term) {
        return Ok(false);
    }
    Ok(automaton.items(term)?.any(|index| {
        let head = automaton.item(index).head;
        automaton.terms.is_product(head)
            && !automaton.terms.is_accepting(head)
            && automaton
                .as_exclusion(head)
                .is_none_or(|(kept, none)| !automaton.ends_before(kept, none))
    }))
}

/// How far a state seems from an end. Every leg lessens it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Height {
    is_unfinished: bool,
    whole_legs: u64,
    unfinished_operands: usize,
    bytes: u64,
}

/// Some symbols, and the state after them.
type Leg = (Vec<Symbol>, Term);

pub(super) struct Router<'a> {
    pub automaton: &'a mut Automaton,
    pub vocabulary: &'a Vocabulary,
    pub routes: &'a mut Routes,
}

impl Router<'_> {
    /// The ways to end a searched state: a route through one of its heads, and the tail after that.
    pub fn ways_out(&mut self, term: Term) -> Limited<SmallVec<[(Route, Term); 4]>> {
        let mut ways = SmallVec::<[_; 4]>::new();
        for index in self.automaton.items(term)? {
            let Item { head, tail } = self.automaton.item(index);
            // What follows a head that may be empty is among the items too.
            if !self.automaton.terms.is_accepting(head) {
                ways.push((self.route(head)?, tail));
            }
        }
        // The items come in the order of their ids, which must settle no tie.
        ways.sort_by(|a, b| self.routes.symbols(a.0).cmp(self.routes.symbols(b.0)));
        Ok(ways)
    }

    /// The one of the fewest bytes, after their number.
    pub fn shortest(&mut self, term: Term) -> Limited<(u32, Route, Term)> {
        let ways = self.ways_out(term)?.into_iter().map(|(route, tail)| {
            (route.bytes.saturating_add(self.automaton.terms.shortest(tail)), route, tail)
        });
        ways.min_by_key(|way| way.0).ok_or(Exhausted)
    }

    /// A completion of any live state.
    pub fn completion(&mut self, term: Term) -> Limited<Vec<Symbol>> {
        if !is_searched(self.automaton, term)? {
            return self.automaton.completion(term);
        }
        let (_, route, tail) = self.shortest(term)?;
        Ok(self.routes.symbols(route).chain(self.automaton.completion(tail)?).collect())
    }

    fn route(&mut self, mut state: Term) -> Limited<Route> {
        let (mut legs, mut bytes) = (Vec::new(), 0);
        let mut route = loop {
            match self.routes.by_state.get(&state) {
                Some(&known) => break known,
                None if self.automaton.terms.is_accepting(state) => break Route::default(),
                None => {}
            }
            // One mask may take thousands of legs, so each has the whole work limit.
            self.automaton.begin_step();
            pace(128 * (self.routes.by_state.len() + legs.len()) + 127);
            let (symbols, next) = self.leg(state)?;
            bytes += symbols.len();
            if bytes > limits::WRITTEN_BYTES {
                return Err(Exhausted);
            }
            legs.push((std::mem::replace(&mut state, next), symbols));
        };
        for (state, symbols) in legs.into_iter().rev() {
            for symbol in symbols.into_iter().rev() {
                route = self.routes.prepend(self.vocabulary, symbol, route);
            }
            self.routes.by_state.insert(state, route);
        }
        Ok(route)
    }

    fn operands(&self, state: Term) -> SmallVec<[Term; 8]> {
        match self.automaton.terms.node(state) {
            Node::Product { all, .. } => self.automaton.terms.list(all).into(),
            _ => SmallVec::from_slice(&[state]),
        }
    }

    fn distance(&mut self, operand: Term) -> Limited<u32> {
        match is_searched(self.automaton, operand)? {
            true => Ok(self.shortest(operand)?.0),
            false => Ok(self.automaton.terms.shortest(operand)),
        }
    }

    fn height(&mut self, state: Term) -> Limited<Height> {
        let is_unfinished = !self.automaton.terms.is_accepting(state);
        let mut height = Height { is_unfinished, ..Height::default() };
        for operand in self.operands(state) {
            let distance = self.distance(operand)?;
            height.whole_legs += u64::from(distance.saturating_sub(1) / LEG);
            height.unfinished_operands += usize::from(distance > 0);
            height.bytes += u64::from(distance);
        }
        Ok(height)
    }

    /// The distance of `operand`, and the first symbols of its own way to an end.
    fn heading(&mut self, operand: Term) -> Limited<(u32, Vec<Symbol>)> {
        let (distance, mut symbols) = (self.distance(operand)?, Vec::new());
        let count = (distance.saturating_sub(1) % LEG + 1) as usize;
        if is_searched(self.automaton, operand)? {
            let (_, route, _) = self.shortest(operand)?;
            symbols.extend(self.routes.symbols(route).take(count));
        } else {
            self.automaton.begin_completion(operand, count, &mut symbols)?;
        }
        Ok((distance, symbols))
    }

    /// It heads for the farthest operand first, as the nearest is often an ending that comes last.
    fn leg(&mut self, state: Term) -> Limited<Leg> {
        let (height, operands) = (self.height(state)?, self.operands(state));
        let mut headings: Vec<_> =
            operands.iter().map(|&operand| self.heading(operand)).collect::<Limited<_>>()?;
        headings.retain(|(distance, _)| *distance > 0);
        headings.sort_unstable();
        headings.dedup();
        let (farthest, mut wasteful) = (headings.pop(), None);
        for (_, symbols) in farthest.into_iter().chain(headings.into_iter().take(NEAREST_TRIED)) {
            let leg = self.live_part(state, symbols)?;
            if self.height(leg.1)? < height {
                if !self.undoes_progress(&operands, &leg.0)? {
                    return Ok(leg);
                }
                wasteful.get_or_insert(leg);
            }
        }
        wasteful.map_or_else(|| self.searched_leg(state, height), Ok)
    }

    fn live_part(&mut self, mut state: Term, mut symbols: Vec<Symbol>) -> Limited<Leg> {
        self.automaton.spend(symbols.len())?;
        for (count, symbol) in symbols.iter_mut().enumerate() {
            let mut next = self.automaton.step(state, *symbol)?;
            // A phrase may have to begin a sentence.
            if let (Term::DEAD, Some(other)) = (next, symbol.in_other_case()) {
                (*symbol, next) = (other, self.automaton.step(state, other)?);
            }
            if !next.is_live() || self.automaton.terms.is_accepting(state) {
                symbols.truncate(count);
                break;
            }
            state = next;
        }
        Ok((symbols, state))
    }

    /// Whether some operand loses more than a word's edge, as a phrase does that is broken off.
    fn undoes_progress(&mut self, operands: &[Term], symbols: &[Symbol]) -> Limited<bool> {
        for &operand in operands {
            let after = symbols
                .iter()
                .try_fold(operand, |term, &symbol| self.automaton.step(term, symbol))?;
            if !after.is_live()
                || self.distance(after)?.saturating_sub(1) > self.distance(operand)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Tries every way on, best state first, until one is below `height`.
    fn searched_leg(&mut self, start: Term, height: Height) -> Limited<Leg> {
        let (mut visits, mut seen) =
            (vec![(start, None, 0)], FxHashSet::from_iter([Term::DEAD, start]));
        let turns =
            |cost, visit| [Reverse((cost, visit, false)), Reverse((cost + WIDE_TOLL, visit, true))];
        let mut queue = BinaryHeap::from(turns(2 * height.bytes, 0));
        while let Some(Reverse((_, visit, is_wide))) = queue.pop() {
            let (state, _, depth) = visits[visit];
            let mut symbols = self.automaton.symbols(state)?;
            symbols.retain(|symbol| matches!(symbol, Symbol::Byte(0xC0..)) == is_wide);
            self.automaton.spend(symbols.len())?;
            for symbol in symbols {
                let next = self.automaton.step(state, symbol)?;
                if !seen.insert(next) {
                    continue;
                }
                visits.push((next, Some((visit, symbol)), depth + 1));
                let reached = self.height(next)?;
                if reached < height {
                    let path =
                        std::iter::successors(Some((visit, symbol)), |&(from, _)| visits[from].1);
                    let mut symbols = Vec::from_iter(path.map(|(_, symbol)| symbol));
                    symbols.reverse();
                    return Ok((symbols, next));
                }
                queue.extend(turns(2 * reached.bytes + depth + 1, visits.len() - 1));
            }
        }
        Err(Exhausted)
    }
}
