//! Masks of bans. What a ban's state excludes is a part that never dies, which waits for a word's
//! edge, and *threats*: the phrases that have begun. The mask is that of the state without its
//! threats, less the few tokens that carry one out.

use smallvec::SmallVec;

use super::recipe::Mask;
use super::refusals::Exclusion;
use super::{Context, Masker, WIDE};
use crate::automaton::{Node, Term};
use crate::error::Limited;
use crate::vocabulary::trie::{NodeId, ROOT, Trie};

impl Masker {
    /// The mask of `term`, if it is a ban's state with threats.
    pub(super) fn threatened_mask(
        &mut self,
        context: Context,
        term: Term,
    ) -> Limited<Option<Mask>> {
        let Some(threats) = self.threats_of(term)? else { return Ok(None) };
        let mut mask = Mask::clone(&*self.mask(context, threats.kept, false)?);
        let trie = &context.vocabulary.spelling(false).trie;
        Ok(self.clear_threatened(trie, ROOT, threats, &mut mask)?.then_some(mask))
    }

    /// The mask of `term`, a ban's state, from nothing. Most threats begin right after a token's
    /// first byte, and following those apart makes no state for each beginning of each phrase.
    pub(super) fn calm_mask(&mut self, trie: &Trie, term: Term) -> Limited<Mask> {
        let mut mask = Mask::default();
        mask.tokens.reserve(trie.tokens_from(ROOT).len());
        mask.admit(trie.tokens_at(ROOT), self.automaton.terms.shortest(term));
        // A ban that heeds no edges has threats that begin at every letter.
        if self.automaton.alike_around(term, b'a')?.last < b'z' {
            self.sweep(trie, ROOT, term, &mut mask)?;
            return Ok(mask);
        }
        for (label, child) in trie.children(ROOT) {
            let mut state = self.automaton.next(term, label)?;
            if !state.is_live() {
                continue;
            }
            mask.admit(trie.tokens_at(child), self.automaton.terms.shortest(state));
            if let Some(threats) = self.threats_of(state)?
                && self.clear_threatened(trie, child, threats, &mut mask)?
            {
                state = threats.kept;
            }
            self.sweep(trie, child, state, &mut mask)?;
        }
        Ok(mask)
    }

    /// Says whether it could.
    fn clear_threatened(
        &mut self,
        trie: &Trie,
        node: NodeId,
        threats: Exclusion,
        mask: &mut Mask,
    ) -> Limited<bool> {
        let Some(found) = self.refusals(trie, node, threats)? else {
            return Ok(false);
        };
        mask.cleared
            .extend(found.subtrees.iter().flat_map(|refusal| trie.tokens_from(refusal.node)));
        mask.admit(&[], found.farthest);
        Ok(true)
    }

    /// `term` as a calmer state less some threats. Narrow ones go first, so that the costly
    /// mask with the beginnings of all phrases is shared.
    fn threats_of(&mut self, term: Term) -> Limited<Option<Exclusion>> {
        let automaton = &mut self.automaton;
        let Some((kept, none)) = automaton.as_exclusion(term) else { return Ok(None) };
        let Node::Alt(options) = automaton.terms.node(none) else { return Ok(None) };
        let possible = automaton.first_bytes(kept)?;
        let [mut narrow, mut wide, mut lasting]: [SmallVec<[Term; 4]>; 3] = Default::default();
        for index in 0..options.range().len() {
            let option = automaton.terms.list(options)[index];
            match automaton.peek_first_bytes(option)? {
                bytes if (possible & !bytes).is_empty() => lasting.push(option),
                bytes if bytes.len() < WIDE => narrow.push(option),
                _ => wide.push(option),
            }
        }
        let threats = if narrow.is_empty() { std::mem::take(&mut wide) } else { narrow };
        if threats.is_empty() {
            return Ok(None);
        }
        lasting.extend(wide);
        let (others, threats) = (automaton.terms.alt(&lasting), automaton.terms.alt(&threats));
        let kept = automaton.product(&[kept], others)?;
        Ok(Some(Exclusion { kept, none: threats, is_followed: false }))
    }
}
