//! What texts cost in the tokens of a vocabulary.

use std::borrow::Cow;

use crate::budget::{Witness, spell, token_count};
use crate::joint::{Escape, Prices};
use crate::vocabulary::Vocabulary;

/// More than any budget that can be spent, yet a few can be added up.
const UNSPELLABLE: u32 = 1 << 28;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Pricing<'a> {
    pub vocabulary: &'a Vocabulary,
    /// The sides run in a JSON string, so their texts are written with its escapes.
    pub is_quoted: bool,
}

impl Pricing<'_> {
    fn written<'t>(&self, escape: &Escape, text: &'t [u8]) -> Cow<'t, [u8]> {
        if self.is_quoted { escape.write(text, |c| self.can_spell(c)).into() } else { text.into() }
    }

    /// The tokens of `text`, of which `escape` has been written.
    pub(super) fn witness(
        &self,
        escape: &Escape,
        text: &[u8],
        is_opening: bool,
    ) -> Option<Witness> {
        spell(self.vocabulary, &self.written(escape, text), is_opening).map(Witness::new)
    }
}

impl Prices for Pricing<'_> {
    fn tokens(&self, text: &[u8]) -> u32 {
        token_count(self.vocabulary, &self.written(&Escape::default(), text)).unwrap_or(UNSPELLABLE)
    }

    fn can_spell(&self, c: char) -> bool {
        self.vocabulary.can_spell(c)
    }

    fn long_words(&self) -> Box<dyn Iterator<Item = &[u8]> + '_> {
        let spelling = self.vocabulary.spelling(false);
        let word = |&token: &u32| spelling.text(token)?.strip_prefix(b" ");
        let words = spelling.tokens_longer_than(1).iter().filter_map(word);
        Box::new(words.filter(|word| word.iter().all(u8::is_ascii_lowercase)))
    }
}
