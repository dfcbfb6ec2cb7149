//! Expressions that are lowered together, into one automaton.

use std::sync::{Arc, Mutex};

use crate::automaton::{Automaton, Lowered, lower};
use crate::error::Result;
use crate::expr::{Alphabet, ByteSet, CharSet, Expr, ExprId, Exprs, TokenPattern, TokenSource};
use crate::joint::Marks;
use crate::sync::{lock, unique_id};

const EVERY_BYTE: Alphabet = Alphabet::Bytes(ByteSet::ALL);

/// The bytes of states that `matches` keeps between calls, beyond the constraint itself.
pub(super) const READER_BYTES: usize = if cfg!(test) { 1 << 12 } else { 32 << 20 };

/// What the token terminals of a form stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Terminals {
    None,
    Tokens,
    Marks,
}

#[derive(Debug)]
pub(crate) struct Form {
    pub id: u64,
    exprs: Arc<Exprs>,
    roots: Vec<ExprId>,
    terminals: Terminals,
    /// For a vocabulary that spells every byte. Token terminals are stand-ins here.
    pub plain: Arc<Lowered>,
    /// The states that judging texts has visited.
    reader: Mutex<Option<Automaton>>,
}

/// Stands in for a vocabulary: each terminal is the same token, which has no text.
struct NoVocabulary;

impl TokenSource for NoVocabulary {
    fn resolve(&self, _: &TokenPattern) -> Result<Vec<u32>> {
        Ok(vec![0])
    }

    fn text(&self, _: u32) -> Option<&[u8]> {
        None
    }
}

/// Lowers `roots` with no vocabulary. A root that matches nothing comes back as `Term::DEAD`.
pub(crate) fn lower_plainly(exprs: &Exprs, roots: &[ExprId]) -> Result<Lowered> {
    lower(exprs, roots, &EVERY_BYTE, &NoVocabulary)
}

impl Form {
    pub fn new(exprs: Arc<Exprs>, roots: Vec<ExprId>) -> Result<Arc<Self>> {
        let has_tokens = exprs.iter().any(Expr::may_take_tokens);
        let plain = lower_plainly(&exprs, &roots)?;
        let terminals = if has_tokens { Terminals::Tokens } else { Terminals::None };
        Ok(Self::of(exprs, roots, terminals, plain))
    }

    /// A form whose terminals are marks.
    pub fn marked(exprs: Exprs, root: ExprId) -> Result<Arc<Self>> {
        let plain = Marks::lower(&exprs, &[root])?;
        Ok(Self::of(exprs.into(), vec![root], Terminals::Marks, plain))
    }

    fn of(
        exprs: Arc<Exprs>,
        roots: Vec<ExprId>,
        terminals: Terminals,
        plain: Lowered,
    ) -> Arc<Self> {
        let (id, plain, reader) = (unique_id(), Arc::new(plain), Mutex::default());
        Arc::new(Form { id, exprs, roots, terminals, plain, reader })
    }

    /// Whether what it matches depends on the ids of a vocabulary.
    pub fn has_terminals(&self) -> bool {
        self.terminals == Terminals::Tokens
    }

    pub(super) fn is_written_as(&self, exprs: &Exprs, root: ExprId) -> bool {
        self.roots == [root] && self.exprs.is_same_as(exprs)
    }

    /// Whether some class of it has one of `chars`.
    pub(super) fn may_hold(&self, chars: &CharSet) -> bool {
        let meets = |set: &CharSet| !set.is_ascii() && !set.intersection(chars).is_empty();
        self.exprs.iter().any(|expr| matches!(expr, Expr::Class(set) if meets(set)))
    }

    /// Copies its first root.
    pub(super) fn import_into(&self, exprs: &mut Exprs) -> ExprId {
        exprs.import(&self.exprs, self.roots[0])
    }

    /// Its terms where only `alphabet` can be spelt.
    pub fn lowered(&self, alphabet: &Alphabet, tokens: &dyn TokenSource) -> Result<Arc<Lowered>> {
        if *alphabet == EVERY_BYTE && !self.has_terminals() {
            return Ok(self.plain.clone());
        }
        let tokens = if self.terminals == Terminals::Marks { &Marks } else { tokens };
        lower(&self.exprs, &self.roots, alphabet, tokens).map(Arc::new)
    }

    /// An automaton for texts alone. It is taken out, so that other threads need not wait for it.
    pub fn borrow_reader(&self) -> Automaton {
        let spare = lock(&self.reader).take();
        spare.unwrap_or_else(|| self.plain.automaton.clone())
    }

    /// Under a product, lengths depend on what was searched before.
    pub(super) fn forget_searches(&self, reader: &mut Automaton) {
        if self.plain.roots.iter().any(|&root| reader.has_products(root)) {
            *reader = self.plain.automaton.clone();
        }
    }

    pub fn return_reader(&self, automaton: Automaton) {
        if automaton.bytes() <= self.plain.automaton.bytes() + READER_BYTES {
            *lock(&self.reader) = Some(automaton);
        }
    }
}
