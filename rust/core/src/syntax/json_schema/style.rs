//! The notations other than JSON in which models write a value, above all a call's arguments.

use serde::Deserialize;

/// How null, false and true are spelt.
pub(crate) type Words = [String; 3];

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Style {
    pub words: Words,
    pub quotes: Quotes,
    /// Where the members of the outermost object stand between markers, and not in braces.
    pub framing: Option<Framing>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Quotes {
    Json,
    /// Either kind, with escapes.
    Python,
    /// Lists are Python's and objects JSON, or the reverse. So both quotes and both words stand.
    Mixed,
    /// A raw string stands between two of this marker, and keys are bare.
    Marker(String),
}

/// A member is `opening`, the key, `key_closing`, and the value in the frame of its type.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Framing {
    pub opening: String,
    pub key_closing: String,
    pub frames: Vec<Frame>,
    /// If the key comes again after the frame: what follows it there.
    pub after_repeated_key: Option<String>,
    pub separator: String,
    /// Where arrays and objects are framed at every depth: what stands around an item's frame.
    pub around_items: Option<[String; 2]>,
    /// For a value that stands in a frame itself.
    pub words: Words,
    #[serde(skip)]
    pub blanks: Blanks,
}

/// Where whitespace is free.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Blanks {
    #[default]
    Nowhere,
    BetweenMembers,
    AlsoAfterKeys,
    AlsoAroundValues,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Frame {
    pub types: Vec<Type>,
    pub before: String,
    pub after: String,
    /// If a string stands here without quotes or escapes: the texts that it can't hold.
    pub stops: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Type {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

pub(super) const JSON_WORDS: [&str; 3] = ["null", "false", "true"];

impl Default for Style {
    fn default() -> Self {
        Style { words: JSON_WORDS.map(Into::into), quotes: Quotes::Json, framing: None }
    }
}

impl Style {
    /// Whether arrays and objects are framed at every depth.
    pub fn nests(&self) -> bool {
        self.framing.as_ref().is_some_and(|framing| framing.around_items.is_some())
    }

    /// Whether each value has some text, and each raw string an end.
    pub fn is_sound(&self) -> bool {
        let is_sound = |Frame { before, after, stops, .. }: &Frame| match stops {
            Some(stops) => !after.is_empty() && stops.iter().all(|stop| !stop.is_empty()),
            None => !before.is_empty() || !after.is_empty(),
        };
        self.quotes != Quotes::Marker(String::new())
            && self.framing.iter().flat_map(|framing| &framing.frames).all(is_sound)
    }
}
