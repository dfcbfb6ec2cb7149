//! Collects a state's tokens item by item, so that loops come from the shared cache and literals
//! are followed without making states.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::loops::Site;
use super::recipe::Mask;
use super::walk::walk;
use super::{Context, Masker};
use crate::automaton::{Item, Node, Term};
use crate::error::Limited;
use crate::vocabulary::Spelling;
use crate::vocabulary::silhouettes::Twin;
use crate::vocabulary::trie::{NodeId, ROOT, Trie};

/// A subtree with fewer tokens is walked, as that is quicker than looking anything up.
const SMALL_SUBTREE: usize = if cfg!(test) { 3 } else { 48 };
/// One with more is worth a look at its silhouettes.
const LARGE_SUBTREE: usize = if cfg!(test) { 4 } else { 1024 };
/// A state with more is quicker to follow whole through a small subtree.
const MANY_ITEMS: usize = if cfg!(test) { 2 } else { 8 };
/// So is any state after this many subtrees, as its transitions then come to be used again.
const MANY_ENTRIES: usize = if cfg!(test) { 4 } else { 48 };
/// A wildcard before so few bytes is walked. A skim would read each token to find those bytes.
const FEW_WAYS_ON: u32 = if cfg!(test) { 1 } else { 8 };
/// A loop that can end at more nodes is checked for overlap with its tail.
const FEW_ENDS: usize = if cfg!(test) { 1 } else { 4 };

#[derive(Debug, Default)]
pub(super) struct Agenda {
    /// Each stands for the tokens strictly below a node of the trie in hand.
    items: Vec<(NodeId, Item)>,
    seen: FxHashSet<(NodeId, Term)>,
    /// Nodes that a branch has reached, each with its edge's target and its tail. They are taken
    /// level by level, so that those that wait are fetched from memory together.
    reached: VecDeque<(NodeId, Item)>,
    /// How many subtrees were entered.
    entries: usize,
    /// Nodes to be skimmed. The states at one are joined, to share a pass.
    skims: Vec<(Twin, Term)>,
    /// Tries of exits, each to be walked with the tail of its loop.
    exits: Vec<(Arc<Trie>, Term)>,
}

impl Agenda {
    pub fn bytes(&self) -> usize {
        (self.items.capacity() + self.seen.capacity() + self.reached.capacity()) * 12
    }
}

struct Gathering<'a> {
    masker: &'a mut Masker,
    context: Context<'a>,
    spelling: &'a Spelling,
    agenda: &'a mut Agenda,
    mask: &'a mut Mask,
}

impl Masker {
    /// Adds to `mask` the tokens that `items` allow. A product may clear some, so it must come alone,
    /// with an empty mask.
    pub(super) fn gather(
        &mut self,
        context: Context,
        spelling: &Spelling,
        items: &[Item],
        mask: &mut Mask,
    ) -> Limited<()> {
        let mut agenda = std::mem::take(&mut self.spare_agenda);
        agenda.entries = 0;
        agenda.items.extend(items.iter().map(|&item| (ROOT, item)));
        let mut gathering =
            Gathering { masker: self, context, spelling, agenda: &mut agenda, mask };
        gathering.work_through(&spelling.trie)?;
        while let Some((exits, tail)) = gathering.agenda.exits.pop() {
            gathering.enter(&exits, ROOT, tail)?;
            gathering.work_through(&exits)?;
        }
        self.spare_agenda = agenda;
        Ok(())
    }

    /// Whether `item` would be skimmed from the root, so that others might share the pass.
    pub(super) fn is_broad(&mut self, spelling: &Spelling, item: Item) -> Limited<bool> {
        match self.automaton.terms.node(item.head) {
            Node::Branch { .. } => {
                let [lower, _] = spelling.silhouettes.letters();
                self.automaton.head_takes_whole(item.head, lower)
            }
            Node::Repeat { body, .. } => {
                Ok(self.overlaps(body, item.tail)? || self.takes_letters(spelling, item.tail)?)
            }
            _ => Ok(false),
        }
    }

    /// Whether `head` begins with two certain bytes, so that few tokens fit it.
    #[inline]
    pub(super) fn is_literal(&self, head: Term) -> bool {
        let terms = &self.automaton.terms;
        let after_only_byte = |term| match terms.node(term) {
            Node::Branch { edges, accepting: false } => match terms.edges(edges) {
                [only] if only.first == only.last => Some(only.target),
                _ => None,
            },
            _ => None,
        };
        after_only_byte(head).and_then(after_only_byte).is_some()
    }

    fn overlaps(&mut self, body: Term, tail: Term) -> Limited<bool> {
        let terms = &self.automaton.terms;
        Ok(terms.initials(body).meet(terms.initials(tail))
            && !(self.automaton.first_bytes(body)? & self.automaton.peek_first_bytes(tail)?)
                .is_empty())
    }

    /// Whether `term` begins with any letter of some case, and goes on alike after each.
    pub(super) fn takes_letters(&mut self, spelling: &Spelling, term: Term) -> Limited<bool> {
        let [lower, upper] = spelling.silhouettes.letters();
        Ok(self.automaton.takes_whole(term, lower)? || self.automaton.takes_whole(term, upper)?)
    }
}

impl Gathering<'_> {
    fn work_through(&mut self, trie: &Trie) -> Limited<()> {
        loop {
            while let Some((node, item)) = self.agenda.items.pop() {
                match self.masker.automaton.terms.node(item.head) {
                    Node::Branch { .. } => self.branch_out(trie, node, item)?,
                    Node::Repeat { body, .. } => self.follow_loop(trie, node, item, body)?,
                    Node::Product { .. } => self.follow_product(trie, node, item)?,
                    _ => {}
                }
            }
            self.follow_branches(trie)?;
            if !self.agenda.items.is_empty() {
                continue;
            }
            let Some((twin, term)) = self.agenda.skims.pop() else { break };
            for (node, rest) in
                self.masker.skim(self.context, self.spelling, twin, term, self.mask)?
            {
                self.enter(trie, node, rest)?;
            }
        }
        self.agenda.seen.clear();
        Ok(())
    }

    fn is_of_exits(&self, trie: &Trie) -> bool {
        trie.id != self.spelling.trie.id
    }

    #[inline]
    fn twin_of(&self, trie: &Trie, node: NodeId) -> Option<Twin> {
        let is_large = trie.tokens_from(node).len() >= LARGE_SUBTREE && !self.is_of_exits(trie);
        is_large.then(|| self.spelling.silhouettes.twin_of_node(node))?
    }

    /// Takes on the tokens strictly below `node`, where the state is `term`.
    fn enter(&mut self, trie: &Trie, node: NodeId, mut term: Term) -> Limited<()> {
        let next = trie.initials(node);
        if !self.masker.automaton.terms.initials(term).meet(next) {
            return Ok(());
        }
        self.agenda.entries += 1;
        if self.agenda.entries > MANY_ENTRIES && trie.tokens_from(node).len() < SMALL_SUBTREE {
            return self.masker.sweep(trie, node, term, self.mask);
        }
        let (automaton, agenda) = (&mut self.masker.automaton, &mut *self.agenda);
        while automaton.terms.initials(term).meet(next) {
            let item = automaton.terms.leading_item(term);
            if let Some(item) = item.filter(|item| !automaton.terms.is_accepting(item.head)) {
                agenda.items.push((node, item));
                break;
            }
            // Paths that part may meet again.
            if !agenda.seen.insert((node, term)) {
                break;
            }
            automaton.spend(1)?;
            let Some(item) = item else { return self.enter_by_items(trie, node, term) };
            if automaton.terms.initials(item.head).meet(next) {
                agenda.items.push((node, item));
            }
            term = item.tail;
        }
        Ok(())
    }

    fn enter_by_items(&mut self, trie: &Trie, node: NodeId, term: Term) -> Limited<()> {
        let automaton = &mut self.masker.automaton;
        let items = automaton.items(term)?;
        if items.len() > MANY_ITEMS && trie.tokens_from(node).len() < SMALL_SUBTREE {
            return self.masker.sweep(trie, node, term, self.mask);
        }
        automaton.spend(items.len())?;
        let next = trie.initials(node);
        let items = items.map(|index| automaton.item(index));
        let possible = items.filter(|item| automaton.terms.initials(item.head).meet(next));
        self.agenda.items.extend(possible.map(|item| (node, item)));
        Ok(())
    }

    /// Takes on `item` as one state.
    fn follow_whole(&mut self, trie: &Trie, node: NodeId, item: Item) -> Limited<()> {
        let twin = self.twin_of(trie, node);
        let terms = &mut self.masker.automaton.terms;
        let term = terms.item_state(item.head, item.tail);
        let Some(twin) = twin else { return self.masker.sweep(trie, node, term, self.mask) };
        match self.agenda.skims.iter_mut().find(|skim| skim.0 == twin) {
            Some((_, others)) => *others = terms.alt(&[*others, term]),
            None => self.agenda.skims.push((twin, term)),
        }
        Ok(())
    }

    /// Follows the branches that were begun and those that they lead to, such as a literal's or a
    /// word list's.
    fn follow_branches(&mut self, trie: &Trie) -> Limited<()> {
        while let Some((node, Item { head, tail })) = self.agenda.reached.pop_front() {
            let (terms, next) = (&mut self.masker.automaton.terms, trie.initials(node));
            self.mask.admit(
                trie.tokens_at(node),
                terms.shortest(head).saturating_add(terms.shortest(tail)),
            );
            let may_go_on = terms.initials(head).meet(next);
            let may_leave = terms.is_accepting(head) && terms.initials(tail).meet(next);
            if may_go_on {
                if !matches!(terms.node(head), Node::Branch { .. }) {
                    let rest = terms.seq(head, tail);
                    self.enter(trie, node, rest)?;
                    continue;
                }
                self.branch_out(trie, node, Item { head, tail })?;
            }
            if may_leave {
                self.enter(trie, node, tail)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn branch_out(&mut self, trie: &Trie, node: NodeId, item: Item) -> Limited<()> {
        let Node::Branch { edges, .. } = self.masker.automaton.terms.node(item.head) else {
            unreachable!("the head is a branch");
        };
        if trie.tokens_from(node).len() >= LARGE_SUBTREE
            && self.masker.automaton.terms.edges(edges).iter().any(|edge| edge.first < edge.last)
            && self.twin_of(trie, node).is_some()
            && self.takes_a_whole_kind(item)?
        {
            return self.follow_whole(trie, node, item);
        }
        let terms = &self.masker.automaton.terms;
        let mut children = trie.children_in_order(node);
        for edge in terms.edges(edges) {
            if children.is_empty() {
                break;
            }
            for (_, child) in children.take_between(edge.first, edge.last) {
                trie.prefetch(child);
                self.agenda.reached.push_back((child, Item { head: edge.target, ..item }));
            }
        }
        Ok(())
    }

    /// Whether silhouettes would spare `item`, whose head is a branch, a long walk.
    fn takes_a_whole_kind(&mut self, item: Item) -> Limited<bool> {
        let (automaton, silhouettes) = (&mut self.masker.automaton, &self.spelling.silhouettes);
        for range in silhouettes.letters().into_iter().chain([silhouettes.digits()]) {
            if automaton.head_takes_whole(item.head, range)? {
                let rest = automaton.next(item.head, range.first)?;
                let next = automaton.terms.seq(rest, item.tail);
                return Ok(automaton.peek_first_bytes(next)?.len() > FEW_WAYS_ON);
            }
        }
        Ok(false)
    }

    /// Whether few of the tokens that enter a loop below `node` leave it again, and finding them
    /// takes no long walk.
    fn is_worth_sharing(
        &mut self,
        trie: &Trie,
        node: NodeId,
        body: Term,
        tail: Term,
    ) -> Limited<bool> {
        let has_twin = self.twin_of(trie, node).is_some();
        let masker = &mut *self.masker;
        if masker.overlaps(body, tail)? {
            return Ok(false);
        }
        Ok(trie.tokens_from(node).len() < LARGE_SUBTREE
            || !masker.takes_letters(self.spelling, tail)?
                && (has_twin || !masker.takes_letters(self.spelling, body)?))
    }

    fn follow_loop(&mut self, trie: &Trie, node: NodeId, item: Item, body: Term) -> Limited<()> {
        if trie.tokens_from(node).len() < SMALL_SUBTREE {
            return self.walk_loop(trie, node, item, body);
        }
        if !self.is_worth_sharing(trie, node, body, item.tail)? {
            return self.follow_whole(trie, node, item);
        }
        let site = Site { context: self.context, spelling: self.spelling, trie, node };
        let tokens = self.masker.loop_tokens(site, item)?;
        let terms = &self.masker.automaton.terms;
        let distance = terms.shortest(item.head).saturating_add(terms.shortest(item.tail));
        self.mask.include(&tokens.inside);
        self.mask.admit(&[], distance.saturating_add(tokens.inside.farthest));
        for &exit in &tokens.large_exits {
            let automaton = &mut self.masker.automaton;
            let next = automaton.next(item.tail, trie.label(exit))?;
            if next.is_live() {
                self.mask.admit(trie.tokens_at(exit), automaton.terms.shortest(next));
                self.enter(trie, exit, next)?;
            }
        }
        if !tokens.exits.is_leaf(ROOT) {
            self.agenda.exits.push((tokens.exits.clone(), item.tail));
        }
        Ok(())
    }

    /// The loop's own states serve every place where it stands, so it is walked without its tail.
    fn walk_loop(&mut self, trie: &Trie, start: NodeId, item: Item, body: Term) -> Limited<()> {
        let automaton = &mut self.masker.automaton;
        let (beyond, mut ends) = (automaton.terms.shortest(item.tail), SmallVec::<[_; 16]>::new());
        walk(automaton, trie, start, item.head, |automaton, node, state| {
            self.mask.admit(
                trie.tokens_at(node),
                automaton.terms.shortest(state).saturating_add(beyond),
            );
            if automaton.terms.is_accepting(state) && !trie.is_leaf(node) {
                ends.push(node);
            }
            Ok(true)
        })?;
        // The tail would go over the rest of a long run once from each of its bytes.
        if ends.len() > FEW_ENDS && self.masker.overlaps(body, item.tail)? {
            return self.follow_whole(trie, start, item);
        }
        ends.into_iter().try_for_each(|node| self.enter(trie, node, item.tail))
    }

    fn follow_product(&mut self, trie: &Trie, node: NodeId, item: Item) -> Limited<()> {
        // Only the first item is alone in the mask, and so can clear tokens.
        let is_alone = node == ROOT && !self.is_of_exits(trie);
        if is_alone
            && let Some(tokens) = self.masker.open_tokens(self.context, self.spelling, item)?
        {
            let beyond = self.masker.automaton.terms.shortest(item.tail);
            self.mask.include(&tokens.inside);
            self.mask.admit(&[], beyond.saturating_add(tokens.inside.farthest));
            self.agenda.exits.push((tokens.exits.clone(), item.tail));
            return Ok(());
        }
        match self.masker.relax(trie, node, item)? {
            Some(relaxed) if is_alone || relaxed.refused.is_empty() => {
                self.agenda.items.extend(relaxed.items.into_iter().map(|item| (node, item)));
                self.mask.admit(&[], relaxed.farthest);
                let refused = relaxed.refused.into_iter().flat_map(|node| trie.tokens_from(node));
                self.mask.cleared.extend(refused);
                Ok(())
            }
            _ if self.is_of_exits(trie) => self.follow_whole(trie, node, item),
            _ => {
                let term = self.masker.automaton.terms.item_state(item.head, item.tail);
                self.masker.add_plainly(self.context, self.spelling, node, term, self.mask)
            }
        }
    }
}
