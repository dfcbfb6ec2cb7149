//! Bans: any text in which some phrases and patterns don't occur.

mod disguises;
mod finder;
mod patterns;

pub use finder::Finder;

use super::json_schema::however_escaped;
use super::phrases::{Builder, Case, Match, Phrase, Spell, as_itself};
use crate::constraint::Constraint;
use crate::error::{Kind, Result};
use crate::expr::{CharSet, ExprId};
use patterns::Pattern;

const HYPHENS: [char; 8] =
    ['-', '\u{58A}', '\u{1806}', '\u{2010}', '\u{2011}', '\u{2E17}', '\u{FE63}', '\u{FF0D}'];

#[derive(Debug, Clone)]
pub struct Ban<'a> {
    pub phrases: Vec<&'a str>,
    pub mode: Match,
    pub case: Case,
    /// Whether a phrase is banned in its disguises too.
    pub is_loose: bool,
    /// Regexes that may match nowhere.
    pub patterns: Vec<&'a str>,
}

impl Ban<'_> {
    pub fn compile(&self) -> Result<Constraint> {
        self.spelt_by(self.builder(self.mode, as_itself))
    }

    /// The same ban, on what a text is once the escapes of JSON are undone.
    pub fn compile_unescaped(&self) -> Result<Constraint> {
        let mut builder = self.builder(self.mode, however_escaped);
        // Stepping over each escape whole tells `\n` from `\\n`.
        let exprs = &mut builder.exprs;
        let escape = [exprs.char('\\'), exprs.class(CharSet::any())];
        let units = [exprs.class(CharSet::single('\\').negated()), exprs.seq(escape)];
        let unit = exprs.alt(units);
        builder.leading_text = exprs.star(unit);
        self.spelt_by(builder)
    }

    fn builder(&self, mode: Match, spell: Spell) -> Builder {
        let mut builder = Builder::spelling(mode, self.case, spell);
        builder.alike.push(&HYPHENS);
        builder
    }

    fn read_phrases(&self, builder: &mut Builder) -> Result<Vec<Phrase>> {
        let mut phrases = builder.phrases(&self.phrases, self.mode)?;
        if self.is_loose {
            let mut disguises = disguises::Disguises::new(builder);
            for (phrase, text) in phrases.iter_mut().zip(&self.phrases) {
                disguises.widen(phrase, text);
            }
        }
        Ok(phrases)
    }

    fn read_patterns(&self) -> Result<Vec<Pattern>> {
        super::check_size(
            "list of patterns",
            self.patterns.iter().map(|text| text.len() + 1).sum(),
        )?;
        self.patterns.iter().enumerate().map(|(index, text)| Pattern::new(text, index)).collect()
    }

    fn spelt_by(&self, mut builder: Builder) -> Result<Constraint> {
        let phrases = self.read_phrases(&mut builder)?;
        let mut removed: Vec<ExprId> = vec![builder.containing(phrases)];
        removed.extend(self.read_patterns()?.iter().map(|pattern| pattern.anywhere(&mut builder)));
        let Builder { mut exprs, any_text, .. } = builder;
        let removed = exprs.alt(removed);
        let root = exprs.minus(any_text, removed);
        Constraint::new_or(exprs, root, |_| {
            Kind::Empty.fault("the patterns of this ban match in every text")
        })
    }
}
