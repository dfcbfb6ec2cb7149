//! A set of texts. It is immutable and knows no vocabulary.

use std::sync::{Arc, Mutex};

use crate::automaton::{
    Alphabet, Automaton, ByteSet, Expr, ExprId, Exprs, Lowered, Symbol, Term, TokenName,
    TokenPattern, TokenSource, lower,
};
use crate::engine::{Compiled, Engine, lock};
use crate::error::{Error, Result};
use crate::mask::Masker;
use crate::vocabulary::Vocabulary;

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
    compiled: Mutex<Vec<Arc<Compiled>>>,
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
        Self::new_or(exprs, root, |_| "no text satisfies this constraint".into())
    }

    /// If no text matches, the error is `complain` of the rules that match none, innermost first.
    pub(crate) fn new_or(
        exprs: Exprs,
        root: ExprId,
        complain: impl FnOnce(&[ExprId]) -> String,
    ) -> Result<Self> {
        let plain = lower_plainly(&exprs, &[root])?;
        // What a terminal shares with another constraint is known only with the vocabulary.
        let is_unsure = || {
            exprs.iter().any(|expr| matches!(expr, Expr::And(_))) && needs_vocabulary(&exprs, root)
        };
        if !plain.roots[0].is_live() && !is_unsure() {
            return Err(Error::Constraint(complain(&plain.dead_rules)));
        }
        Ok(Constraint {
            exprs,
            root,
            plain: Arc::new(plain),
            reader: Mutex::default(),
            compiled: Mutex::default(),
        })
    }

    pub(crate) fn import_into(&self, exprs: &mut Exprs) -> ExprId {
        exprs.import(&self.exprs, self.root)
    }

    fn joined(parts: &[&Constraint], join: fn(&mut Exprs, Vec<ExprId>) -> ExprId) -> Result<Self> {
        let mut exprs = Exprs::default();
        let parts = parts.iter().map(|part| part.import_into(&mut exprs)).collect();
        let root = join(&mut exprs, parts);
        Self::new_or(exprs, root, |_| "no text satisfies all of these constraints at once".into())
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
            return Err(Error::Constraint(message.into()));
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

    pub(crate) fn compiled_for(&self, engine: &Arc<Engine>) -> Result<Arc<Compiled>> {
        let mut known = lock(&self.compiled);
        known.retain(|compiled| compiled.engine.strong_count() > 0);
        if let Some(compiled) =
            known.iter().find(|known| known.engine.as_ptr() == Arc::as_ptr(engine))
        {
            return Ok(compiled.clone());
        }
        let compiled = Arc::new(Compiled::new(engine, self.lowered_for(engine.vocabulary())?));
        known.push(compiled.clone());
        Ok(compiled)
    }

    fn lowered_for(&self, vocabulary: &Vocabulary) -> Result<Arc<Lowered>> {
        if vocabulary.alphabet == EVERY_BYTE
            && !self.exprs.iter().any(|expr| matches!(expr, Expr::Token(_)))
        {
            return Ok(self.plain.clone());
        }
        let mut lowered = lower(&self.exprs, &[self.root], &vocabulary.alphabet, vocabulary)?;
        let Lowered { automaton, roots, spellable, .. } = &mut lowered;
        if spellable.is_some() && automaton.has_token_terminals(roots[0]) {
            let message = "token terminals need a vocabulary in which each byte, or each character, of a token is also a token";
            return Err(Error::Constraint(message.into()));
        }
        if !Masker::can_finish(automaton, *spellable, roots[0])? {
            return Err(Error::Constraint(self.why_unspellable(vocabulary)));
        }
        Ok(Arc::new(lowered))
    }

    fn why_unspellable(&self, vocabulary: &Vocabulary) -> String {
        let example =
            self.plain.automaton.clone().completion(self.plain.roots[0]).unwrap_or_default();
        let byte =
            |symbol: &Symbol| if let Symbol::Byte(byte) = *symbol { Some(byte) } else { None };
        let bytes: Vec<u8> = example.iter().filter_map(byte).collect();
        let cause =
            match String::from_utf8_lossy(&bytes).chars().find(|&c| !vocabulary.can_spell(c)) {
                Some(c) => format!(": it has no token for {c:?} (U+{:04X})", u32::from(c)),
                None if bytes.len() < example.len() => {
                    ": a token terminal names only end tokens, or ids that it lacks".into()
                }
                None => String::new(),
            };
        format!("this vocabulary can spell no text that satisfies the constraint{cause}")
    }
}

fn needs_vocabulary(exprs: &Exprs, root: ExprId) -> bool {
    let is_terminal = |id| matches!(&exprs[id], Expr::Token(token) if !matches!(token.name, TokenName::IfSpecial(_)));
    exprs.reachable(root).into_iter().any(is_terminal)
}
