//! Transitions: computed on first use, for a whole class of bytes, and kept.

use smallvec::SmallVec;

use super::term::{Span, TermList};
use super::{Automaton, Item, Node, Term};
use crate::error::Limited;
use crate::expr::ByteRange;

/// One unit of input: a byte of text, or a whole token for a token terminal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Symbol {
    Byte(u8),
    Token(u32),
}

impl Symbol {
    /// The other case of an ASCII letter.
    pub fn in_other_case(self) -> Option<Symbol> {
        match self {
            Symbol::Byte(byte) if byte.is_ascii_alphabetic() => Some(Symbol::Byte(byte ^ 0x20)),
            _ => None,
        }
    }
}

/// Marks a slot that points into `rows`, not `links`.
const HAS_ROW: u32 = 1 << 31;
const UNKNOWN: Term = Term(u32::MAX);
/// Most states are left by a byte or two, so a state gets a full row only past this many.
const LINKS_BEFORE_ROW: usize = if cfg!(test) { 2 } else { 4 };

#[derive(Debug, Clone, Copy)]
struct Link {
    class: u8,
    target: Term,
    /// 1 more than the index of this state's previous link, or 0.
    previous: u32,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Transitions {
    /// For each term, the start of its row or its latest link.
    slots: Vec<u32>,
    links: Vec<Link>,
    rows: Vec<Term>,
}

impl Transitions {
    pub fn bytes(&self) -> usize {
        (self.slots.len() + self.rows.capacity()) * 4 + self.links.capacity() * size_of::<Link>()
    }

    pub fn reserve(&mut self, term_count: usize, room: usize) {
        self.slots.resize(term_count + room, 0);
        self.links.reserve(2 * room);
        self.rows.reserve(8 * room);
    }

    #[inline]
    fn chain(links: &[Link], slot: u32) -> impl Iterator<Item = &Link> {
        let link = |slot: u32| links.get(slot.wrapping_sub(1) as usize);
        std::iter::successors(link(slot), move |latest| link(latest.previous))
    }

    #[inline]
    fn get(&self, term: Term, class: u8) -> Term {
        let slot = self.slots.get(term.index()).copied().unwrap_or(0);
        if slot & HAS_ROW != 0 {
            return self.rows[(slot & !HAS_ROW) as usize + usize::from(class)];
        }
        Self::chain(&self.links, slot)
            .find(|link| link.class == class)
            .map_or(UNKNOWN, |l| l.target)
    }

    fn row(&mut self, term: Term) -> &mut [Term] {
        &mut self.rows[(self.slots[term.index()] & !HAS_ROW) as usize..]
    }

    /// Says whether `term` now has a row.
    fn insert(&mut self, term: Term, class: u8, target: Term, class_count: usize) -> bool {
        if self.slots.len() <= term.index() {
            self.slots.resize(term.index() + 64, 0);
        }
        let slot = &mut self.slots[term.index()];
        if *slot & HAS_ROW == 0 {
            if Self::chain(&self.links, *slot).count() < LINKS_BEFORE_ROW {
                self.links.push(Link { class, target, previous: *slot });
                *slot = self.links.len() as u32;
                return false;
            }
            let row = self.rows.len();
            self.rows.resize(row + class_count, UNKNOWN);
            for link in Self::chain(&self.links, *slot) {
                self.rows[row + usize::from(link.class)] = link.target;
            }
            *slot = row as u32 | HAS_ROW;
        }
        self.row(term)[usize::from(class)] = target;
        true
    }
}

impl Automaton {
    /// The state after `byte`.
    #[inline]
    pub fn next(&mut self, term: Term, byte: u8) -> Limited<Term> {
        match self.transitions.get(term, self.classes.of(byte)) {
            UNKNOWN => self.learn(term, byte),
            known => Ok(known),
        }
    }

    /// The state after `bytes`.
    pub fn run(&mut self, mut term: Term, bytes: &[u8]) -> Limited<Term> {
        for &byte in bytes {
            term = self.next(term, byte)?;
            if !term.is_live() {
                break;
            }
        }
        Ok(term)
    }

    #[inline(never)]
    fn learn(&mut self, term: Term, byte: u8) -> Limited<Term> {
        let target = match self.terms.node(term) {
            Node::Dead | Node::End | Node::Token(_) | Node::Passage(_) => return Ok(Term::DEAD),
            Node::Branch { .. } => return self.next_of_head(term, byte),
            Node::Seq(head, tail)
                if matches!(self.terms.node(head), Node::Branch { accepting: false, .. }) =>
            {
                let rest = self.next_of_head(head, byte)?;
                self.terms.seq(rest, tail)
            }
            // Such as a declared key or any other. Splitting it would cost more than the step.
            Node::Alt(options) if self.are_two_plain_items(options) => {
                let mut rests = [Term::DEAD; 2];
                for (index, rest) in rests.iter_mut().enumerate() {
                    let (head, tail) = self.terms.head_and_tail(self.terms.list(options)[index]);
                    let next = self.next_of_head(head, byte)?;
                    *rest = self.terms.seq(next, tail);
                }
                self.union(&rests)?
            }
            _ if self.plainly_refuses(term, byte) => return Ok(Term::DEAD),
            Node::Repeat { body, min, max } if self.terms.is_loop_body(body) => {
                let rest = self.next(body, byte)?;
                let again = self.terms.next_round(body, min, max);
                self.terms.seq(rest, again)
            }
            Node::Product { .. } => {
                let product = self.undecided_step(term, Symbol::Byte(byte))?;
                self.decide(product)?
            }
            _ => self.step_items(term, |automaton, head| automaton.next_of_head(head, byte))?,
        };
        self.spend(1)?;
        self.remember(term, byte, target)?;
        Ok(target)
    }

    fn are_two_plain_items(&self, options: Span) -> bool {
        let terms = &self.terms;
        let &[first, second] = terms.list(options) else { return false };
        let heads = [first, second].map(|option| terms.head_and_tail(option).0);
        let is_plain = |head| {
            matches!(terms.node(head), Node::Branch { .. } | Node::Product { .. })
                && !terms.is_accepting(head)
        };
        heads[0] != heads[1] && heads.into_iter().all(is_plain)
    }

    /// A state that is left by many bytes learns those that are like `byte` along with it.
    fn remember(&mut self, term: Term, byte: u8, target: Term) -> Limited<()> {
        let (class, count) = (self.classes.of(byte), self.classes.len());
        if self.transitions.insert(term, class, target, count) {
            let ByteRange { first, last } = self.alike_around(term, byte)?;
            let alike = usize::from(self.classes.of(first))..=usize::from(self.classes.of(last));
            self.transitions.row(term)[alike].fill(target);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn next_of_head(&mut self, head: Term, byte: u8) -> Limited<Term> {
        let Node::Branch { edges, .. } = self.terms.node(head) else {
            return self.next(head, byte);
        };
        let edges = self.terms.edges(edges);
        let edge = edges.get(edges.partition_point(|edge| edge.last < byte));
        Ok(edge.filter(|edge| edge.first <= byte).map_or(Term::DEAD, |edge| edge.target))
    }

    /// Moves each head of `term` on by `step`, and joins what survives.
    #[inline]
    pub(super) fn step_items(
        &mut self,
        term: Term,
        step: impl Fn(&mut Self, Term) -> Limited<Term>,
    ) -> Limited<Term> {
        let mut options = TermList::new();
        let items = self.items(term)?;
        self.spend(items.len() / 4)?;
        for index in items {
            let Item { head, tail } = self.item(index);
            let rest = step(self, head)?;
            if rest.is_live() {
                options.push(self.terms.seq(rest, tail));
            }
        }
        self.union(&options)
    }

    pub fn step(&mut self, term: Term, symbol: Symbol) -> Limited<Term> {
        match symbol {
            Symbol::Byte(byte) => self.next(term, byte),
            Symbol::Token(token) => self.next_by_terminal(term, token),
        }
    }

    /// One character for each group that no state tells apart, if those are known and `term` is
    /// not inside a character.
    pub fn example_characters(&mut self, term: Term) -> Limited<Option<Vec<char>>> {
        let is_inside = self.first_bytes(term)?.meets(ByteRange { first: 0x80, last: 0xBF });
        let Some(beyond) = self.char_examples.as_ref().filter(|_| !is_inside) else {
            return Ok(None);
        };
        let ascii = self.classes.examples().iter().filter(|byte| byte.is_ascii());
        Ok(Some(ascii.map(|&byte| char::from(byte)).chain(beyond.iter().copied()).collect()))
    }

    /// One symbol for each way in which `term` might go on.
    pub fn symbols(&mut self, term: Term) -> Limited<SmallVec<[Symbol; 16]>> {
        let first = self.first_bytes(term)?;
        let bytes = self.classes.examples().iter().filter(|&&byte| first.contains(byte));
        let mut symbols: SmallVec<_> = bytes.map(|&byte| Symbol::Byte(byte)).collect();
        if self.has_token_terminals(term) {
            symbols.extend(self.terminals.named.keys().map(|&token| Symbol::Token(token)));
        }
        Ok(symbols)
    }
}
