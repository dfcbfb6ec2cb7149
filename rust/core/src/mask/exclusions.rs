//! Items such as "any key but these". Few tokens reach as far as an excluded text, so the item
//! allows what it would with nothing excluded, less those few.

use smallvec::SmallVec;

use super::Masker;
use super::walk::NODES_PER_UNIT;
use crate::automaton::{Item, Term};
use crate::error::Limited;
use crate::expr::ByteSet;
use crate::vocabulary::trie::{NodeId, Trie};

/// An exclusion that begins with at most this many bytes changes little.
const NARROW_EXCLUSION: u32 = 96;
/// Past this many nodes, it changes too much after all.
const LONGEST_WALK: usize = if cfg!(test) { 12 } else { 4000 };

/// An item without its exclusion.
#[derive(Debug, Default)]
pub(super) struct Relaxed {
    pub items: SmallVec<[Item; 4]>,
    /// The subtrees of which `items` allow tokens, and the exclusion none.
    pub refused: Vec<NodeId>,
    /// The longest completion that the exclusion forces.
    pub farthest: u32,
}

impl Masker {
    /// If `head` is a narrow exclusion: what it keeps, and what it takes away from that.
    pub(super) fn narrow_exclusion(&mut self, head: Term) -> Limited<Option<(Term, Term)>> {
        let Some((kept, none)) = self.automaton.as_exclusion(head) else { return Ok(None) };
        Ok((self.automaton.first_bytes(none)?.len() <= NARROW_EXCLUSION).then_some((kept, none)))
    }

    /// `item` as it is for the tokens strictly below `start`, if it is a narrow exclusion.
    pub(super) fn relax(
        &mut self,
        trie: &Trie,
        start: NodeId,
        item: Item,
    ) -> Limited<Option<Relaxed>> {
        let Some((kept, none)) = self.narrow_exclusion(item.head)? else { return Ok(None) };
        let Some((refused, farthest)) = self.refusals(trie, start, kept, none)? else {
            return Ok(None);
        };
        let automaton = &mut self.automaton;
        let farthest = farthest.saturating_add(automaton.terms.shortest(item.tail));
        // Right after an excluded key, leaving out the closing quote leaves nothing to refuse.
        let is_at_once = |&&(top, node): &&(NodeId, NodeId)| top == node;
        let barred: ByteSet = refused.iter().filter(is_at_once).map(|r| trie.label(r.0)).collect();
        let (mut items, mut open) = (SmallVec::new(), ByteSet::default());
        for index in automaton.items(kept)? {
            let Item { head, tail } = automaton.item(index);
            let first_bytes = automaton.first_bytes(head)?;
            if !(first_bytes & !barred).is_empty() {
                items.push(Item { head, tail: automaton.terms.seq(tail, item.tail) });
                open |= first_bytes;
            }
        }
        let refused = refused.into_iter().filter(|&(top, _)| open.contains(trie.label(top)));
        Ok(Some(Relaxed { items, refused: refused.map(|(_, node)| node).collect(), farthest }))
    }

    /// Follows `none` down from `start`. Returns the nodes at which it leaves nothing of `kept`,
    /// each after the child of `start` above it, and the longest way around it elsewhere.
    fn refusals(
        &mut self,
        trie: &Trie,
        start: NodeId,
        kept: Term,
        none: Term,
    ) -> Limited<Option<(Vec<(NodeId, NodeId)>, u32)>> {
        let automaton = &mut self.automaton;
        let (mut refused, mut farthest, mut visited) = (Vec::new(), 0, 0);
        let mut pending = SmallVec::<[_; 32]>::from_slice(&[(None, start, kept, none)]);
        while let Some((top, node, kept, none)) = pending.pop() {
            visited += 1;
            // Where `kept` may end, the tail may take tokens that the exclusion goes on to refuse.
            if visited > LONGEST_WALK || top.is_some() && automaton.terms.is_accepting(kept) {
                return Ok(None);
            }
            for (label, child) in trie.children_among(node, automaton.peek_first_bytes(none)?) {
                let (kept, none) = (automaton.next(kept, label)?, automaton.next(none, label)?);
                if !kept.is_live() || !none.is_live() {
                    continue;
                }
                let top = top.unwrap_or(child);
                // Otherwise the shortest text that is kept is too short to be excluded.
                if automaton.terms.shortest(kept) >= automaton.terms.shortest(none) {
                    let rest = automaton.product(&[kept], none)?;
                    if !rest.is_live() {
                        refused.push((top, child));
                        continue;
                    }
                    farthest = farthest.max(automaton.terms.shortest(rest));
                }
                if !trie.is_leaf(child) {
                    pending.push((Some(top), child, kept, none));
                }
            }
        }
        automaton.spend(visited / NODES_PER_UNIT)?;
        Ok(Some((refused, farthest)))
    }
}
