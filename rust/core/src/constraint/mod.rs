//! A set of texts. It is immutable and knows no vocabulary.
//!
//! Every constraint has one expression, its *whole* form. An intersection that fits a pattern is
//! also `split` into sides, and then its whole form is lowered only if something asks for it. So is
//! that of a constraint that holds such sides after a `prefix`, before a `suffix`, or in `branches`,
//! and that of a `host`, which holds them anywhere else.

mod branches;
mod form;
mod host;
mod prefix;
mod reader;
mod sample;
mod split;
mod suffix;
mod unlisted;
mod verdict;

use std::sync::{Arc, OnceLock};

pub(crate) use form::{Form, lower_plainly};
pub(crate) use host::Host;
pub(crate) use prefix::Prefix;
pub(crate) use split::{Side, Split};
pub(crate) use suffix::Suffix;
pub use verdict::Mismatch;

use crate::error::{Fault, Kind, Result};
use crate::expr::{Expr, ExprId, Exprs, Guest};
use crate::joint::{Counter, Role};
use crate::sync::unique_id;

/// Cloning it is cheap.
#[derive(Debug, Clone)]
pub struct Constraint(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    id: u64,
    source: Source,
    whole: OnceLock<Arc<Form>>,
    /// What it is to the intersections that hold it, if they can run it beside others.
    side: OnceLock<Option<Side>>,
    split: Option<Split>,
    host: OnceLock<Host>,
}

#[derive(Debug)]
enum Source {
    Written(Arc<Exprs>, ExprId),
    /// None of these is itself an intersection.
    AllOf(Vec<Constraint>),
    /// None of these is itself a choice, and all but the last have sides.
    AnyOf(Vec<Constraint>),
    Prefixed(Prefix),
    Suffixed(Suffix),
    OnDemand(Box<dyn Expressible>),
}

/// A constraint whose one expression is too large to write unless it is needed.
pub(crate) trait Expressible: std::fmt::Debug + Send + Sync {
    fn write(&self, exprs: &mut Exprs) -> ExprId;
}

/// As `OnceLock::get_or_init`, but it may fail, and no thread waits for another.
fn get_or_make<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}

fn no_common_text(_: &[ExprId]) -> Fault {
    Kind::Empty.fault("no text satisfies all of these constraints at once")
}

impl Constraint {
    fn of(source: Source, split: Option<Split>) -> Self {
        let (whole, side, host) = Default::default();
        Constraint(Arc::new(Inner { id: unique_id(), source, whole, side, split, host }))
    }

    pub(crate) fn new(exprs: Exprs, root: ExprId) -> Result<Self> {
        Self::new_or(exprs, root, |_| Kind::Empty.fault("no text satisfies this constraint"))
    }

    /// If no text matches, the error is `complain` of the rules that match none, innermost first.
    pub(crate) fn new_or(
        exprs: Exprs,
        root: ExprId,
        complain: impl FnOnce(&[ExprId]) -> Fault,
    ) -> Result<Self> {
        let host = Host::of(&exprs, root)?;
        let constraint = Self::of(Source::Written(exprs.into(), root), None);
        match host {
            Some(host) => _ = constraint.0.host.set(host),
            None => _ = constraint.whole_or(complain)?,
        }
        Ok(constraint)
    }

    /// One that is known to match some text, and that `form` and `role` state with a tally beside.
    pub(crate) fn tallied(exprs: Exprs, root: ExprId, form: Arc<Form>, role: Role) -> Self {
        let id = unique_id();
        let side = Side { owner: Some(id), form, role };
        Constraint(Arc::new(Inner {
            id,
            source: Source::Written(exprs.into(), root),
            whole: OnceLock::new(),
            split: Some(Split::of_tally(&side)),
            side: Some(side).into(),
            host: OnceLock::new(),
        }))
    }

    /// As `tallied`, for a `form` that many constraints share. It may match no text.
    pub(crate) fn counted(
        source: impl Expressible + 'static,
        form: Arc<Form>,
        counters: Vec<Counter>,
    ) -> Result<Self> {
        let side = Side { owner: None, form, role: Role::Counted(counters) };
        let split = Split::of_tally(&side);
        split.check_has_text()?;
        let constraint = Self::of(Source::OnDemand(Box::new(source)), Some(split));
        constraint.0.side.get_or_init(|| Some(side));
        Ok(constraint)
    }

    pub(crate) fn id(&self) -> u64 {
        self.0.id
    }

    pub(crate) fn split(&self) -> Option<&Split> {
        self.0.split.as_ref()
    }

    pub(crate) fn host(&self) -> Option<&Host> {
        self.0.host.get()
    }

    /// Its sides, after any prefix.
    pub(crate) fn sides(&self) -> Option<&Split> {
        self.prefix().map_or(self, |prefix| &prefix.rest).split()
    }

    /// Whether sides run beside each other in some part of it.
    pub(crate) fn has_sides(&self) -> bool {
        self.sides().is_some() || self.suffix().is_some() || self.branches().is_some()
    }

    /// The same, counting the sides of its guests.
    pub(crate) fn runs_sides(&self) -> bool {
        self.has_sides() || self.host().is_some()
    }

    pub(crate) fn whole(&self) -> Result<&Arc<Form>> {
        self.whole_or(no_common_text)
    }

    fn whole_or(&self, complain: impl FnOnce(&[ExprId]) -> Fault) -> Result<&Arc<Form>> {
        get_or_make(&self.0.whole, || {
            let (exprs, root) = match &self.0.source {
                Source::Written(exprs, root) => (exprs.clone(), *root),
                _ => {
                    let mut exprs = Exprs::default();
                    let root = self.write(&mut exprs);
                    (exprs.into(), root)
                }
            };
            let form = Form::new(exprs.clone(), vec![root])?;
            if !form.plain.roots[0].is_live() && !needs_vocabulary(&exprs, root) {
                return Err(complain(&form.plain.dead_rules).into());
            }
            Ok(form)
        })
    }

    /// Its expression. Sides that would be slow as one automaton become a guest.
    pub(crate) fn import_into(&self, exprs: &mut Exprs) -> ExprId {
        let body = self.write(exprs);
        if self.is_guest() { self.as_guest(exprs, body, false) } else { body }
    }

    /// `body` has its texts, with the escapes of JSON if it `is_quoted`.
    pub(crate) fn as_guest(&self, exprs: &mut Exprs, body: ExprId, is_quoted: bool) -> ExprId {
        exprs.guest(Guest { body, id: self.id(), is_quoted }, Arc::new(self.clone()))
    }

    pub(crate) fn is_guest(&self) -> bool {
        self.split().is_some_and(Split::is_slow_as_one)
    }

    /// The same texts, run as one automaton. Checks hold the faster ways to this one.
    #[doc(hidden)]
    pub fn without_shortcuts(&self) -> Self {
        let (mut written, mut exprs) = (Exprs::default(), Exprs::default());
        let root = self.write(&mut written);
        let root = exprs.import_with(&written, root, false, |exprs, set| exprs.class(set.clone()));
        Self::of(Source::Written(exprs.into(), root), None)
    }

    fn write(&self, exprs: &mut Exprs) -> ExprId {
        match &self.0.source {
            Source::Written(source, root) => exprs.import(source, *root),
            Source::OnDemand(source) => source.write(exprs),
            Source::AllOf(parts) => {
                let parts: Vec<_> = parts.iter().map(|part| part.write(exprs)).collect();
                exprs.and(parts)
            }
            Source::Prefixed(Prefix { form, rest }) => {
                let parts = [form.import_into(exprs), rest.import_into(exprs)];
                exprs.seq(parts)
            }
            Source::Suffixed(Suffix { body, tail }) => {
                let parts = [body.import_into(exprs), tail.import_into(exprs)];
                exprs.seq(parts)
            }
            Source::AnyOf(branches) => {
                let branches = branches.iter().map(|branch| branch.import_into(exprs)).collect();
                exprs.factored_alt(branches)
            }
        }
    }

    /// Those of an intersection, or else itself.
    fn conjuncts(&self) -> &[Constraint] {
        match &self.0.source {
            Source::AllOf(parts) => parts,
            _ => std::slice::from_ref(self),
        }
    }

    /// The texts that satisfy every part.
    pub fn all_of(parts: &[&Constraint]) -> Result<Self> {
        let mut seen = rustc_hash::FxHashSet::default();
        let flat =
            parts.iter().flat_map(|part| part.conjuncts()).filter(|part| seen.insert(part.id()));
        let parts: Vec<_> = flat.cloned().collect();
        let split = Split::of(&parts)?;
        let constraint = Self::of(Source::AllOf(parts), split);
        if constraint.split().is_none() {
            constraint.whole()?;
        }
        Ok(constraint)
    }

    /// A text of each part, one after the other.
    pub fn sequence(parts: &[&Constraint]) -> Result<Self> {
        let plain_count = parts.iter().take_while(|part| !part.has_sides()).count();
        let (leading, others) = parts.split_at(plain_count);
        let rest = match others {
            _ if parts.len() < 2
                || others.is_empty()
                || !leading.iter().all(|part| part.ends_surely()) =>
            {
                return Self::joined(parts, Exprs::seq);
            }
            [last] => (*last).clone(),
            [body, tail] => body.followed_by(tail)?,
            _ => others[0].followed_by(&Self::joined(&others[1..], Exprs::seq)?)?,
        };
        if leading.is_empty() {
            return Ok(rest);
        }
        let mut exprs = Exprs::default();
        let leading: Vec<_> = leading.iter().map(|part| part.import_into(&mut exprs)).collect();
        let prefix = exprs.seq(leading);
        Self::prefixed(exprs, prefix, &rest)
    }

    pub(crate) fn joined(
        parts: &[&Constraint],
        join: fn(&mut Exprs, Vec<ExprId>) -> ExprId,
    ) -> Result<Self> {
        let mut exprs = Exprs::default();
        let parts = parts.iter().map(|part| part.import_into(&mut exprs)).collect();
        let root = join(&mut exprs, parts);
        Self::new_or(exprs, root, no_common_text)
    }
}

/// What a terminal shares with another constraint is known only with the vocabulary.
fn needs_vocabulary(exprs: &Exprs, root: ExprId) -> bool {
    let is_terminal = |id| matches!(&exprs[id], Expr::Token(_));
    exprs.iter().any(|expr| matches!(expr, Expr::And(_)))
        && exprs.reachable(root).into_iter().any(is_terminal)
}
