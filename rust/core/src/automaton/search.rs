//! Looks for a way to finish a product.
//!
//! From each state it first *dives*: it finishes one operand after another, which nearly always
//! works. Only then does it try every way on, best state first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::term::{NEVER, UNDECIDED, capped};
use super::{Automaton, Symbol, Term};
use crate::error::Limited;

/// A recursive operand gives the search no end, so after this many wide steps it asks whether
/// there is anything to find.
const STEPS_BEFORE_PROOF: usize = 64;
/// How many operands a dive tries to finish before it gives up.
const TRIES: usize = 3;
/// An operand that needs more bytes is likely a count, which the others would only interrupt.
const DISTANT: u32 = 24;

/// Phrases that are packed with fewer bytes than this to spare are tried in one order only.
const TIGHT: i64 = 48;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Move {
    Dive,
    Widen,
}

/// A state, and the visit and the symbol that led to it.
#[derive(Debug, Clone, Copy)]
struct Visit {
    product: Term,
    from: Option<(usize, Symbol)>,
    depth: u64,
}

enum Step {
    Dead,
    /// The start of the search is settled.
    Solved,
    To(usize),
}

#[derive(Debug, Default)]
struct Search {
    visits: Vec<Visit>,
    /// The states that have been queued.
    seen: FxHashSet<Term>,
    /// Among equals the newest goes first, which follows one path instead of widening many.
    queue: BinaryHeap<(Reverse<(u64, Move)>, usize)>,
    /// For each uncapped state, the most room with which it was met.
    roomiest: FxHashMap<Term, u32>,
}

impl Automaton {
    /// What the operands each still need, which guides the search.
    pub(super) fn estimate(&self, term: Term) -> u64 {
        self.operands(term).0.iter().map(|&operand| u64::from(self.terms.shortest(operand))).sum()
    }

    /// Settles `start`. Finding an end settles the path to it; finding none settles all that was
    /// seen. With `may_relax`, it may search simpler products to rule states out.
    pub(super) fn search(&mut self, start: Term, may_relax: bool) -> Limited<()> {
        let mut search = Search::default();
        search.visits.push(Visit { product: start, from: None, depth: 0 });
        self.enqueue(&mut search, 0, Move::Dive);
        let mut wide_steps = 0;
        while let Some((Reverse((cost, next_move)), visit)) = search.queue.pop() {
            let product = search.visits[visit].product;
            // The first dive is too likely to succeed to be worth a check.
            if (visit, next_move) != (0, Move::Dive) && self.is_outdone(&mut search, product) {
                continue;
            }
            if let Some(packing) = self.packing(product)? {
                if next_move == Move::Dive && self.follow(&mut search, visit, packing.uncapped)? {
                    return Ok(());
                }
                if packing.spare < TIGHT {
                    continue;
                }
            }
            if next_move == Move::Dive {
                search.queue.push((Reverse((cost, Move::Widen)), visit));
                if self.dive(&mut search, visit)? {
                    return Ok(());
                }
                continue;
            }
            if self.is_plainly_excluded(product)? {
                continue;
            }
            wide_steps += 1;
            if wide_steps == STEPS_BEFORE_PROOF && self.is_provably_empty(start)? {
                break;
            }
            if may_relax && self.lacks_room_when_relaxed(product)? {
                continue;
            }
            if self.widen(&mut search, visit)? {
                return Ok(());
            }
        }
        search.seen.into_iter().for_each(|product| self.terms.settle(product, NEVER));
        self.too_tight.extend(search.roomiest);
        Ok(())
    }

    /// Says whether the state was new.
    fn enqueue(&self, search: &mut Search, visit: usize, next_move: Move) -> bool {
        let Visit { product, depth, .. } = search.visits[visit];
        let is_new = search.seen.insert(product);
        if is_new {
            // A stack can grow for ever at one estimate, so there a long path must lose its turn.
            let toll = if self.terms.traits(product).recursive { depth } else { 0 };
            let cost = 4 * self.estimate(product) + toll;
            search.queue.push((Reverse((cost, next_move)), visit));
        }
        is_new
    }

    /// Whether the same state with more room is being tried, or has failed before.
    fn is_outdone(&mut self, search: &mut Search, product: Term) -> bool {
        let Some(cap) = self.cap_of(product) else { return false };
        if self.too_tight.get(&cap.uncapped).is_some_and(|&room| room >= cap.room) {
            return true;
        }
        let most = search.roomiest.entry(cap.uncapped).or_default();
        *most = cap.room.max(*most);
        *most > cap.room
    }

    fn lacks_room_when_relaxed(&mut self, product: Term) -> Limited<bool> {
        let Some(relaxed) = self.relaxed_within_cap(product)? else { return Ok(false) };
        if self.terms.shortest(relaxed) == UNDECIDED {
            self.search(relaxed, false)?;
        }
        Ok(self.terms.shortest(relaxed) == NEVER)
    }

    /// Finishes the operands in turn, and says whether that ended the product.
    fn dive(&mut self, search: &mut Search, mut visit: usize) -> Limited<bool> {
        // Finishing one may undo another, so each gets a second turn.
        for _ in 0..2 * self.operands(search.visits[visit].product).0.len() {
            let mut needy = self.operands(search.visits[visit].product).0;
            needy.retain(|operand| !self.terms.is_accepting(*operand));
            let distance = |operand| self.terms.shortest(operand);
            needy.sort_by_key(|&operand| (distance(operand) <= DISTANT, distance(operand)));
            // Those that lack only a last symbol mostly lack the same one.
            needy.dedup_by(|a, b| distance(*a) == 1 && distance(*b) == 1);
            let mut reached = Step::Dead;
            for &operand in needy.iter().take(TRIES) {
                reached = self.finish_operand(search, visit, operand)?;
                if !matches!(reached, Step::Dead) {
                    break;
                }
            }
            match reached {
                Step::Dead => break,
                Step::Solved => return Ok(true),
                Step::To(next) => visit = next,
            }
        }
        Ok(false)
    }

    /// Takes the completion of `like`, unless it is `DEAD`, and says whether that ended the product.
    fn follow(&mut self, search: &mut Search, mut visit: usize, mut like: Term) -> Limited<bool> {
        while like.is_live() && !self.terms.is_accepting(like) {
            let (symbol, rest) = self.step_toward_end(like)?;
            match self.take(search, visit, &[symbol])? {
                Step::To(next) => (visit, like) = (next, rest),
                step => return Ok(matches!(step, Step::Solved)),
            }
        }
        Ok(false)
    }

    fn finish_operand(
        &mut self,
        search: &mut Search,
        mut visit: usize,
        mut operand: Term,
    ) -> Limited<Step> {
        let (first, is_distant) = (visit, self.terms.shortest(operand) > DISTANT);
        while !self.terms.is_accepting(operand) {
            let (symbol, rest) = self.step_toward_end(operand)?;
            let mut step = self.take(search, visit, &[symbol])?;
            // A phrase may have to begin a sentence.
            if let (Step::Dead, Some(other)) = (&step, symbol.in_other_case())
                && self.step(operand, other)? == rest
            {
                step = self.take(search, visit, &[other])?;
            }
            match step {
                Step::To(next) if self.enqueue(search, next, Move::Widen) => visit = next,
                Step::Solved => return Ok(Step::Solved),
                // A closing quote must wait for the other operands, and a count may need their help.
                Step::Dead if visit != first && (is_distant || self.terms.is_accepting(rest)) => {
                    break;
                }
                _ => return Ok(Step::Dead),
            }
            operand = rest;
        }
        Ok(Step::To(visit))
    }

    /// Tries every way on, and says whether one ended the product.
    fn widen(&mut self, search: &mut Search, visit: usize) -> Limited<bool> {
        let product = search.visits[visit].product;
        for way in self.ways_on(product)? {
            let visited = search.visits.len();
            match self.take(search, visit, &way)? {
                Step::Solved => return Ok(true),
                Step::To(next) if self.enqueue(search, next, Move::Dive) => {}
                _ => search.visits.truncate(visited),
            }
        }
        Ok(false)
    }

    /// A class such as "no letter" has hundreds of states inside a character, and very few after
    /// one. So where it can, the search steps by whole characters.
    fn ways_on(&mut self, product: Term) -> Limited<Vec<SmallVec<[Symbol; 4]>>> {
        let first_bytes = self.first_bytes(product)?;
        let mut symbols = self.symbols(product)?;
        let mut whole = Vec::new();
        if let Some(examples) = &self.char_examples
            && !self.has_token_terminals(product)
            && !(0x80..=0xBF).any(|byte| first_bytes.contains(byte))
        {
            symbols.retain(|symbol| matches!(symbol, Symbol::Byte(..0x80)));
            let spelt = |c: &char| c.encode_utf8(&mut [0; 4]).bytes().map(Symbol::Byte).collect();
            whole.extend(examples.iter().map(spelt));
        }
        Ok(symbols.into_iter().map(|symbol| smallvec![symbol]).chain(whole).collect())
    }

    fn take(&mut self, search: &mut Search, mut visit: usize, way: &[Symbol]) -> Limited<Step> {
        for &symbol in way {
            let Visit { product, depth, .. } = search.visits[visit];
            let product = self.undecided_step(product, symbol)?;
            let reached = Visit { product, from: Some((visit, symbol)), depth: depth + 1 };
            match self.terms.shortest(product) {
                NEVER => return Ok(Step::Dead),
                UNDECIDED => search.visits.push(reached),
                _ => {
                    self.settle_path(reached, &search.visits);
                    return Ok(Step::Solved);
                }
            }
            visit = search.visits.len() - 1;
        }
        Ok(Step::To(visit))
    }

    fn settle_path(&mut self, mut last: Visit, visits: &[Visit]) {
        while let Some((earlier, symbol)) = last.from {
            let product = visits[earlier].product;
            // A search nested in this one may have settled it, and a length once used must stay.
            if self.terms.shortest(product) == UNDECIDED {
                let distance = capped(u64::from(self.terms.shortest(last.product)) + 1);
                self.terms.settle(product, distance);
                self.ways_out.insert(product, symbol);
            }
            last = visits[earlier];
        }
    }
}
