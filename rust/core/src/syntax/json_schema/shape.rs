//! Shapes: sets of values of one JSON type. Every schema comes down to a union of them.
//!
//! The schemas of items and members stay as ids, which is what lets a schema be recursive.

use std::borrow::Cow;
use std::rc::Rc;

use super::decimal::Decimal;
use super::schemas::{PatternId, SchemaId};
use crate::syntax::document::At;

pub(super) type Shapes<'a> = Rc<[Shape<'a>]>;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Shape<'a> {
    Null,
    Bool(bool),
    Number(Rc<Numbers>),
    String(Rc<Strings<'a>>),
    Array(Rc<Arrays>),
    Object(Rc<Objects<'a>>),
}

impl Shape<'_> {
    /// Between them, these hold every value.
    pub fn of_every_type() -> [Self; 7] {
        let (number, string) = (Shape::Number(Rc::default()), Shape::String(Rc::default()));
        let (array, object) = (Shape::Array(Rc::default()), Shape::Object(Rc::default()));
        [Shape::Null, Shape::Bool(false), Shape::Bool(true), number, string, array, object]
    }

    /// Its place in [`Self::of_every_type`].
    pub fn kind(&self) -> usize {
        match self {
            Shape::Null => 0,
            Shape::Bool(value) => 1 + usize::from(*value),
            Shape::Number(_) => 3,
            Shape::String(_) => 4,
            Shape::Array(_) => 5,
            Shape::Object(_) => 6,
        }
    }
}

/// An inclusive range of lengths or counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
pub(super) struct Count {
    pub min: u32,
    pub max: Option<u32>,
}

impl Count {
    pub fn exactly(count: u32) -> Self {
        Count { min: count, max: Some(count) }
    }

    pub fn at_least(min: u32) -> Self {
        Count { min, max: None }
    }

    pub fn at_most(max: u32) -> Self {
        Count { min: 0, max: Some(max) }
    }

    pub fn is_empty(self) -> bool {
        self.max.is_some_and(|max| max < self.min)
    }

    pub fn is_exact(self) -> bool {
        self.max == Some(self.min)
    }

    pub fn contains(self, count: usize) -> bool {
        self.min as usize <= count && self.max.is_none_or(|max| count <= max as usize)
    }

    pub fn meet(self, other: Self) -> Self {
        Count { min: self.min.max(other.min), max: self.max.into_iter().chain(other.max).min() }
    }

    pub fn hull(self, other: Self) -> Self {
        Count { min: self.min.min(other.min), max: self.max.zip(other.max).map(|(a, b)| a.max(b)) }
    }

    pub fn plus(self, other: Self) -> Self {
        let max = self.max.zip(other.max).and_then(|(a, b)| a.checked_add(b));
        Count { min: self.min.saturating_add(other.min), max }
    }

    pub fn times(self, other: Self) -> Self {
        let max = self.max.zip(other.max).and_then(|(a, b)| a.checked_mul(b));
        Count { min: self.min.saturating_mul(other.min), max }
    }

    /// What is left after `taken`, unless that is already too many.
    pub fn less(self, taken: u32) -> Option<Self> {
        let max = match self.max {
            Some(max) => Some(max.checked_sub(taken)?),
            None => None,
        };
        Some(Count { min: self.min.saturating_sub(taken), max })
    }

    /// The counts below this range, and those above it.
    pub fn outside(self) -> impl Iterator<Item = Self> {
        let below = self.min.checked_sub(1).map(Self::at_most);
        below.into_iter().chain(self.max.map(|max| Self::at_least(max + 1)))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Bound {
    pub value: Decimal,
    pub is_inclusive: bool,
}

/// A `multipleOf`, or its negation.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Step {
    pub size: Decimal,
    pub divides: bool,
    pub keyword: At,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Default)]
pub(super) struct Numbers {
    pub low: Option<Bound>,
    pub high: Option<Bound>,
    /// Whether they must all be integers, or none may be.
    pub is_integer: Option<bool>,
    pub steps: Vec<Step>,
}

impl Numbers {
    pub fn only(value: Decimal) -> Self {
        let bound = Some(Bound { value, is_inclusive: true });
        Numbers { low: bound.clone(), high: bound, ..Self::default() }
    }

    pub fn single(&self) -> Option<&Decimal> {
        self.low
            .as_ref()
            .filter(|low| low.is_inclusive && self.low == self.high)
            .map(|low| &low.value)
    }

    pub fn contains(&self, value: &Decimal) -> bool {
        let is_on = |bound: &Bound| bound.is_inclusive && bound.value == *value;
        self.low.as_ref().is_none_or(|low| low.value < *value || is_on(low))
            && self.high.as_ref().is_none_or(|high| *value < high.value || is_on(high))
            && self.is_integer.is_none_or(|is_integer| is_integer == (value.scale() == 0))
            && self.steps.iter().all(|step| value.is_multiple_of(&step.size) == step.divides)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Default)]
pub(super) struct Strings<'a> {
    /// Sorted. Where there is such a list, the other fields have been applied to it and cleared.
    pub only: Option<Vec<&'a str>>,
    /// Sorted.
    pub except: Vec<&'a str>,
    pub length: Count,
    pub matched: Vec<PatternId>,
    pub unmatched: Vec<PatternId>,
}

impl<'a> Strings<'a> {
    pub fn only(mut texts: Vec<&'a str>) -> Self {
        texts.sort_unstable();
        texts.dedup();
        Strings { only: Some(texts), ..Self::default() }
    }
}

/// How many of the items from the index `start` on satisfy `schema`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Tally {
    pub start: usize,
    pub schema: SchemaId,
    pub count: Count,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Default)]
pub(super) struct Arrays {
    pub prefix: Vec<SchemaId>,
    pub rest: SchemaId,
    pub length: Count,
    pub tallies: Vec<Tally>,
    /// The `uniqueItems` that must hold, and one that must fail.
    pub unique: Option<At>,
    pub not_unique: Option<At>,
}

impl Arrays {
    pub fn item(&self, index: usize) -> SchemaId {
        self.prefix.get(index).copied().unwrap_or(self.rest)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Property<'a> {
    pub name: &'a str,
    /// All that is asked of its value: no rule adds to it.
    pub schema: SchemaId,
    pub is_required: bool,
    /// Named under `properties`, which fixes its place. Names only mentioned elsewhere follow.
    pub is_listed: bool,
}

impl<'a> Property<'a> {
    pub fn optional(name: &'a str, schema: SchemaId) -> Self {
        Property { name, schema, is_required: false, is_listed: false }
    }

    pub fn required(name: &'a str, schema: SchemaId) -> Self {
        Property { is_required: true, ..Self::optional(name, schema) }
    }
}

/// Each member whose key satisfies `keys` has a value that satisfies `values`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Rule {
    pub keys: SchemaId,
    pub values: SchemaId,
    pub keyword: At,
}

/// Some member, with a name outside `except`, has such a key and such a value: a broken [`Rule`].
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Witness<'a> {
    /// Sorted, and all among the object's properties.
    pub except: Rc<[&'a str]>,
    pub member: Rule,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Default)]
pub(super) struct Objects<'a> {
    pub properties: Vec<Property<'a>>,
    /// For the members that are not among `properties`.
    pub rules: Vec<Rule>,
    pub witnesses: Vec<Witness<'a>>,
    /// Pairs of properties, where the first can't be present without the second.
    pub dependencies: Vec<[&'a str; 2]>,
    pub size: Count,
    /// A keyword that bounds the size.
    pub size_keyword: Option<At>,
    pub undeclared: Undeclared,
}

/// What becomes of undeclared keys where the options close objects. The greater wins in a meet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
pub(super) enum Undeclared {
    #[default]
    Unaffected,
    /// Properties are declared.
    Dropped,
    /// Some keyword speaks of the others.
    Ruled,
}

impl<'a> Objects<'a> {
    pub fn with(properties: impl IntoIterator<Item = Property<'a>>) -> Self {
        Objects { properties: properties.into_iter().collect(), ..Self::default() }
    }

    /// Without the optional keys that are only mentioned, if undeclared ones are dropped.
    pub fn without_undeclared_keys(&self) -> Cow<'_, Self> {
        let mut objects = Cow::Borrowed(self);
        if self.undeclared == Undeclared::Dropped {
            let Objects { properties, rules, .. } = objects.to_mut();
            let mentioned = properties.iter_mut().filter(|p| !p.is_listed && !p.is_required);
            mentioned.for_each(|property| property.schema = SchemaId::NONE);
            rules.push(Rule { keys: SchemaId::ANY, values: SchemaId::NONE, keyword: At::ROOT });
        }
        objects
    }

    pub fn is_closed(&self) -> bool {
        self.rules.iter().any(|rule| (rule.keys, rule.values) == (SchemaId::ANY, SchemaId::NONE))
    }
}

macro_rules! shape_from {
    ($($variant:ident($fields:ty)),*) => {$(
        impl<'a> From<$fields> for Shape<'a> {
            fn from(fields: $fields) -> Self {
                Shape::$variant(Rc::new(fields))
            }
        }
    )*};
}

shape_from!(Number(Numbers), String(Strings<'a>), Array(Arrays), Object(Objects<'a>));
