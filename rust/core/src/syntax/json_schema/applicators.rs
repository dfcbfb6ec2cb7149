//! Reads a schema: the keywords that apply other schemas to the same value.

use super::document::{At, Json};
use super::schemas::{SchemaId, Schemas};
use super::shape::{Objects, Property, Shape, Shapes};
use super::{Draft, Outcome, Refusal};

impl<'a> Schemas<'a> {
    /// The keywords of `schema` that count: before 2019, a `$ref` hides its siblings.
    pub fn keywords(&self, schema: At) -> &'a [At] {
        let keywords = self.document.children(schema);
        let is_reference =
            |&keyword: &At| self.draft < Draft::Current && self.document.key(keyword) == "$ref";
        keywords.iter().position(is_reference).map_or(keywords, |index| &keywords[index..=index])
    }

    pub fn target(&mut self, keyword: At) -> Outcome<At> {
        let reference = self.text(keyword)?;
        self.references.resolve(keyword, reference).map_err(Refusal::new)
    }

    /// The schemas whose shapes reading `schema` needs. Faults are left for the reading to report.
    pub fn applied_in_place(&mut self, schema: At) -> Vec<SchemaId> {
        let document = self.document;
        let mut places = Vec::new();
        for &keyword in self.keywords(schema) {
            match document.key(keyword) {
                "$ref" => places.extend(self.target(keyword)),
                "allOf" | "anyOf" | "oneOf" | "dependencies" | "dependentSchemas" => {
                    places.extend(document.children(keyword));
                }
                "not" | "propertyNames" | "if" => places.push(keyword),
                "then" | "else" if document.member(schema, "if").is_some() => places.push(keyword),
                _ => {}
            }
        }
        places.retain(|&at| matches!(document[at], Json::Object(_)));
        places.into_iter().filter_map(|at| self.source(at).ok()).collect()
    }

    pub fn read(&mut self, schema: At) -> Outcome<Shapes<'a>> {
        let (document, keywords) = (self.document, self.keywords(schema));
        let mut shapes = self.read_assertions(keywords)?;
        // Working outwards from `properties` leaves names in the order in which they are written.
        let own =
            keywords.iter().position(|&keyword| document.key(keyword) == "properties").unwrap_or(0);
        let earlier = keywords[..own].iter().rev().map(|&keyword| (keyword, true));
        for (keyword, is_earlier) in
            earlier.chain(keywords[own..].iter().map(|&keyword| (keyword, false)))
        {
            let outcome = match document.key(keyword) {
                "$ref" | "allOf" | "anyOf" | "enum" | "const" => self
                    .operand(keyword)
                    .and_then(|operand| self.joined(&shapes, &operand, is_earlier)),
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
            "anyOf" => self.each_schema(keyword).map(|options| self.union(options.concat())),
            _ => {
                let parts = self.each_schema(keyword)?;
                parts
                    .iter()
                    .try_fold(self.everything.clone(), |all, part| self.intersection(&all, part))
            }
        }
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
        let alone = met.iter().enumerate().map(|(index, shapes)| {
            let mut rivals = options[..index].iter().chain(&options[index + 1..]);
            rivals.try_fold(shapes.clone(), |shapes, rival| self.difference(&shapes, rival))
        });
        let alone = alone.collect::<Outcome<Vec<_>>>();
        // A lenient reading keeps what `anyOf` would ask.
        let options = self.tolerate(keyword, alone)?.unwrap_or(met);
        Ok(self.union(options.concat()))
    }

    fn conditional(&mut self, shapes: &Shapes<'a>, schema: At, keyword: At) -> Outcome<Shapes<'a>> {
        let mut branch = |name| match self.document.member(schema, name) {
            Some(at) => {
                self.shapes_at(at).and_then(|branch| self.intersection(shapes, &branch)).map(Some)
            }
            None => Ok(None),
        };
        let (then, otherwise) = (branch("then")?, branch("else")?);
        if then.is_none() && otherwise.is_none() {
            return Ok(shapes.clone());
        }
        let condition = self.shapes_at(keyword)?;
        let passing = self.intersection(then.as_ref().unwrap_or(shapes), &condition)?;
        let failing = self.difference(otherwise.as_ref().unwrap_or(shapes), &condition)?;
        Ok(self.union([passing, failing].concat()))
    }

    fn dependent(&mut self, shapes: &Shapes<'a>, keyword: At) -> Outcome<Shapes<'a>> {
        let mut shapes = shapes.clone();
        for &dependency in self.members(keyword)? {
            let name = self.document.key(dependency);
            let needs = match self.document[dependency] {
                Json::Array(_) => {
                    let needed = self.names(dependency)?.into_iter();
                    [Objects::with(needed.map(|name| Property::required(name, SchemaId::ANY)))
                        .into()]
                    .into()
                }
                _ => self.shapes_at(dependency)?,
            };
            let present = [Objects::with([Property::required(name, SchemaId::ANY)]).into()].into();
            let mut cases = self.intersection(&present, &needs)?.to_vec();
            cases.push(Objects::with([Property::optional(name, SchemaId::NONE)]).into());
            shapes = self.within_type(&shapes, cases)?;
        }
        Ok(shapes)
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
