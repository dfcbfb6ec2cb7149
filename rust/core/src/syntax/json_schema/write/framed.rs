//! Values that stand between markers, as in `<parameter=city>Oslo</parameter>`.

use super::super::schemas::SchemaId;
use super::super::shape::{Shape, Strings};
use super::super::style::{Blanks, Frame, Framing, Type};
use super::super::{Outcome, Refusal};
use super::{Marks, Writer};
use crate::expr::ExprId;

fn type_of(shape: &Shape) -> Type {
    match shape {
        Shape::Null => Type::Null,
        Shape::Bool(_) => Type::Boolean,
        Shape::Number(numbers) if numbers.is_integer == Some(true) => Type::Integer,
        Shape::Number(_) => Type::Number,
        Shape::String(_) => Type::String,
        Shape::Array(_) => Type::Array,
        Shape::Object(_) => Type::Object,
    }
}

impl<'a> Writer<'a> {
    /// The members of the objects of `schema`, with nothing around them.
    pub(super) fn arguments(&mut self, schema: SchemaId, framing: &'a Framing) -> Outcome<ExprId> {
        let mut options = Vec::new();
        for shape in self.schemas.shapes(schema)?.iter() {
            if let Shape::Object(objects) = shape {
                options.push(self.objects(objects, Some(framing))?);
            }
        }
        if options.is_empty() {
            return Err(Refusal::invalid("allows no object, and this style writes only objects"));
        }
        Ok(self.exprs.alt(options))
    }

    /// `opening` stands before each entry.
    pub(super) fn framed_marks(&mut self, framing: &Framing, opening: &str) -> Marks {
        Marks {
            open: ExprId::EMPTY,
            close: ExprId::EMPTY,
            space: if framing.blanks == Blanks::Nowhere { ExprId::EMPTY } else { self.space },
            first: self.exprs.marker(opening),
            comma: self.exprs.marker(&format!("{}{opening}", framing.separator)),
        }
    }

    /// What follows the key of a member.
    pub(super) fn after_framed_key(
        &mut self,
        schema: SchemaId,
        framing: &'a Framing,
    ) -> Outcome<ExprId> {
        let value = if self.style.nests() {
            self.value(schema)?
        } else {
            let value =
                self.schemas.shapes(schema).and_then(|shapes| self.framed(&shapes, framing));
            value.map_err(|refusal| refusal.or_within(self.schemas.origin(schema)))?
        };
        let space =
            if framing.blanks == Blanks::AlsoAfterKeys { self.space } else { ExprId::EMPTY };
        let parts = [self.exprs.marker(&framing.key_closing), space, value];
        Ok(self.exprs.seq(parts))
    }

    /// One of `shapes`, in the frame of its type.
    pub(super) fn framed(&mut self, shapes: &[Shape<'a>], framing: &'a Framing) -> Outcome<ExprId> {
        let is_padded = framing.blanks == Blanks::AlsoAroundValues;
        let space = if is_padded { self.space } else { ExprId::EMPTY };
        let mut options = Vec::new();
        for frame in &framing.frames {
            let (mut values, mut written_out) = (Vec::new(), Vec::new());
            for shape in shapes.iter().filter(|shape| frame.types.contains(&type_of(shape))) {
                match (shape, &frame.stops) {
                    (Shape::String(strings), Some(stops)) => {
                        values.push(self.framed_string(strings, stops, frame, is_padded)?)
                    }
                    _ => written_out.push(shape.clone()),
                }
            }
            let value = self.unframed(&written_out, &framing.words)?;
            values.push(self.exprs.seq([space, value, space]));
            let (before, after) =
                (self.exprs.marker(&frame.before), self.exprs.marker(&frame.after));
            let value = self.exprs.alt(values);
            options.push(self.exprs.seq([before, value, after]));
        }
        Ok(self.exprs.alt(options))
    }

    fn framed_string(
        &mut self,
        strings: &Strings<'a>,
        stops: &[String],
        frame: &Frame,
        is_padded: bool,
    ) -> Outcome<ExprId> {
        let text = self.raw(strings, stops, &frame.after)?;
        if !is_padded || *strings == Strings::default() {
            return Ok(text);
        }
        // A reader strips the padding, so it must not count towards a length or a pattern.
        let (line_feed, any_text) = (self.exprs.char('\n'), self.exprs.any_text());
        let padded = [self.exprs.seq([line_feed, any_text]), self.exprs.seq([any_text, line_feed])];
        let has_padding = strings.only.iter().flatten().any(|text| text.contains('\n'));
        let padded = if has_padding || strings.only.is_none() {
            self.exprs.alt(padded)
        } else {
            ExprId::NOTHING
        };
        let (text, padding) = (self.exprs.minus(text, padded), self.exprs.optional(line_feed));
        Ok(self.exprs.seq([padding, text, padding]))
    }
}
