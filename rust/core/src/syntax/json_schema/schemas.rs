//! Schemas as formulas over the parts of a document, each reduced to its shapes on first need.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::pattern::Pattern;
use super::references::References;
use super::shape::{Shape, Shapes, Strings};
use super::{Draft, Options, Outcome, Refusal};
use crate::automaton::Lowered;
use crate::constraint::lower_plainly;
use crate::error::limits;
use crate::syntax::document::{At, Document, Json};

/// How far into items and members we look to show that a schema is empty.
const PROBE_DEPTH: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub(super) struct SchemaId(u32);

impl SchemaId {
    pub const ANY: SchemaId = SchemaId(0);
    pub const NONE: SchemaId = SchemaId(1);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PatternId(u32);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Formula {
    /// The schema written here.
    Source(At),
    /// That schema without its `oneOf`, which the `allOf` around it applies.
    BesidesOneOf(At),
    /// The value written here.
    Value(At),
    /// The strings of a pattern.
    Matching(PatternId),
    /// In the order in which they name properties.
    All(Box<[SchemaId]>),
    Not(SchemaId),
}

#[derive(Debug, Clone, Default)]
enum Progress<'a> {
    #[default]
    New,
    Open,
    Done(Shapes<'a>),
}

/// What a pattern was made from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum PatternName<'a> {
    Regex(&'a str),
    Format(&'a str),
    /// The options' constraint on free strings, their ban, and the strings that they don't exclude.
    Strings,
    Ban,
    Unexcluded,
}

pub(super) struct Schemas<'a> {
    pub document: &'a Document<'a>,
    pub options: &'a Options<'a>,
    pub draft: Draft,
    pub references: References<'a>,
    /// The shapes of `ANY`.
    pub everything: Shapes<'a>,
    /// For each keyword that was dropped, why.
    pub dropped: IndexMap<At, String, FxBuildHasher>,
    formulas: IndexSet<Formula, FxBuildHasher>,
    progress: Vec<Progress<'a>>,
    patterns: IndexMap<PatternName<'a>, Arc<Pattern>, FxBuildHasher>,
    matchers: FxHashMap<PatternId, Lowered>,
    probe_depth: usize,
    work_left: usize,
}

impl<'a> Schemas<'a> {
    pub fn new(document: &'a Document<'a>, draft: Draft, options: &'a Options<'a>) -> Self {
        let everything = Shapes::from(Shape::of_every_type());
        Schemas {
            document,
            options,
            draft,
            references: References::new(document, draft),
            dropped: IndexMap::default(),
            formulas: [Formula::All([].into()), Formula::Not(SchemaId::ANY)].into_iter().collect(),
            progress: vec![Progress::Done(everything.clone()), Progress::Done([].into())],
            everything,
            patterns: IndexMap::default(),
            matchers: FxHashMap::default(),
            probe_depth: 0,
            work_left: limits::SCHEMA_WORK + 16 * document.len(),
        }
    }

    pub fn work_done(&self) -> usize {
        limits::SCHEMA_WORK + 16 * self.document.len() - self.work_left
    }

    pub fn spend(&mut self, work: usize) -> Outcome<()> {
        self.work_left = self.work_left.saturating_sub(work);
        if self.work_left == 0 {
            let limit = limits::SCHEMA_WORK;
            return Err(Refusal::over_limit(format!(
                "takes over {limit} steps to enforce exactly, the limit"
            )));
        }
        Ok(())
    }

    /// Passes on a refusal of `keyword`, unless the reading is lenient: then it is only noted.
    pub fn tolerate<T>(&mut self, keyword: At, outcome: Outcome<T>) -> Outcome<Option<T>> {
        match outcome.map_err(|refusal| refusal.or_of(keyword)) {
            // A probe may fail merely for where it was made from, and is then made again.
            Err(refusal) if self.options.lenient && self.work_left > 0 && self.probe_depth == 0 => {
                self.dropped.entry(keyword).or_insert(refusal.reason);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// Refuses `keyword`, or drops it if the reading is lenient.
    pub fn give_up(&mut self, keyword: At, reason: impl Into<String>) -> Outcome<()> {
        self.tolerate::<()>(keyword, Err(Refusal::new(reason))).map(drop)
    }

    pub fn formula(&self, id: SchemaId) -> &Formula {
        &self.formulas[id.0 as usize]
    }

    pub fn intern(&mut self, formula: Formula) -> SchemaId {
        let index = self.formulas.insert_full(formula).0;
        self.progress.resize(self.formulas.len(), Progress::New);
        SchemaId(index as u32)
    }

    pub fn source(&mut self, at: At) -> Outcome<SchemaId> {
        match &self.document[at] {
            Json::Bool(false) => Ok(SchemaId::NONE),
            Json::Bool(true) => Ok(SchemaId::ANY),
            Json::Object(keywords) if keywords.is_empty() => Ok(SchemaId::ANY),
            Json::Object(_) => Ok(self.intern(Formula::Source(at))),
            _ => {
                let place = self.document.pointer(at);
                Err(Refusal::invalid(format!(
                    "needs a schema, which is an object or a boolean, at {place}"
                )))
            }
        }
    }

    pub fn not(&mut self, id: SchemaId) -> SchemaId {
        match *self.formula(id) {
            Formula::Not(inner) => inner,
            _ => self.intern(Formula::Not(id)),
        }
    }

    pub fn both(&mut self, a: SchemaId, b: SchemaId) -> SchemaId {
        match (a, b) {
            (SchemaId::ANY, other) | (other, SchemaId::ANY) => return other,
            (SchemaId::NONE, _) | (_, SchemaId::NONE) => return SchemaId::NONE,
            _ if a == b => return a,
            _ => {}
        }
        let mut parts = IndexSet::<SchemaId, FxBuildHasher>::default();
        for id in [a, b] {
            match self.formula(id) {
                Formula::All(inner) => parts.extend(inner),
                _ => parts.extend([id]),
            }
        }
        self.work_left = self.work_left.saturating_sub(parts.len());
        let is_denied = |&id: &SchemaId| matches!(*self.formula(id), Formula::Not(inner) if inner == a || inner == b || parts.contains(&inner));
        if parts.iter().any(is_denied) {
            return SchemaId::NONE;
        }
        self.intern(Formula::All(parts.into_iter().collect()))
    }

    /// A place in the document that `id` comes from.
    pub fn origin(&self, mut id: SchemaId) -> Option<At> {
        loop {
            id = match self.formula(id) {
                Formula::Source(at) | Formula::BesidesOneOf(at) | Formula::Value(at) => {
                    return Some(*at);
                }
                Formula::Matching(_) => return None,
                Formula::All(parts) => *parts.first()?,
                Formula::Not(inner) => *inner,
            };
        }
    }

    pub fn known_shapes(&self, id: SchemaId) -> Option<&Shapes<'a>> {
        if let Progress::Done(shapes) = &self.progress[id.0 as usize] { Some(shapes) } else { None }
    }

    pub fn shapes(&mut self, id: SchemaId) -> Outcome<Shapes<'a>> {
        match &self.progress[id.0 as usize] {
            Progress::Done(shapes) => return Ok(shapes.clone()),
            Progress::Open => {
                return Err(Refusal::invalid(
                    "leads back to itself without entering an item or a member",
                ));
            }
            Progress::New => {}
        }
        let mut path = Vec::new();
        let outcome = self.reduce_with_operands(id, &mut path);
        for (unfinished, _) in path {
            self.progress[unfinished.0 as usize] = Progress::New;
        }
        outcome
    }

    /// Operands go first, by way of `path`, so that a long chain of references needs no deep stack.
    fn reduce_with_operands(
        &mut self,
        id: SchemaId,
        path: &mut Vec<(SchemaId, Vec<SchemaId>)>,
    ) -> Outcome<Shapes<'a>> {
        let mut next = Some(id);
        loop {
            match next {
                Some(id) if matches!(self.progress[id.0 as usize], Progress::New) => {
                    self.progress[id.0 as usize] = Progress::Open;
                    path.push((id, self.operands(id)));
                }
                Some(_) => {}
                None => {
                    let id = path[path.len() - 1].0;
                    let shapes = self.reduce(id)?;
                    self.progress[id.0 as usize] = Progress::Done(shapes.clone());
                    path.pop();
                    if path.is_empty() {
                        return Ok(shapes);
                    }
                }
            }
            next = path.last_mut().and_then(|(_, operands)| operands.pop());
        }
    }

    fn operands(&mut self, id: SchemaId) -> Vec<SchemaId> {
        match *self.formula(id) {
            Formula::Source(at) | Formula::BesidesOneOf(at) => self.applied_in_place(at),
            Formula::All(ref parts) => parts.to_vec(),
            Formula::Not(inner) => vec![inner],
            Formula::Value(_) | Formula::Matching(_) => Vec::new(),
        }
    }

    fn reduce(&mut self, id: SchemaId) -> Outcome<Shapes<'a>> {
        self.spend(1)?;
        match self.formula(id).clone() {
            Formula::Source(at) => self.read(at, &self.keywords(at)),
            Formula::BesidesOneOf(at) => {
                let mut keywords = self.keywords(at).to_vec();
                keywords.retain(|&keyword| self.document.key(keyword) != "oneOf");
                self.read(at, &keywords)
            }
            Formula::Value(at) => self.values(&[at]),
            Formula::Matching(pattern) => {
                Ok([Strings { matched: vec![pattern], ..Default::default() }.into()].into())
            }
            Formula::Not(_) => self.conjunction(&[id]),
            Formula::All(parts) => self.conjunction(&parts),
        }
    }

    /// Negations go last: little is left to take them from by then.
    fn conjunction(&mut self, parts: &[SchemaId]) -> Outcome<Shapes<'a>> {
        let (mut shapes, mut denied) = (self.everything.clone(), Vec::new());
        for &part in parts {
            if let Formula::Not(inner) = *self.formula(part) {
                denied.push(inner);
            } else {
                let part = self.shapes(part)?;
                shapes = self.intersection(&shapes, &part)?;
            }
        }
        for part in denied {
            let part = self.shapes(part)?;
            shapes = self.difference(&shapes, &part)?;
        }
        Ok(shapes)
    }

    /// The shapes of an item's or a member's schema, if they can be had from here. They only help
    /// to drop empty shapes early, so a failure can wait until the schema is really needed.
    pub fn probe(&mut self, id: SchemaId) -> Option<Shapes<'a>> {
        if self.probe_depth == PROBE_DEPTH {
            return self.known_shapes(id).cloned();
        }
        self.probe_depth += 1;
        let shapes = self.shapes(id);
        self.probe_depth -= 1;
        shapes.ok()
    }

    pub fn is_surely_empty(&mut self, id: SchemaId) -> bool {
        self.probe(id).is_some_and(|shapes| shapes.is_empty())
    }

    pub fn pattern(&self, id: PatternId) -> &Arc<Pattern> {
        &self.patterns[id.0 as usize]
    }

    /// `None` for a format that has no meaning.
    pub fn pattern_named(&mut self, name: PatternName<'a>) -> Outcome<Option<PatternId>> {
        if let Some(index) = self.patterns.get_index_of(&name) {
            return Ok(Some(PatternId(index as u32)));
        }
        let pattern = match name {
            PatternName::Regex(source) => {
                Some(Arc::new(Pattern::search(source).map_err(|cause| {
                    Refusal::new(format!("can't use the pattern {source:?}: {cause}"))
                })?))
            }
            PatternName::Format(name) => super::formats::named(name, self.options)?,
            PatternName::Strings => self.options.strings.map(Pattern::of_constraint).transpose()?,
            PatternName::Ban => self.options.ban.map(Pattern::of_constraint).transpose()?,
            PatternName::Unexcluded => {
                (!self.options.excluded.is_empty()).then(|| Pattern::lacking(self.options.excluded))
            }
        };
        let Some(pattern) = pattern else { return Ok(None) };
        self.spend(pattern.size())?;
        Ok(Some(PatternId(self.patterns.insert_full(name, pattern).0 as u32)))
    }

    pub fn matches(&mut self, id: PatternId, text: &str) -> Outcome<bool> {
        if !self.matchers.contains_key(&id) {
            let pattern = self.pattern(id);
            self.matchers.insert(id, lower_plainly(&pattern.exprs, &[pattern.root])?);
        }
        let Some(Lowered { automaton, roots, .. }) = self.matchers.get_mut(&id) else {
            return Ok(false);
        };
        automaton.begin_step();
        let end = automaton.run(roots[0], text.as_bytes()).map_err(crate::error::Error::from)?;
        Ok(automaton.terms.is_accepting(end))
    }
}
