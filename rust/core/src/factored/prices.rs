//! What texts cost in the tokens of a vocabulary.

use crate::budget::token_count;
use crate::joint::Prices;
use crate::vocabulary::Vocabulary;

/// More than any budget that can be spent, yet a few can be added up.
const UNSPELLABLE: u32 = 1 << 28;

impl Prices for Vocabulary {
    fn tokens(&self, text: &[u8]) -> u32 {
        token_count(self, text).unwrap_or(UNSPELLABLE)
    }

    fn long_words(&self) -> Box<dyn Iterator<Item = &[u8]> + '_> {
        let spelling = self.spelling(false);
        let word = |&token: &u32| spelling.text(token)?.strip_prefix(b" ");
        let words = spelling.tokens_longer_than(1).iter().filter_map(word);
        Box::new(words.filter(|word| word.iter().all(u8::is_ascii_lowercase)))
    }
}
