//! Terms: hash-consed sets of byte strings. A term is both a piece of a grammar and a state,
//! standing for what remains to be matched, with the stack as a chain of `Seq` nodes.

use std::hash::{BuildHasher, Hash};
use std::ops::{BitOr, Range};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::shuffle::Shuffles;
use crate::expr::Initials;

/// Every term but `DEAD` matches some text, so a state that isn't `DEAD` is never a dead end.
/// A term's parts have smaller ids than it has; only a rule's body is newer than the rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(pub(super) u32);

impl Term {
    /// Matches nothing.
    pub const DEAD: Term = Term(0);
    /// Matches the empty text alone.
    pub const END: Term = Term(1);

    #[inline]
    pub fn is_live(self) -> bool {
        self != Term::DEAD
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

pub(super) type TermList = SmallVec<[Term; 8]>;

/// A stretch of one of the arena's flat vectors.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub(super) fn append<T: Copy>(store: &mut Vec<T>, values: &[T]) -> Span {
        let start = store.len() as u32;
        store.extend_from_slice(values);
        Span { start, end: store.len() as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Edge {
    pub first: u8,
    pub last: u8,
    pub target: Term,
}

/// The `max` of a repeat that has none.
pub(crate) const UNBOUNDED: u32 = u32::MAX;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Dead,
    End,
    /// One byte, then its edge's target. Edges are sorted and disjoint. Classes, literals and
    /// word tries are all made of these.
    Branch {
        edges: Span,
        accepting: bool,
    },
    Seq(Term, Term),
    Alt(Span),
    Repeat {
        body: Term,
        min: u32,
        max: u32,
    },
    /// The texts of a recursive rule, except the empty one.
    Rule(u32),
    /// The texts of a term, except the empty one.
    NonEmpty(Term),
    /// One token out of a set.
    Token(u32),
    /// The empty text. It lets the special tokens of a set stand in the free text before it.
    Passage(u32),
    /// In a shuffle, a member that has come to `place` in the trie of keys, and all that follows.
    Choosing {
        selection: u32,
        place: u32,
    },
    /// What may follow the member `part` of a shuffle.
    Chosen {
        selection: u32,
        part: u32,
    },
    /// Where the guest with this number may begin. Its only text is the stand-in.
    Door {
        guest: u32,
        stand_in: Term,
    },
    /// See [`Terms::ajar`]. Unless it `opens_at_once`, the doors that `term` stands at are shut.
    Ajar {
        term: Term,
        opens_at_once: bool,
    },
    /// The texts that are in `all` of these and not in `none`.
    Product {
        all: Span,
        none: Term,
    },
}

/// What a term holds, at any depth.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) struct Traits {
    /// A rule that needs a stack.
    pub recursive: bool,
    /// A rule or a door.
    pub rules: bool,
    pub tokens: bool,
    /// A token terminal with too many ids to try one by one.
    pub many_tokens: bool,
    /// How deeply repeats nest, a long one counting twice.
    pub loop_depth: u8,
    pub product_depth: u8,
}

impl BitOr for Traits {
    type Output = Traits;

    fn bitor(self, other: Traits) -> Traits {
        Traits {
            recursive: self.recursive | other.recursive,
            rules: self.rules | other.rules,
            tokens: self.tokens | other.tokens,
            many_tokens: self.many_tokens | other.many_tokens,
            loop_depth: self.loop_depth.max(other.loop_depth),
            product_depth: self.product_depth.max(other.product_depth),
        }
    }
}

/// The `shortest` of a term that matches nothing.
pub(super) const NEVER: u32 = u32::MAX;
/// The `shortest` of a product that has not been searched yet.
pub(super) const UNDECIDED: u32 = u32::MAX - 1;

pub(super) fn capped(length: u64) -> u32 {
    length.min(u64::from(UNDECIDED - 1)) as u32
}

#[derive(Debug, Clone, Copy)]
struct Info {
    node: Node,
    shortest: u32,
    hash: u32,
    initials: Initials,
    traits: Traits,
}

#[derive(Debug, Clone)]
pub(crate) struct Terms {
    infos: Vec<Info>,
    edges: Vec<Edge>,
    lists: Vec<Term>,
    table: HashTable<Term>,
    pub(super) rule_bodies: Vec<Term>,
    pub(super) shuffles: Shuffles,
    /// Any well-formed text, where the constraint holds that; else `DEAD`.
    pub(super) any_text: Term,
    /// Whether every term is well-formed UTF-8, which the pieces of a vocabulary need not be.
    pub(super) is_all_text: bool,
    /// How many terms there were when lowering ended.
    pub(super) lowered_count: usize,
}

/// Spreads a stored hash over the 64 bits that the table reads.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Terms {
    pub(super) fn new() -> Self {
        let info = |node, shortest| Info {
            node,
            shortest,
            hash: 0,
            initials: Initials::default(),
            traits: Traits::default(),
        };
        Terms {
            infos: vec![info(Node::Dead, NEVER), info(Node::End, 0)],
            edges: Vec::new(),
            lists: Vec::new(),
            table: HashTable::with_capacity(800),
            rule_bodies: Vec::new(),
            shuffles: Shuffles::default(),
            any_text: Term::DEAD,
            is_all_text: true,
            lowered_count: 0,
        }
    }

    pub(super) fn reserve(&mut self, room: usize) {
        self.infos.reserve_exact(room);
        self.lists.reserve_exact(room);
        self.table.reserve(room, |term| widen(self.infos[term.index()].hash));
    }

    /// Room for `count` more terms, most of them with one edge.
    pub(super) fn reserve_branches(&mut self, count: usize) {
        self.infos.reserve(count);
        self.edges.reserve(count);
        self.table.reserve(count, |term| widen(self.infos[term.index()].hash));
    }

    pub(super) fn len(&self) -> usize {
        self.infos.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.infos.len() * (size_of::<Info>() + 8)
            + self.edges.len() * 8
            + self.lists.len() * 4
            + self.shuffles.bytes
    }

    #[inline]
    pub fn node(&self, term: Term) -> Node {
        self.infos[term.index()].node
    }

    /// The length of a text that `term` matches: the least, unless a product is involved.
    /// Some next symbol always leads to a term for which this is smaller.
    #[inline]
    pub fn shortest(&self, term: Term) -> u32 {
        self.infos[term.index()].shortest
    }

    #[inline]
    pub fn is_accepting(&self, term: Term) -> bool {
        self.shortest(term) == 0
    }

    /// The bytes that may come next, roughly.
    #[inline]
    pub fn initials(&self, term: Term) -> Initials {
        self.infos[term.index()].initials
    }

    #[inline(always)]
    fn initials_of(&self, node: Node) -> Initials {
        match node {
            Node::Dead | Node::End => Initials::default(),
            Node::Branch { edges, .. } => self
                .edges(edges)
                .iter()
                .map(|edge| Initials::of_range(edge.first, edge.last))
                .collect(),
            Node::Seq(head, tail) if self.is_accepting(head) => {
                self.initials(head) | self.initials(tail)
            }
            Node::Seq(first, _) | Node::Repeat { body: first, .. } | Node::NonEmpty(first) => {
                self.initials(first)
            }
            Node::Alt(options) => {
                self.list(options).iter().map(|&option| self.initials(option)).collect()
            }
            _ => Initials::ALL,
        }
    }

    #[inline]
    pub fn is_product(&self, term: Term) -> bool {
        matches!(self.node(term), Node::Product { .. })
    }

    /// Whether `term` is as old as the constraint, and so one of finitely many.
    pub fn is_lowered(&self, term: Term) -> bool {
        term.index() < self.lowered_count
    }

    pub(super) fn settle(&mut self, product: Term, shortest: u32) {
        self.infos[product.index()].shortest = shortest;
    }

    pub(super) fn traits(&self, term: Term) -> Traits {
        self.infos[term.index()].traits
    }

    #[inline]
    pub fn edges(&self, span: Span) -> &[Edge] {
        &self.edges[span.range()]
    }

    pub(super) fn all_edges(&self) -> &[Edge] {
        &self.edges
    }

    pub fn list(&self, span: Span) -> &[Term] {
        &self.lists[span.range()]
    }

    /// The terms that `term` is made of. A rule's body and a shuffle's members are not among them.
    pub(super) fn parts(&self, term: Term) -> TermList {
        match self.node(term) {
            Node::Dead
            | Node::End
            | Node::Rule(_)
            | Node::Token(_)
            | Node::Passage(_)
            | Node::Choosing { .. }
            | Node::Chosen { .. } => TermList::new(),
            Node::Branch { edges, .. } => self.edges(edges).iter().map(|e| e.target).collect(),
            Node::Seq(head, tail) => TermList::from_slice(&[head, tail]),
            Node::Alt(options) => self.list(options).into(),
            Node::Repeat { body, .. }
            | Node::NonEmpty(body)
            | Node::Door { stand_in: body, .. }
            | Node::Ajar { term: body, .. } => TermList::from_slice(&[body]),
            Node::Product { all, none } => self.list(all).iter().copied().chain([none]).collect(),
        }
    }

    /// Whether a repeat of `body` is a *loop*: an innermost repeat of plain bytes, which states
    /// keep whole so that its tokens can be shared among all the places where it stands.
    pub fn is_loop_body(&self, body: Term) -> bool {
        let traits = self.traits(body);
        !traits.rules && !traits.tokens && traits.product_depth == 0 && traits.loop_depth <= 1
    }

    #[inline]
    fn intern(
        &mut self,
        key: impl Hash,
        is_same: impl Fn(&Terms, Node) -> bool,
        make: impl FnOnce(&mut Terms) -> (Node, u32, Traits),
    ) -> Term {
        let hash = FxBuildHasher.hash_one(key) as u32;
        if let Some(&term) = self.table.find(widen(hash), |&term| is_same(self, self.node(term))) {
            return term;
        }
        let (node, shortest, traits) = make(self);
        let term = Term(self.infos.len() as u32);
        self.infos.push(Info { node, shortest, hash, initials: self.initials_of(node), traits });
        self.table.insert_unique(widen(hash), term, |term| widen(self.infos[term.index()].hash));
        term
    }

    /// Interns a node that holds no span, and is no sequence.
    #[inline]
    pub(super) fn plain(&mut self, node: Node, shortest: u32, traits: Traits) -> Term {
        self.intern(node, |_, other| other == node, |_| (node, shortest, traits))
    }

    pub(super) fn joint_traits(&self, terms: impl IntoIterator<Item = Term>) -> Traits {
        terms.into_iter().fold(Traits::default(), |traits, term| traits | self.traits(term))
    }

    pub(super) fn branch(&mut self, edges: &[Edge], accepting: bool) -> Term {
        if let [only] = edges
            && only.target.is_live()
        {
            return self.tidy_branch(&[*only], accepting);
        }
        let mut kept = SmallVec::<[Edge; 8]>::new();
        for &edge in edges.iter().filter(|edge| edge.target.is_live()) {
            match kept.last_mut() {
                Some(last) if last.target == edge.target && last.last + 1 == edge.first => {
                    last.last = edge.last;
                }
                _ => kept.push(edge),
            }
        }
        self.tidy_branch(&kept, accepting)
    }

    /// Every edge is live, and no two can be joined. It is inlined so that the one edge of a
    /// literal's byte takes no loops.
    #[inline(always)]
    fn tidy_branch(&mut self, kept: &[Edge], accepting: bool) -> Term {
        let Some(nearest) = kept.iter().map(|edge| self.shortest(edge.target)).min() else {
            return if accepting { Term::END } else { Term::DEAD };
        };
        self.intern(
            (accepting, kept),
            |terms, node| {
                matches!(node, Node::Branch { edges, accepting: other }
                    if other == accepting && terms.edges(edges) == kept)
            },
            |terms| {
                let edges = Span::append(&mut terms.edges, kept);
                let shortest = if accepting { 0 } else { capped(u64::from(nearest) + 1) };
                let traits = terms.joint_traits(kept.iter().map(|edge| edge.target));
                (Node::Branch { edges, accepting }, shortest, traits)
            },
        )
    }

    pub fn seq(&mut self, head: Term, tail: Term) -> Term {
        match self.node(head) {
            // One level is enough to bring the true head forward, and keeps this constant time.
            Node::Seq(first, second) if tail > Term::END => {
                let rest = self.pair(second, tail);
                self.pair(first, rest)
            }
            _ => self.pair(head, tail),
        }
    }

    fn pair(&mut self, head: Term, tail: Term) -> Term {
        match (head, tail) {
            (Term::DEAD, _) | (_, Term::DEAD) => return Term::DEAD,
            (Term::END, other) | (other, Term::END) => return other,
            _ => {}
        }
        // `x* x*` is `x*`. Without this, `e ::= e "+" e` would stack one star for each sum.
        if matches!(self.node(head), Node::Repeat { min: 0, max: UNBOUNDED, .. })
            && (tail == head || matches!(self.node(tail), Node::Seq(next, _) if next == head))
        {
            return tail;
        }
        let node = Node::Seq(head, tail);
        let make = |terms: &mut Terms| {
            let shortest = u64::from(terms.shortest(head)) + u64::from(terms.shortest(tail));
            (node, capped(shortest), terms.traits(head) | terms.traits(tail))
        };
        let is_same = |_: &Terms, other| matches!(other, Node::Seq(a, b) if (a, b) == (head, tail));
        self.intern(u64::from(head.0) << 32 | u64::from(tail.0), is_same, make)
    }

    pub(super) fn flattened(&self, options: &[Term]) -> TermList {
        let mut flat = TermList::new();
        for &option in options {
            match self.node(option) {
                Node::Dead => {}
                Node::Alt(inner) => flat.extend_from_slice(self.list(inner)),
                _ => flat.push(option),
            }
        }
        flat.sort_unstable();
        flat.dedup();
        flat
    }

    pub fn alt(&mut self, options: &[Term]) -> Term {
        if let [only] | [only, Term::DEAD] = *options {
            return only;
        }
        let mut flat = self.flattened(options);
        if flat.contains(&self.any_text) {
            flat.retain(|option| *option == self.any_text || self.traits(*option).tokens);
        }
        match flat[..] {
            [] => Term::DEAD,
            [only] => only,
            _ => self.intern(
                &flat[..],
                |terms, node| matches!(node, Node::Alt(span) if terms.list(span) == &flat[..]),
                |terms| {
                    let shortest = flat.iter().map(|&o| terms.shortest(o)).fold(NEVER, u32::min);
                    let traits = terms.joint_traits(flat.iter().copied());
                    (Node::Alt(Span::append(&mut terms.lists, &flat)), shortest, traits)
                },
            ),
        }
    }

    pub fn repeat(&mut self, body: Term, min: u32, max: u32) -> Term {
        const SHORT: u32 = 8;
        let min = if self.is_accepting(body) { 0 } else { min };
        match body {
            Term::DEAD if min > 0 => return Term::DEAD,
            Term::DEAD | Term::END => return Term::END,
            _ if max == 0 => return Term::END,
            _ => {}
        }
        let mut traits = self.traits(body);
        traits.loop_depth = traits.loop_depth.saturating_add(if max > SHORT { 2 } else { 1 });
        let shortest = capped(u64::from(self.shortest(body)) * u64::from(min));
        self.plain(Node::Repeat { body, min, max }, shortest, traits)
    }

    /// What is left of a repeat after one round.
    pub(super) fn next_round(&mut self, body: Term, min: u32, max: u32) -> Term {
        self.repeat(body, min.saturating_sub(1), if max == UNBOUNDED { max } else { max - 1 })
    }

    /// `term` without the empty text. Its length is then only a bound, so it must stand where
    /// that is never read: beside `END` in a choice, or at the left edge of a rule's body.
    pub(super) fn non_empty(&mut self, term: Term) -> Term {
        self.plain(Node::NonEmpty(term), self.shortest(term).max(1), self.traits(term))
    }

    /// The texts of an item, as a state to take steps from. Its own length is only a bound.
    pub fn item_state(&mut self, head: Term, tail: Term) -> Term {
        let head = if self.is_accepting(head) { self.non_empty(head) } else { head };
        self.seq(head, tail)
    }

    /// Whether `wide` is `narrow` without the counts of the loop that it begins with.
    fn covers(&self, wide: Term, narrow: Term) -> bool {
        let [(ours, tail), (theirs, other)] = [wide, narrow].map(|term| self.head_and_tail(term));
        tail == other && self.is_free_loop_of(ours, theirs)
    }

    /// Whether `free` takes any number of the rounds that `counted` counts.
    pub(super) fn is_free_loop_of(&self, free: Term, counted: Term) -> bool {
        matches!((self.node(free), self.node(counted)),
            (Node::Repeat { body, min: 0, max: UNBOUNDED }, Node::Repeat { body: same, .. }) if body == same)
    }

    /// The two parts of a sequence. Any other term is all head.
    #[inline]
    pub fn head_and_tail(&self, term: Term) -> (Term, Term) {
        if let Node::Seq(head, tail) = self.node(term) { (head, tail) } else { (term, Term::END) }
    }

    /// A product that may match nothing: pass it through `Automaton::decide` before it is used
    /// as a state or as a part. With no `all`, it is the complement of `none`.
    pub(super) fn undecided_product(&mut self, all: &[Term], mut none: Term) -> Term {
        let mut flat = TermList::new();
        for &operand in all {
            match self.node(operand) {
                Node::Dead => return Term::DEAD,
                Node::Product { all, none: also } => {
                    flat.extend_from_slice(self.list(all));
                    none = self.alt(&[none, also]);
                }
                _ => flat.push(operand),
            }
        }
        flat.sort_unstable();
        flat.dedup();
        if flat.len() > 1 && self.is_all_text {
            flat.retain(|operand| *operand != self.any_text);
        }
        if let [first, second] = flat[..] {
            flat.retain(|wide| !self.covers(*wide, if *wide == first { second } else { first }));
        }
        match flat[..] {
            _ if none.is_live() && (none == self.any_text || flat.contains(&none)) => Term::DEAD,
            [only] if !none.is_live() => only,
            _ => self.intern(
                (none, &flat[..]),
                |terms, node| {
                    matches!(node, Node::Product { all, none: other }
                        if other == none && terms.list(all) == &flat[..])
                },
                |terms| {
                    let accepting =
                        flat.iter().all(|&t| terms.is_accepting(t)) && !terms.is_accepting(none);
                    let mut traits = terms.joint_traits(flat.iter().copied().chain([none]));
                    traits.product_depth = traits.product_depth.saturating_add(1);
                    let shortest = match flat[..] {
                        _ if accepting => 0,
                        // Its shortest text is too short to be excluded, so no search is needed.
                        [only]
                            if traits.product_depth == 1
                                && !traits.tokens
                                && terms.shortest(only) < terms.shortest(none) =>
                        {
                            terms.shortest(only)
                        }
                        _ => UNDECIDED,
                    };
                    let all = Span::append(&mut terms.lists, &flat);
                    (Node::Product { all, none }, shortest, traits)
                },
            ),
        }
    }
}
