//! A set of texts. It is immutable and knows no vocabulary.

mod sample;
mod verdict;

use std::sync::{Arc, Mutex};

use crate::automaton::{Automaton, Lowered, Term, lower};
use crate::error::{Fault, Kind, Result};
use crate::expr::{Alphabet, ByteSet, Expr, ExprId, Exprs, TokenName, TokenPattern, TokenSource};
use crate::sync::lock;
pub use verdict::Mismatch;

const EVERY_BYTE: Alphabet = Alphabet::Bytes(ByteSet::ALL);

/// The bytes of states that `matches` keeps between calls, beyond the constraint itself.
pub(crate) const READER_BYTES: usize = if cfg!(test) { 1 << 12 } else { 32 << 20 };

#[derive(Debug)]
pub struct Constraint {
    exprs: Exprs,
    root: ExprId,
    /// For a vocabulary that spells every byte. Token terminals are stand-ins here.
    pub(crate) plain: Arc<Lowered>,
    /// The states that judging texts has visited.
    reader: Mutex<Option<Automaton>>,
}

/// Stands in for a vocabulary: each terminal is the same token, which has no text.
struct NoVocabulary;

impl TokenSource for NoVocabulary {
    fn resolve(&self, pattern: &TokenPattern) -> Result<Vec<u32>> {
        Ok(if matches!(pattern.name, TokenName::IfSpecial(_)) { Vec::new() } else { vec![0] })
    }

    fn text(&self, _: u32) -> Option<&[u8]> {
        None
    }
}

/// Lowers `roots` with no vocabulary. A root that matches nothing comes back as `Term::DEAD`.
pub(crate) fn lower_plainly(exprs: &Exprs, roots: &[ExprId]) -> Result<Lowered> {
    lower(exprs, roots, &EVERY_BYTE, &NoVocabulary)
}

impl Constraint {
    pub(crate) fn new(exprs: Exprs, root: ExprId) -> Result<Self> {
        Self::new_or(exprs, root, |_| Kind::Empty.fault("no text satisfies this constraint"))
    }

    /// If no text matches, the error is `complain` of the rules that match none, innermost first.
    pub(crate) fn new_or(
        exprs: Exprs,
        root: ExprId,
        complain: impl FnOnce(&[ExprId]) -> Fault,
    ) -> Result<Self> {
        let plain = lower_plainly(&exprs, &[root])?;
        // What a terminal shares with another constraint is known only with the vocabulary.
        let is_unsure = || {
            exprs.iter().any(|expr| matches!(expr, Expr::And(_))) && needs_vocabulary(&exprs, root)
        };
        if !plain.roots[0].is_live() && !is_unsure() {
            return Err(complain(&plain.dead_rules).into());
        }
        Ok(Constraint { exprs, root, plain: Arc::new(plain), reader: Mutex::default() })
    }

    pub(crate) fn import_into(&self, exprs: &mut Exprs) -> ExprId {
        exprs.import(&self.exprs, self.root)
    }

    fn joined(parts: &[&Constraint], join: fn(&mut Exprs, Vec<ExprId>) -> ExprId) -> Result<Self> {
        let mut exprs = Exprs::default();
        let parts = parts.iter().map(|part| part.import_into(&mut exprs)).collect();
        let root = join(&mut exprs, parts);
        Self::new_or(exprs, root, |_| {
            Kind::Empty.fault("no text satisfies all of these constraints at once")
        })
    }

    /// The texts that satisfy every part.
    pub fn all_of(parts: &[&Constraint]) -> Result<Self> {
        Self::joined(parts, Exprs::and)
    }

    /// The texts that satisfy some part.
    pub fn any_of(parts: &[&Constraint]) -> Result<Self> {
        Self::joined(parts, Exprs::alt)
    }

    /// A text of each part, one after the other.
    pub fn sequence(parts: &[&Constraint]) -> Result<Self> {
        Self::joined(parts, Exprs::seq)
    }

    /// Runs `read` on an automaton for texts alone, and its first state.
    pub(crate) fn with_reader<T>(
        &self,
        read: impl FnOnce(&mut Automaton, Term) -> Result<T>,
    ) -> Result<T> {
        let root = self.plain.roots[0];
        if !root.is_live() || self.plain.automaton.has_token_terminals(root) {
            let message = "this grammar has token terminals, which only a Matcher can resolve";
            return Err(Kind::Unsupported.error(message));
        }
        // Taken out, so that other threads need not wait for this one.
        let spare = lock(&self.reader).take();
        let mut automaton = spare.unwrap_or_else(|| self.plain.automaton.clone());
        let outcome = read(&mut automaton, root);
        if automaton.bytes() <= self.plain.automaton.bytes() + READER_BYTES {
            *lock(&self.reader) = Some(automaton);
        }
        outcome
    }

    /// Whether what it matches depends on the ids of a vocabulary.
    pub(crate) fn has_terminals(&self) -> bool {
        self.exprs.iter().any(|expr| matches!(expr, Expr::Token(_)))
    }

    /// Its terms where only `alphabet` can be spelt.
    pub(crate) fn lowered(
        &self,
        alphabet: &Alphabet,
        tokens: &dyn TokenSource,
    ) -> Result<Arc<Lowered>> {
        if *alphabet == EVERY_BYTE && !self.has_terminals() {
            return Ok(self.plain.clone());
        }
        lower(&self.exprs, &[self.root], alphabet, tokens).map(Arc::new)
    }
}

fn needs_vocabulary(exprs: &Exprs, root: ExprId) -> bool {
    let is_terminal = |id| matches!(&exprs[id], Expr::Token(token) if !matches!(token.name, TokenName::IfSpecial(_)));
    exprs.reachable(root).into_iter().any(is_terminal)
}
