//! Masks of *open text*: any text that lacks a few markers, with more to follow it.
//!
//! Only the tokens that run into a marker depend on what follows. So, as with a loop, one pass over
//! the vocabulary serves every constraint that has the same markers.

use std::sync::Arc;

use super::recipe::Mask;
use super::{Context, Masker, WIDE};
use crate::automaton::{Item, Node, Term};
use crate::error::Limited;
use crate::vocabulary::Spelling;
use crate::vocabulary::trie::{ROOT, Trie};

#[derive(Debug)]
pub(super) struct OpenTokens {
    pub inside: Mask,
    /// The other tokens, each by what is left of it at a point where the text can end.
    pub exits: Arc<Trie>,
}

impl Masker {
    /// If `item` begins with open text: what that excludes, and the most characters left in it.
    pub(super) fn as_open_text(&mut self, item: Item) -> Limited<Option<(Term, u32)>> {
        let automaton = &mut self.automaton;
        let (any_text, terms) = (automaton.any_text(), &automaton.terms);
        let Some((kept, none)) = automaton.as_exclusion(item.head) else { return Ok(None) };
        let (Node::Repeat { body, min: 0, max }, Node::Repeat { body: any, .. }) =
            (terms.node(kept), terms.node(any_text))
        else {
            return Ok(None);
        };
        if body != any || item.tail == Term::END || automaton.has_rules(none) {
            return Ok(None);
        }
        for index in automaton.items(none)? {
            let Item { head, tail } = automaton.item(index);
            let marker = if head == any_text { tail } else { head };
            if automaton.peek_first_bytes(marker)?.len() >= WIDE {
                return Ok(None);
            }
        }
        Ok(Some((none, max)))
    }

    /// The tokens of `item`'s head, if it is open text whose length is of no concern yet.
    pub(super) fn open_tokens(
        &mut self,
        context: Context,
        spelling: &Spelling,
        item: Item,
    ) -> Limited<Option<Arc<OpenTokens>>> {
        let Some((none, room)) = self.as_open_text(item)? else { return Ok(None) };
        let Some(spare) = room.checked_sub(spelling.trie.height(ROOT)) else { return Ok(None) };
        let shape_id = || context.shared.shape_id(self.automaton.shape(none));
        let key = (spelling.trie.id, *self.shapes.entry(none).or_insert_with(shape_id));
        let tokens = match context.shared.known_open_text(key) {
            Some(known) => known,
            None => {
                context.shared.keep_open_text(key, self.sweep_open_text(context, spelling, none)?)
            }
        };
        Ok((tokens.inside.farthest <= spare).then_some(tokens))
    }

    fn sweep_open_text(
        &mut self,
        context: Context,
        spelling: &Spelling,
        none: Term,
    ) -> Limited<OpenTokens> {
        let text = self.automaton.product(&[self.automaton.any_text()], none)?;
        let mut inside = Mask::default();
        self.add_plainly(context, spelling, ROOT, text, &mut inside)?;
        let bits = context.shared.bits_of(&inside, context.vocabulary.mask_words());
        let mut endings = Vec::new();
        for (first, word) in (0..).step_by(32).zip(&bits.words).filter(|word| *word.1 != u32::MAX) {
            for token in (0..32).filter(|bit| word >> bit & 1 == 0).map(|bit| first + bit) {
                let bytes = spelling.text(token).unwrap_or_default();
                let ends = self.automaton.accepted_lengths(text, bytes)?;
                endings.extend(ends.into_iter().map(|length| (token, length as u32)));
            }
        }
        let exits = context.shared.trie_of_endings(spelling, endings);
        Ok(OpenTokens { inside: Mask::of_bits(bits, inside.farthest), exits })
    }
}
