//! Items such as "any key but these". Few tokens reach as far as an excluded text, so the item
//! allows what it would with nothing excluded, less those few.

use smallvec::SmallVec;

use super::Masker;
use super::refusals::Exclusion;
use crate::automaton::{Item, Term};
use crate::error::Limited;
use crate::expr::ByteSet;
use crate::vocabulary::trie::{NodeId, Trie};

/// An exclusion that begins with at most this many bytes changes little.
const NARROW_EXCLUSION: u32 = 96;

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
        Ok((self.automaton.peek_first_bytes(none)?.len() <= NARROW_EXCLUSION)
            .then_some((kept, none)))
    }

    /// `item` as it is for the tokens strictly below `start`, if it is a narrow exclusion.
    pub(super) fn relax(
        &mut self,
        trie: &Trie,
        start: NodeId,
        item: Item,
    ) -> Limited<Option<Relaxed>> {
        let Some((kept, none)) = self.narrow_exclusion(item.head)? else { return Ok(None) };
        let exclusion = Exclusion { kept, none, is_followed: item.tail != Term::END };
        let Some(found) = self.refusals(trie, start, exclusion)? else { return Ok(None) };
        let automaton = &mut self.automaton;
        let farthest = found.farthest.saturating_add(automaton.terms.shortest(item.tail));
        // Right after an excluded key, leaving out the closing quote leaves nothing to refuse.
        let at_once = found.subtrees.iter().filter(|refusal| refusal.depth == 1);
        let barred: ByteSet = at_once.map(|refusal| refusal.first_byte).collect();
        let (mut items, mut open) = (SmallVec::new(), ByteSet::default());
        for index in automaton.items(kept)? {
            let Item { head, tail } = automaton.item(index);
            let first_bytes = automaton.peek_first_bytes(head)?;
            if !(first_bytes & !barred).is_empty() {
                items.push(Item { head, tail: automaton.terms.seq(tail, item.tail) });
                open |= first_bytes;
            }
        }
        let refused = found.subtrees.iter().filter(|refusal| open.contains(refusal.first_byte));
        Ok(Some(Relaxed {
            items,
            refused: refused.map(|refusal| refusal.node).collect(),
            farthest,
        }))
    }
}
