//! Reads a `tokenizer.json`, by doing to each token what its decoder would.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::TokenTable;
use crate::error::limits;
use crate::error::{Error, Result};

#[derive(Deserialize)]
struct Tokenizer<'a> {
    #[serde(borrow)]
    model: Model<'a>,
    decoder: Option<Decoder>,
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
}

#[derive(Deserialize)]
struct Model<'a> {
    /// A map from piece to id, or a list of pieces. Unigram lists them with their scores.
    #[serde(borrow)]
    vocab: &'a RawValue,
    unk_token: Option<String>,
    unk_id: Option<u32>,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
    content: String,
    special: bool,
}

/// The fields of all the decoders that we read.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Decoder {
    #[serde(rename = "type")]
    kind: String,
    decoders: Vec<Decoder>,
    pattern: BTreeMap<String, String>,
    content: String,
    replacement: String,
    prepend_scheme: String,
    start: usize,
    stop: usize,
}

/// What a decoder does to each token on its own.
#[derive(Default)]
struct Recipe {
    /// What to find, what to put there, and what to put there in the first token.
    replacements: Vec<(String, String, String)>,
    byte_level: bool,
    byte_fallback: bool,
    /// The tokens have been joined, so a later step would see across them.
    is_fused: bool,
    strips_space: bool,
}

fn unreadable(reason: impl std::fmt::Display) -> Error {
    Error::Vocabulary(format!("this tokenizer can't be read exactly: {reason}"))
}

impl Recipe {
    fn add(&mut self, decoder: Decoder) -> Result<()> {
        let sees_pieces = !self.is_fused && !self.byte_fallback;
        match decoder.kind.as_str() {
            "Sequence" => return decoder.decoders.into_iter().try_for_each(|step| self.add(step)),
            "Fuse" => self.is_fused = true,
            "ByteLevel" if sees_pieces => (self.byte_level, self.is_fused) = (true, true),
            "ByteFallback" if sees_pieces => self.byte_fallback = true,
            "Replace" if sees_pieces && decoder.pattern.contains_key("String") => {
                let from = decoder.pattern["String"].clone();
                self.replacements.push((from, decoder.content.clone(), decoder.content));
            }
            "Metaspace" if sees_pieces => {
                let opening = if decoder.prepend_scheme == "never" { " " } else { "" };
                self.replacements.push((decoder.replacement, " ".into(), opening.into()));
            }
            "Strip" if decoder.start + decoder.stop == 0 => {}
            "Strip"
                if self.is_fused
                    && !self.spells_openings_apart()
                    && (decoder.content.as_str(), decoder.start, decoder.stop) == (" ", 1, 0) =>
            {
                self.strips_space = true;
            }
            kind => {
                return Err(unreadable(format_args!(
                    "under its {} decoder, a token's text depends on its neighbours",
                    kind.escape_debug()
                )));
            }
        }
        Ok(())
    }

    fn spells_openings_apart(&self) -> bool {
        self.strips_space || self.replacements.iter().any(|(_, inner, opening)| inner != opening)
    }

    fn decode(&self, piece: &str, is_opening: bool) -> Vec<u8> {
        let mut piece = std::borrow::Cow::from(piece);
        for (from, inner, opening) in &self.replacements {
            piece = piece.replace(from, if is_opening { opening } else { inner }).into();
        }
        let decoded = if self.byte_level {
            piece.chars().map(byte_level_byte).collect()
        } else {
            fallback_byte(&piece).filter(|_| self.byte_fallback).map(|byte| vec![byte])
        };
        let mut bytes = decoded.unwrap_or_else(|| piece.into_owned().into_bytes());
        if is_opening && self.strips_space && bytes.first() == Some(&b' ') {
            bytes.remove(0);
        }
        bytes
    }
}

/// GPT-2 writes printable bytes as themselves, and the 68 others as U+0100 onwards.
fn byte_level_byte(c: char) -> Option<u8> {
    match u32::from(c) {
        code @ (0x21..=0x7E | 0xA1..=0xAC | 0xAE..=0xFF) => Some(code as u8),
        code @ 0x100..=0x120 => Some((code - 0x100) as u8),
        code @ 0x121..=0x142 => Some((code - 0x121 + 0x7F) as u8),
        0x143 => Some(0xAD),
        _ => None,
    }
}

fn fallback_byte(piece: &str) -> Option<u8> {
    let digits = piece.strip_prefix("<0x")?.strip_suffix('>').filter(|digits| digits.len() == 2)?;
    u8::from_str_radix(digits, 16).ok()
}

impl Model<'_> {
    fn pieces(&self) -> serde_json::Result<Vec<(String, u32)>> {
        let vocab = self.vocab.get();
        Ok(if vocab.starts_with("[\"") {
            serde_json::from_str::<Vec<String>>(vocab)?.into_iter().zip(0..).collect()
        } else if vocab.starts_with('[') {
            let scored: Vec<(String, serde::de::IgnoredAny)> = serde_json::from_str(vocab)?;
            scored.into_iter().map(|(piece, _)| piece).zip(0..).collect()
        } else {
            serde_json::from_str::<FxHashMap<String, u32>>(vocab)?.into_iter().collect()
        })
    }
}

impl TokenTable {
    /// Reads the JSON form of a Hugging Face tokenizer. `added_pieces` has, by id, the added
    /// tokens whose text the normalizer has changed.
    pub fn from_huggingface(json: &str, added_pieces: &BTreeMap<u32, String>) -> Result<Self> {
        let Tokenizer { model, decoder, added_tokens } =
            serde_json::from_str(json).map_err(unreadable)?;
        let mut recipe = Recipe::default();
        recipe.add(decoder.ok_or_else(|| unreadable("it has no decoder"))?)?;

        let is_unknown =
            |piece: &str, id| model.unk_token.as_deref() == Some(piece) || model.unk_id == Some(id);
        let pieces = model.pieces().map_err(unreadable)?;
        let listed = pieces.iter().map(|(piece, id)| (piece, *id, false));
        let added = added_tokens.iter().map(|token| {
            (added_pieces.get(&token.id).unwrap_or(&token.content), token.id, token.special)
        });
        let entries = listed.chain(added);
        let size = entries.clone().map(|(_, id, _)| id as usize + 1).max().unwrap_or(0);
        if size > limits::VOCABULARY_SIZE {
            return Err(unreadable(format_args!(
                "it has more than {} ids",
                limits::VOCABULARY_SIZE
            )));
        }
        let mut table = TokenTable {
            texts: vec![None; size],
            openings: recipe.spells_openings_apart().then(|| vec![None; size]),
            special: BTreeMap::new(),
        };
        for (piece, id, is_special) in entries {
            let is_text = !is_special && !is_unknown(piece, id);
            if !is_text {
                table.special.insert(piece.clone(), id);
            }
            table.texts[id as usize] = is_text.then(|| recipe.decode(piece, false));
            if let Some(openings) = &mut table.openings {
                openings[id as usize] = is_text.then(|| recipe.decode(piece, true));
            }
        }
        Ok(table)
    }
}
