//! Reads a schema: the keywords that apply other schemas to the same value.

use std::borrow::Cow;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::schemas::{Formula, SchemaId, Schemas};
use super::shape::{Objects, Property, Shape, Shapes};
use super::{Draft, Outcome, Refusal};
use crate::syntax::document::{At, Json};

impl<'a> Schemas<'a> {
    /// The keywords of `schema` that count in its draft.
    pub fn keywords(&self, schema: At) -> Cow<'a, [At]> {
        let (document, keywords) = (self.document, self.unhidden(schema));
        let is_own = |&keyword: &At| !self.draft.lacks(document.key(keyword));
        if keywords.iter().all(is_own) {
            keywords.into()
        } else {
            keywords.iter().copied().filter(is_own).collect()
        }
    }

    fn unhidden(&self, schema: At) -> &'a [At] {
        let keywords = self.document.children(schema);
        let is_reference =
            |&keyword: &At| self.draft.is_old() && self.document.key(keyword) == "$ref";
        keywords.iter().position(is_reference).map_or(keywords, |index| &keywords[index..=index])
    }

    pub fn target(&mut self, keyword: At) -> Outcome<At> {
        let reference = self.text(keyword)?;
        self.references.resolve(keyword, reference).map_err(Refusal::new)
    }

    /// The schemas whose shapes reading `schema` needs. Faults are left for the reading to report.
    pub fn applied_in_place(&mut self, schema: At) -> Vec<SchemaId> {
        let document = self.document;
        let (mut places, mut operands) = (Vec::new(), Vec::new());
        for &keyword in &*self.keywords(schema) {
            match document.key(keyword) {
                "$ref" => places.extend(self.target(keyword)),
                "allOf" => {
                    operands.extend(
                        document
                            .children(keyword)
                            .iter()
                            .filter_map(|&at| Some(self.part(at).ok()?.0)),
                    );
                }
                "anyOf" | "oneOf" | "dependencies" | "dependentSchemas" => {
                    places.extend(document.children(keyword));
                }
                "not" | "propertyNames" | "if" => places.push(keyword),
                "then" | "else" if document.member(schema, "if").is_some() => places.push(keyword),
                _ => {}
            }
        }
        places.retain(|&at| matches!(document[at], Json::Object(_)));
        operands.extend(places.into_iter().filter_map(|at| self.source(at).ok()));
        operands
    }

    pub fn read(&mut self, schema: At, keywords: &[At]) -> Outcome<Shapes<'a>> {
        let document = self.document;
        for &keyword in
            self.unhidden(schema).iter().filter(|&&at| self.draft.lacks(document.key(at)))
        {
            self.dropped.insert(keyword, "is no keyword of the draft that $schema names".into());
        }
        let mut shapes = self.read_assertions(keywords)?;
        // Working outwards from `properties` leaves names in the order in which they are written.
        let own =
            keywords.iter().position(|&keyword| document.key(keyword) == "properties").unwrap_or(0);
        let earlier = keywords[..own].iter().rev().map(|&keyword| (keyword, true));
        for (keyword, is_earlier) in
            earlier.chain(keywords[own..].iter().map(|&keyword| (keyword, false)))
        {
            let outcome = match document.key(keyword) {
                "$ref" | "anyOf" | "enum" | "const" => self
                    .operand(keyword)
                    .and_then(|operand| self.joined(&shapes, &operand, is_earlier)),
                "allOf" => self.all_of(&shapes, keyword, is_earlier),
                "oneOf" => self.exactly_one(&shapes, keyword, is_earlier),
                _ => continue,
            };
            shapes = self.tolerate(keyword, outcome)?.unwrap_or(shapes);
        }
        // These split shapes, so they come when the fewest values are left.
        for &keyword in keywords {
            let outcome = match document.key(keyword) {
                "not" => {
                    self.shapes_at(keyword).and_then(|removed| self.difference(&shapes, &removed))
                }
                "if" => self.conditional(&shapes, schema, keyword),
                "dependencies" | "dependentRequired" | "dependentSchemas" => {
                    self.dependent(&shapes, keyword)
                }
                "unevaluatedProperties" | "unevaluatedItems" => {
                    self.unevaluated(&shapes, schema, keyword)
                }
                "$dynamicRef" | "$recursiveRef" => Err(Refusal::new("is not supported")),
                "extends" | "disallow" | "divisibleBy" if self.draft == Draft::Three => {
                    Err(Refusal::new("belongs to draft 3, which is not supported"))
                }
                _ => continue,
            };
            shapes = self.tolerate(keyword, outcome)?.unwrap_or(shapes);
        }
        Ok(shapes)
    }

    fn shapes_at(&mut self, at: At) -> Outcome<Shapes<'a>> {
        let id = self.source(at)?;
        self.shapes(id)
    }

    fn each_schema(&mut self, keyword: At) -> Outcome<Vec<Shapes<'a>>> {
        self.list(keyword)?.iter().map(|&at| self.shapes_at(at)).collect()
    }

    fn operand(&mut self, keyword: At) -> Outcome<Shapes<'a>> {
        match self.document.key(keyword) {
            "$ref" => self.target(keyword).and_then(|target| self.shapes_at(target)),
            "const" => self.values(&[keyword]),
            "enum" => self.values(self.list(keyword)?),
            _ => self.each_schema(keyword).map(|options| self.union(options.concat())),
        }
    }

    /// A member of `allOf`, and its `oneOf` if that is better applied with the others at hand: they
    /// often require the property that tells its options apart.
    fn part(&mut self, at: At) -> Outcome<(SchemaId, Option<At>)> {
        let id = self.source(at)?;
        let find =
            |name| self.keywords(at).iter().copied().find(|&at| self.document.key(at) == name);
        Ok(match (find("oneOf"), find("properties")) {
            (Some(keyword), None) => (self.intern(Formula::BesidesOneOf(at)), Some(keyword)),
            _ => (id, None),
        })
    }

    fn all_of(
        &mut self,
        shapes: &Shapes<'a>,
        keyword: At,
        is_earlier: bool,
    ) -> Outcome<Shapes<'a>> {
        let (mut shapes, mut parts) = (shapes.clone(), self.list(keyword)?.to_vec());
        if is_earlier {
            parts.reverse();
        }
        for at in parts {
            let (part, one_of) = self.part(at)?;
            let part = self.shapes(part)?;
            shapes = self.joined(&shapes, &part, is_earlier)?;
            if let Some(keyword) = one_of {
                let outcome = self.exactly_one(&shapes, keyword, is_earlier);
                shapes = self.tolerate(keyword, outcome)?.unwrap_or(shapes);
            }
        }
        Ok(shapes)
    }

    fn joined(
        &mut self,
        shapes: &Shapes<'a>,
        operand: &Shapes<'a>,
        is_earlier: bool,
    ) -> Outcome<Shapes<'a>> {
        if is_earlier {
            self.intersection(operand, shapes)
        } else {
            self.intersection(shapes, operand)
        }
    }

    fn exactly_one(
        &mut self,
        shapes: &Shapes<'a>,
        keyword: At,
        is_earlier: bool,
    ) -> Outcome<Shapes<'a>> {
        let options = self.each_schema(keyword)?;
        let met: Vec<_> = options
            .iter()
            .map(|option| self.joined(shapes, option, is_earlier))
            .collect::<Outcome<_>>()?;
        let alone = self.alone(&met, &options);
        // A lenient reading keeps what `anyOf` would ask.
        Ok(self.tolerate(keyword, alone)?.unwrap_or_else(|| self.union(met.concat())))
    }

    /// What is in one of `kept` and in no other's `options`. Halving the lists lets a long run of
    /// constants be taken away as one.
    fn alone(&mut self, kept: &[Shapes<'a>], options: &[Shapes<'a>]) -> Outcome<Shapes<'a>> {
        if kept.len() < 2 {
            return Ok(kept.concat().into());
        }
        let (first, second) = (0..kept.len() / 2, kept.len() / 2..kept.len());
        let mut shapes = Vec::new();
        for (half, rivals) in [(first.clone(), second.clone()), (second, first)] {
            let half = self.alone(&kept[half.clone()], &options[half])?;
            let rivals = self.union(options[rivals].concat());
            shapes.extend_from_slice(&self.difference(&half, &rivals)?);
        }
        Ok(self.union(shapes))
    }

    fn conditional(&mut self, shapes: &Shapes<'a>, schema: At, keyword: At) -> Outcome<Shapes<'a>> {
        let branches = ["then", "else"].map(|name| self.document.member(schema, name));
        if branches == [None, None] {
            return Ok(shapes.clone());
        }
        let condition = self.shapes_at(keyword)?;
        // The condition's properties come before a branch's, whichever way it goes.
        let mut shapes = shapes.clone();
        if let Some(Shape::Object(objects)) = condition.last() {
            let free =
                |&property| Property { schema: SchemaId::ANY, is_required: false, ..property };
            shapes = self.within_type(
                &shapes,
                vec![Objects::with(objects.properties.iter().map(free)).into()],
            )?;
        }
        let mut cases =
            [self.intersection(&shapes, &condition)?, self.difference(&shapes, &condition)?];
        for (case, branch) in cases.iter_mut().zip(branches) {
            let branch = branch.map_or(Ok(self.everything.clone()), |at| self.shapes_at(at))?;
            *case = self.intersection(case, &branch)?;
        }
        Ok(self.union(cases.concat()))
    }

    fn dependent(&mut self, shapes: &Shapes<'a>, keyword: At) -> Outcome<Shapes<'a>> {
        let (mut shapes, mut dependencies) = (shapes.clone(), Vec::new());
        for &dependency in self.members(keyword)? {
            let name = self.document.key(dependency);
            if let Json::Array(_) = self.document[dependency] {
                let others = self.names(dependency)?.into_iter().filter(|&needed| needed != name);
                dependencies.extend(others.map(|needed| [name, needed]));
                continue;
            }
            let needs = self.shapes_at(dependency)?;
            let present = [Objects::with([Property::required(name, SchemaId::ANY)]).into()].into();
            let mut cases = self.intersection(&present, &needs)?.to_vec();
            cases.push(Objects::with([Property::optional(name, SchemaId::NONE)]).into());
            shapes = self.within_type(&shapes, cases)?;
        }
        let names: IndexSet<&str, FxBuildHasher> = dependencies.iter().flatten().copied().collect();
        let named =
            Objects::with(names.into_iter().map(|name| Property::optional(name, SchemaId::ANY)));
        self.within_type(&shapes, vec![Objects { dependencies, ..named }.into()])
    }

    /// Holds the values of one type to `cases`, which are all of it, and leaves the others alone.
    pub fn within_type(
        &mut self,
        shapes: &Shapes<'a>,
        cases: Vec<Shape<'a>>,
    ) -> Outcome<Shapes<'a>> {
        let kind = cases[0].kind();
        let others = self.everything.iter().filter(|whole| whole.kind() != kind).cloned();
        self.intersection(shapes, &others.chain(cases).collect())
    }
}
