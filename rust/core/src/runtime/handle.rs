//! A constraint in use. What was compiled for it lives as long as it does, or a combination of it.

use std::ops::Deref;
use std::sync::{Arc, Mutex, Weak};

use rustc_hash::FxHashMap;

use super::combined::Combination;
use super::engine::Engine;
use super::generation::Lineage;
use super::single::Compiled;
use crate::automaton::{Lowered, Symbol, Term};
use crate::constraint::{Constraint, Form, Side};
use crate::error::{Kind, Result, limits};
use crate::expr::Alphabet;
use crate::mask::Masker;
use crate::sync::lock;
use crate::vocabulary::Vocabulary;

/// Requests choose their own end tokens, so what is kept for them needs a bound.
const KEPT: usize = 16;

#[derive(Debug)]
pub struct Handle {
    constraint: Constraint,
    own: Arc<Shelf>,
    /// The shelves of the constraints that it is made of, by their ids.
    lent: Arc<Shelves>,
    combinations: Mutex<Vec<Arc<Combination>>>,
    parts: Vec<Handle>,
    guests: Vec<Handle>,
}

type Shelves = FxHashMap<u64, Arc<Shelf>>;

/// What the forms of one constraint were compiled to.
#[derive(Debug, Default)]
struct Shelf(Mutex<Vec<Shelved>>);

#[derive(Debug)]
struct Shelved {
    form: u64,
    used: Use,
    /// The end tokens that its terminals leave out, if it has terminals.
    end_tokens: Option<Arc<[u32]>>,
    compiled: Arc<Compiled>,
}

/// Which set of caches a form runs with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Use {
    /// Sides of one combination may have the same form, but each needs caches of its own.
    copy: usize,
    /// In a JSON string, an escape spells any character, and prices differ.
    is_quoted: bool,
}

/// For the sides that stand for no constraint of the caller's.
static COMMON: Shelf = Shelf(Mutex::new(Vec::new()));

impl From<Constraint> for Handle {
    fn from(constraint: Constraint) -> Self {
        Handle::borrowing(constraint, Arc::default())
    }
}

impl Deref for Handle {
    type Target = Constraint;

    fn deref(&self) -> &Constraint {
        &self.constraint
    }
}

fn is_same(engine: &Weak<Engine>, other: &Arc<Engine>) -> bool {
    engine.as_ptr() == Arc::as_ptr(other)
}

fn shelves_of(parts: &[&Handle]) -> Arc<Shelves> {
    let mut shelves = Shelves::default();
    for part in parts {
        shelves.extend(part.lent.iter().map(|(&id, shelf)| (id, shelf.clone())));
        if part.lent.is_empty() {
            shelves.insert(part.id(), part.own.clone());
        }
    }
    shelves.into()
}

impl Handle {
    fn borrowing(constraint: Constraint, lent: Arc<Shelves>) -> Self {
        let halves =
            constraint.suffix().into_iter().flat_map(|suffix| [&suffix.body, &suffix.tail]);
        let parts = halves.chain(constraint.branches().unwrap_or_default());
        let parts = parts.map(|part| Handle::borrowing(part.clone(), lent.clone())).collect();
        let guests = constraint.host().into_iter().flat_map(|host| &host.guests);
        let guests =
            guests.map(|guest| Handle::borrowing(guest.constraint.clone(), lent.clone())).collect();
        let own = lent.get(&constraint.id()).cloned().unwrap_or_default();
        Handle { constraint, own, lent, combinations: Mutex::default(), parts, guests }
    }

    /// The texts that satisfy every part. It shares the states and masks of the parts where it can.
    pub fn all_of(parts: &[&Handle]) -> Result<Self> {
        let constraints: Vec<_> = parts.iter().map(|part| &part.constraint).collect();
        Ok(Self::borrowing(Constraint::all_of(&constraints)?, shelves_of(parts)))
    }

    /// `constraint`, which shares the states and masks of those `parts` that are sides of it.
    pub fn made_of(constraint: Constraint, parts: &[&Handle]) -> Self {
        let lent = if constraint.runs_sides() { shelves_of(parts) } else { Arc::default() };
        Self::borrowing(constraint, lent)
    }

    /// Its branches, or else its body and its tail, if it has either.
    pub(super) fn parts(&self) -> &[Handle] {
        &self.parts
    }

    /// The prefix alone, if there is one and the vocabulary can spell it.
    pub(super) fn prefix_for(
        &self,
        engine: &Arc<Engine>,
        end_tokens: &Arc<[u32]>,
    ) -> Result<Option<Arc<Compiled>>> {
        self.prefix().map_or(Ok(None), |prefix| self.part_for(&prefix.form, engine, end_tokens))
    }

    pub(super) fn guests(&self) -> &[Handle] {
        &self.guests
    }

    /// Its prefix or its host, if the vocabulary can spell `form`.
    pub(super) fn part_for(
        &self,
        form: &Form,
        engine: &Arc<Engine>,
        end_tokens: &Arc<[u32]>,
    ) -> Result<Option<Arc<Compiled>>> {
        let compiled = self.own.compiled(form, Use::default(), engine, end_tokens)?;
        Ok(compiled.lowered.roots[0].is_live().then_some(compiled))
    }

    /// The whole form.
    pub(super) fn compiled_for(
        &self,
        engine: &Arc<Engine>,
        end_tokens: &Arc<[u32]>,
    ) -> Result<Arc<Compiled>> {
        let form = self.whole()?;
        let compiled = self.own.compiled(form, Use::default(), engine, end_tokens)?;
        if !compiled.lowered.roots[0].is_live() {
            return Err(Kind::Empty.error(why_unspellable(form, engine.vocabulary())));
        }
        Ok(compiled)
    }

    /// The sides, after any prefix, if they can run beside each other on this vocabulary.
    pub(super) fn combination_for(
        &self,
        engine: &Arc<Engine>,
        is_quoted: bool,
    ) -> Result<Option<Arc<Combination>>> {
        let vocabulary = engine.vocabulary();
        let can_run = match &vocabulary.alphabet {
            Alphabet::Bytes(bytes) if is_quoted => {
                (b' '..=b'~').chain(0x80..=0xBF).all(|byte| bytes.contains(byte))
            }
            Alphabet::Pieces(_) => false,
            _ => !is_quoted,
        };
        let Some(split) = self.sides().filter(|_| can_run) else { return Ok(None) };
        let mut kept = lock(&self.combinations);
        kept.retain(|known| known.lineage.engine.strong_count() > 0);
        let serves = |known: &&Arc<Combination>| {
            known.is_quoted == is_quoted && is_same(&known.lineage.engine, engine)
        };
        if let Some(known) = kept.iter().find(serves) {
            return Ok(Some(known.clone()));
        }
        let compile = |(index, side): (usize, &Side)| {
            let shelf = match side.owner {
                Some(owner) => &**self.lent.get(&owner).unwrap_or(&self.own),
                None => &COMMON,
            };
            let copy = split.sides[..index].iter().filter(|other| other.form.id == side.form.id);
            shelf.compiled(
                &side.form,
                Use { copy: copy.count(), is_quoted },
                engine,
                vocabulary.end_tokens(),
            )
        };
        let sides: Vec<_> = split.sides.iter().enumerate().map(compile).collect::<Result<_>>()?;
        if sides.iter().any(|side| side.lowered.roots.iter().any(|root| !root.is_live())) {
            return Ok(None);
        }
        let (lineage, layout) = (Lineage::new(engine), split.layout.clone());
        let crew = sides[0].crews.with(engine, &sides[1..=layout.rider_count()]);
        let combination = Arc::new(Combination { lineage, crew, layout, sides, is_quoted });
        kept.push(combination.clone());
        Ok(Some(combination))
    }
}

impl Shelf {
    fn compiled(
        &self,
        form: &Form,
        used: Use,
        engine: &Arc<Engine>,
        end_tokens: &Arc<[u32]>,
    ) -> Result<Arc<Compiled>> {
        let mut kept = lock(&self.0);
        kept.retain(|known| known.compiled.lineage.engine.strong_count() > 0);
        let serves = |known: &&Shelved| {
            (known.form, known.used) == (form.id, used)
                && is_same(&known.compiled.lineage.engine, engine)
                && known.end_tokens.as_ref().is_none_or(|ends| ends == end_tokens)
        };
        if let Some(known) = kept.iter().find(serves) {
            return Ok(known.compiled.clone());
        }
        let lowered = match used.is_quoted {
            true => form.plain.clone(),
            false => lowered_for(form, engine.vocabulary(), end_tokens)?,
        };
        check_demands(&lowered)?;
        let compiled = Arc::new(Compiled {
            lineage: Lineage::new(engine),
            lowered,
            crews: Default::default(),
        });
        if kept.len() == KEPT {
            kept.remove(0);
        }
        let end_tokens = form.has_terminals().then(|| end_tokens.clone());
        kept.push(Shelved { form: form.id, used, end_tokens, compiled: compiled.clone() });
        Ok(compiled)
    }
}

/// The first root is `DEAD` if the vocabulary can spell none of its texts.
fn lowered_for(form: &Form, vocabulary: &Vocabulary, end_tokens: &[u32]) -> Result<Arc<Lowered>> {
    let mut lowered = form.lowered(&vocabulary.alphabet, &vocabulary.terminals(end_tokens))?;
    // The plain form is shared, and was checked when the constraint was built.
    if let Some(Lowered { automaton, roots, spellable: spellable @ Some(_), .. }) =
        Arc::get_mut(&mut lowered)
    {
        if automaton.has_token_terminals(roots[0]) {
            let message = "token terminals need a vocabulary in which each byte, or each character, of a token is also a token";
            return Err(Kind::Unsupported.error(message));
        }
        if !Masker::can_finish(automaton, *spellable, roots[0])? {
            roots[0] = Term::DEAD;
        }
    }
    Ok(lowered)
}

/// The work of a mask grows with the cube of these, so with more a text would stop halfway.
fn check_demands(lowered: &Lowered) -> Result<()> {
    let (count, limit) = (lowered.automaton.most_demands(), limits::DEMANDS_IN_PRODUCT);
    if count <= limit {
        return Ok(());
    }
    let message = format!(
        "{count} required phrases or patterns must be met in one stretch of text, and the limit here is {limit}"
    );
    let hint = "Require takes more, unless it is joined by & with a recursive grammar, or its grammar \
                or schema is joined with something else";
    Err(Kind::Limit.fault(message).advising(Some(hint)).into())
}

fn why_unspellable(form: &Form, vocabulary: &Vocabulary) -> String {
    let example = form.plain.automaton.clone().completion(form.plain.roots[0]).unwrap_or_default();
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
