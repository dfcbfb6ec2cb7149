//! Steps by a whole token, which a terminal or a passage takes.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::term::TermList;
use super::{Automaton, Item, Node, Symbol, Term};
use crate::error::Limited;
use crate::expr::ByteRange;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct TokenSet {
    /// Sorted.
    pub ids: Arc<[u32]>,
    /// In a passage, those that are read as their names.
    pub read_as: BTreeMap<u32, Arc<[u8]>>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Terminals {
    sets: IndexSet<TokenSet, FxBuildHasher>,
    /// The tokens that a search tries, with their text unless they are special.
    pub named: BTreeMap<u32, Option<Arc<[u8]>>>,
    /// The tokens of all the sets, in groups that no state tells apart.
    groups: Vec<Arc<[u32]>>,
}

impl Terminals {
    pub fn add(&mut self, set: TokenSet) -> u32 {
        self.sets.insert_full(set).0 as u32
    }

    /// Call it once all sets are added.
    pub fn sort_into_groups(&mut self) {
        let with_text = self.named.iter().filter(|(_, text)| text.is_some()).map(|named| named.0);
        let apart = with_text.chain(self.sets.iter().flat_map(|set| set.read_as.keys()));
        let mut memberships = Vec::from_iter(apart.map(|&token| (token, !token)));
        for (index, set) in (0..).zip(&self.sets) {
            memberships.extend(set.ids.iter().map(|&token| (token, index)));
        }
        memberships.sort();
        let mut groups = IndexMap::<Memberships, Vec<u32>, FxBuildHasher>::default();
        for of_token in memberships.chunk_by(|a, b| a.0 == b.0) {
            let sets = of_token.iter().map(|membership| membership.1).collect();
            groups.entry(sets).or_default().push(of_token[0].0);
        }
        self.groups = groups.into_values().map(Arc::from).collect();
    }
}

type Memberships = smallvec::SmallVec<[u32; 4]>;

impl Automaton {
    pub fn token_set(&self, index: u32) -> &Arc<[u32]> {
        &self.terminals.sets[index as usize].ids
    }

    pub fn named_tokens(&self) -> Vec<u32> {
        self.terminals.named.keys().copied().collect()
    }

    /// The state after a terminal or a passage has taken `token`.
    pub fn next_by_terminal(&mut self, term: Term, token: u32) -> Limited<Term> {
        if !self.has_token_terminals(term) {
            return Ok(Term::DEAD);
        }
        let mut options = TermList::new();
        let items = self.items(term)?;
        self.spend(items.len() / 4)?;
        for index in items {
            let Item { head, tail } = self.item(index);
            let rest = match self.terms.node(head) {
                Node::Token(set) if self.token_set(set).binary_search(&token).is_ok() => Term::END,
                Node::Passage(set) => {
                    let passed = self.through_passage(Term::END, set, token)?;
                    self.terms.seq(passed, head)
                }
                Node::Product { .. } => {
                    let product = self.undecided_step(head, Symbol::Token(token))?;
                    self.decide(product)?
                }
                _ => Term::DEAD,
            };
            options.push(self.terms.seq(rest, tail));
            for tail in self.terms.flattened(&[tail]) {
                if let Some(set) = self.opening_passage(tail) {
                    let passed = self.through_passage(head, set, token)?;
                    options.push(self.terms.seq(passed, tail));
                }
            }
        }
        self.union(&options)
    }

    fn opening_passage(&self, mut term: Term) -> Option<u32> {
        loop {
            match self.terms.node(term) {
                Node::Seq(head, _) => term = head,
                Node::Passage(set) => return Some(set),
                _ => return None,
            }
        }
    }

    /// What is left of the free `text` before a passage, after `token`.
    fn through_passage(&mut self, text: Term, set: u32, token: u32) -> Limited<Term> {
        let is_inside = self.first_bytes(text)?.meets(ByteRange { first: 0x80, last: 0xBF });
        if is_inside || self.token_set(set).binary_search(&token).is_err() {
            return Ok(Term::DEAD);
        }
        let name = self.terminals.sets[set as usize].read_as.get(&token).cloned();
        self.run(text, name.as_deref().unwrap_or_default())
    }

    /// The tokens that a terminal or a passage can take next, in groups with the state after them.
    pub fn terminal_steps(&mut self, term: Term) -> Limited<Vec<(Arc<[u32]>, Term)>> {
        let mut steps = Vec::new();
        for index in 0..self.terminals.groups.len() {
            let next = self.next_by_terminal(term, self.terminals.groups[index][0])?;
            steps.extend(next.is_live().then(|| (self.terminals.groups[index].clone(), next)));
        }
        Ok(steps)
    }

    /// Those tokens, sorted.
    pub fn terminal_tokens(&mut self, term: Term) -> Limited<Vec<u32>> {
        let steps = self.terminal_steps(term)?;
        let mut tokens = Vec::from_iter(steps.iter().flat_map(|step| step.0.iter().copied()));
        tokens.sort();
        Ok(tokens)
    }

    /// The state after a token, read as `text` or by a terminal.
    #[inline]
    pub fn next_by_token(&mut self, term: Term, token: u32, text: Option<&[u8]>) -> Limited<Term> {
        let as_text = text.map_or(Ok(Term::DEAD), |text| self.run(term, text))?;
        let as_terminal = self.next_by_terminal(term, token)?;
        Ok(self.terms.alt(&[as_text, as_terminal]))
    }
}
