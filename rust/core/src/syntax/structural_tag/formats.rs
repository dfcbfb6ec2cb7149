//! Each type of format, and tags.

use super::Lowering;
use super::fields::Fields;
use crate::error::{Kind, Result, limits};
use crate::expr::{ExprId, TokenName, TokenPattern};
use crate::syntax::document::{At, Json};

#[rustfmt::skip]
const TYPES: [&str; 21] = [
    "const_string", "regex", "grammar", "json_schema", "qwen_xml_parameter", "any_text", "sequence",
    "or", "optional", "star", "plus", "repeat", "tag", "triggered_tags", "tags_with_separator",
    "dispatch", "token", "exclude_token", "any_tokens", "token_triggered_tags", "token_dispatch",
];

/// What begins or ends a tag.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Edge<'a> {
    Marker(&'a str),
    TokenText(&'a str),
    TokenId(u32),
}

impl Edge<'_> {
    pub fn token_name(self) -> Option<TokenName> {
        match self {
            Edge::Marker(_) => None,
            Edge::TokenText(text) => Some(TokenName::Text(text.into())),
            Edge::TokenId(id) => Some(TokenName::Ids(vec![(id, id)])),
        }
    }
}

/// A beginning, and all that follows it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Tag<'a> {
    pub at: At,
    pub begin: Edge<'a>,
    pub rest: ExprId,
}

impl<'a> Lowering<'a> {
    /// `ends` are those of the nearest tag around it.
    pub fn format(&mut self, at: At, ends: &[Edge<'a>]) -> Result<ExprId> {
        if self.depth == limits::TAG_DEPTH {
            let reason = format!("nests deeper than the limit of {} formats", limits::TAG_DEPTH);
            return Err(self.source.fault(Kind::Limit, at, reason).into());
        }
        self.spend(at, 1)?;
        self.depth += 1;
        let text = self.by_type(self.source.object(at)?, ends)?;
        self.depth -= 1;
        Ok(text)
    }

    fn by_type(&mut self, fields: Fields<'a>, ends: &[Edge<'a>]) -> Result<ExprId> {
        match fields.text("type")? {
            "const_string" => Ok(self.exprs.marker(fields.only(&["value"])?.text("value")?)),
            "regex" => self.regex(fields),
            "grammar" => self.grammar(fields),
            "json_schema" | "qwen_xml_parameter" => self.schema_format(fields),
            "any_text" => self.any_text(fields, ends),
            "sequence" => {
                let parts = self.elements(fields)?.iter().map(|&at| self.format(at, ends));
                let parts: Vec<_> = parts.collect::<Result<_>>()?;
                Ok(self.exprs.seq(parts))
            }
            "or" => self.either(fields, ends),
            "optional" => self.repeat(fields.only(&["content"])?, 0, Some(1), ends),
            "star" => self.repeat(fields.only(&["content"])?, 0, None, ends),
            "plus" => self.repeat(fields.only(&["content"])?, 1, None, ends),
            "repeat" => self.counted(fields, ends),
            "tag" => self.tag(fields.at).map(|tag| self.one_of(&[tag])),
            "tags_with_separator" => self.separated(fields),
            "triggered_tags" => self.triggered_tags(fields, ends),
            "dispatch" => self.dispatch(fields),
            "token" => self.token_format(fields.at).map(|token| self.edge(token)),
            "exclude_token" => self.other_token(fields.only(&["exclude_tokens"])?, ends),
            "any_tokens" => {
                let token =
                    self.other_token(fields.only(&["exclude_tokens", "max_tokens"])?, ends)?;
                Ok(self.exprs.repeat(token, 0, fields.count("max_tokens")?))
            }
            "token_triggered_tags" => self.token_triggered_tags(fields, ends),
            "token_dispatch" => self.token_dispatch(fields),
            other => self.source.unknown(fields.need("type")?, "type", other, &TYPES),
        }
    }

    fn elements(&self, fields: Fields<'a>) -> Result<&'a [At]> {
        self.source.several(fields.only(&["elements"])?.need("elements")?)
    }

    fn either(&mut self, fields: Fields<'a>, ends: &[Edge<'a>]) -> Result<ExprId> {
        let elements = self.elements(fields)?;
        let option = |&at: &At| match self.source.object(at)?.text("type")? {
            "tag" => self.tag(at),
            _ => Ok(Tag { at, begin: Edge::Marker(""), rest: self.format(at, ends)? }),
        };
        let options: Vec<_> = elements.iter().map(option).collect::<Result<_>>()?;
        Ok(self.one_of(&options))
    }

    fn repeat(
        &mut self,
        fields: Fields<'a>,
        min: u32,
        max: Option<u32>,
        ends: &[Edge<'a>],
    ) -> Result<ExprId> {
        let content = self.format(fields.need("content")?, ends)?;
        Ok(self.exprs.repeat(content, min, max))
    }

    fn counted(&mut self, fields: Fields<'a>, ends: &[Edge<'a>]) -> Result<ExprId> {
        let (least, most) =
            (fields.only(&["content", "min", "max"])?.need("min")?, fields.need("max")?);
        let min = self.source.count(least)?;
        let max = (self.source.json(most) != "-1").then(|| self.source.count(most)).transpose()?;
        if let Some(max) = max.filter(|&max| max < min) {
            return self.source.invalid(least, format_args!("is {min}, above the max of {max}"));
        }
        self.repeat(fields, min, max, ends)
    }

    pub fn tags(&mut self, fields: Fields<'a>) -> Result<Vec<Tag<'a>>> {
        self.source.several(fields.need("tags")?)?.iter().map(|&at| self.tag(at)).collect()
    }

    fn tag(&mut self, at: At) -> Result<Tag<'a>> {
        let fields = self.source.object(at)?.only(&["begin", "content", "end"])?;
        if let Some(kind) = fields.get("type").filter(|&at| self.source.text(at) != Ok("tag")) {
            return self.source.invalid(kind, r#"must be "tag""#);
        }
        let (begin, end) = (self.read_edge(fields.need("begin")?)?, fields.need("end")?);
        let ends = match self.source.document[end] {
            Json::Array(_) => self.source.several(end)?,
            _ => &[end],
        };
        let ends: Vec<_> = ends.iter().map(|&at| self.read_edge(at)).collect::<Result<_>>()?;
        let content = self.format(fields.need("content")?, &ends)?;
        let closings =
            Vec::from_iter(ends.iter().map(|&begin| Tag { at, begin, rest: ExprId::EMPTY }));
        let parts = [content, self.one_of(&closings)];
        Ok(Tag { at, begin, rest: self.exprs.seq(parts) })
    }

    fn read_edge(&self, at: At) -> Result<Edge<'a>> {
        match self.source.document[at] {
            Json::Object(_) => self.token_format(at),
            _ => self.source.text(at).map(Edge::Marker),
        }
    }

    fn token_format(&self, at: At) -> Result<Edge<'a>> {
        self.token(self.source.object(at)?.only(&["token"])?.need("token")?)
    }

    pub fn token(&self, at: At) -> Result<Edge<'a>> {
        match self.source.document[at] {
            Json::Number(_) => self.source.count(at).map(Edge::TokenId),
            _ => self.source.marker(at).map(Edge::TokenText),
        }
    }

    fn edge(&mut self, begin: Edge<'a>) -> ExprId {
        self.one_of(&[Tag { at: At::ROOT, begin, rest: ExprId::EMPTY }])
    }

    /// Those that begin alike are read as one for as long as they agree.
    pub fn one_of(&mut self, tags: &[Tag<'a>]) -> ExprId {
        let (mut options, mut markers) = (Vec::new(), Vec::new());
        for &Tag { begin, rest, .. } in tags {
            if let Edge::Marker(text) = begin {
                markers.push((text, rest));
            } else if let Some(name) = begin.token_name() {
                let token = self.exprs.token(TokenPattern { name, negated: false });
                options.push(self.exprs.seq([token, rest]));
            }
        }
        options.push(self.exprs.markers(&markers));
        self.exprs.alt(options)
    }

    fn separated(&mut self, fields: Fields<'a>) -> Result<ExprId> {
        fields.only(&["tags", "separator", "at_least_one", "stop_after_first"])?;
        let (tags, separator) = (self.tags(fields)?, self.exprs.marker(fields.text("separator")?));
        let tag = self.one_of(&tags);
        let another = self.exprs.seq([separator, tag]);
        let most = fields.flag("stop_after_first", false)?.then_some(0);
        let parts = [tag, self.exprs.repeat(another, 0, most)];
        let several = self.exprs.seq(parts);
        Ok(if fields.flag("at_least_one", false)? { several } else { self.exprs.optional(several) })
    }

    /// One token that is neither in `exclude_tokens` nor among `others`.
    pub fn other_token(&mut self, fields: Fields<'a>, others: &[Edge<'a>]) -> Result<ExprId> {
        let listed = fields.items("exclude_tokens")?.iter().map(|&at| self.token(at));
        let excluded = [listed.collect::<Result<Vec<_>>>()?, others.to_vec()].concat();
        // Each costs a pass over the vocabulary.
        self.spend(fields.at, 100_000)?;
        let name = TokenName::AnyOf(excluded.into_iter().filter_map(Edge::token_name).collect());
        Ok(self.exprs.token(TokenPattern { name, negated: true }))
    }
}
