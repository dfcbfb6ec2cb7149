//! Turns expressions over characters into terms over bytes, without the parts that match nothing
//! or that the alphabet can't spell.

use std::sync::Arc;

use regex_syntax::utf8::{Utf8Sequence, Utf8Sequences};
use smallvec::SmallVec;

use super::term::{Edge, TermList};
use super::{Automaton, Node, Term, UNBOUNDED};
use crate::error::limits;
use crate::error::{Error, Kind, Result};
use crate::expr::{
    Alphabet, ByteClasses, ByteSet, CharSet, Expr, ExprId, Exprs, TokenSource, for_each_component,
};
use crate::sync::pace;

#[derive(Debug, Clone)]
pub(crate) struct Lowered {
    pub automaton: Automaton,
    /// The term for each root that was asked for.
    pub roots: Vec<Term>,
    /// Under `Alphabet::Pieces`, every string that can be spelt.
    pub spellable: Option<Term>,
    /// The rules that match nothing, innermost first.
    pub dead_rules: Vec<ExprId>,
}

/// Branches are fused to this depth, which is that of one character.
const CHARACTER_DEPTH: usize = 4;

pub(super) struct Lowering<'a> {
    pub exprs: &'a Exprs,
    pub automaton: Automaton,
    /// The term of each expression that has been lowered.
    pub lowered: Vec<Term>,
    pub alphabet: &'a Alphabet,
    bytes: ByteSet,
    pub tokens: &'a dyn TokenSource,
    /// Those of `tokens`, once they are needed.
    pub special_tokens: Option<Arc<[(&'a str, u32)]>>,
}

pub(crate) fn lower(
    exprs: &Exprs,
    roots: &[ExprId],
    alphabet: &Alphabet,
    tokens: &dyn TokenSource,
) -> Result<Lowered> {
    let bytes = match alphabet {
        Alphabet::Bytes(bytes) => *bytes,
        Alphabet::Chars(_) => ByteSet::ALL,
        Alphabet::Pieces(pieces) => pieces.iter().flatten().copied().collect(),
    };
    let (automaton, lowered) = (Automaton::default(), vec![Term::DEAD; exprs.len()]);
    let mut lowering =
        Lowering { exprs, automaton, lowered, alphabet, bytes, tokens, special_tokens: None };
    lowering.automaton.work_left += 16 * exprs.len();
    lowering.automaton.terms.reserve_branches(likely_terms(exprs));
    let spellable = match alphabet {
        Alphabet::Pieces(pieces) => Some(lowering.any_pieces(pieces)),
        _ => None,
    };
    lowering.automaton.classes = lowering.byte_classes();
    lowering.automaton.char_examples = lowering.char_examples();

    let mut dead_rules = Vec::new();
    for_each_component(exprs, roots, |component| {
        match *component {
            [only] if exprs.parts(only) != [only] => lowering.lower(only)?,
            _ => lowering.lower_recursion(component)?,
        }
        let is_dead_rule =
            |id: &&ExprId| matches!(exprs[**id], Expr::Rule(_)) && !lowering.term(**id).is_live();
        dead_rules.extend(component.iter().filter(is_dead_rule));
        Ok::<_, Error>(())
    })?;
    lowering.automaton.holds_guests = exprs.has_guests();
    lowering.automaton.terminals.sort_into_groups();
    lowering.automaton.terms.lowered_count = lowering.automaton.terms.len();
    let roots = roots.iter().map(|&root| lowering.term(root)).collect();
    Ok(Lowered { automaton: lowering.automaton, roots, spellable, dead_rules })
}

/// Most terms are the characters of literals. Shared tails make a large guess too high.
fn likely_terms(exprs: &Exprs) -> usize {
    let length = |expr: &Expr| if let Expr::Seq(parts) = expr { parts.len() } else { 1 };
    exprs.iter().map(length).sum::<usize>().min(7000)
}

impl Lowering<'_> {
    pub fn term(&self, id: ExprId) -> Term {
        self.lowered[id.index()]
    }

    /// Encodes every class in advance, since their edges are the only ones that tell bytes apart.
    fn byte_classes(&mut self) -> ByteClasses {
        for (index, expr) in self.exprs.iter().enumerate() {
            if let Expr::Class(set) = expr {
                self.lowered[index] = self.class(set);
                if *set == CharSet::any() && self.lowered[index].is_live() {
                    let terms = &mut self.automaton.terms;
                    terms.any_text = terms.repeat(self.lowered[index], 0, UNBOUNDED);
                }
            }
        }
        let edges = self.automaton.terms.all_edges().iter();
        ByteClasses::new(edges.flat_map(|edge| [edge.first, edge.last.wrapping_add(1)]).collect())
    }

    /// Only a search reads these, and bytes serve it as well unless some class is intricate.
    fn char_examples(&self) -> Option<Arc<[char]>> {
        const INTRICATE: usize = if cfg!(test) { 1 } else { 32 };
        const MOST_SETS: usize = 200;
        let (mut sets, mut may_be_searched) = (Vec::new(), false);
        for expr in self.exprs.iter() {
            match expr {
                Expr::Class(set) if !set.is_ascii() => sets.push(set),
                // The marks of counts are terminals.
                Expr::And(_) | Expr::Minus(_) | Expr::Token(_) => may_be_searched = true,
                _ => {}
            }
        }
        let is_worth_it = may_be_searched
            && matches!(self.alphabet, Alphabet::Bytes(_))
            && sets.len() <= MOST_SETS
            && sets.iter().any(|set| set.ranges().len() > INTRICATE);
        let examples = is_worth_it.then(|| CharSet::examples_beyond_ascii(&sets))?;
        let is_spelt =
            |c: &char| c.encode_utf8(&mut [0; 4]).bytes().all(|b| self.bytes.contains(b));
        examples.iter().all(is_spelt).then(|| examples.into())
    }

    /// Lowers an expression whose parts are done.
    pub fn lower(&mut self, id: ExprId) -> Result<()> {
        pace(id.index());
        let parts: TermList = self.exprs.parts(id).iter().map(|&part| self.term(part)).collect();
        self.lowered[id.index()] = match &self.exprs[id] {
            Expr::Class(_) => return Ok(()),
            Expr::Seq(_) => self.sequence(&parts),
            Expr::Alt(_) => self.choice(&parts),
            &Expr::Repeat { min, max, .. } => self.repeat(parts[0], min, max.unwrap_or(UNBOUNDED)),
            Expr::Rule(_) | Expr::Guest(_) => parts[0],
            &Expr::Door { guest, .. } => self.automaton.terms.door(guest, parts[0]),
            Expr::Token(pattern) => self.token(pattern)?,
            Expr::Markers(markers) => self.markers(markers, &parts),
            Expr::Passage(passage) => self.passage(passage),
            Expr::Shuffle(shuffle) => self.automaton.terms.shuffle(&shuffle.chart, &parts),
            Expr::And(_) => self.product(&parts, Term::DEAD)?,
            Expr::Minus(_) => self.product(&parts[..1], parts[1])?,
        };
        Ok(())
    }

    fn class(&mut self, set: &CharSet) -> Term {
        let spelt = match self.alphabet {
            Alphabet::Chars(chars) => &set.intersection(chars),
            _ => set,
        };
        let sequences: SmallVec<[_; 4]> =
            spelt.ranges().iter().flat_map(|&(a, b)| Utf8Sequences::new(a, b)).collect();
        self.utf8_tree(&sequences, 0)
    }

    fn utf8_tree(&mut self, sequences: &[Utf8Sequence], depth: usize) -> Term {
        let mut edges = SmallVec::<[Edge; 8]>::new();
        for group in sequences.chunk_by(|a, b| a.as_slice()[depth] == b.as_slice()[depth]) {
            let range = group[0].as_slice()[depth];
            let is_last = depth + 1 == group[0].len();
            let target = if is_last { Term::END } else { self.utf8_tree(group, depth + 1) };
            if self.bytes == ByteSet::ALL {
                edges.push(Edge { first: range.start, last: range.end, target });
            } else {
                let spelt = (range.start..=range.end).filter(|&byte| self.bytes.contains(byte));
                edges.extend(spelt.map(|byte| Edge { first: byte, last: byte, target }));
            }
        }
        self.automaton.terms.branch(&edges, false)
    }

    fn any_pieces(&mut self, pieces: &[Vec<u8>]) -> Term {
        let terms = &mut self.automaton.terms;
        terms.is_all_text = false;
        let chain = |piece: &Vec<u8>| {
            piece.iter().rfold(Term::END, |target, &byte| {
                terms.branch(&[Edge { first: byte, last: byte, target }], false)
            })
        };
        let chains: Vec<Term> = pieces.iter().map(chain).collect();
        let piece = self.choice(&chains);
        self.automaton.terms.repeat(piece, 0, UNBOUNDED)
    }

    pub fn sequence(&mut self, parts: &[Term]) -> Term {
        parts.iter().rfold(Term::END, |tail, &head| self.prepend(head, tail, CHARACTER_DEPTH))
    }

    /// `head` then `tail`. A narrow branch takes the tail into its edges, so that a literal or a
    /// trie is branches all the way down and can be walked without making states.
    fn prepend(&mut self, head: Term, tail: Term, depth: usize) -> Term {
        const NARROW: usize = 10;
        let width = |edges: &[Edge]| {
            edges
                .iter()
                .take(NARROW + 1)
                .map(|edge| usize::from(edge.last - edge.first) + 1)
                .sum::<usize>()
        };
        match self.automaton.terms.node(head) {
            Node::Branch { edges, accepting: false }
                if depth > 0
                    && tail > Term::END
                    && width(self.automaton.terms.edges(edges)) <= NARROW =>
            {
                if let [edge] = *self.automaton.terms.edges(edges) {
                    let target = self.prepend(edge.target, tail, depth - 1);
                    return self.automaton.terms.branch(&[Edge { target, ..edge }], false);
                }
                let mut edges = SmallVec::<[Edge; NARROW]>::from(self.automaton.terms.edges(edges));
                for edge in &mut edges {
                    edge.target = self.prepend(edge.target, tail, depth - 1);
                }
                self.automaton.terms.branch(&edges, false)
            }
            _ => self.automaton.terms.seq(head, tail),
        }
    }

    pub fn choice(&mut self, options: &[Term]) -> Term {
        self.merged(options, CHARACTER_DEPTH)
    }

    /// One of `options`, with the branches among them merged into one.
    fn merged(&mut self, options: &[Term], depth: usize) -> Term {
        // Copying a long list into each choice that holds it would take quadratic time.
        const LONG: usize = 64;
        let terms = &mut self.automaton.terms;
        let (mut others, mut edges, mut accepting) = (TermList::new(), Vec::new(), false);
        for &option in options {
            match terms.node(option) {
                Node::End => accepting = true,
                Node::Branch { edges: span, accepting: also } if depth > 0 => {
                    edges.extend_from_slice(terms.edges(span));
                    accepting |= also;
                }
                Node::Alt(inner) if inner.range().len() > LONG => {
                    accepting |= terms.is_accepting(option);
                    others.push(terms.non_empty(option));
                }
                _ => others.push(option),
            }
        }
        edges.sort_unstable_by_key(|edge| (edge.first, edge.last, edge.target));
        edges.dedup();
        if !edges.is_sorted_by(|a, b| a.last < b.first) {
            edges = self.disjoint(&edges, depth);
        }
        others.push(self.automaton.terms.branch(&edges, accepting));
        self.automaton.terms.alt(&others)
    }

    /// Cuts sorted edges where they overlap, and joins their targets there.
    fn disjoint(&mut self, edges: &[Edge], depth: usize) -> Vec<Edge> {
        let cuts: ByteSet =
            edges.iter().flat_map(|e| [e.first, e.last.saturating_add(1)]).collect();
        let starts: Vec<u8> = cuts.iter().collect();
        // Merging under ranges that only partly overlap would copy their targets many times.
        let is_partition =
            edges.is_sorted_by(|a, b| a.last < b.first || (a.first, a.last) == (b.first, b.last));
        let depth = if is_partition { depth - 1 } else { 0 };
        let (mut waiting, mut active) = (edges.iter().peekable(), Vec::<Edge>::new());
        let mut pieces = Vec::new();
        for (index, &first) in starts.iter().enumerate() {
            active.retain(|edge| edge.last >= first);
            active.extend(std::iter::from_fn(|| waiting.next_if(|edge| edge.first <= first)));
            let targets: TermList = active.iter().map(|edge| edge.target).collect();
            let target = match targets[..] {
                [] => continue,
                [only] => only,
                _ => self.merged(&targets, depth),
            };
            pieces.push(Edge { first, last: starts.get(index + 1).map_or(255, |n| n - 1), target });
        }
        pieces
    }

    pub fn repeat(&mut self, body: Term, min: u32, max: u32) -> Term {
        let terms = &mut self.automaton.terms;
        match terms.node(body) {
            // `(x+)*` is `x*`, which is one loop and not two.
            Node::Repeat { body, min: inner @ 0..=1, max: UNBOUNDED } => {
                terms.repeat(body, min * inner, UNBOUNDED)
            }
            _ => terms.repeat(body, min, max),
        }
    }

    fn product(&mut self, all: &[Term], none: Term) -> Result<Term> {
        let refuse = |message: &str| Err(Kind::Unsupported.error(message));
        let terms = &mut self.automaton.terms;
        if terms.traits(none).recursive {
            return refuse("a recursive grammar can't be excluded");
        }
        if all.iter().filter(|&&operand| terms.traits(operand).recursive).count() > 1 {
            return refuse("two recursive grammars can't be intersected: no mask could be exact");
        }
        let product = terms.undecided_product(all, none);
        let traits = terms.traits(product);
        if traits.many_tokens && terms.is_product(product) {
            return refuse(
                "a token terminal that matches many tokens can't be inside an intersection",
            );
        }
        if traits.product_depth > limits::PRODUCT_DEPTH {
            return Err(Kind::Limit.error(format!(
                "intersections and exclusions are nested deeper than the limit of {}",
                limits::PRODUCT_DEPTH
            )));
        }
        Ok(self.automaton.decide(product)?)
    }
}
