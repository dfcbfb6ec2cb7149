//! Members in any order. A state holds the set that was taken and a place in the trie of keys, so
//! its size doesn't depend on how many members are left.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::term::{Edge, NEVER, TermList, Traits, capped};
use super::{Node, Term, Terms};
use crate::expr::{Chart, Shuffle};

const ROOT: u32 = 0;

/// One lowered `Shuffle`.
#[derive(Debug)]
struct Pool {
    chart: Arc<Chart>,
    parts: Vec<Term>,
    lengths: Vec<u32>,
    traits: Traits,
    places: Vec<Place>,
}

/// The members that have begun with the same bytes.
#[derive(Debug, Default)]
struct Place {
    depth: u32,
    /// Each of them, with what is left of it.
    members: Vec<(u32, Term)>,
    forks: Vec<(u8, u32)>,
    /// Those that go on with no one byte.
    others: Vec<(u32, Term)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Selection {
    pool: u32,
    /// Sorted.
    taken: SmallVec<[u32; 6]>,
    extras: u32,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Shuffles {
    pools: Vec<Arc<Pool>>,
    /// Each with its `Chart::rests`.
    selections: IndexMap<Selection, Arc<[u64]>, FxBuildHasher>,
    pub bytes: usize,
}

/// The `shortest` of a whole shuffle whose parts have `lengths`.
pub(super) fn least_length(chart: &Chart, lengths: &[u32]) -> u32 {
    as_length(chart.rests(lengths, &[], 0).into_iter().min().unwrap_or(u64::MAX), 0)
}

fn as_length(rest: u64, written: u32) -> u32 {
    if rest == u64::MAX { NEVER } else { capped(rest - u64::from(written)) }
}

impl Terms {
    pub(super) fn shuffle(&mut self, chart: &Arc<Chart>, parts: &[Term]) -> Term {
        let members = (0..).zip(parts.iter().copied()).skip(Shuffle::EXTRA + 1).collect();
        let mut places = vec![Place { members, ..Place::default() }];
        let mut next = 0;
        while let Some(place) = places.get(next) {
            let (mut by_byte, mut others) = (BTreeMap::<u8, Vec<_>>::new(), Vec::new());
            for &(part, rest) in &place.members {
                match self.only_edge(rest).filter(|_| next == 0 || place.members.len() > 1) {
                    Some(edge) => by_byte.entry(edge.first).or_default().push((part, edge.target)),
                    None => others.push((part, rest)),
                }
            }
            let (depth, first) = (place.depth + 1, places.len() as u32);
            places[next].forks = by_byte.keys().copied().zip(first..).collect();
            places[next].others = others;
            let onward = |members| Place { depth, members, ..Place::default() };
            places.extend(by_byte.into_values().map(onward));
            next += 1;
        }
        let extra = (Shuffle::EXTRA as u32, parts[Shuffle::EXTRA]);
        places[0].members.push(extra);
        places[0].others.push(extra);

        // It is no plain loop's body, as a rule isn't.
        let traits = Traits { rules: true, ..self.joint_traits(parts.iter().copied()) };
        let lengths = parts.iter().map(|&part| self.shortest(part)).collect();
        let pool = Pool { chart: chart.clone(), parts: parts.into(), lengths, traits, places };
        self.shuffles.pools.push(pool.into());
        let pool = self.shuffles.pools.len() as u32 - 1;
        let nothing_yet = self.selection(Selection { pool, taken: SmallVec::new(), extras: 0 });
        self.choosing(nothing_yet, ROOT)
    }

    fn only_edge(&self, term: Term) -> Option<Edge> {
        let Node::Branch { edges, accepting: false } = self.node(term) else { return None };
        let &[edge] = self.edges(edges) else { return None };
        (edge.first == edge.last).then_some(edge)
    }

    fn selection(&mut self, selection: Selection) -> u32 {
        let Shuffles { pools, selections, bytes } = &mut self.shuffles;
        let entry = selections.entry(selection);
        let index = entry.index();
        entry.or_insert_with_key(|Selection { pool, taken, extras }| {
            let Pool { chart, lengths, .. } = &*pools[*pool as usize];
            *bytes += 100 + 8 * lengths.len() + 4 * taken.len();
            chart.rests(lengths, taken, *extras).into()
        });
        index as u32
    }

    fn pool_and_rests(&self, selection: u32) -> (&Arc<Pool>, &[u64]) {
        let Shuffles { pools, selections, .. } = &self.shuffles;
        let (selection, rests) = selections.get_index(selection as usize).expect("it was interned");
        (&pools[selection.pool as usize], rests)
    }

    /// The rest of one of the members at `place`, and all that may follow.
    fn choosing(&mut self, selection: u32, place: u32) -> Term {
        let (pool, rests) = self.pool_and_rests(selection);
        let Place { depth, members, .. } = &pool.places[place as usize];
        if let [(part, rest)] = members[..] {
            let after = self.chosen(selection, part);
            return self.seq(rest, after);
        }
        let least = members.iter().map(|member| rests[member.0 as usize]).min();
        match as_length(least.unwrap_or(u64::MAX), *depth) {
            NEVER => Term::DEAD,
            shortest => self.plain(Node::Choosing { selection, place }, shortest, pool.traits),
        }
    }

    /// What may follow `part`. The larger set is not made until a step needs it.
    fn chosen(&mut self, selection: u32, part: u32) -> Term {
        let (pool, rests) = self.pool_and_rests(selection);
        match as_length(rests[part as usize], pool.lengths[part as usize]) {
            NEVER => Term::DEAD,
            shortest => self.plain(Node::Chosen { selection, part }, shortest, pool.traits),
        }
    }

    /// The ways in which a `Choosing` or a `Chosen` can go on, and the work of finding them.
    pub(super) fn open_shuffle(&mut self, node: Node) -> (TermList, usize) {
        match node {
            Node::Choosing { selection, place } => {
                let pool = self.pool_and_rests(selection).0.clone();
                let Place { members, forks, others, .. } = &pool.places[place as usize];
                let edge = |&(byte, place): &(u8, u32)| Edge {
                    first: byte,
                    last: byte,
                    target: self.choosing(selection, place),
                };
                let edges: SmallVec<[_; 16]> = forks.iter().map(edge).collect();
                let mut ways = TermList::from_slice(&[self.branch(&edges, false)]);
                for &(part, rest) in others {
                    let after = self.chosen(selection, part);
                    ways.push(self.seq(rest, after));
                }
                (ways, members.len() / 16 + forks.len() + others.len())
            }
            Node::Chosen { selection, part } => {
                let pool = self.pool_and_rests(selection).0.clone();
                let mut larger = self.selected(selection).clone();
                if part as usize == Shuffle::EXTRA {
                    larger.extras = pool.chart.extras_that_count().min(larger.extras + 1);
                } else {
                    larger.taken.insert(larger.taken.partition_point(|&p| p < part), part);
                }
                let larger = self.selection(larger);
                let member = self.choosing(larger, ROOT);
                let way = self.seq(pool.parts[Shuffle::GAP], member);
                (TermList::from_slice(&[way]), pool.chart.steps.len() / 8)
            }
            _ => unreachable!("it is a state of a shuffle"),
        }
    }

    fn selected(&self, selection: u32) -> &Selection {
        self.shuffles.selections.get_index(selection as usize).expect("it was interned").0
    }

    /// Copies a `Choosing` or a `Chosen` out of a sibling.
    pub(super) fn adopt_shuffle(&mut self, source: &Terms, node: Node) -> Term {
        let mut own = |selection| self.selection(source.selected(selection).clone());
        match node {
            Node::Choosing { selection, place } => {
                let selection = own(selection);
                self.choosing(selection, place)
            }
            Node::Chosen { selection, part } => {
                let selection = own(selection);
                self.chosen(selection, part)
            }
            _ => unreachable!("it is a state of a shuffle"),
        }
    }
}
