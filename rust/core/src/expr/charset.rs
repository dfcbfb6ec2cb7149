//! Sets of characters.

use std::fmt;

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::error::place::is_hidden;

/// A set of Unicode scalar values, as sorted, disjoint, inclusive ranges.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Default)]
pub(crate) struct CharSet(SmallVec<[(char, char); 2]>);

impl CharSet {
    pub fn any() -> Self {
        Self::range('\0', char::MAX)
    }

    pub fn single(c: char) -> Self {
        Self::range(c, c)
    }

    pub fn range(first: char, last: char) -> Self {
        CharSet(SmallVec::from_slice(&[(first, last)]))
    }

    pub fn from_ranges(ranges: impl IntoIterator<Item = (char, char)>) -> Self {
        let ranges = ranges.into_iter().map(|(first, last)| ClassUnicodeRange::new(first, last));
        Self::from(&ClassUnicode::new(ranges))
    }

    /// The set that `pattern`, one of our own, spells as a class.
    pub fn of_pattern(pattern: &str) -> Self {
        match regex_syntax::parse(pattern).as_ref().map(|hir| hir.kind()) {
            Ok(HirKind::Class(Class::Unicode(class))) => class.into(),
            _ => unreachable!("the pattern is a class"),
        }
    }

    /// The characters among these ranges of code points, which may be reversed or out of range.
    pub fn from_code_points(ranges: impl IntoIterator<Item = (u32, u32)>) -> Self {
        Self::from_ranges(ranges.into_iter().flat_map(|(first, last)| {
            [(first, last.min(0xD7FF)), (first.max(0xE000), last.min(char::MAX.into()))]
                .into_iter()
                .filter(|(first, last)| first <= last)
                .filter_map(|(first, last)| char::from_u32(first).zip(char::from_u32(last)))
        }))
    }

    pub fn ranges(&self) -> &[(char, char)] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_ascii(&self) -> bool {
        self.0.last().is_none_or(|(_, last)| last.is_ascii())
    }

    /// The least character beyond ASCII of each group that `sets` can't tell apart.
    pub fn examples_beyond_ascii(sets: &[&CharSet]) -> Vec<char> {
        let ranges = sets.iter().flat_map(|set| set.ranges());
        let cuts = ranges.flat_map(|&(first, last)| [Some(first), (last..=char::MAX).nth(1)]);
        let mut starts: Vec<char> = cuts.flatten().filter(|c| !c.is_ascii()).collect();
        starts.push('\u{80}');
        starts.sort_unstable();
        starts.dedup();
        let mut memberships = vec![SmallVec::<[usize; 4]>::new(); starts.len()];
        for (index, set) in sets.iter().enumerate() {
            for (first, last) in set.ranges() {
                let covered =
                    starts.partition_point(|c| c < first)..starts.partition_point(|c| c <= last);
                memberships[covered].iter_mut().for_each(|sets| sets.push(index));
            }
        }
        let mut seen = FxHashSet::default();
        starts.into_iter().zip(&memberships).filter(|s| seen.insert(s.1)).map(|s| s.0).collect()
    }

    pub fn contains(&self, c: char) -> bool {
        let after = self.0.partition_point(|&(_, last)| last < c);
        self.0.get(after).is_some_and(|&(first, _)| first <= c)
    }

    pub fn negated(&self) -> Self {
        Self::any().minus(self)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        if let [(first, last)] = self.0[..]
            && first == last
        {
            return if other.contains(first) { self.clone() } else { Self::default() };
        }
        self.edited(|class| class.intersect(&other.to_class()))
    }

    pub fn union(&self, other: &Self) -> Self {
        self.edited(|class| class.union(&other.to_class()))
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.edited(|class| class.difference(&other.to_class()))
    }

    /// The set with every character that simple case folding makes equal to a member.
    pub fn in_any_case(&self) -> Self {
        self.edited(ClassUnicode::case_fold_simple)
    }

    fn edited(&self, edit: impl FnOnce(&mut ClassUnicode)) -> Self {
        let mut class = self.to_class();
        edit(&mut class);
        Self::from(&class)
    }

    fn to_class(&self) -> ClassUnicode {
        ClassUnicode::new(self.0.iter().map(|&(first, last)| ClassUnicodeRange::new(first, last)))
    }
}

impl From<&ClassUnicode> for CharSet {
    fn from(class: &ClassUnicode) -> Self {
        CharSet(class.iter().map(|range| (range.start(), range.end())).collect())
    }
}

impl FromIterator<char> for CharSet {
    fn from_iter<I: IntoIterator<Item = char>>(chars: I) -> Self {
        Self::from_ranges(chars.into_iter().map(|c| (c, c)))
    }
}

/// Shows the set as a GBNF class, cut short if it is long.
impl fmt::Display for CharSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN: usize = 32;
        let others = self.negated();
        if others.is_empty() {
            return f.write_str("any character");
        }
        let (opening, listed) =
            if self.contains(char::MAX) { ("[^", &others) } else { ("[", self) };
        f.write_str(opening)?;
        for &(first, last) in listed.0.iter().take(SHOWN) {
            write_member(f, first)?;
            if u32::from(last) > u32::from(first) + 1 {
                f.write_str("-")?;
            }
            if last != first {
                write_member(f, last)?;
            }
        }
        f.write_str(if listed.0.len() > SHOWN { "...]" } else { "]" })
    }
}

fn write_member(f: &mut fmt::Formatter, c: char) -> fmt::Result {
    match c {
        '\\' | ']' | '-' | '^' => write!(f, "\\{c}"),
        '\n' | '\r' | '\t' => write!(f, "{}", c.escape_default()),
        c if is_hidden(c) && c <= '\u{FF}' => write!(f, "\\x{:02X}", u32::from(c)),
        c if is_hidden(c) => write!(f, "\\u{:04X}", u32::from(c)),
        c => write!(f, "{c}"),
    }
}
