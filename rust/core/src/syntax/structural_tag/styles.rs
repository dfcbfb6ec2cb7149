//! The styles that a `json_schema` format can name.

use crate::syntax::json_schema::style::{Blanks, Frame, Framing, Quotes, Style, Type};

#[rustfmt::skip]
pub(super) const NAMES: [&str; 10] = [
    "json", "qwen_xml", "minimax_xml", "minimax_m3_xml", "deepseek_xml", "deepseek_v4_1_xml",
    "glm_xml", "cohere_xml", "kimi_k3_xml", "gemma",
];

const TYPES: [Type; 7] = [
    Type::Null,
    Type::Boolean,
    Type::Integer,
    Type::Number,
    Type::String,
    Type::Array,
    Type::Object,
];

pub(super) fn named(name: &str) -> Option<Style> {
    let framing = match name {
        "json" => return Some(Style::default()),
        "gemma" => {
            return Some(Style { quotes: Quotes::Marker("<|\"|>".into()), ..Style::default() });
        }
        "qwen_xml" => Framing {
            blanks: Blanks::AlsoAroundValues,
            ..framing("<parameter=", ">", |_| "".into(), "</parameter>")
        },
        "minimax_xml" => framing("<parameter name=\"", "\">", |_| "".into(), "</parameter>"),
        "minimax_m3_xml" => Framing {
            after_repeated_key: Some(">".into()),
            around_items: Some(["]<]minimax[>[<item>".into(), "item>".into()]),
            ..framing("]<]minimax[>[<", ">", |_| "".into(), "]<]minimax[>[</")
        },
        "deepseek_xml" => deepseek("｜DSML｜parameter"),
        "deepseek_v4_1_xml" => deepseek("｜DSML｜ parameter"),
        "glm_xml" => Framing {
            blanks: Blanks::AlsoAfterKeys,
            ..framing("<arg_key>", "</arg_key>", |_| "<arg_value>".into(), "</arg_value>")
        },
        "cohere_xml" => cohere(),
        "kimi_k3_xml" => kimi(),
        _ => return None,
    };
    Some(Style { framing: Some(framing), ..Style::default() })
}

fn framing(
    opening: &str,
    key_closing: &str,
    before: impl Fn(Type) -> String,
    after: &str,
) -> Framing {
    let mut frames = Vec::<Frame>::new();
    for (kind, before) in TYPES.map(|kind| (kind, before(kind))) {
        match frames.iter_mut().find(|frame| frame.before == before) {
            Some(frame) => frame.types.push(kind),
            None => {
                let stops = Some(vec![after.into()]);
                frames.push(Frame { types: vec![kind], before, after: after.into(), stops });
            }
        }
    }
    Framing {
        opening: opening.into(),
        key_closing: key_closing.into(),
        frames,
        words: Style::default().words,
        blanks: Blanks::BetweenMembers,
        ..Framing::default()
    }
}

fn deepseek(tag: &str) -> Framing {
    let before = |kind| format!(" string=\"{}\">", kind == Type::String);
    framing(&format!("<{tag} name=\""), "\"", before, &format!("</{tag}>"))
}

fn cohere() -> Framing {
    let name = |kind| match kind {
        Type::String => "raw",
        Type::Array => "list",
        Type::Object => "dict",
        _ => "json",
    };
    let before = |kind| format!(" type=\"{}\">", name(kind));
    Framing {
        around_items: Some(["<cofl:value".into(), String::new()]),
        ..framing("<cofl:value name=\"", "\"", before, "</cofl:value>")
    }
}

fn kimi() -> Framing {
    let name = |kind| match kind {
        Type::Null => "null",
        Type::Boolean => "boolean",
        Type::Integer | Type::Number => "number",
        Type::String => "string",
        Type::Array => "array",
        Type::Object => "object",
    };
    let before = |kind| format!(" type=\"{}\"<|sep|>", name(kind));
    framing("<|open|>argument key=\"", "\"", before, "<|close|>argument<|sep|>")
}
