//! Shows that a state can end in so many tokens, by the cheapest means that will do.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Start;
use super::routes::{Route, Router, Routes, is_searched};
use super::spelling::{greedy_count, spell, token_count};
use crate::automaton::{Automaton, Node, Symbol, Term};
use crate::error::{Exhausted, Limited, limits};
use crate::vocabulary::Vocabulary;

/// A long completion is cut where a multiple of this many bytes is left. The states of one text
/// then share all their pieces but the first, so that none costs more for what is still to come.
const PIECE: u32 = if cfg!(test) { 6 } else { 256 };

/// The count of a completion that can't be spelt, or is too long to write.
const BEYOND: u32 = u32::MAX;

/// The tokens that must be left for a completion of `bytes` that a search has found to count as a
/// proof. With so many a route fits too, so it doesn't matter which completion was found.
#[inline]
pub(super) fn with_margin(bytes: usize) -> usize {
    bytes.saturating_mul(2).saturating_add(16)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Method {
    Greedy,
    Fewest,
    /// As `Fewest`, with routes through the products on the way.
    Routed,
}

/// A completion: the first `head_bytes` of that of `head`, at no more than a token a byte, then
/// `route`, and then `tail` in pieces.
#[derive(Debug, Clone, Copy)]
pub(super) struct Proof {
    pub tokens: u32,
    head: Term,
    head_bytes: u32,
    route: Route,
    tail: Term,
    method: Method,
}

impl Proof {
    fn by_tail(tokens: u32, tail: Term) -> Self {
        Proof {
            tokens,
            head: Term::END,
            head_bytes: 0,
            route: Route::default(),
            tail,
            method: Method::Fewest,
        }
    }

    fn by_head(tokens: u32, head: Term, head_bytes: u32) -> Self {
        Proof { head, head_bytes, ..Proof::by_tail(tokens, Term::END) }
    }

    fn within(self, left: usize) -> Option<Self> {
        (self.tokens as usize <= left && self.tokens != BEYOND).then_some(self)
    }
}

#[derive(Debug, Default)]
pub(super) struct Counts {
    in_pieces: FxHashMap<(Term, Method), u32>,
    /// Where bytes bound nothing, the tokens of a whole completion, if it can be spelt.
    whole: FxHashMap<Start, Option<Arc<[u32]>>>,
    whole_bytes: usize,
    routes: Routes,
    /// Whether some product has several operands to please. Only there can a route save much.
    has_detours: Option<bool>,
    symbols: Vec<Symbol>,
}

impl Counts {
    pub fn bytes(&self) -> usize {
        self.in_pieces.len() * 24 + self.whole_bytes + self.routes.bytes()
    }
}

pub(super) struct Prover<'a> {
    pub automaton: &'a mut Automaton,
    pub spellable: Option<Term>,
    pub vocabulary: &'a Vocabulary,
    pub counts: &'a mut Counts,
}

impl Prover<'_> {
    /// Whether each byte of the completion is sure to take a token at most.
    fn is_bounded_by_bytes(&self, (_, is_opening): Start) -> bool {
        self.spellable.is_none() && !is_opening
    }

    /// A proof of at most `left` tokens. With `is_thrifty` it looks a little further than it must,
    /// for one that will still do some steps later.
    #[inline]
    pub fn proof(&mut self, start: Start, left: usize, is_thrifty: bool) -> Limited<Option<Proof>> {
        let (bytes, term) = (self.automaton.terms.shortest(start.0), start.0);
        let is_searched = is_searched(self.automaton, term)?;
        let trusted = |bytes| if is_searched { with_margin(bytes) } else { bytes };
        let by_bytes =
            Proof::by_head(trusted(bytes as usize).try_into().unwrap_or(BEYOND), term, bytes);
        let by_bytes = by_bytes.within(left).filter(|_| self.is_bounded_by_bytes(start));
        let longest_token = self.vocabulary.spelling(false).trie.depth.max(1);
        if by_bytes.is_some() && (is_searched || !is_thrifty)
            || bytes as usize > trusted(left.saturating_mul(longest_token))
        {
            return Ok(by_bytes);
        }
        if !self.is_bounded_by_bytes(start) {
            let tokens = self.whole(start)?.map_or(BEYOND, |tokens| tokens.len() as u32);
            return Ok(Proof::by_tail(tokens, term).within(left));
        }
        if is_searched {
            return Ok(self.by_route(term)?.within(left));
        }
        // States that differ only in their heads are many, and share their tails.
        let (head, head_bytes, tail) = self.head_and_tail(term);
        let tokens = self.in_pieces(tail, Method::Greedy)?.saturating_add(head_bytes);
        let proof = Proof { tail, ..Proof::by_head(tokens, head, head_bytes) };
        if let Some(proof) = proof.within(left).or(by_bytes) {
            return Ok(Some(proof));
        }
        Ok(self.by_fewest(term)?.within(left))
    }

    fn by_fewest(&mut self, term: Term) -> Limited<Proof> {
        let core = self.core(term);
        let plain = Proof::by_tail(self.in_pieces(core, Method::Fewest)?, core);
        let has_detours =
            self.counts.has_detours.get_or_insert_with(|| self.automaton.most_demands() > 1);
        if !*has_detours || !self.automaton.has_products(core) {
            return Ok(plain);
        }
        let tokens = self.in_pieces(core, Method::Routed)?;
        Ok(if tokens < plain.tokens {
            Proof { tokens, method: Method::Routed, ..plain }
        } else {
            plain
        })
    }

    fn router(&mut self) -> Router<'_> {
        Router {
            automaton: self.automaton,
            vocabulary: self.vocabulary,
            routes: &mut self.counts.routes,
        }
    }

    #[inline(never)]
    fn by_route(&mut self, term: Term) -> Limited<Proof> {
        let mut proofs = SmallVec::<[Proof; 4]>::new();
        for (route, tail) in self.router().ways_out(term)? {
            let rest = self.by_fewest(tail)?;
            proofs.push(Proof { tokens: rest.tokens.saturating_add(route.tokens), route, ..rest });
        }
        proofs.into_iter().min_by_key(|proof| proof.tokens).ok_or(Exhausted)
    }

    /// The part of `term` that its completion is that of.
    fn core(&self, mut term: Term) -> Term {
        loop {
            term = match self.automaton.terms.node(term) {
                Node::Seq(head, tail) if self.automaton.terms.is_accepting(head) => tail,
                _ => match self.automaton.only_shortest_option(term) {
                    Some(option) => option,
                    None => return term,
                },
            };
        }
    }

    fn head_and_tail(&self, term: Term) -> (Term, u32, Term) {
        let (core, terms) = (self.core(term), &self.automaton.terms);
        if let Node::Seq(head, tail) = terms.node(core) {
            return (head, terms.shortest(head), self.core(tail));
        }
        // A literal holds its tail in its edges.
        let rests = std::iter::successors(Some(core), |&rest| {
            Some(self.automaton.edge_toward_end(rest)?.1)
        });
        let (bytes, rest) = (0..=PIECE).zip(rests).last().unwrap_or((0, core));
        (core, bytes, self.core(rest))
    }

    /// Writes the first piece of the completion of `term`, and returns the state after it.
    fn first_piece(&mut self, term: Term, method: Method) -> Limited<Term> {
        let is_routed = method == Method::Routed;
        if is_routed && is_searched(self.automaton, term)? {
            let (_, route, tail) = self.router().shortest(term)?;
            self.counts.symbols = self.counts.routes.symbols(route).collect();
            return Ok(self.core(tail));
        }
        let (automaton, symbols) = (&mut *self.automaton, &mut self.counts.symbols);
        let bytes = automaton.terms.shortest(term);
        automaton.begin_completion(
            term,
            (bytes.saturating_sub(1) % PIECE + 1) as usize,
            symbols,
        )?;
        if bytes <= PIECE && !is_routed {
            return Ok(Term::END);
        }
        let mut rest = term;
        for count in 1..=symbols.len() {
            rest = automaton.step(rest, symbols[count - 1])?;
            if is_routed && is_searched(automaton, rest)? {
                symbols.truncate(count);
                return Ok(rest);
            }
        }
        Ok(self.core(rest))
    }

    #[inline]
    fn in_pieces(&mut self, term: Term, method: Method) -> Limited<u32> {
        match self.counts.in_pieces.get(&(term, method)) {
            Some(&known) => Ok(known),
            None => self.count_pieces(term, method),
        }
    }

    #[inline(never)]
    fn count_pieces(&mut self, mut term: Term, method: Method) -> Limited<u32> {
        if self.automaton.terms.shortest(term) as usize > limits::WRITTEN_BYTES {
            return Ok(BEYOND);
        }
        let mut pieces = SmallVec::<[(Term, u32); 2]>::new();
        let mut total = loop {
            if self.automaton.terms.is_accepting(term) {
                break 0;
            }
            if let Some(&known) = self.counts.in_pieces.get(&(term, method)) {
                break known;
            }
            let rest = self.first_piece(term, method)?;
            let count = match method {
                Method::Greedy => greedy_count(self.vocabulary, &self.counts.symbols),
                Method::Fewest | Method::Routed => {
                    token_count(self.vocabulary, &self.counts.symbols)
                }
            };
            pieces.push((std::mem::replace(&mut term, rest), count.unwrap_or(BEYOND)));
        };
        for (term, count) in pieces.into_iter().rev() {
            total = total.saturating_add(count);
            self.counts.in_pieces.insert((term, method), total);
        }
        Ok(total)
    }

    /// The fewest tokens that spell the completion of a state, uncut.
    pub fn whole(&mut self, start @ (mut term, is_opening): Start) -> Limited<Option<Arc<[u32]>>> {
        if let Some(known) = self.counts.whole.get(&start) {
            return Ok(known.clone());
        }
        if let Some(all) = self.spellable {
            term = self.automaton.product(&[term, all], Term::DEAD)?;
        }
        let symbols = term.is_live().then(|| self.router().completion(term)).transpose()?;
        let tokens = symbols.and_then(|symbols| spell(self.vocabulary, &symbols, is_opening));
        self.counts.whole_bytes += 48 + tokens.as_ref().map_or(0, |tokens| tokens.len() * 4);
        Ok(self.counts.whole.entry(start).or_insert(tokens.map(Arc::from)).clone())
    }

    /// The tokens of `proof`, which is that of `start`: all of them, or at least the first `count`.
    pub fn tokens_of(
        &mut self,
        start: Start,
        proof: Proof,
        count: usize,
    ) -> Limited<Option<Vec<u32>>> {
        if !self.is_bounded_by_bytes(start) {
            return Ok(self.whole(start)?.map(|tokens| tokens.to_vec()));
        }
        let (mut tokens, mut tail) = (Vec::new(), proof.tail);
        // The head and the first piece are spelt together, which can only save a token.
        let (mut symbols, head_bytes) = (Vec::new(), proof.head_bytes as usize);
        self.automaton.begin_completion(proof.head, head_bytes, &mut symbols)?;
        symbols.truncate(head_bytes);
        symbols.extend(self.counts.routes.symbols(proof.route));
        while tokens.len() < count
            && !(symbols.is_empty() && self.automaton.terms.is_accepting(tail))
        {
            tail = self.first_piece(tail, proof.method)?;
            symbols.append(&mut self.counts.symbols);
            let Some(spelt) = spell(self.vocabulary, &symbols, false) else { return Ok(None) };
            tokens.extend(spelt);
            symbols.clear();
        }
        Ok(Some(tokens))
    }
}
