//! Texts made of listed words alone.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::APOSTROPHES;
use crate::constraint::Constraint;
use crate::error::place::is_hidden;
use crate::error::{Kind, Result};
use crate::expr::{CharSet, ExprId, Exprs};

/// The short forms that a listed pronoun or auxiliary brings with it. `'s` goes with any word.
const CONTRACTIONS: &[(&str, &[&str])] = &[
    ("i", &["i'm", "i've", "i'll", "i'd"]),
    ("you", &["you're", "you've", "you'll", "you'd"]),
    ("he", &["he'll", "he'd"]),
    ("she", &["she'll", "she'd"]),
    ("it", &["it'll", "it'd"]),
    ("we", &["we're", "we've", "we'll", "we'd"]),
    ("they", &["they're", "they've", "they'll", "they'd"]),
    ("that", &["that'll", "that'd"]),
    ("there", &["there're", "there've", "there'll", "there'd"]),
    ("who", &["who're", "who've", "who'll", "who'd"]),
    ("what", &["what're", "what've", "what'll", "what'd"]),
    ("is", &["isn't"]),
    ("are", &["aren't"]),
    ("was", &["wasn't"]),
    ("were", &["weren't"]),
    ("do", &["don't"]),
    ("does", &["doesn't"]),
    ("did", &["didn't"]),
    ("have", &["haven't"]),
    ("has", &["hasn't"]),
    ("had", &["hadn't"]),
    ("can", &["can't"]),
    ("could", &["couldn't", "could've"]),
    ("will", &["won't"]),
    ("would", &["wouldn't", "would've"]),
    ("shall", &["shan't"]),
    ("should", &["shouldn't", "should've"]),
    ("might", &["mightn't", "might've"]),
    ("must", &["mustn't", "must've"]),
    ("need", &["needn't"]),
    ("ought", &["oughtn't"]),
];

const ROOM_FOR_CONTRACTIONS: usize = 1024;

const WIDE_PUNCTUATION: &str = "，。、！？；：（）「」『』《》〈〉【】・～\u{3000}";

#[derive(Debug, Clone, Copy)]
pub struct Options<'a> {
    /// Whether a run of ASCII digits is a word.
    pub digits: bool,
    /// What may stand between words, besides spaces and line feeds.
    pub punctuation: &'a str,
    /// Whether something must stand between two words.
    pub spaces: bool,
}

pub fn compile(words: &[impl AsRef<str>], options: Options) -> Result<Constraint> {
    let bytes = words.iter().map(|word| word.as_ref().len() + 1).sum();
    super::check_size("word list", bytes)?;
    if words.is_empty() {
        return Err(Kind::Empty.error("the word list is empty"));
    }
    if let Some(c) = options.punctuation.chars().find(|c| c.is_alphanumeric()) {
        return Err(Kind::Invalid
            .error(format!("punctuation can't hold {c:?}: letters and digits belong to words")));
    }
    let mut speller = Speller::new(words.len(), bytes);
    for (index, word) in words.iter().enumerate() {
        let word = word.as_ref().trim();
        if word.is_empty() || word.contains(is_hidden) {
            let fault = if word.is_empty() { "is blank" } else { "holds a control character" };
            return Err(
                Kind::Invalid.error(format!("word {} of the list {fault}: {word:?}", index + 1))
            );
        }
        speller.add_entry(word);
    }
    let (mut exprs, mut word) = speller.finish();
    if options.digits {
        let digit = exprs.class(CharSet::range('0', '9'));
        let number = exprs.plus(digit);
        word = exprs.alt([word, number]);
    }
    let root = match options.spaces {
        true => text_of(&mut exprs, word, options.punctuation),
        false => unspaced_text_of(&mut exprs, word, options.punctuation),
    };
    Constraint::new(exprs, root)
}

/// Words and separators in any order.
fn unspaced_text_of(exprs: &mut Exprs, word: ExprId, punctuation: &str) -> ExprId {
    let separators = punctuation.chars().chain(WIDE_PUNCTUATION.chars()).chain([' ', '\n']);
    let separator = exprs.class(separators.collect());
    // As a run, the separators keep the whole from being one loop, whose tokens are found at once.
    let pieces = [word, exprs.plus(separator)];
    let piece = exprs.alt(pieces);
    exprs.star(piece)
}

/// Words with separators between and around them.
fn text_of(exprs: &mut Exprs, word: ExprId, punctuation: &str) -> ExprId {
    let separators: CharSet = punctuation.chars().chain([' ', '\n']).collect();
    // Alone between two words these would join them, so as a gap they need company.
    let joiners: CharSet = APOSTROPHES.into_iter().chain(['-']).collect();
    let plain = exprs.class(separators.minus(&joiners));
    let joiner = exprs.class(separators.intersection(&joiners));
    let hyphen = exprs.class(separators.intersection(&CharSet::single('-')));
    let separator = exprs.class(separators);

    let joined = exprs.seq([hyphen, word]);
    let second_half = exprs.optional(joined);
    let compound = exprs.seq([word, second_half]);
    let company = exprs.plus(separator);
    let accompanied = exprs.seq([joiner, company]);
    let gap_start = exprs.alt([plain, accompanied]);

    // Every gap leads back to the first state, so the masks after a space are the same everywhere.
    let followed = exprs.seq([compound, gap_start]);
    let piece = exprs.alt([separator, followed]);
    let (pieces, last_joiner) = (exprs.star(piece), exprs.optional(joiner));
    let last_word = exprs.seq([compound, last_joiner]);
    let end = exprs.optional(last_word);
    exprs.seq([pieces, end])
}

/// Gathers every spelling of every entry, each as a sequence of expressions.
struct Speller {
    exprs: Exprs,
    /// The class of a character and its stand-in, by the two.
    classes: FxHashMap<(char, char), ExprId>,
    /// An optional `'s`, after a word in mixed case and after one in capitals.
    possessives: [ExprId; 2],
    /// Those of an ASCII character alone, and with its capital. `NOTHING` is not yet known.
    ascii_classes: [[ExprId; 2]; 128],
    /// All the spellings, one after another, and where each ends.
    parts: Vec<ExprId>,
    ends: Vec<usize>,
}

impl Speller {
    fn new(word_count: usize, bytes: usize) -> Self {
        let mut speller = Speller {
            exprs: Exprs::default(),
            classes: FxHashMap::default(),
            possessives: [ExprId::EMPTY; 2],
            ascii_classes: [[ExprId::NOTHING; 2]; 128],
            parts: Vec::with_capacity(2 * bytes + ROOM_FOR_CONTRACTIONS),
            ends: Vec::with_capacity(2 * word_count + ROOM_FOR_CONTRACTIONS),
        };
        speller.possessives = ['s', 'S'].map(|s| {
            let parts = [speller.either('\'', '\''), speller.either('s', s)];
            let ending = speller.exprs.seq(parts);
            speller.exprs.optional(ending)
        });
        speller
    }

    #[inline]
    fn either(&mut self, a: char, b: char) -> ExprId {
        let (a, b) = if APOSTROPHES.contains(&a) { APOSTROPHES.into() } else { (a, b) };
        *self
            .classes
            .entry((a, b))
            .or_insert_with(|| self.exprs.class([a, b].into_iter().collect()))
    }

    #[inline]
    fn letter(&mut self, letter: u8, may_be_capital: bool) -> ExprId {
        let [row, column] = [usize::from(letter), usize::from(may_be_capital)];
        if self.ascii_classes[row][column] == ExprId::NOTHING {
            let other = if may_be_capital { letter.to_ascii_uppercase() } else { letter };
            self.ascii_classes[row][column] = self.either(letter.into(), other.into());
        }
        self.ascii_classes[row][column]
    }

    fn chars(&mut self, text: &str) -> Vec<ExprId> {
        text.chars().map(|c| self.either(c, c)).collect()
    }

    /// `part` as listed, in lower case and capitalised.
    fn cases(&mut self, part: &str) -> SmallVec<[Vec<ExprId>; 3]> {
        let lower = part.to_lowercase();
        let mut cases: SmallVec<[_; 3]> = smallvec![self.chars(&lower)];
        if let Some(first) = lower.chars().next() {
            let mut capitals = first.to_uppercase();
            match capitals.len() {
                1 => cases[0][0] = self.either(first, capitals.next().unwrap_or(first)),
                _ => cases.push(self.chars(&format!("{capitals}{}", &lower[first.len_utf8()..]))),
            }
        }
        if part != lower {
            cases.push(self.chars(part));
        }
        cases
    }

    fn add_entry(&mut self, entry: &str) {
        match entry.bytes().all(|byte| byte.is_ascii_lowercase()) {
            true => self.add_plain_word(entry),
            false => self.add_any_entry(entry),
        }
        let contractions = CONTRACTIONS.iter().find(|(word, _)| word.eq_ignore_ascii_case(entry));
        for contraction in contractions.map_or(&[][..], |entry| entry.1) {
            let (cases, upper) = (self.cases(contraction), self.chars(&contraction.to_uppercase()));
            cases.iter().chain([&upper]).for_each(|case| self.end_spelling(case));
        }
    }

    /// As `add_any_entry`, with nothing allocated, for the lower-case words that lists are made of.
    fn add_plain_word(&mut self, word: &str) {
        for (index, byte) in word.bytes().enumerate() {
            let class = self.letter(byte, index == 0);
            self.parts.push(class);
        }
        self.end_spelling(&[self.possessives[0]]);
        for byte in word.bytes() {
            let class = self.letter(byte.to_ascii_uppercase(), false);
            self.parts.push(class);
        }
        self.end_spelling(&[self.possessives[1]]);
    }

    fn add_any_entry(&mut self, entry: &str) {
        let is_joint = |c: char| matches!(c, '-' | '.' | ' ') || APOSTROPHES.contains(&c);
        for part in entry.split_inclusive(is_joint) {
            // A list may write one joint in several ways, and each part has its own cases.
            match &self.cases(part)[..] {
                [only] => self.parts.extend(only),
                cases => {
                    let options: Vec<_> =
                        cases.iter().map(|case| self.exprs.seq(case.clone())).collect();
                    self.parts.push(self.exprs.alt(options));
                }
            }
        }
        self.end_spelling(&[self.possessives[0]]);
        let upper = self.chars(&entry.to_uppercase());
        self.parts.extend(upper);
        self.end_spelling(&[self.possessives[1]]);
    }

    fn end_spelling(&mut self, last_parts: &[ExprId]) {
        self.parts.extend_from_slice(last_parts);
        self.ends.push(self.parts.len());
    }

    fn finish(mut self) -> (Exprs, ExprId) {
        let starts = [&0].into_iter().chain(&self.ends);
        let spellings = starts.zip(&self.ends).map(|(&start, &end)| &self.parts[start..end]);
        let word = self.exprs.prefix_tree_of(spellings);
        (self.exprs, word)
    }
}

#[cfg(test)]
mod tests {
    use super::Speller;

    #[test]
    fn a_plain_word_is_spelt_as_any_entry_is() {
        let mut random = fastrand::Rng::with_seed(0);
        let [mut plainly, mut generally] = [(); 2].map(|()| Speller::new(0, 0));
        for _ in 0..500 {
            let word = String::from_iter((0..random.usize(1..9)).map(|_| random.lowercase()));
            plainly.add_plain_word(&word);
            generally.add_any_entry(&word);
        }
        let [ours, expected] = [&plainly, &generally]
            .map(|speller| Vec::from_iter(speller.parts.iter().map(|&id| &speller.exprs[id])));
        assert_eq!((ours, &plainly.ends), (expected, &generally.ends));
    }
}
