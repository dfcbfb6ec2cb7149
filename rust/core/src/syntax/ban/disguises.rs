//! The other ways to write a phrase that a reader still takes for it. The data is Unicode's.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use crate::expr::{CharSet, ExprId};
use crate::joint::WORD_CHARS;
use crate::syntax::phrases::{Builder, Case, Phrase, WHITESPACE};

/// The marks that any script may take. Those that voice a kana make another letter.
static ACCENTS: LazyLock<CharSet> =
    LazyLock::new(|| CharSet::of_pattern(r"[\p{sc=Inherited}&&\p{M}--\u3099\u309A]"));
/// Invisible characters, and Markdown's emphasis.
static UNREAD: LazyLock<CharSet> =
    LazyLock::new(|| CharSet::of_pattern(r"[\p{Default_Ignorable_Code_Point}*_~`]"));

/// The characters that don't look just like themselves, by how they look.
static BY_LOOK: LazyLock<FxHashMap<String, Vec<char>>> = LazyLock::new(|| {
    let mut by_look = FxHashMap::<_, Vec<_>>::default();
    let candidates = CharSet::of_pattern(
        r"[\p{Assigned}--\p{Co}--\uAC00-\uD7A3--\x{20000}-\x{2F7FF}--\x{30000}-\x{10FFFF}]",
    );
    for c in candidates.ranges().iter().flat_map(|&(first, last)| first..=last) {
        let own = String::from(c);
        // A wide or a styled letter is read as its plain one, whatever else it resembles.
        let mut looks = vec![look(&own), look(&String::from_iter(own.nfkd()))];
        looks.dedup();
        looks
            .into_iter()
            .filter(|look| *look != own)
            .for_each(|look| by_look.entry(look).or_default().push(c));
    }
    by_look
});

fn without_accents(chars: impl Iterator<Item = char>) -> String {
    chars.nfd().filter(|&c| !ACCENTS.contains(c)).nfc().collect()
}

fn look(text: &str) -> String {
    without_accents(unicode_security::skeleton(&without_accents(text.chars())))
}

/// The single characters that can pass for `text`.
fn look_alikes(text: &str) -> impl Iterator<Item = char> {
    let look = look(text);
    let itself = look.parse().ok();
    BY_LOOK.get(&look).into_iter().flatten().copied().chain(itself)
}

pub(super) struct Disguises<'a> {
    builder: &'a mut Builder,
    /// What may stand between two letters, between two words, and after the last letter.
    gap: ExprId,
    spaces: ExprId,
    ending: ExprId,
    letters: FxHashMap<String, ExprId>,
}

impl<'a> Disguises<'a> {
    pub fn new(builder: &'a mut Builder) -> Self {
        let unread = UNREAD.union(&ACCENTS);
        let mut run = |set: &CharSet| {
            let one = (builder.spell)(&mut builder.exprs, set);
            builder.exprs.star(one)
        };
        let (gap, wide_gap) = (run(&unread), run(&unread.union(&WHITESPACE)));
        let ending = run(&unread.intersection(&WORD_CHARS));
        let space = (builder.spell)(&mut builder.exprs, &WHITESPACE);
        let spaces = builder.exprs.seq([gap, space, wide_gap]);
        Disguises { builder, gap, spaces, ending, letters: FxHashMap::default() }
    }

    /// Makes `phrase`, which was read from `text`, match its disguises too.
    pub fn widen(&mut self, phrase: &mut Phrase, text: &str) {
        // Character by character, so that a decomposed kana or syllable stays decomposed.
        let plain = String::from_iter(text.chars().map(|c| without_accents(c.nfkd())));
        let mut parts = Vec::new();
        for word in plain.split_whitespace() {
            parts.extend((!parts.is_empty()).then_some(self.spaces));
            let mut rest = &Vec::from_iter(word.chars())[..];
            while !rest.is_empty() {
                let (part, length) = self.opening(rest);
                rest = &rest[length..];
                parts.extend([part].into_iter().chain((!rest.is_empty()).then_some(self.gap)));
            }
        }
        // A phrase of accents alone stays as it is. So does a sign such as `™`, beside its letters.
        if parts.is_empty() {
            return;
        }
        parts.extend(phrase.edges.1.then_some(self.ending));
        if text.chars().any(|c| without_accents(c.nfkd()).chars().count() > 1) {
            let options = [&parts, &phrase.parts].map(|parts| self.builder.exprs.seq(&parts[..]));
            parts = vec![self.builder.exprs.alt(options)];
        }
        phrase.parts = parts;
    }

    /// The first letter of `word`, or those that a ligature can stand for, and how many they are.
    fn opening(&mut self, word: &[char]) -> (ExprId, usize) {
        let joined = word.get(..2).map_or(ExprId::NOTHING, |pair| self.one_for(pair));
        let first = self.one_for(&word[..1]);
        if joined == ExprId::NOTHING {
            return (first, 1);
        }
        let apart = [first, self.gap, self.one_for(&word[1..2])];
        let apart = self.builder.exprs.seq(apart);
        (self.builder.exprs.alt([apart, joined]), 2)
    }

    /// One character that passes for `letters`.
    fn one_for(&mut self, letters: &[char]) -> ExprId {
        let builder = &mut *self.builder;
        *self.letters.entry(String::from_iter(letters)).or_insert_with_key(|text| {
            let plain =
                if let [only] = *letters { builder.spellings(only) } else { CharSet::default() };
            let mut forms =
                Vec::from_iter(plain.ranges().iter().flat_map(|&(a, b)| a..=b).map(String::from));
            forms.push(text.clone());
            if builder.case == Case::Any {
                forms.extend([text.to_lowercase(), text.to_uppercase()]);
            }
            let alike = CharSet::from_iter(forms.iter().flat_map(|form| look_alikes(form)));
            // `l` and `m` resemble `I` and `rn`, but ordinary words are told apart by them.
            let alike = alike.minus(&CharSet::range('a', 'z'));
            (builder.spell)(&mut builder.exprs, &alike.union(&plain))
        })
    }
}
