//! The union and the intersection of shapes.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::schemas::{Formula, SchemaId, Schemas};
use super::shape::{
    Arrays, Bound, Count, Numbers, Objects, Property, Rule, Shape, Shapes, Strings, Witness,
};
use super::{Outcome, Refusal};
use crate::error::limits;

/// The members of both lists, each once.
fn merged<T: Clone + PartialEq>(a: &[T], b: &[T]) -> Vec<T> {
    a.iter().chain(b.iter().filter(|member| !a.contains(member))).cloned().collect()
}

/// Refuses a list of alternatives that has multiplied past the limit, from `given` of them.
pub(super) fn check_growth(alternatives: usize, given: usize) -> Outcome<()> {
    let limit = limits::SCHEMA_ALTERNATIVES;
    if alternatives > limit.max(given) {
        return Err(Refusal::over_limit(format!(
            "splits into over {limit} alternatives, the limit"
        )));
    }
    Ok(())
}

impl<'a> Schemas<'a> {
    /// Drops repeats and what a whole type covers, and gathers listed strings in one shape.
    pub fn union(&self, shapes: Vec<Shape<'a>>) -> Shapes<'a> {
        if shapes.is_sorted_by(|a, b| a.kind() < b.kind()) {
            return shapes.into();
        }
        let whole: Vec<bool> = self.everything.iter().map(|whole| shapes.contains(whole)).collect();
        let (mut kept, mut texts) = (IndexSet::<Shape, FxBuildHasher>::default(), Vec::new());
        for shape in shapes {
            match &shape {
                _ if whole[shape.kind()] => kept.extend([self.everything[shape.kind()].clone()]),
                Shape::String(strings) if strings.only.is_some() => {
                    texts.extend(strings.only.iter().flatten())
                }
                _ => kept.extend([shape]),
            }
        }
        kept.into_iter().chain((!texts.is_empty()).then(|| Strings::only(texts).into())).collect()
    }

    /// The properties of `first` come before those of `second`.
    pub fn intersection(&mut self, first: &Shapes<'a>, second: &Shapes<'a>) -> Outcome<Shapes<'a>> {
        for (whole, other) in [(first, second), (second, first)] {
            if Rc::ptr_eq(whole, &self.everything) {
                return Ok(other.clone());
            }
        }
        let mut shapes = Vec::new();
        for a in first.iter() {
            for b in second.iter() {
                shapes.extend(self.meet(a, b)?);
            }
            check_growth(shapes.len(), first.len() + second.len())?;
        }
        Ok(self.union(shapes))
    }

    /// `None` where the two plainly share no value. A shape may still turn out to be empty.
    pub fn meet(&mut self, a: &Shape<'a>, b: &Shape<'a>) -> Outcome<Option<Shape<'a>>> {
        self.spend(1)?;
        let whole = &self.everything[a.kind()];
        Ok(match (a, b) {
            _ if a.kind() != b.kind() => None,
            _ if a == whole => Some(b.clone()),
            _ if b == whole => Some(a.clone()),
            (Shape::Number(a), Shape::Number(b)) => meet_numbers(a, b).map(Shape::from),
            (Shape::String(a), Shape::String(b)) => self.meet_strings(a, b)?.map(Shape::from),
            (Shape::Array(a), Shape::Array(b)) => self.meet_arrays(a, b)?.map(Shape::from),
            (Shape::Object(a), Shape::Object(b)) => self.meet_objects(a, b)?.map(Shape::from),
            _ => unreachable!("the other kinds hold one value each"),
        })
    }

    fn has_string(&mut self, strings: &Strings, text: &str) -> Outcome<bool> {
        self.spend(1)?;
        if let Some(only) = &strings.only {
            return Ok(only.binary_search(&text).is_ok());
        }
        for (patterns, wanted) in [(&strings.matched, true), (&strings.unmatched, false)] {
            for &pattern in patterns {
                if self.matches(pattern, text)? != wanted {
                    return Ok(false);
                }
            }
        }
        Ok(strings.length.contains(text.chars().count())
            && strings.except.binary_search(&text).is_err())
    }

    fn meet_strings(&mut self, a: &Strings<'a>, b: &Strings<'a>) -> Outcome<Option<Strings<'a>>> {
        let lists = [(a, b), (b, a)]
            .into_iter()
            .filter_map(|(one, other)| Some((one.only.as_ref()?, other)));
        if let Some((texts, other)) = lists.min_by_key(|(texts, _)| texts.len()) {
            let mut kept = Vec::new();
            for &text in texts {
                if self.has_string(other, text)? {
                    kept.push(text);
                }
            }
            return Ok((!kept.is_empty()).then(|| Strings::only(kept)));
        }
        let mut except = [&a.except[..], &b.except[..]].concat();
        self.spend(except.len() + a.matched.len() + a.unmatched.len())?;
        except.sort();
        except.dedup();
        let (matched, unmatched) =
            (merged(&a.matched, &b.matched), merged(&a.unmatched, &b.unmatched));
        let length = a.length.meet(b.length);
        let possible =
            matched.iter().fold(length, |length, &id| length.meet(self.pattern(id).length()));
        let is_empty = possible.is_empty() || matched.iter().any(|id| unmatched.contains(id));
        Ok((!is_empty).then_some(Strings { only: None, except, length, matched, unmatched }))
    }

    fn meet_arrays(&mut self, a: &Arrays, b: &Arrays) -> Outcome<Option<Arrays>> {
        let positions = a.prefix.len().max(b.prefix.len());
        self.spend(positions + a.tallies.len())?;
        let mut both = Arrays {
            prefix: (0..positions).map(|index| self.both(a.item(index), b.item(index))).collect(),
            rest: self.both(a.rest, b.rest),
            length: a.length.meet(b.length),
            tallies: merged(&a.tallies, &b.tallies),
            unique: a.unique.or(b.unique),
            not_unique: a.not_unique.or(b.not_unique),
        };
        if both.not_unique.is_some() {
            both.length = both.length.meet(Count::at_least(2));
        }
        let needed = (both.length.min as usize).min(positions + 1);
        let is_empty = both.length.is_empty()
            || (both.unique.is_some() && both.not_unique.is_some())
            || (0..needed).any(|index| self.is_surely_empty(both.item(index)))
            || both.tallies.iter().filter(|tally| tally.count.min > 0).any(|tally| {
                (tally.start..=positions.max(tally.start)).all(|index| {
                    let item = self.both(both.item(index), tally.schema);
                    self.is_surely_empty(item)
                })
            });
        Ok((!is_empty).then_some(both))
    }

    /// Whether the key `name` satisfies the schema `keys`.
    pub fn has_key(&mut self, keys: SchemaId, name: &str) -> Outcome<bool> {
        for shape in self.shapes(keys)?.iter() {
            if let Shape::String(strings) = shape
                && self.has_string(strings, name)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `schema`, with what `rules` ask of the member `name`.
    pub fn under_rules(
        &mut self,
        name: &str,
        mut schema: SchemaId,
        rules: &[Rule],
    ) -> Outcome<SchemaId> {
        for rule in rules {
            if self.has_key(rule.keys, name)? {
                schema = self.both(schema, rule.values);
            }
        }
        Ok(schema)
    }

    pub fn may_be_witness(&mut self, name: &str, witness: &Witness) -> Outcome<bool> {
        Ok(witness.except.binary_search(&name).is_err()
            && self.has_key(witness.member.keys, name)?)
    }

    fn meet_objects(&mut self, a: &Objects<'a>, b: &Objects<'a>) -> Outcome<Option<Objects<'a>>> {
        self.spend(a.properties.len() + b.properties.len() + a.rules.len() + a.witnesses.len())?;
        let mut pairs = IndexMap::<&str, [Option<&Property>; 2], FxBuildHasher>::default();
        for is_listed in [true, false] {
            for (side, object) in [a, b].into_iter().enumerate() {
                for property in
                    object.properties.iter().filter(|property| property.is_listed == is_listed)
                {
                    pairs.entry(property.name).or_default()[side] = Some(property);
                }
            }
        }
        let mut properties = Vec::with_capacity(pairs.len());
        for (name, pair) in pairs {
            let mut schema = SchemaId::ANY;
            for (property, object) in pair.into_iter().zip([a, b]) {
                schema = match property {
                    Some(property) => self.both(schema, property.schema),
                    None => self.under_rules(name, schema, &object.rules)?,
                };
            }
            let is_required = pair.iter().flatten().any(|property| property.is_required);
            let is_as_written = matches!(self.formula(schema), Formula::Source(_));
            if is_required && !is_as_written && self.is_surely_empty(schema) {
                return Ok(None);
            }
            let is_listed = pair.iter().flatten().any(|property| property.is_listed);
            properties.push(Property { name, schema, is_required, is_listed });
        }
        let size = a.size.meet(b.size);
        let size_keyword =
            if size.min > a.size.min { b.size_keyword } else { a.size_keyword.or(b.size_keyword) };
        let mut both = Objects {
            properties,
            rules: merged(&a.rules, &b.rules),
            size,
            size_keyword,
            undeclared: a.undeclared.max(b.undeclared),
            witnesses: Vec::new(),
            dependencies: [&a.dependencies[..], &b.dependencies[..]].concat(),
        };
        both.dependencies.sort();
        both.dependencies.dedup();
        self.spend(both.dependencies.len())?;
        let required =
            both.properties.iter().filter(|property| property.is_required).count() as u32;
        let possible =
            Count { min: required, max: both.is_closed().then_some(both.properties.len() as u32) };
        if size.meet(possible).is_empty() {
            return Ok(None);
        }
        for witness in merged(&a.witnesses, &b.witnesses) {
            match self.always_has(&both, &witness)? {
                Some(true) => {}
                Some(false) => return Ok(None),
                None => both.witnesses.push(witness),
            }
        }
        Ok(Some(both))
    }

    /// Whether all of these objects have the witness, or none, where that is plain.
    fn always_has(&mut self, objects: &Objects, witness: &Witness) -> Outcome<Option<bool>> {
        let Rule { keys, values, .. } = witness.member;
        let covering =
            objects.rules.iter().filter(|rule| rule.keys == keys || rule.keys == SchemaId::ANY);
        let extra = covering.fold(values, |values, rule| self.both(rule.values, values));
        let mut is_possible = !self.is_surely_empty(extra);
        for property in &objects.properties {
            if self.may_be_witness(property.name, witness)? {
                if property.is_required && values == SchemaId::ANY {
                    return Ok(Some(true));
                }
                let value = self.both(property.schema, values);
                is_possible = is_possible || !self.is_surely_empty(value);
            }
        }
        Ok((!is_possible).then_some(false))
    }
}

pub(super) fn meet_numbers(a: &Numbers, b: &Numbers) -> Option<Numbers> {
    let tighter = |a: &Option<Bound>, b: &Option<Bound>, is_low: bool| {
        let order = |x: &&Bound, y: &&Bound| {
            if is_low { x.value.cmp(&y.value) } else { y.value.cmp(&x.value) }
        };
        a.iter()
            .chain(b)
            .max_by(|x, y| order(x, y).then(y.is_inclusive.cmp(&x.is_inclusive)))
            .cloned()
    };
    let mut both = Numbers {
        low: tighter(&a.low, &b.low, true),
        high: tighter(&a.high, &b.high, false),
        is_integer: a.is_integer.or(b.is_integer),
        steps: merged(&a.steps, &b.steps),
    };
    if b.is_integer.is_some() && b.is_integer != both.is_integer {
        return None;
    }
    if let (Some(low), Some(high)) = (&both.low, &both.high)
        && low.value >= high.value
    {
        both.single().filter(|value| both.contains(value))?;
        both.steps.clear();
    }
    Some(both)
}
