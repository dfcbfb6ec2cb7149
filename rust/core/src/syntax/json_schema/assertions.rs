//! Reads a schema: `type`, constants, and the keywords that each concern one type.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::decimal::Decimal;
use super::intersection::meet_numbers;
use super::schemas::{Formula, PatternName, SchemaId, Schemas};
use super::shape::{
    Arrays, Bound, Count, Numbers, Objects, Property, Rule, Shape, Shapes, Step, Strings, Tally,
    Undeclared,
};
use super::{Outcome, Refusal};
use crate::error::limits;
use crate::syntax::document::{At, Json};

/// An object's keywords, before the rules are applied to the properties.
#[derive(Default)]
struct ObjectDraft<'a> {
    objects: Objects<'a>,
    listed: IndexMap<&'a str, SchemaId, FxBuildHasher>,
    required: IndexSet<&'a str, FxBuildHasher>,
    patterns: Vec<SchemaId>,
    additional: Option<(SchemaId, At)>,
}

impl<'a> Schemas<'a> {
    pub fn read_assertions(&mut self, keywords: &[At]) -> Outcome<Shapes<'a>> {
        let mut types = None;
        if let Some(&keyword) =
            keywords.iter().rfind(|&&keyword| self.document.key(keyword) == "type")
        {
            types = self.tolerate(keyword, self.types(keyword))?;
        }
        let types = types.unwrap_or_else(|| self.everything.clone());
        let mut shapes = Vec::with_capacity(types.len());
        for shape in types.iter() {
            shapes.extend(match shape {
                Shape::Null | Shape::Bool(_) => Some(shape.clone()),
                Shape::Number(start) => {
                    let numbers = self.read_each(
                        keywords,
                        Some(Numbers::clone(start)),
                        Self::read_for_numbers,
                    )?;
                    numbers.map(Shape::from)
                }
                Shape::String(_) => Some(
                    self.read_each(keywords, Strings::default(), Self::read_for_strings)?.into(),
                ),
                Shape::Array(_) => {
                    Some(self.read_each(keywords, Arrays::default(), Self::read_for_arrays)?.into())
                }
                Shape::Object(_) => {
                    let draft =
                        self.read_each(keywords, ObjectDraft::default(), Self::read_for_objects)?;
                    Some(self.finish_objects(draft)?.into())
                }
            });
        }
        Ok(if shapes[..] == types[..] { types } else { shapes.into() })
    }

    fn read_each<T>(
        &mut self,
        keywords: &[At],
        mut fields: T,
        read: impl Fn(&mut Self, &mut T, At) -> Outcome<()>,
    ) -> Outcome<T> {
        for &keyword in keywords {
            if let Err(refusal) = read(self, &mut fields, keyword) {
                self.tolerate::<()>(keyword, Err(refusal))?;
            }
        }
        Ok(fields)
    }

    fn types(&self, keyword: At) -> Outcome<Shapes<'a>> {
        let single = [keyword];
        let names =
            if self.document.text(keyword).is_some() { &single } else { self.list(keyword)? };
        let mut shapes = Vec::new();
        for &name in names {
            match self.text(name)? {
                "null" => shapes.push(Shape::Null),
                "boolean" => shapes.extend([Shape::Bool(false), Shape::Bool(true)]),
                "integer" => {
                    shapes.push(Numbers { is_integer: Some(true), ..Numbers::default() }.into())
                }
                "number" => shapes.push(self.everything[3].clone()),
                "string" => shapes.push(self.everything[4].clone()),
                "array" => shapes.push(self.everything[5].clone()),
                "object" => shapes.push(self.everything[6].clone()),
                other => {
                    return Err(Refusal::invalid(format!(
                        "names {other:?}, which is not a JSON type"
                    )));
                }
            }
        }
        shapes.sort_by_key(Shape::kind);
        Ok(self.union(shapes))
    }

    /// The shapes that hold just the values written at `places`.
    pub fn values(&mut self, places: &[At]) -> Outcome<Shapes<'a>> {
        let document = self.document;
        let (mut shapes, mut texts) = (Vec::new(), Vec::new());
        for &at in places {
            match &document[at] {
                Json::Null => shapes.push(Shape::Null),
                Json::Bool(value) => shapes.push(Shape::Bool(*value)),
                Json::Number(_) => shapes.push(Numbers::only(self.number(at)?).into()),
                Json::String(text) => texts.push(&**text),
                Json::Array(items) => {
                    let prefix =
                        items.iter().map(|&item| self.intern(Formula::Value(item))).collect();
                    shapes.push(
                        Arrays {
                            prefix,
                            length: Count::exactly(items.len() as u32),
                            ..Arrays::default()
                        }
                        .into(),
                    );
                }
                Json::Object(members) => {
                    let mut draft = ObjectDraft {
                        additional: Some((SchemaId::NONE, at)),
                        ..ObjectDraft::default()
                    };
                    for &member in members {
                        draft
                            .listed
                            .insert(document.key(member), self.intern(Formula::Value(member)));
                        draft.required.insert(document.key(member));
                    }
                    shapes.push(self.finish_objects(draft)?.into());
                }
            }
        }
        shapes.extend((!texts.is_empty()).then(|| Strings::only(texts).into()));
        Ok(self.union(shapes))
    }

    /// `numbers` becomes `None` once none is left.
    fn read_for_numbers(&mut self, numbers: &mut Option<Numbers>, keyword: At) -> Outcome<()> {
        let bound =
            |is_inclusive| self.number(keyword).map(|value| Some(Bound { value, is_inclusive }));
        // In draft 4 the exclusive keywords are flags on the other two.
        let is_flagged = |name| {
            self.sibling(keyword, name)
                .is_some_and(|at| matches!(self.document[at], Json::Bool(true)))
        };
        let mut asked = Numbers::default();
        match self.document.key(keyword) {
            "minimum" => asked.low = bound(!is_flagged("exclusiveMinimum"))?,
            "maximum" => asked.high = bound(!is_flagged("exclusiveMaximum"))?,
            "exclusiveMinimum" | "exclusiveMaximum"
                if matches!(self.document[keyword], Json::Bool(_)) => {}
            "exclusiveMinimum" => asked.low = bound(false)?,
            "exclusiveMaximum" => asked.high = bound(false)?,
            "multipleOf" => {
                let size = self.number(keyword)?;
                if size <= Decimal::zero() || size.scaled(size.scale()).is_none() {
                    return Err(Refusal::invalid("must be above 0, with at most 19 digits"));
                }
                asked.steps.push(Step { size, divides: true, keyword });
            }
            _ => return Ok(()),
        }
        *numbers = numbers.as_ref().and_then(|numbers| meet_numbers(numbers, &asked));
        Ok(())
    }

    fn read_for_strings(&mut self, strings: &mut Strings<'a>, keyword: At) -> Outcome<()> {
        match self.document.key(keyword) {
            "minLength" => strings.length.min = self.least(keyword)?,
            "maxLength" => strings.length.max = self.most(keyword)?,
            "pattern" => {
                strings.matched.extend(self.pattern_named(PatternName::Regex(self.text(keyword)?))?)
            }
            "format" => strings
                .matched
                .extend(self.pattern_named(PatternName::Format(self.text(keyword)?))?),
            _ => {}
        }
        Ok(())
    }

    fn read_for_arrays(&mut self, arrays: &mut Arrays, keyword: At) -> Outcome<()> {
        let document = self.document;
        let is_list = |at: At| matches!(document[at], Json::Array(_));
        match document.key(keyword) {
            "minItems" => arrays.length.min = self.least(keyword)?,
            "maxItems" => arrays.length.max = self.most(keyword)?,
            "items" if !is_list(keyword) => arrays.rest = self.source(keyword)?,
            "items" | "prefixItems" => {
                if !arrays.prefix.is_empty() {
                    return Err(Refusal::invalid("is a second list of items"));
                }
                let items = self.list(keyword)?.iter().map(|&at| self.source(at));
                arrays.prefix = items.collect::<Outcome<_>>()?;
            }
            "additionalItems" if self.sibling(keyword, "items").is_some_and(is_list) => {
                arrays.rest = self.source(keyword)?
            }
            "uniqueItems" => match document[keyword] {
                Json::Bool(is_unique) => arrays.unique = is_unique.then_some(keyword),
                _ => return Err(Refusal::invalid("must be true or false")),
            },
            "contains" => {
                let min =
                    self.sibling(keyword, "minContains").map_or(Ok(1), |at| self.least(at))?;
                let max =
                    self.sibling(keyword, "maxContains").map_or(Ok(None), |at| self.most(at))?;
                arrays.tallies.push(Tally {
                    start: 0,
                    schema: self.source(keyword)?,
                    count: Count { min, max },
                });
            }
            _ => {}
        }
        Ok(())
    }

    fn read_for_objects(&mut self, draft: &mut ObjectDraft<'a>, keyword: At) -> Outcome<()> {
        let (document, objects) = (self.document, &mut draft.objects);
        if self.options.closes_objects {
            objects.undeclared = objects.undeclared.max(match document.key(keyword) {
                "properties" => Undeclared::Dropped,
                "additionalProperties" | "patternProperties" | "unevaluatedProperties" => {
                    Undeclared::Ruled
                }
                _ => Undeclared::Unaffected,
            });
        }
        match document.key(keyword) {
            "properties" => {
                for &member in self.members(keyword)? {
                    let schema = self.source(member);
                    draft.listed.insert(
                        document.key(member),
                        self.tolerate(member, schema)?.unwrap_or_default(),
                    );
                }
            }
            "required" => draft.required.extend(self.names(keyword)?),
            "additionalProperties" => draft.additional = Some((self.source(keyword)?, keyword)),
            "patternProperties" => {
                let mut rule = |&at| {
                    Ok(Rule { keys: self.keys_matching(at)?, values: self.source(at)?, keyword })
                };
                let rules = document
                    .children(keyword)
                    .iter()
                    .map(&mut rule)
                    .collect::<Outcome<Vec<_>>>()?;
                self.members(keyword)?;
                draft.patterns.extend(rules.iter().map(|rule| rule.keys));
                objects.rules.extend(rules);
            }
            "propertyNames" => {
                let names = self.source(keyword)?;
                self.shapes(names)?;
                objects.rules.push(Rule { keys: self.not(names), values: SchemaId::NONE, keyword });
            }
            "minProperties" => {
                (objects.size.min, objects.size_keyword) = (self.least(keyword)?, Some(keyword))
            }
            "maxProperties" => {
                objects.size.max = self.most(keyword)?;
                objects.size_keyword.get_or_insert(keyword);
            }
            _ => {}
        }
        Ok(())
    }

    /// The keys that a member of `patternProperties` applies to.
    pub fn keys_matching(&mut self, member: At) -> Outcome<SchemaId> {
        let pattern = self.pattern_named(PatternName::Regex(self.document.key(member)))?;
        Ok(pattern.map_or(SchemaId::ANY, |pattern| self.intern(Formula::Matching(pattern))))
    }

    fn finish_objects(&mut self, draft: ObjectDraft<'a>) -> Outcome<Objects<'a>> {
        let ObjectDraft { mut objects, listed, required, patterns, additional } = draft;
        objects.properties.reserve(listed.len());
        for (&name, &schema) in &listed {
            let schema = self.under_rules(name, schema, &objects.rules)?;
            objects.properties.push(Property {
                name,
                schema,
                is_required: required.contains(name),
                is_listed: true,
            });
        }
        if let Some((values, keyword)) = additional {
            let keys = patterns.into_iter().fold(SchemaId::ANY, |keys, matching| {
                let unmatched = self.not(matching);
                self.both(keys, unmatched)
            });
            objects.rules.push(Rule { keys, values, keyword });
        }
        objects.rules.retain(|rule| rule.keys != SchemaId::NONE && rule.values != SchemaId::ANY);
        for name in required.into_iter().filter(|name| !listed.contains_key(name)) {
            let schema = self.under_rules(name, SchemaId::ANY, &objects.rules)?;
            objects.properties.push(Property::required(name, schema));
        }
        Ok(objects)
    }
}

/// The values of keywords, each checked for its type.
impl<'a> Schemas<'a> {
    fn sibling(&self, keyword: At, name: &str) -> Option<At> {
        self.document
            .member(self.document.parent(keyword)?, name)
            .filter(|_| !self.draft.lacks(name))
    }

    pub fn text(&self, at: At) -> Outcome<&'a str> {
        self.document
            .text(at)
            .ok_or_else(|| Refusal::invalid("has something else where a string belongs"))
    }

    pub fn list(&self, at: At) -> Outcome<&'a [At]> {
        if let Json::Array(items) = &self.document[at] {
            Ok(items)
        } else {
            Err(Refusal::invalid("must be an array"))
        }
    }

    pub fn members(&self, at: At) -> Outcome<&'a [At]> {
        if let Json::Object(members) = &self.document[at] {
            Ok(members)
        } else {
            Err(Refusal::invalid("must be an object"))
        }
    }

    pub fn names(&self, at: At) -> Outcome<IndexSet<&'a str, FxBuildHasher>> {
        self.list(at)?.iter().map(|&name| self.text(name)).collect()
    }

    fn number(&self, at: At) -> Outcome<Decimal> {
        let Json::Number(text) = self.document[at] else {
            return Err(Refusal::invalid("must be a number"));
        };
        let limit = limits::NUMBER_DIGITS;
        Decimal::parse(text).ok_or_else(|| {
            Refusal::over_limit(format!("has a number of over {limit} digits, the limit"))
        })
    }

    /// `None` for a count that no text will reach.
    fn most(&self, at: At) -> Outcome<Option<u32>> {
        let count = self.number(at).map_err(|refusal| refusal.or_of(at))?;
        if count.is_negative() || count.scale() > 0 {
            return Err(Refusal::invalid("must be a whole number, 0 or more").or_of(at));
        }
        Ok(count
            .scaled(0)
            .filter(|&count| count < limits::REPEAT_COUNT.into())
            .map(|count| count as u32))
    }

    fn least(&self, at: At) -> Outcome<u32> {
        let limit = limits::REPEAT_COUNT;
        self.most(at)?.ok_or_else(|| {
            Refusal::over_limit(format!("must be below the limit of {limit}")).or_of(at)
        })
    }
}
