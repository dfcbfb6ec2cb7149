//! Short inputs that take a state to an end.

use super::{Automaton, Symbol, Term};
use crate::error::{Exhausted, Limited, limits};

impl From<u8> for Symbol {
    fn from(byte: u8) -> Self {
        Symbol::Byte(byte)
    }
}

impl Automaton {
    /// A step that brings `term`, which is not accepting, nearer to an end.
    pub fn step_toward_end(&mut self, term: Term) -> Limited<(Symbol, Term)> {
        if let Some(&known) = self.toward_end.get(&term) {
            return Ok(known);
        }
        // A product inside knows its way, and every other symbol would cost it a search.
        let mut heads = self.items(term)?.map(|index| self.item(index).head);
        let hint = heads.find_map(|head| self.ways_out.get(&head)).copied();
        for symbol in hint.into_iter().chain(self.symbols(term)?) {
            let next = self.step(term, symbol)?;
            if self.terms.shortest(next) < self.terms.shortest(term) {
                self.toward_end.insert(term, (symbol, next));
                return Ok((symbol, next));
            }
        }
        // The length is too great to count.
        Err(Exhausted)
    }

    /// A short input that takes `term` to an end.
    pub fn completion(&mut self, mut term: Term) -> Limited<Vec<Symbol>> {
        if self.terms.shortest(term) as usize > limits::WRITTEN_BYTES {
            return Err(Exhausted);
        }
        let mut symbols = Vec::new();
        while !self.terms.is_accepting(term) {
            let (symbol, next) = self.step_toward_end(term)?;
            symbols.push(symbol);
            term = next;
        }
        self.spend(symbols.len() / 4)?;
        Ok(symbols)
    }

    /// The bytes of the completion of `term`, which has no token terminals.
    pub fn completion_text(&mut self, term: Term) -> Limited<Vec<u8>> {
        let byte = |symbol| if let Symbol::Byte(byte) = symbol { Some(byte) } else { None };
        Ok(self.completion(term)?.into_iter().filter_map(byte).collect())
    }
}
