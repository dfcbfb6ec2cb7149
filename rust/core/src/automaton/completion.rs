//! Short inputs that take a state to an end.

use smallvec::SmallVec;

use super::{Automaton, Node, Symbol, Term};
use crate::error::{Exhausted, Limited, limits};
use crate::expr::most_ordinary;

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
    pub fn completion(&mut self, term: Term) -> Limited<Vec<Symbol>> {
        if self.terms.shortest(term) as usize > limits::WRITTEN_BYTES {
            return Err(Exhausted);
        }
        let mut symbols = Vec::new();
        self.begin_completion(term, usize::MAX, &mut symbols)?;
        Ok(symbols)
    }

    /// Overwrites `symbols` with the first `count` of the completion, and the rest of a character
    /// that those cut. It reads the term's structure, and makes states only where that leaves a
    /// choice.
    pub fn begin_completion(
        &mut self,
        term: Term,
        count: usize,
        symbols: &mut Vec<Symbol>,
    ) -> Limited<()> {
        symbols.clear();
        // Each term, and how many times over it must be completed.
        let mut pending = SmallVec::<[(Term, u32); 16]>::from_slice(&[(term, 1)]);
        while let Some((term, times)) = pending.pop() {
            let terms = &self.terms;
            if terms.is_accepting(term) {
                continue;
            }
            pending.extend((times > 1).then(|| (term, times - 1)));
            let (symbol, rest) = match terms.node(term) {
                Node::Seq(head, tail) => {
                    pending.extend([(tail, 1), (head, 1)]);
                    continue;
                }
                Node::Repeat { body, min, .. } => {
                    pending.push((body, min));
                    continue;
                }
                Node::Alt(_) => match self.only_shortest_option(term) {
                    Some(only) => {
                        pending.push((only, 1));
                        continue;
                    }
                    None => self.step_toward_end(term)?,
                },
                Node::Branch { .. } => {
                    let (byte, rest) = self.edge_toward_end(term).ok_or(Exhausted)?;
                    (Symbol::Byte(byte), rest)
                }
                _ => match self.as_exclusion(term) {
                    Some((kept, none)) if self.ends_before(kept, none) => {
                        pending.push((kept, 1));
                        continue;
                    }
                    _ => self.step_toward_end(term)?,
                },
            };
            if symbols.len() >= count && !matches!(symbol, Symbol::Byte(0x80..=0xBF)) {
                break;
            }
            symbols.push(symbol);
            pending.push((rest, 1));
        }
        self.spend(1 + symbols.len() / 4)
    }

    /// If `term` is a branch that is not accepting: the first byte of its completion, and the rest.
    #[inline]
    pub fn edge_toward_end(&self, term: Term) -> Option<(u8, Term)> {
        let Node::Branch { edges, accepting: false } = self.terms.node(term) else { return None };
        let ways = self.terms.edges(edges).iter().map(|edge| {
            (self.terms.shortest(edge.target), most_ordinary(edge.first, edge.last), edge.target)
        });
        ways.min().map(|(_, (_, byte), rest)| (byte, rest))
    }

    /// The option of a choice that is shorter than all the others, if one is.
    pub fn only_shortest_option(&self, choice: Term) -> Option<Term> {
        let Node::Alt(options) = self.terms.node(choice) else { return None };
        let is_shortest =
            |option: &Term| self.terms.shortest(*option) == self.terms.shortest(choice);
        let mut shortest = self.terms.list(options).iter().copied().filter(is_shortest);
        // The length of a term without its empty text is only a bound.
        let is_exact = |only: &Term| !matches!(self.terms.node(*only), Node::NonEmpty(_));
        shortest.next().filter(is_exact).filter(|_| shortest.next().is_none())
    }

    /// The lengths of the non-empty beginnings of `bytes` that `term` matches, in order.
    pub fn accepted_lengths(&mut self, mut term: Term, bytes: &[u8]) -> Limited<Vec<usize>> {
        let mut lengths = Vec::new();
        for (length, &byte) in (1..).zip(bytes) {
            term = self.next(term, byte)?;
            if !term.is_live() {
                break;
            }
            lengths.extend(self.terms.is_accepting(term).then_some(length));
        }
        Ok(lengths)
    }

    /// The bytes of the completion of `term`, which has no token terminals.
    pub fn completion_text(&mut self, term: Term) -> Limited<Vec<u8>> {
        let byte = |symbol| if let Symbol::Byte(byte) = symbol { Some(byte) } else { None };
        Ok(self.completion(term)?.into_iter().filter_map(byte).collect())
    }
}
