//! A constraint in use. What was compiled for it lives as long as this does.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use super::engine::{Compiled, Engine};
use crate::automaton::{Lowered, Symbol};
use crate::constraint::Constraint;
use crate::error::{Kind, Result};
use crate::mask::Masker;
use crate::sync::lock;
use crate::vocabulary::Vocabulary;

/// Requests choose their own end tokens, so the forms that are kept for them need a bound.
const FORMS_KEPT: usize = 16;

#[derive(Debug)]
pub struct Handle {
    constraint: Constraint,
    forms: Mutex<Vec<Form>>,
}

#[derive(Debug)]
struct Form {
    /// The end tokens that its terminals leave out, if it has terminals.
    end_tokens: Option<Arc<[u32]>>,
    compiled: Arc<Compiled>,
}

impl From<Constraint> for Handle {
    fn from(constraint: Constraint) -> Self {
        Handle { constraint, forms: Mutex::default() }
    }
}

impl Deref for Handle {
    type Target = Constraint;

    fn deref(&self) -> &Constraint {
        &self.constraint
    }
}

impl Handle {
    pub(super) fn compiled_for(
        &self,
        engine: &Arc<Engine>,
        end_tokens: &Arc<[u32]>,
    ) -> Result<Arc<Compiled>> {
        let mut forms = lock(&self.forms);
        forms.retain(|form| form.compiled.engine.strong_count() > 0);
        let serves = |form: &&Form| {
            form.compiled.engine.as_ptr() == Arc::as_ptr(engine)
                && form.end_tokens.as_ref().is_none_or(|ends| ends == end_tokens)
        };
        if let Some(form) = forms.iter().find(serves) {
            return Ok(form.compiled.clone());
        }
        let lowered = lowered_for(self, engine.vocabulary(), end_tokens)?;
        let compiled = Arc::new(Compiled::new(engine, lowered));
        if forms.len() == FORMS_KEPT {
            forms.remove(0);
        }
        let end_tokens = self.has_terminals().then(|| end_tokens.clone());
        forms.push(Form { end_tokens, compiled: compiled.clone() });
        Ok(compiled)
    }
}

fn lowered_for(
    constraint: &Constraint,
    vocabulary: &Vocabulary,
    end_tokens: &[u32],
) -> Result<Arc<Lowered>> {
    let mut lowered =
        constraint.lowered(&vocabulary.alphabet, &vocabulary.terminals(end_tokens))?;
    // The plain form is shared, and was checked when the constraint was built.
    if let Some(Lowered { automaton, roots, spellable, .. }) = Arc::get_mut(&mut lowered) {
        if spellable.is_some() && automaton.has_token_terminals(roots[0]) {
            let message = "token terminals need a vocabulary in which each byte, or each character, of a token is also a token";
            return Err(Kind::Unsupported.error(message));
        }
        if !Masker::can_finish(automaton, *spellable, roots[0])? {
            return Err(Kind::Empty.error(why_unspellable(constraint, vocabulary)));
        }
    }
    Ok(lowered)
}

fn why_unspellable(constraint: &Constraint, vocabulary: &Vocabulary) -> String {
    let example = constraint
        .plain
        .automaton
        .clone()
        .completion(constraint.plain.roots[0])
        .unwrap_or_default();
    let byte = |symbol: &Symbol| if let Symbol::Byte(byte) = *symbol { Some(byte) } else { None };
    let bytes: Vec<u8> = example.iter().filter_map(byte).collect();
    let cause = match String::from_utf8_lossy(&bytes).chars().find(|&c| !vocabulary.can_spell(c)) {
        Some(c) => format!(": it has no token for {c:?} (U+{:04X})", u32::from(c)),
        None if bytes.len() < example.len() => {
            ": a token terminal names only end tokens, or ids that it lacks".into()
        }
        None => String::new(),
    };
    format!("this vocabulary can spell no text that satisfies the constraint{cause}")
}
