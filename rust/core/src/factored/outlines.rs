//! The part of the trie that a driver allows, laid out flat. It is made once for a driver, so that
//! a new combination only runs its riders down an array.
//!
//! After a space or a letter most states are alike, so outlines share the large subtrees.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Sieve;
use super::classes::is_edge;
use crate::automaton::Term;
use crate::error::Limited;
use crate::joint::Text;
use crate::sync::unique_id;
use crate::vocabulary::trie::{NodeId, Trie};

/// A subtree is shared if it lies no deeper than this, and has so many tokens.
const SHARED_DEPTH: usize = 2;
const WORTH_SHARING: usize = if cfg!(test) { 3 } else { 64 };

/// A node that the driver reaches.
#[derive(Debug, Clone, Copy)]
pub(super) struct Point {
    pub driver: Term,
    /// That of the driver's finish, where the node has tokens.
    pub shape: u32,
    /// Where its own tokens end in the outline's.
    pub tokens_end: u32,
    /// The points in its subtree, itself included.
    pub size: u32,
    /// Counted from the outline's first point.
    pub depth: u32,
    pub label: u8,
    /// Whether all the bytes below it are ASCII letters and digits, and whether all are edges.
    pub stays_in_word: bool,
    pub stays_at_edge: bool,
}

/// The points of one subtree, in the order of their keys.
#[derive(Debug)]
pub(super) struct Outline {
    pub id: u64,
    pub points: Vec<Point>,
    pub tokens: Vec<u32>,
    /// The children of the first point that have outlines of their own, by their labels.
    pub below: Vec<(u8, Arc<Outline>)>,
    /// With those below.
    pub token_count: usize,
    /// The states in which the finishes of its own tokens end.
    ends: Vec<Term>,
}

impl Outline {
    /// Where the tokens of the point at `index` start, and of those after it.
    #[inline]
    pub fn tokens_start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.points[before].tokens_end as usize)
    }

    pub fn add_tokens(&self, tokens: &mut Vec<u32>) {
        tokens.extend(&self.tokens);
        self.below.iter().for_each(|(_, outline)| outline.add_tokens(tokens));
    }
}

#[derive(Debug)]
pub(crate) struct Outlines {
    /// New whenever the driver's caches are, since what rests on the old ones is then of no use.
    pub(super) id: u64,
    pub bytes: usize,
    known: FxHashMap<(u64, NodeId, Term), Arc<Outline>>,
    /// The answers of `always_takes`, also by whether breaks were minded.
    endings: FxHashMap<(u64, Text, bool), bool>,
}

impl Default for Outlines {
    fn default() -> Self {
        Outlines {
            id: unique_id(),
            bytes: 0,
            known: FxHashMap::default(),
            endings: FxHashMap::default(),
        }
    }
}

impl Sieve<'_> {
    /// The subtree of `node`, which lies at `depth`, where the driver's state is `driver`.
    pub(super) fn outline(
        &mut self,
        trie: &Trie,
        node: NodeId,
        depth: usize,
        driver: Term,
    ) -> Limited<Arc<Outline>> {
        if let Some(known) = self.outlines.known.get(&(trie.id, node, driver)) {
            return Ok(known.clone());
        }
        let outline = Arc::new(self.make_outline(trie, node, depth, driver)?);
        let numbers =
            outline.tokens.capacity() + outline.ends.capacity() + 4 * outline.below.capacity();
        self.outlines.bytes += 192 + outline.points.capacity() * size_of::<Point>() + numbers * 4;
        self.outlines.known.insert((trie.id, node, driver), outline.clone());
        Ok(outline)
    }

    fn make_outline(
        &mut self,
        trie: &Trie,
        start: NodeId,
        start_depth: usize,
        driver: Term,
    ) -> Limited<Outline> {
        let (mut points, mut tokens, mut below, mut ends) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut pending = vec![(start, 0u32, driver)];
        while let Some((node, depth, driver)) = pending.pop() {
            let mut shape = 0;
            if !trie.tokens_at(node).is_empty() {
                let finish = self.solver.finish(driver)?;
                shape = finish.shape;
                ends.extend((ends.last() != Some(&finish.end)).then_some(finish.end));
                tokens.extend(trie.tokens_at(node));
            }
            let (tokens_end, label) = (tokens.len() as u32, trie.label(node));
            points.push(Point {
                driver,
                shape,
                tokens_end,
                size: 1,
                depth,
                label,
                stays_in_word: true,
                stays_at_edge: true,
            });
            if trie.is_leaf(node) {
                continue;
            }
            let first_bytes = self.solver.driver().first_bytes(driver)?;
            for (label, child) in trie.children(node).filter(|child| first_bytes.contains(child.0))
            {
                let next = self.solver.driver().next(driver, label)?;
                if !next.is_live() {
                    continue;
                }
                if depth == 0
                    && start_depth < SHARED_DEPTH
                    && trie.tokens_from(child).len() >= WORTH_SHARING
                {
                    below.push((label, self.outline(trie, child, start_depth + 1, next)?));
                } else {
                    pending.push((child, depth + 1, next));
                }
            }
        }
        self.solver.driver().spend(1 + points.len() / 4)?;
        sum_up_subtrees(&mut points);
        ends.sort_unstable();
        ends.dedup();
        let token_count =
            tokens.len() + below.iter().map(|below| below.1.token_count).sum::<usize>();
        Ok(Outline { id: unique_id(), points, tokens, below, token_count, ends })
    }

    /// Whether the driver accepts `ending` after the finish of each of the outline's own tokens.
    pub(super) fn always_takes(&mut self, outline: &Outline, ending: Text) -> Limited<bool> {
        let key = (outline.id, ending, self.solver.minds_breaks());
        if key.1.is_empty() && !key.2 {
            return Ok(true);
        }
        if let Some(&known) = self.outlines.endings.get(&key) {
            return Ok(known);
        }
        let mut always = true;
        for &end in &outline.ends {
            always &= self.solver.takes_ending(end, &key.1)?;
        }
        self.outlines.bytes += 64;
        self.outlines.endings.insert(key, always);
        Ok(always)
    }
}

fn sum_up_subtrees(points: &mut [Point]) {
    for index in (0..points.len()).rev() {
        let mut child = index + 1;
        while let Some(&Point { size, label, stays_in_word, stays_at_edge, .. }) =
            points.get(child).filter(|child| child.depth > points[index].depth)
        {
            points[index].stays_in_word &= stays_in_word && label.is_ascii_alphanumeric();
            points[index].stays_at_edge &= stays_at_edge && is_edge(label);
            child += size as usize;
        }
        points[index].size = (child - index) as u32;
    }
}
