//! Spells shapes as JSON text, or in another style.
//!
//! A run of whitespace belongs to the array or object around it and never to a value, so that no
//! two runs meet.

mod arrays;
mod escapes;
mod framed;
mod multiples;
mod numbers;
mod objects;
mod shuffled;
mod strings;

use rustc_hash::FxHashMap;

use super::Outcome;
use super::schemas::{SchemaId, Schemas};
use super::shape::Shape;
use super::style::{Framing, JSON_WORDS, Quotes, Style, Words};
use crate::expr::{CharSet, ExprId, Exprs};
use escapes::Speller;
pub(crate) use escapes::however_escaped;

/// Values nested deeper than this are put off, which bounds the stack.
const DEPTH_AT_ONCE: usize = 16;

#[derive(Debug, Clone, Copy)]
enum Slot {
    /// Being written, and not yet met inside itself.
    Open,
    /// Its text, or the rule that will stand for it.
    Named(ExprId),
}

/// What stands around and between the entries of an array or an object.
#[derive(Debug, Clone, Copy)]
struct Marks {
    open: ExprId,
    close: ExprId,
    space: ExprId,
    /// What comes before the first entry, and before each other one.
    first: ExprId,
    comma: ExprId,
}

pub(super) struct Writer<'a> {
    pub schemas: Schemas<'a>,
    pub exprs: Exprs,
    style: &'a Style,
    slots: FxHashMap<SchemaId, Slot>,
    put_off: Vec<SchemaId>,
    depth: usize,
    speller: Speller,
    space: ExprId,
    /// A comma and the space after it.
    comma: ExprId,
}

impl<'a> Writer<'a> {
    pub fn new(schemas: Schemas<'a>, style: &'a Style, mut exprs: Exprs) -> Self {
        let blank = exprs.class(CharSet::from_iter(" \t\n\r".chars()));
        let space = exprs.repeat(blank, 0, schemas.options.max_whitespace);
        let comma = exprs.char(',');
        let comma = exprs.seq([comma, space]);
        let (slots, speller) = (FxHashMap::default(), Speller::default());
        Writer {
            schemas,
            exprs,
            style,
            slots,
            put_off: Vec::new(),
            depth: 0,
            speller,
            space,
            comma,
        }
    }

    /// The texts of `schema`, with nothing left to write.
    pub fn whole(&mut self, schema: SchemaId) -> Outcome<ExprId> {
        let root = match &self.style.framing {
            Some(framing) => self.arguments(schema, framing)?,
            None => self.value(schema)?,
        };
        while let Some(schema) = self.put_off.pop() {
            self.write(schema)?;
        }
        Ok(root)
    }

    fn value(&mut self, schema: SchemaId) -> Outcome<ExprId> {
        match self.slots.get(&schema) {
            Some(&Slot::Named(text)) => return Ok(text),
            Some(Slot::Open) => {}
            None if self.depth == DEPTH_AT_ONCE => self.put_off.push(schema),
            None => {
                self.slots.insert(schema, Slot::Open);
                return self.write(schema);
            }
        }
        let rule = self.exprs.rule();
        self.slots.insert(schema, Slot::Named(rule));
        Ok(rule)
    }

    fn write(&mut self, schema: SchemaId) -> Outcome<ExprId> {
        self.depth += 1;
        let text = self.schemas.shapes(schema).and_then(|shapes| self.any_of(&shapes));
        self.depth -= 1;
        let text = text.map_err(|refusal| refusal.or_within(self.schemas.origin(schema)))?;
        if let Some(&Slot::Named(rule)) = self.slots.get(&schema) {
            self.exprs.define(rule, text);
            return Ok(rule);
        }
        self.slots.insert(schema, Slot::Named(text));
        Ok(text)
    }

    /// The framing of the arrays and objects inside a value, where they have one.
    fn inner_framing(&self) -> Option<&'a Framing> {
        self.style.framing.as_ref().filter(|_| self.style.nests())
    }

    fn any_of(&mut self, shapes: &[Shape<'a>]) -> Outcome<ExprId> {
        match self.inner_framing() {
            Some(framing) => self.framed(shapes, framing),
            None => self.unframed(shapes, &self.style.words),
        }
    }

    fn unframed(&mut self, shapes: &[Shape<'a>], words: &Words) -> Outcome<ExprId> {
        let (mut options, mut constants) = (Vec::with_capacity(shapes.len()), Vec::new());
        self.schemas.spend(shapes.len())?;
        for shape in shapes {
            match shape {
                Shape::Null | Shape::Bool(_) => {
                    options.push(self.exprs.literal(&words[shape.kind()]));
                    if self.style.quotes == Quotes::Mixed {
                        options.push(self.exprs.literal(JSON_WORDS[shape.kind()]));
                    }
                }
                Shape::Number(numbers) => match numbers.single() {
                    Some(value) => {
                        constants.push(self.constant(value, numbers.is_integer == Some(true)))
                    }
                    None => options.push(self.numbers(numbers)?),
                },
                Shape::String(strings) => options.push(self.strings(strings)?),
                Shape::Array(arrays) => options.push(self.arrays(arrays)?),
                Shape::Object(objects) => {
                    options.push(self.objects(objects, self.inner_framing())?)
                }
            }
        }
        if !constants.is_empty() {
            options.push(self.exprs.prefix_tree(constants));
        }
        Ok(self.exprs.alt(options))
    }

    fn bracket_marks(&mut self, open: char, close: char) -> Marks {
        let (open, close) = (self.exprs.char(open), self.exprs.char(close));
        Marks { open, close, space: self.space, first: ExprId::EMPTY, comma: self.comma }
    }

    /// An array or an object. `entries` are one or more, with the closing bracket.
    fn container(&mut self, marks: Marks, may_be_empty: bool, entries: ExprId) -> ExprId {
        let inside =
            self.close_or_go_on(Marks { comma: marks.first, ..marks }, may_be_empty, entries);
        self.exprs.seq([marks.open, inside])
    }

    /// What follows an entry: the closing bracket if it may end here, or a comma and `more`.
    fn close_or_go_on(&mut self, marks: Marks, may_close: bool, more: ExprId) -> ExprId {
        let closing = if may_close { marks.close } else { ExprId::NOTHING };
        let more = self.exprs.seq([marks.comma, more]);
        let either = self.exprs.alt([closing, more]);
        self.exprs.seq([marks.space, either])
    }
}
