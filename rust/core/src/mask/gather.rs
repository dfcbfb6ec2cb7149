//! Collects a state's tokens item by item, so that loops come from the shared cache and literals
//! are followed without making states.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::loops::LoopTokens;
use super::recipe::Mask;
use super::sweep::Sweep;
use super::walk::walk;
use super::{Context, Masker, WIDE};
use crate::automaton::{Item, Node, Term, UNBOUNDED};
use crate::error::Limited;
use crate::vocabulary::Spelling;
use crate::vocabulary::trie::{NodeId, ROOT, Trie};

/// A subtree with fewer tokens is walked plainly, as that is quicker than looking anything up.
const SMALL_SUBTREE: usize = if cfg!(test) { 3 } else { 48 };
const LARGE_SUBTREE: usize = if cfg!(test) { 6 } else { 4096 };

/// The work that is left in one trie.
#[derive(Debug, Default)]
pub(super) struct Agenda {
    /// Each stands for the tokens strictly below a node.
    items: Vec<(NodeId, Item)>,
    seen: FxHashSet<(NodeId, Term)>,
    /// Tries of exits, each to be walked with the tail of its loop.
    exits: Vec<(Arc<LoopTokens>, Term)>,
    /// Whether the trie in hand is one of exits.
    is_in_exits: bool,
}

impl Masker {
    /// Adds to `mask` the tokens that `item` allows.
    pub(super) fn gather(
        &mut self,
        context: Context,
        spelling: &Spelling,
        item: Item,
        mask: &mut Mask,
    ) -> Limited<()> {
        let tries = match self.automaton.terms.node(item.head) {
            Node::Repeat { body, min, max }
                if (min > 1 || max != UNBOUNDED && (max as usize) < spelling.trie.depth)
                    && self.automaton.first_bytes(body)?.len() >= WIDE =>
            {
                &spelling.by_length[..]
            }
            _ => std::slice::from_ref(&spelling.trie),
        };
        let mut agenda = std::mem::take(&mut self.spare_agenda);
        agenda.is_in_exits = false;
        for trie in tries {
            agenda.items.push((ROOT, item));
            self.work_through(context, trie, &mut agenda, mask)?;
        }
        agenda.is_in_exits = true;
        while let Some((tokens, tail)) = agenda.exits.pop() {
            self.enter(&tokens.exits, ROOT, tail, &mut agenda, mask)?;
            self.work_through(context, &tokens.exits, &mut agenda, mask)?;
        }
        self.spare_agenda = agenda;
        Ok(())
    }

    fn work_through(
        &mut self,
        context: Context,
        trie: &Trie,
        agenda: &mut Agenda,
        mask: &mut Mask,
    ) -> Limited<()> {
        while let Some((node, item)) = agenda.items.pop() {
            match self.automaton.terms.node(item.head) {
                Node::Branch { .. } => {
                    let item = self.without_led_loops(context, trie, node, item, agenda, mask)?;
                    self.follow_branch(trie, node, item, agenda, mask)?;
                }
                Node::Repeat { .. } => {
                    let tokens = self.loop_tokens(context, trie, node, Term::END, item)?;
                    self.follow_loop(trie, tokens, item, agenda, mask)?;
                }
                Node::Product { .. } => {
                    let term = self.automaton.terms.seq(item.head, item.tail);
                    self.walk_plainly(trie, node, term, mask)?;
                }
                _ => {}
            }
        }
        agenda.seen.clear();
        Ok(())
    }

    /// Takes on the tokens strictly below `node`, where the state is `term`.
    fn enter(
        &mut self,
        trie: &Trie,
        node: NodeId,
        term: Term,
        agenda: &mut Agenda,
        mask: &mut Mask,
    ) -> Limited<()> {
        if term == Term::END || trie.is_leaf(node) {
            return Ok(());
        }
        if trie.tokens_from(node).len() < SMALL_SUBTREE {
            return self.walk_plainly(trie, node, term, mask);
        }
        if agenda.seen.insert((node, term)) {
            let items = self.automaton.items(term)?;
            self.automaton.spend(items.len())?;
            agenda.items.extend(items.map(|index| (node, self.automaton.item(index))));
        }
        Ok(())
    }

    pub(super) fn walk_plainly(
        &mut self,
        trie: &Trie,
        node: NodeId,
        term: Term,
        mask: &mut Mask,
    ) -> Limited<()> {
        if let Some(sweep) = Sweep::if_worthwhile(&mut self.automaton, trie, node, term)? {
            return sweep.admit(&mut self.automaton, mask, |_, _, _, _| false);
        }
        walk(&mut self.automaton, trie, node, term, |automaton, node, term| {
            mask.admit(trie.tokens_at(node), automaton.terms.shortest(term));
            Ok(true)
        })
    }

    /// Takes the wide loops that follow a wide branch from the cache, along with that branch, as
    /// in `[a-z] [a-z0-9]*`. Returns what is left of `item`.
    #[inline]
    fn without_led_loops(
        &mut self,
        context: Context,
        trie: &Trie,
        node: NodeId,
        item: Item,
        agenda: &mut Agenda,
        mask: &mut Mask,
    ) -> Limited<Item> {
        let (lead, automaton) = (item.head, &mut self.automaton);
        if trie.tokens_from(node).len() < LARGE_SUBTREE
            || !automaton.terms.is_loop_body(lead)
            || automaton.first_bytes(item.tail)?.len() < WIDE
            || automaton.first_bytes(lead)?.len() < WIDE
        {
            return Ok(item);
        }
        let mut others =
            vec![if automaton.terms.is_accepting(item.tail) { Term::END } else { Term::DEAD }];
        let mut has_loop = false;
        for index in automaton.items(item.tail)? {
            let next = self.automaton.item(index);
            let is_loop = matches!(self.automaton.terms.node(next.head), Node::Repeat { .. });
            if is_loop
                && !self.automaton.terms.is_accepting(lead)
                && self.automaton.first_bytes(next.head)?.len() >= WIDE
            {
                let tokens = self.loop_tokens(context, trie, node, lead, next)?;
                let head = self.automaton.terms.seq(lead, next.head);
                self.follow_loop(trie, tokens, Item { head, tail: next.tail }, agenda, mask)?;
                has_loop = true;
            } else {
                others.push(self.automaton.terms.seq(next.head, next.tail));
            }
        }
        Ok(if has_loop {
            Item { head: lead, tail: self.automaton.terms.alt(&others) }
        } else {
            item
        })
    }

    fn follow_branch(
        &mut self,
        trie: &Trie,
        node: NodeId,
        item: Item,
        agenda: &mut Agenda,
        mask: &mut Mask,
    ) -> Limited<()> {
        let Node::Branch { edges, .. } = self.automaton.terms.node(item.head) else {
            return Ok(());
        };
        let tail = item.tail;
        if !tail.is_live() {
            return Ok(());
        }
        for index in 0..edges.range().len() {
            let terms = &self.automaton.terms;
            let edge = terms.edges(edges)[index];
            let children = trie.children_between(node, edge.first, edge.last);
            if children.is_empty() {
                continue;
            }
            let distance = terms.shortest(edge.target).saturating_add(terms.shortest(tail));
            for child in children {
                mask.admit(trie.tokens_at(child), distance);
                if trie.is_leaf(child) {
                    continue;
                }
                let rest = match self.automaton.terms.node(edge.target) {
                    Node::Branch { accepting, .. } => {
                        agenda.items.push((child, Item { head: edge.target, tail }));
                        if accepting { tail } else { Term::END }
                    }
                    _ => self.automaton.terms.seq(edge.target, tail),
                };
                self.enter(trie, child, rest, agenda, mask)?;
            }
        }
        Ok(())
    }

    fn follow_loop(
        &mut self,
        trie: &Trie,
        tokens: Arc<LoopTokens>,
        item: Item,
        agenda: &mut Agenda,
        mask: &mut Mask,
    ) -> Limited<()> {
        let terms = &self.automaton.terms;
        let distance = terms.shortest(item.head).saturating_add(terms.shortest(item.tail));
        mask.include(&tokens.inside);
        mask.admit(&[], distance.saturating_add(tokens.inside.farthest));
        for &exit in &tokens.large_exits {
            let next = self.automaton.next(item.tail, trie.label(exit))?;
            if next.is_live() {
                mask.admit(trie.tokens_at(exit), self.automaton.terms.shortest(next));
                self.enter(trie, exit, next, agenda, mask)?;
            }
        }
        // Loops that overlap would make exits of exits without end.
        if agenda.is_in_exits {
            return self.walk_plainly(&tokens.exits, ROOT, item.tail, mask);
        }
        agenda.exits.push((tokens, item.tail));
        Ok(())
    }
}
