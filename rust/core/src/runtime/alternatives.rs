//! Runs a matcher for each branch of a choice, and joins their masks.

use super::combined::Combined;
use super::engine::Engine;
use super::matcher::Matcher;
use crate::error::{Error, Kind, Result};
use crate::joint::Place;

/// It has the methods of a cursor. A branch that refuses a token stays where it is, and so falls
/// behind until a rollback returns to it.
#[derive(Debug, Clone)]
pub(super) struct Alternatives {
    branches: Vec<Matcher>,
    token_count: usize,
}

impl Alternatives {
    /// Leaves out the branches that the vocabulary can't spell, or that don't fit the budget.
    pub fn new(starts: impl Iterator<Item = Result<Matcher>>) -> Result<Self> {
        let (mut branches, mut errors) = (Vec::new(), Vec::new());
        for start in starts {
            match start {
                Ok(branch) => branches.push(branch),
                Err(error @ Error::Budget { .. }) => errors.push(error),
                Err(Error::Constraint(fault)) if fault.kind == Kind::Empty => {
                    errors.push(Error::Constraint(fault))
                }
                Err(error) => return Err(error),
            }
        }
        match errors.into_iter().min_by_key(Error::enough_tokens) {
            Some(error) if branches.is_empty() => Err(error),
            _ => Ok(Alternatives { branches, token_count: 0 }),
        }
    }

    /// There is always one.
    fn live(&self) -> impl Iterator<Item = &Matcher> {
        self.branches.iter().filter(|branch| branch.token_count() == self.token_count)
    }

    pub fn engine(&self) -> &Engine {
        self.branches[0].engine()
    }

    pub fn cache_id(&self) -> u64 {
        self.branches[0].cache_id()
    }

    pub fn is_accepting(&self) -> bool {
        self.live().any(Matcher::is_accepting)
    }

    pub fn is_finished(&self) -> bool {
        self.live().any(Matcher::is_finished)
    }

    pub fn token_count(&self) -> usize {
        self.token_count
    }

    pub fn tokens_left(&self) -> Option<usize> {
        self.live().next()?.tokens_left()
    }

    pub fn tokens_needed(&self) -> Result<usize> {
        self.live().try_fold(usize::MAX, |least, branch| Ok(least.min(branch.tokens_needed()?)))
    }

    /// Nothing is owed for sure until one branch is left.
    pub fn sides(&self) -> Option<(&Combined, &Place)> {
        let mut live = self.live();
        live.next().filter(|_| live.next().is_none())?.sides()
    }

    pub fn fill(&self, row: &mut [u32]) -> Result<()> {
        let (mut live, mut other) = (self.live(), Vec::new());
        live.next().map_or(Ok(()), |first| first.fill_bitmask(row))?;
        for branch in live {
            other.resize(row.len(), 0);
            branch.fill_bitmask(&mut other)?;
            row.iter_mut().zip(&other).for_each(|(word, more)| *word |= more);
        }
        Ok(())
    }

    pub fn advance(&mut self, token: u32) -> Result<bool> {
        let mut moved = Vec::new();
        for (index, branch) in self.branches.iter().enumerate() {
            if branch.token_count() == self.token_count {
                let mut fork = branch.clone();
                if fork.advance(token)? {
                    moved.push((index, fork));
                }
            }
        }
        let is_taken = !moved.is_empty();
        moved.into_iter().for_each(|(index, fork)| self.branches[index] = fork);
        self.token_count += usize::from(is_taken);
        Ok(is_taken)
    }

    /// `count` tokens must have been taken.
    pub fn rollback(&mut self, count: usize) -> Result<()> {
        let (mut branches, token_count) = (self.branches.clone(), self.token_count - count);
        for branch in &mut branches {
            branch.rollback(branch.token_count().saturating_sub(token_count))?;
        }
        *self = Alternatives { branches, token_count };
        Ok(())
    }

    pub fn reset(&mut self) {
        self.branches.iter_mut().for_each(Matcher::reset);
        self.token_count = 0;
    }

    pub fn forced_bytes(&self) -> Result<Vec<u8>> {
        Ok(common_start(self.live().map(Matcher::forced_bytes).collect::<Result<Vec<_>>>()?))
    }
}

pub(super) fn common_start(texts: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let shared = |ours: Vec<u8>, theirs: Vec<u8>| {
        ours.into_iter().zip(theirs).map_while(|(a, b)| (a == b).then_some(a)).collect()
    };
    texts.into_iter().reduce(shared).unwrap_or_default()
}
