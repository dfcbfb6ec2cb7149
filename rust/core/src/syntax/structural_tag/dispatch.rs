//! Free text, alone or with tags that a trigger begins.

use std::mem::discriminant;

use indexmap::IndexMap;

use super::Lowering;
use super::fields::Fields;
use super::formats::{Edge, Tag};
use crate::error::{Kind, Result};
use crate::expr::ExprId;
use crate::syntax::document::At;
use crate::syntax::free_text::{FreeText, false_starts};

/// How free text and tags follow each other.
#[derive(Debug, Clone, Copy)]
struct Flow {
    /// A tag comes first.
    at_least_one: bool,
    /// Nothing follows a tag.
    stop_after_first: bool,
}

impl Flow {
    fn of_tags(fields: Fields) -> Result<Self> {
        let at_least_one = fields.flag("at_least_one", false)?;
        Ok(Flow { at_least_one, stop_after_first: fields.flag("stop_after_first", false)? })
    }

    fn of_rules(fields: Fields) -> Result<Self> {
        Ok(Flow { at_least_one: false, stop_after_first: !fields.flag("loop", true)? })
    }
}

/// What a stretch of free text can't hold.
#[derive(Debug, Default)]
struct Stops<'a> {
    strings: Vec<&'a str>,
    tokens: Vec<u32>,
}

impl<'a> Stops<'a> {
    fn new(mut strings: Vec<&'a str>, ends: &[Edge<'a>]) -> Self {
        let mut tokens = Vec::new();
        for &end in ends {
            match end {
                Edge::Marker("") => {}
                // Stretches with the same strings share their states and masks.
                Edge::Marker(text) if strings.iter().any(|string| text.contains(string)) => {}
                Edge::Marker(text) | Edge::TokenText(text) => strings.push(text),
                Edge::TokenId(token) => tokens.push(token),
            }
        }
        Stops { strings, tokens }
    }
}

impl<'a> Lowering<'a> {
    pub fn any_text(&mut self, fields: Fields<'a>, ends: &[Edge<'a>]) -> Result<ExprId> {
        if let Some(at) = fields.get("max_tokens") {
            let fault = self.source.fault(
                Kind::Unsupported,
                at,
                "can't be enforced: free text is not counted in tokens",
            );
            return Err(fault.advising(Some("use max_chars")).into());
        }
        let stops = Stops::new(fields.only(&["excludes", "max_chars"])?.markers("excludes")?, ends);
        // A turn is parsed at the first of its markers.
        let endings = match (&self.turn_style, ends) {
            (Some(_), [Edge::Marker(end)]) => self.false_starts(fields.at, &stops, end)?,
            _ => self.false_starts(fields.at, &stops, "")?,
        };
        Ok(self.free_text(&stops, &endings, fields.count("max_chars")?))
    }

    fn false_starts<'s>(&mut self, at: At, stops: &'s Stops, marker: &str) -> Result<Vec<&'s str>> {
        self.spend(at, stops.strings.iter().map(|string| string.len()).sum())?;
        false_starts(&stops.strings, marker).map_err(|error| self.within(at, error))
    }

    fn free_text(
        &mut self,
        stops: &Stops,
        endings: &[&str],
        max_characters: Option<u32>,
    ) -> ExprId {
        let barred_tokens = self.turn_style.is_none().then_some(&stops.tokens[..]);
        FreeText { excluded: &stops.strings, endings, max_characters, barred_tokens }
            .write(&mut self.exprs)
    }

    pub fn triggered_tags(&mut self, fields: Fields<'a>, ends: &[Edge<'a>]) -> Result<ExprId> {
        fields.only(&["triggers", "tags", "at_least_one", "stop_after_first", "excludes"])?;
        let tags = self.tags(fields)?;
        self.after_triggers(fields, &tags, ends)
    }

    /// The form with `structures`, which are tags around JSON.
    pub fn legacy(&mut self, fields: Fields<'a>) -> Result<ExprId> {
        let mut tags = Vec::new();
        for &at in self.source.several(fields.need("structures")?)? {
            let structure = self.source.object(at)?.only(&["begin", "schema", "end"])?;
            let parts =
                [self.schema(structure, "schema")?, self.exprs.marker(structure.text("end")?)];
            tags.push(Tag {
                at,
                begin: Edge::Marker(structure.text("begin")?),
                rest: self.exprs.seq(parts),
            });
        }
        self.after_triggers(fields, &tags, &[])
    }

    fn after_triggers(
        &mut self,
        fields: Fields<'a>,
        tags: &[Tag<'a>],
        ends: &[Edge<'a>],
    ) -> Result<ExprId> {
        self.source.several(fields.need("triggers")?)?;
        let triggers = fields.markers("triggers")?;
        self.spend(fields.at, triggers.len() * tags.len())?;
        let mut triggered = Vec::new();
        for &tag in tags {
            let Edge::Marker(begin) = tag.begin else {
                return self
                    .source
                    .invalid(tag.at, "begins with a token, which needs token_triggered_tags");
            };
            let starting = triggers.iter().filter(|trigger| begin.starts_with(**trigger));
            let Some(trigger) = starting.min_by_key(|trigger| trigger.len()) else {
                return self.source.invalid(tag.at, "has a begin that no trigger starts");
            };
            triggered.push((*trigger, tag));
        }
        let stops = Stops::new([triggers, fields.markers("excludes")?].concat(), ends);
        self.among_text(fields.at, &stops, &triggered, Flow::of_tags(fields)?)
    }

    pub fn dispatch(&mut self, fields: Fields<'a>) -> Result<ExprId> {
        let (mut strings, mut triggered) =
            (fields.only(&["rules", "loop", "excludes"])?.markers("excludes")?, Vec::new());
        for (at, rest) in self.rules(fields)? {
            let pattern = self.source.marker(at)?;
            strings.push(pattern);
            triggered.push((pattern, Tag { at, begin: Edge::Marker(pattern), rest }));
        }
        self.among_text(fields.at, &Stops::new(strings, &[]), &triggered, Flow::of_rules(fields)?)
    }

    /// The place of each pattern, and its format.
    fn rules(&mut self, fields: Fields<'a>) -> Result<Vec<(At, ExprId)>> {
        let (source, rules) = (self.source, self.source.several(fields.need("rules")?)?);
        let rule = |&at: &At| match *source.list(at)? {
            [pattern, format] => Ok((pattern, self.format(format, &[])?)),
            _ => source.invalid(at, "must be a pair of a pattern and a format"),
        };
        rules.iter().map(rule).collect()
    }

    /// `tags` are each paired with their trigger.
    fn among_text(
        &mut self,
        at: At,
        stops: &Stops,
        tags: &[(&str, Tag<'a>)],
        flow: Flow,
    ) -> Result<ExprId> {
        let (mut by_trigger, mut by_endings) =
            (IndexMap::<_, Vec<_>>::new(), IndexMap::<_, Vec<_>>::new());
        tags.iter().for_each(|&(trigger, tag)| by_trigger.entry(trigger).or_default().push(tag));
        for (trigger, tags) in by_trigger {
            by_endings.entry(self.false_starts(at, stops, trigger)?).or_default().extend(tags);
        }
        let (mut alone, mut after_text) = (Vec::new(), Vec::new());
        for (endings, tags) in by_endings {
            let (text, tag) = (self.free_text(stops, &endings, None), self.one_of(&tags));
            alone.push(tag);
            after_text.push(self.exprs.seq([text, tag]));
        }
        let parts =
            [self.free_text(stops, &[], None), self.exprs.alt(alone), self.exprs.alt(after_text)];
        Ok(self.flowing(parts, flow))
    }

    fn flowing(&mut self, [text, tag, text_and_tag]: [ExprId; 3], flow: Flow) -> ExprId {
        let exprs = &mut self.exprs;
        if flow.stop_after_first {
            return if flow.at_least_one { tag } else { exprs.alt([text, text_and_tag]) };
        }
        let first = if flow.at_least_one { tag } else { ExprId::EMPTY };
        let parts = [first, exprs.star(text_and_tag), text];
        exprs.seq(parts)
    }

    pub fn token_triggered_tags(
        &mut self,
        fields: Fields<'a>,
        ends: &[Edge<'a>],
    ) -> Result<ExprId> {
        fields.only(&[
            "trigger_tokens",
            "tags",
            "exclude_tokens",
            "at_least_one",
            "stop_after_first",
        ])?;
        let triggers = self.source.several(fields.need("trigger_tokens")?)?;
        let triggers: Vec<_> = triggers.iter().map(|&at| self.token(at)).collect::<Result<_>>()?;
        let tags = self.tags(fields)?;
        self.spend(fields.at, triggers.len() * tags.len())?;
        for Tag { at, begin, .. } in &tags {
            // Only a vocabulary can tell whether an id and a text are the same token.
            let may_start =
                |trigger: &Edge| trigger == begin || discriminant(trigger) != discriminant(begin);
            if matches!(begin, Edge::Marker(_)) {
                return self
                    .source
                    .invalid(*at, "needs a token format as its begin, under trigger_tokens");
            } else if !triggers.iter().any(may_start) {
                return self.source.invalid(*at, "has a begin that is no trigger");
            }
        }
        self.among_tokens(fields, &tags, &[&triggers, ends].concat(), Flow::of_tags(fields)?)
    }

    pub fn token_dispatch(&mut self, fields: Fields<'a>) -> Result<ExprId> {
        let rules = self.rules(fields.only(&["rules", "loop", "exclude_tokens"])?)?;
        let tag = |(at, rest)| Ok(Tag { at, begin: self.token(at)?, rest });
        let tags: Vec<_> = rules.into_iter().map(tag).collect::<Result<_>>()?;
        self.among_tokens(fields, &tags, &[], Flow::of_rules(fields)?)
    }

    fn among_tokens(
        &mut self,
        fields: Fields<'a>,
        tags: &[Tag<'a>],
        others: &[Edge<'a>],
        flow: Flow,
    ) -> Result<ExprId> {
        let stops = Vec::from_iter(tags.iter().map(|tag| tag.begin).chain(others.iter().copied()));
        let token = self.other_token(fields, &stops)?;
        let (text, tag) = (self.exprs.star(token), self.one_of(tags));
        let text_and_tag = self.exprs.seq([text, tag]);
        Ok(self.flowing([text, tag, text_and_tag], flow))
    }
}
