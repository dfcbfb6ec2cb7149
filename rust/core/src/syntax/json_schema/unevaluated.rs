//! `unevaluatedProperties` and `unevaluatedItems`, where what is evaluated is the same for every
//! value.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::schemas::{SchemaId, Schemas};
use super::shape::{Arrays, Objects, Property, Rule, Shape, Shapes};
use super::{Outcome, Refusal};
use crate::syntax::document::{At, Json};

impl<'a> Schemas<'a> {
    pub fn unevaluated(
        &mut self,
        shapes: &Shapes<'a>,
        schema: At,
        keyword: At,
    ) -> Outcome<Shapes<'a>> {
        let document = self.document;
        let values = self.source(keyword)?;
        let mut others = self.keywords_in_place(schema)?;
        others.retain(|&other| other != keyword);
        let named = |names: &'static [&str]| {
            others.iter().copied().filter(|&at| names.contains(&document.key(at)))
        };
        let is_list = |&at: &At| matches!(document[at], Json::Array(_));

        let (case, is_moot, conditions): (Shape, _, &[_]) = if document.key(keyword)
            == "unevaluatedItems"
        {
            let lists = named(&["items", "prefixItems"])
                .map(|at| if is_list(&at) { document.children(at).len() } else { 0 });
            let prefix = vec![SchemaId::ANY; lists.max().unwrap_or(0)];
            let covers_rest = |at: At| match document.key(at) {
                "additionalItems" => document
                    .parent(at)
                    .and_then(|parent| document.member(parent, "items"))
                    .is_some(),
                _ => !is_list(&at),
            };
            let is_moot = named(&["items", "additionalItems", "unevaluatedItems"]).any(covers_rest);
            (
                Arrays { prefix, rest: values, ..Arrays::default() }.into(),
                is_moot,
                &["anyOf", "oneOf", "if", "contains"],
            )
        } else {
            let names = named(&["properties"])
                .flat_map(|at| document.children(at))
                .map(|&at| document.key(at));
            let names: IndexSet<_, FxBuildHasher> = names.collect();
            let mut objects = Objects::with(
                names.into_iter().map(|name| Property::optional(name, SchemaId::ANY)),
            );
            let mut keys = SchemaId::ANY;
            for &pattern in named(&["patternProperties"]).flat_map(|at| document.children(at)) {
                let matching = self.keys_matching(pattern)?;
                let unmatched = self.not(matching);
                keys = self.both(keys, unmatched);
            }
            objects.rules.push(Rule { keys, values, keyword });
            let is_moot =
                named(&["additionalProperties", "unevaluatedProperties"]).next().is_some();
            (objects.into(), is_moot, &["anyOf", "oneOf", "if", "dependentSchemas", "dependencies"])
        };
        if is_moot
            || values == SchemaId::ANY
            || shapes.iter().all(|shape| shape.kind() != case.kind())
        {
            return Ok(shapes.clone());
        }
        if let Some(condition) = named(conditions).next() {
            return Err(Refusal::new(format!(
                "can't be enforced together with {}",
                document.pointer(condition)
            )));
        }
        self.within_type(shapes, vec![case])
    }

    /// The keywords of `schema`, and of all that it includes by `$ref` and `allOf`.
    fn keywords_in_place(&mut self, schema: At) -> Outcome<Vec<At>> {
        let mut schemas = IndexSet::<At, FxBuildHasher>::from_iter([schema]);
        let (mut keywords, mut done) = (Vec::new(), 0);
        while let Some(&schema) = schemas.get_index(done) {
            done += 1;
            for &keyword in &*self.keywords(schema) {
                self.spend(1)?;
                match self.document.key(keyword) {
                    "$ref" => schemas.extend([self.target(keyword)?]),
                    "allOf" => schemas.extend(self.list(keyword)?),
                    _ => keywords.push(keyword),
                }
            }
        }
        Ok(keywords)
    }
}
