//! Expressions over characters: what every front end produces.

use std::collections::BTreeSet;
use std::slice;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{CharSet, Chart, Guest, Luggage, Markers, Passage, Shuffle, TokenPattern};
use crate::sync::pace;

/// An expression in an [`Exprs`]. Equal expressions have equal ids, and parts have smaller ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ExprId(u32);

impl ExprId {
    /// Matches no text at all.
    pub const NOTHING: ExprId = ExprId(0);
    /// Matches the empty text alone.
    pub const EMPTY: ExprId = ExprId(1);

    pub(super) fn at(index: usize) -> Self {
        ExprId(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Expr {
    Class(CharSet),
    Seq(Box<[ExprId]>),
    Alt(Box<[ExprId]>),
    /// `max` is `None` where there is no bound.
    Repeat {
        body: ExprId,
        min: u32,
        max: Option<u32>,
    },
    /// An index into the rules, through which an expression may contain itself.
    Rule(u32),
    Token(Box<TokenPattern>),
    Markers(Box<Markers>),
    Passage(Box<Passage>),
    Shuffle(Box<Shuffle>),
    /// The texts of every part. At most one may be recursive, and none may contain this one.
    And(Box<[ExprId]>),
    /// The texts of the first part that the second lacks. The second may not be recursive.
    Minus([ExprId; 2]),
    Guest(Guest),
    /// Where the guest with this number may begin. Its texts are those of the stand-in.
    Door {
        guest: u32,
        stand_in: ExprId,
    },
}

impl Expr {
    /// Whether it lowers differently on different vocabularies.
    pub fn may_take_tokens(&self) -> bool {
        matches!(self, Expr::Token(_) | Expr::Markers(_) | Expr::Passage(_))
    }
}

/// An arena of hash-consed expressions. It is flat, so nothing recurses on their depth.
#[derive(Debug, Clone)]
pub(crate) struct Exprs {
    nodes: IndexSet<Expr, FxBuildHasher>,
    /// The class of each ASCII character, or `NOTHING` until `char` is asked for it.
    ascii: Box<[ExprId; 128]>,
    rule_bodies: Vec<ExprId>,
    /// By the id of a guest.
    luggage: FxHashMap<u64, Luggage>,
}

impl Default for Exprs {
    fn default() -> Self {
        let nodes = [Expr::Alt([].into()), Expr::Seq([].into())].into_iter().collect();
        let ascii = Box::new([ExprId::NOTHING; 128]);
        Exprs { nodes, ascii, rule_bodies: Vec::new(), luggage: FxHashMap::default() }
    }
}

impl std::ops::Index<ExprId> for Exprs {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.nodes[id.index()]
    }
}

impl Exprs {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn reserve(&mut self, room: usize) {
        self.nodes.reserve(room);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Expr> {
        self.nodes.iter()
    }

    /// Whether each id stands for the same expression in both.
    pub fn is_same_as(&self, other: &Exprs) -> bool {
        self.iter().eq(other.iter()) && self.rule_bodies == other.rule_bodies
    }

    /// The expressions that `id` is made of; for a rule, its body.
    pub fn parts(&self, id: ExprId) -> &[ExprId] {
        match &self[id] {
            Expr::Class(_) | Expr::Token(_) | Expr::Passage(_) => &[],
            Expr::Markers(markers) => &markers.parts,
            Expr::Shuffle(shuffle) => &shuffle.parts,
            Expr::Seq(parts) | Expr::Alt(parts) | Expr::And(parts) => parts,
            Expr::Minus(parts) => parts,
            Expr::Repeat { body, .. }
            | Expr::Guest(Guest { body, .. })
            | Expr::Door { stand_in: body, .. } => slice::from_ref(body),
            Expr::Rule(rule) => slice::from_ref(&self.rule_bodies[*rule as usize]),
        }
    }

    pub(super) fn intern(&mut self, expr: Expr) -> ExprId {
        let index = self.nodes.insert_full(expr).0;
        pace(index);
        ExprId(index as u32)
    }

    pub fn class(&mut self, set: CharSet) -> ExprId {
        if set.is_empty() { ExprId::NOTHING } else { self.intern(Expr::Class(set)) }
    }

    pub fn char(&mut self, c: char) -> ExprId {
        match self.ascii.get(c as usize) {
            None => self.class(CharSet::single(c)),
            Some(&ExprId::NOTHING) => {
                self.ascii[c as usize] = self.class(CharSet::single(c));
                self.ascii[c as usize]
            }
            Some(&known) => known,
        }
    }

    /// Each character of `text` as an expression.
    pub fn chars(&mut self, text: &str) -> Vec<ExprId> {
        text.chars().map(|c| self.char(c)).collect()
    }

    pub fn literal(&mut self, text: &str) -> ExprId {
        let chars = self.chars(text);
        self.seq(chars)
    }

    pub fn any_text(&mut self) -> ExprId {
        let any = self.class(CharSet::any());
        self.star(any)
    }

    pub fn seq(&mut self, parts: impl Into<Vec<ExprId>>) -> ExprId {
        let mut parts = parts.into();
        parts.retain(|&part| part != ExprId::EMPTY);
        match parts[..] {
            [only] => only,
            _ if parts.contains(&ExprId::NOTHING) => ExprId::NOTHING,
            _ => self.intern(Expr::Seq(parts.into())),
        }
    }

    pub fn alt(&mut self, options: impl Into<Vec<ExprId>>) -> ExprId {
        let mut options = options.into();
        options.retain(|&option| option != ExprId::NOTHING);
        options.sort_unstable();
        options.dedup();
        match options[..] {
            [only] => only,
            _ => self.intern(Expr::Alt(options.into())),
        }
    }

    pub fn optional(&mut self, body: ExprId) -> ExprId {
        self.alt([ExprId::EMPTY, body])
    }

    pub fn star(&mut self, body: ExprId) -> ExprId {
        self.repeat(body, 0, None)
    }

    pub fn plus(&mut self, body: ExprId) -> ExprId {
        self.repeat(body, 1, None)
    }

    /// Counts may reach `limits::REPEAT_COUNT`; front ends refuse larger ones.
    pub fn repeat(&mut self, body: ExprId, min: u32, max: Option<u32>) -> ExprId {
        match (min, max) {
            (min, Some(max)) if min > max => ExprId::NOTHING,
            (_, Some(0)) => ExprId::EMPTY,
            (0, Some(1)) => self.optional(body),
            (1, Some(1)) => body,
            _ => self.intern(Expr::Repeat { body, min, max }),
        }
    }

    pub fn token(&mut self, pattern: TokenPattern) -> ExprId {
        self.intern(Expr::Token(Box::new(pattern)))
    }

    /// `text`, in which a special token may stand for its name.
    pub fn marker(&mut self, text: &str) -> ExprId {
        self.markers(&[(text, ExprId::EMPTY)])
    }

    /// One of these markers, and then what is paired with it.
    pub fn markers(&mut self, options: &[(&str, ExprId)]) -> ExprId {
        if options.iter().all(|option| option.0.is_empty()) {
            return self.alt(Vec::from_iter(options.iter().map(|option| option.1)));
        }
        let texts = Vec::from_iter(options.iter().map(|option| option.0.to_owned()));
        let chars = BTreeSet::from_iter(texts.iter().flat_map(|text| text.chars()));
        let follows = options.iter().map(|option| option.1);
        let parts = follows.chain(chars.iter().map(|&c| self.char(c))).collect();
        self.intern(Expr::Markers(Markers { texts, chars: Vec::from_iter(chars), parts }.into()))
    }

    pub fn passage(&mut self, watched: &[&str], barred: &[u32]) -> ExprId {
        let watched = watched.iter().map(|&text| text.to_owned()).collect();
        self.intern(Expr::Passage(Passage { watched, barred: barred.into() }.into()))
    }

    pub fn shuffle(&mut self, parts: Vec<ExprId>, chart: Arc<Chart>) -> ExprId {
        self.intern(Expr::Shuffle(Shuffle { parts: parts.into(), chart }.into()))
    }

    /// With no parts, this is any text.
    pub fn and(&mut self, parts: impl Into<Vec<ExprId>>) -> ExprId {
        let mut parts = parts.into();
        parts.sort_unstable();
        parts.dedup();
        match parts[..] {
            [] => self.any_text(),
            [only] | [only @ ExprId::NOTHING, ..] => only,
            _ => self.intern(Expr::And(parts.into())),
        }
    }

    pub fn minus(&mut self, kept: ExprId, removed: ExprId) -> ExprId {
        if kept == ExprId::NOTHING || removed == ExprId::NOTHING {
            return kept;
        }
        self.intern(Expr::Minus([kept, removed]))
    }

    pub fn guest(&mut self, guest: Guest, luggage: Luggage) -> ExprId {
        self.luggage.insert(guest.id, luggage);
        self.intern(Expr::Guest(guest))
    }

    pub fn has_guests(&self) -> bool {
        !self.luggage.is_empty()
    }

    pub fn luggage(&self, guest: Guest) -> &Luggage {
        &self.luggage[&guest.id]
    }

    pub fn door(&mut self, guest: u32, stand_in: ExprId) -> ExprId {
        self.intern(Expr::Door { guest, stand_in })
    }

    /// A new rule, which matches nothing until it is defined.
    pub fn rule(&mut self) -> ExprId {
        self.rule_bodies.push(ExprId::NOTHING);
        self.intern(Expr::Rule(self.rule_bodies.len() as u32 - 1))
    }

    pub fn define(&mut self, rule: ExprId, body: ExprId) {
        let Expr::Rule(index) = self[rule] else { unreachable!("only rules are defined") };
        self.rule_bodies[index as usize] = body;
    }

    /// One of `sequences`, with their common beginnings shared, as in a trie.
    pub fn prefix_tree(&mut self, sequences: Vec<Vec<ExprId>>) -> ExprId {
        self.prefix_tree_of(sequences.iter().map(Vec::as_slice))
    }

    pub fn prefix_tree_of<'a>(&mut self, sequences: impl Iterator<Item = &'a [ExprId]>) -> ExprId {
        // Most comparisons end at the first parts, which are kept inline.
        let opening = |sequence: &[ExprId]| {
            (0..4).fold(0, |key, at| key << 32 | sequence.get(at).map_or(0, |id| u128::from(id.0)))
        };
        let mut sorted: Vec<_> = sequences.map(|s| (opening(s), s)).collect();
        sorted.sort_unstable();
        sorted.dedup();
        self.nodes.reserve(sorted.len());
        // The forks on the path to the latest sequence: a depth, and where its finished options start.
        let (mut forks, mut options) = (vec![(0, 0)], Vec::new());
        for (index, &(_, sequence)) in sorted.iter().enumerate() {
            let following = sorted.get(index + 1).map_or(&[][..], |next| next.1);
            let shared = sequence.iter().zip(following).take_while(|(a, b)| a == b).count();
            let (mut rest, mut depth) = (ExprId::EMPTY, sequence.len());
            while let Some((at, first)) = forks.pop_if(|fork| fork.0 > shared) {
                options.push(self.then(&sequence[at..depth], rest));
                (rest, depth) = (self.alt(&options[first..]), at);
                options.truncate(first);
            }
            if forks.last().is_none_or(|fork| fork.0 != shared) {
                forks.push((shared, options.len()));
            }
            options.push(self.then(&sequence[shared..depth], rest));
        }
        self.alt(options)
    }

    /// One of `options`. Those that begin alike, as the calls of many tools do, are read as one
    /// for as long as they agree.
    pub fn factored_alt(&mut self, options: Vec<ExprId>) -> ExprId {
        let sequences = options.into_iter().map(|option| self.in_sequence(option, 100)).collect();
        self.prefix_tree(sequences)
    }

    /// The parts of `root`, with its first sequences and rules opened in at most so many `steps`.
    pub fn in_sequence(&self, root: ExprId, steps: usize) -> Vec<ExprId> {
        let (mut parts, mut pending) = (Vec::new(), vec![root]);
        for _ in 0..steps {
            let Some(part) = pending.pop() else { break };
            match self[part] {
                Expr::Seq(_) | Expr::Rule(_) => pending.extend(self.parts(part).iter().rev()),
                _ => parts.push(part),
            }
        }
        parts.extend(pending.into_iter().rev());
        parts
    }

    /// `parts` and then `rest`, allocated at just its size.
    fn then(&mut self, parts: &[ExprId], rest: ExprId) -> ExprId {
        match (parts, rest) {
            ([], only) | (&[only], ExprId::EMPTY) => only,
            (_, ExprId::EMPTY) => self.seq(parts),
            _ => self.seq([parts, &[rest]].concat()),
        }
    }
}
