//! Takes shapes away from others, for `not`, `oneOf` and `if`.
//!
//! A shape is a list of conditions, and a value is outside it if it breaks one. Each broken
//! condition is again a shape, so a difference is a union of intersections.

use std::rc::Rc;

use super::intersection::check_growth;
use super::schemas::{SchemaId, Schemas};
use super::shape::{
    Arrays, Bound, Count, Numbers, Objects, Property, Rule, Shape, Shapes, Step, Strings, Tally,
    Witness,
};
use super::{Outcome, Refusal};

/// How many required properties are compared in the hope of a quick answer.
const TAGS_TRIED: usize = 8;

impl<'a> Schemas<'a> {
    pub fn difference(&mut self, kept: &Shapes<'a>, removed: &[Shape<'a>]) -> Outcome<Shapes<'a>> {
        let given = kept.len() + 2 * removed.len();
        let mut kept = kept.clone();
        for other in removed {
            let (mut left, mut breaches) = (Vec::new(), None);
            for shape in kept.iter() {
                if !self.may_overlap(shape, other)? {
                    left.push(shape.clone());
                    continue;
                }
                let breaches = match &mut breaches {
                    Some(known) => known,
                    None => breaches.insert(self.breaches(other)?),
                };
                for breach in breaches {
                    left.extend(self.meet(shape, breach)?);
                }
                check_growth(left.len(), given)?;
            }
            if breaches.is_some() {
                kept = self.union(left);
            }
        }
        Ok(kept)
    }

    fn may_overlap(&mut self, a: &Shape<'a>, b: &Shape<'a>) -> Outcome<bool> {
        match (a, b) {
            (Shape::Object(a), Shape::Object(b)) if self.have_different_tags(a, b) => {
                self.spend(1).map(|()| false)
            }
            (Shape::String(_), Shape::String(b))
                if b.matched.iter().any(|&id| self.pattern(id).is_partial) =>
            {
                Err(Refusal::new("negates a format of which only the ASCII part is known"))
            }
            _ => Ok(self.meet(a, b)?.is_some()),
        }
    }

    /// The usual `oneOf`, where a constant tells the options apart, needs no intersection.
    fn have_different_tags(&mut self, a: &Objects<'a>, b: &Objects<'a>) -> bool {
        a.properties.iter().zip(&b.properties).filter(|(a, _)| a.is_required).take(TAGS_TRIED).any(
            |(a, b)| {
                a.name == b.name
                    && self.tag(a.schema).zip(self.tag(b.schema)).is_some_and(|(a, b)| a != b)
            },
        )
    }

    fn tag(&mut self, schema: SchemaId) -> Option<&'a str> {
        let [Shape::String(strings)] = &self.probe(schema)?[..] else { return None };
        if let [only] = strings.only.as_ref()?[..] { Some(only) } else { None }
    }

    /// Shapes that hold, between them, the other values of the type.
    fn breaches(&mut self, shape: &Shape<'a>) -> Outcome<Vec<Shape<'a>>> {
        fn shapes<'a>(parts: Vec<impl Into<Shape<'a>>>) -> Vec<Shape<'a>> {
            parts.into_iter().map(Into::into).collect()
        }
        Ok(match shape {
            Shape::Null | Shape::Bool(_) => Vec::new(),
            Shape::Number(numbers) => shapes(number_breaches(numbers)),
            Shape::String(strings) => shapes(string_breaches(strings)),
            Shape::Array(arrays) => shapes(self.array_breaches(arrays)?),
            Shape::Object(objects) => shapes(self.object_breaches(objects)?),
        })
    }

    fn array_breaches(&mut self, arrays: &Arrays) -> Outcome<Vec<Arrays>> {
        let free = Arrays::default;
        let mut breaches =
            Vec::from_iter(arrays.length.outside().map(|length| Arrays { length, ..free() }));
        for (index, &item) in
            arrays.prefix.iter().enumerate().filter(|(_, item)| **item != SchemaId::ANY)
        {
            self.spend(index)?;
            let mut prefix = vec![SchemaId::ANY; index];
            prefix.push(self.not(item));
            breaches.push(Arrays { prefix, length: Count::at_least(index as u32 + 1), ..free() });
        }
        let start = arrays.prefix.len();
        match self.not(arrays.rest) {
            SchemaId::NONE => {}
            SchemaId::ANY => {
                breaches.push(Arrays { length: Count::at_least(start as u32 + 1), ..free() })
            }
            schema => breaches.push(Arrays {
                tallies: vec![Tally { start, schema, count: Count::at_least(1) }],
                ..free()
            }),
        }
        for &tally in &arrays.tallies {
            breaches.extend(
                tally
                    .count
                    .outside()
                    .map(|count| Arrays { tallies: vec![Tally { count, ..tally }], ..free() }),
            );
        }
        breaches
            .extend(arrays.unique.map(|keyword| Arrays { not_unique: Some(keyword), ..free() }));
        breaches
            .extend(arrays.not_unique.map(|keyword| Arrays { unique: Some(keyword), ..free() }));
        Ok(breaches)
    }

    fn object_breaches(&mut self, objects: &Objects<'a>) -> Outcome<Vec<Objects<'a>>> {
        let size_keyword = objects.size_keyword;
        let sized = |size| Objects { size, size_keyword, ..Objects::default() };
        let mut breaches = Vec::from_iter(objects.size.outside().map(sized));
        for &Property { name, schema, is_required, .. } in &objects.properties {
            // A required property is breached by a wrong value and by its absence alike.
            let wrong = self.not(schema);
            if is_required || wrong != SchemaId::NONE {
                breaches.push(Objects::with([Property {
                    is_required: !is_required,
                    ..Property::optional(name, wrong)
                }]));
            }
        }
        for &[name, needed] in &objects.dependencies {
            let pair = [
                Property::required(name, SchemaId::ANY),
                Property::optional(needed, SchemaId::NONE),
            ];
            breaches.push(Objects::with(pair));
        }
        let mut names = Vec::from_iter(objects.properties.iter().map(|property| property.name));
        let exempting = |names: &[&'a str]| {
            Objects::with(names.iter().map(|name| Property::optional(name, SchemaId::ANY)))
        };
        let declared = exempting(&names);
        names.sort_unstable();
        let except = Rc::<[_]>::from(names);
        for &rule in &objects.rules {
            self.spend(except.len())?;
            let member = Rule { values: self.not(rule.values), ..rule };
            breaches.push(Objects {
                witnesses: vec![Witness { except: except.clone(), member }],
                ..declared.clone()
            });
        }
        for Witness { except, member } in &objects.witnesses {
            breaches.push(Objects {
                rules: vec![Rule { values: self.not(member.values), ..*member }],
                ..exempting(except)
            });
        }
        Ok(breaches)
    }
}

fn number_breaches(numbers: &Numbers) -> Vec<Numbers> {
    let free = Numbers::default;
    let beyond = |bound: &Bound| Some(Bound { is_inclusive: !bound.is_inclusive, ..bound.clone() });
    let below = numbers.low.iter().map(|low| Numbers { high: beyond(low), ..free() });
    let above = numbers.high.iter().map(|high| Numbers { low: beyond(high), ..free() });
    let other_type =
        numbers.is_integer.map(|is_integer| Numbers { is_integer: Some(!is_integer), ..free() });
    let off_step = |step: &Step| Numbers {
        steps: vec![Step { divides: !step.divides, ..step.clone() }],
        ..free()
    };
    below.chain(above).chain(other_type).chain(numbers.steps.iter().map(off_step)).collect()
}

fn string_breaches<'a>(strings: &Strings<'a>) -> Vec<Strings<'a>> {
    let free = Strings::default;
    let mut breaches =
        Vec::from_iter(strings.length.outside().map(|length| Strings { length, ..free() }));
    breaches.extend(strings.only.clone().map(|except| Strings { except, ..free() }));
    breaches.extend((!strings.except.is_empty()).then(|| Strings::only(strings.except.clone())));
    breaches.extend(strings.matched.iter().map(|&id| Strings { unmatched: vec![id], ..free() }));
    breaches.extend(strings.unmatched.iter().map(|&id| Strings { matched: vec![id], ..free() }));
    breaches
}
