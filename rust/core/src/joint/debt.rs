//! The required items that a text still owes, and the phrases that it is in the middle of.

use std::sync::LazyLock;

use smallvec::SmallVec;

use super::{Layout, Phrase, Solver};
use crate::automaton::Term;
use crate::error::Limited;
use crate::expr::CharSet;

/// Han and kana, which are written without spaces. The two signs are kana's long-vowel marks, which
/// Unicode files under no script.
pub(crate) static IDEOGRAPHS: LazyLock<CharSet> =
    LazyLock::new(|| CharSet::of_pattern(r"[\p{Han}\p{Hiragana}\p{Katakana}ーｰ]"));

/// Each ideograph stands at a word's edge. Variation selectors and the keycap are marks, but they
/// end emoji.
pub(crate) static WORD_CHARS: LazyLock<CharSet> = LazyLock::new(|| {
    CharSet::of_pattern(r"[\p{L}\p{M}\p{Nd}--\uFE0E\uFE0F\u20E3]").minus(&IDEOGRAPHS)
});

/// Where the text stands in its latest character.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
enum Reading {
    /// After one that is no part of a word, or at the start.
    #[default]
    Edge,
    Word,
    /// Inside one, with the bits that were read.
    Unsure {
        bits: u32,
        to_come: u8,
    },
    /// Inside one that is sure to be of a kind. Forgetting the bits keeps a search small.
    Sure {
        is_word: bool,
        to_come: u8,
    },
}

impl Reading {
    #[inline]
    fn after(self, byte: u8, is_lenient: bool) -> Reading {
        match byte {
            ..0x80 if byte.is_ascii_alphanumeric() => Reading::Word,
            ..0x80 => Reading::Edge,
            _ if is_lenient => Reading::Edge,
            _ => self.after_wide(byte),
        }
    }

    fn after_wide(self, byte: u8) -> Reading {
        let sure = |is_word, to_come| match (is_word, to_come) {
            (true, 0) => Reading::Word,
            (false, 0) => Reading::Edge,
            _ => Reading::Sure { is_word, to_come },
        };
        let (bits, to_come) = match self {
            Reading::Sure { is_word, to_come } => return sure(is_word, to_come - 1),
            Reading::Unsure { bits, to_come } => (bits << 6 | u32::from(byte & 0x3F), to_come - 1),
            // Only a debt that was taken up blindly meets the middle of a character here.
            _ if byte < 0xC0 => return Reading::Word,
            _ => {
                let length = byte.leading_ones().min(4);
                (u32::from(byte & 0x7F >> length), length as u8 - 1)
            }
        };
        let (first, last) = (bits << (6 * to_come), ((bits + 1) << (6 * to_come)) - 1);
        let ranges = WORD_CHARS.ranges();
        let next = ranges.get(ranges.partition_point(|range| u32::from(range.1) < first));
        match next.map(|range| (u32::from(range.0), u32::from(range.1))) {
            Some((start, end)) if start <= first && last <= end => sure(true, to_come),
            Some((start, _)) if start <= last => Reading::Unsure { bits, to_come },
            _ => sure(false, to_come),
        }
    }
}

/// A phrase that has begun. At `END` it is spelt, and waits for a word's edge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Thread {
    pub phrase: u32,
    pub rest: Term,
}

/// All debts that owe nothing are equal.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Debt {
    /// A bit for each item. The last word is never zero.
    owed: SmallVec<[u64; 2]>,
    pub(super) threads: SmallVec<[Thread; 2]>,
    reading: Reading,
    /// Takes every byte beyond ASCII as an edge, which can only pay more.
    is_lenient: bool,
}

impl Clone for Debt {
    #[inline]
    fn clone(&self) -> Self {
        let (owed, threads) =
            (SmallVec::from_slice(&self.owed), SmallVec::from_slice(&self.threads));
        Debt { owed, threads, ..*self }
    }
}

impl Debt {
    pub(super) fn of(items: usize) -> Self {
        let word = |first: usize| u64::MAX >> (first + 64).saturating_sub(items);
        Debt { owed: (0..items).step_by(64).map(word).collect(), ..Debt::default() }
    }

    #[inline]
    pub fn is_paid(&self) -> bool {
        self.owed.is_empty()
    }

    pub fn count(&self) -> u32 {
        self.owed.iter().map(|word| word.count_ones()).sum()
    }

    #[inline]
    fn owes(&self, item: usize) -> bool {
        self.owed.get(item / 64).is_some_and(|word| word >> (item % 64) & 1 != 0)
    }

    #[inline]
    pub fn owes_alike(&self, other: &Debt) -> bool {
        self.owed.iter().eq(&other.owed)
    }

    /// The first owed item that is not before `from`.
    #[inline]
    pub(super) fn next_item(&self, from: usize) -> Option<usize> {
        let first = self.owed.get(from / 64)? & (u64::MAX << (from % 64));
        let words = [first].into_iter().chain(self.owed[from / 64 + 1..].iter().copied());
        let (index, word) = (from / 64..).zip(words).find(|(_, word)| *word != 0)?;
        Some(index * 64 + word.trailing_zeros() as usize)
    }

    pub fn items(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(self.next_item(0), |item| self.next_item(item + 1))
    }

    pub(super) fn items_not_begun(&self, layout: &Layout) -> impl Iterator<Item = usize> {
        let item_of = |thread: &Thread| layout.phrases[thread.phrase as usize].1.item;
        self.items().filter(move |&item| self.threads.iter().all(|thread| item_of(thread) != item))
    }

    /// The owed items, but for those that wait only for a word's edge.
    pub fn items_not_spelt(&self, layout: &Layout) -> impl Iterator<Item = usize> {
        let spelt = self.threads.iter().filter(|thread| thread.rest == Term::END);
        let spelt = spelt.map(|thread| layout.phrases[thread.phrase as usize].1.item);
        self.items().filter(move |&item| spelt.clone().all(|other| other != item))
    }

    /// The same items, owed at an edge and with none begun.
    pub fn afresh(&self) -> Debt {
        Debt { owed: self.owed.clone(), ..Debt::default() }
    }

    /// The same items, owed after any text at all.
    pub fn blindly(&self) -> Debt {
        let reading = if self.is_paid() { Reading::Edge } else { Reading::Word };
        Debt { reading, ..self.afresh() }
    }

    /// Whether it is in the middle of a phrase, or at the end of one.
    pub fn has_begun(&self) -> bool {
        !self.threads.is_empty()
    }

    /// Whether no phrase can begin with the next letter.
    pub fn is_in_word(&self) -> bool {
        self.is_paid() || self.reading == Reading::Word
    }

    pub(super) fn lenient(mut self) -> Debt {
        self.is_lenient = !self.is_paid();
        if self.reading != Reading::Word {
            self.reading = Reading::Edge;
        }
        self
    }

    /// What it would be if only `item` were owed.
    pub(super) fn only(&self, item: usize, layout: &Layout) -> Debt {
        let mut debt = Debt { owed: smallvec::smallvec![0; item / 64 + 1], ..self.clone() };
        debt.owed[item / 64] = 1 << (item % 64);
        debt.threads.retain(|thread| layout.items[item].contains(&(thread.phrase as usize)));
        debt
    }

    pub(super) fn pay(&mut self, item: usize, layout: &Layout) {
        if let Some(word) = self.owed.get_mut(item / 64) {
            *word &= !(1 << (item % 64));
        }
        while self.owed.last() == Some(&0) {
            self.owed.pop();
        }
        self.threads.retain(|thread| !layout.items[item].contains(&(thread.phrase as usize)));
        if self.is_paid() {
            *self = Debt::default();
        }
    }

    /// Whether it has begun one of the first `count` items that it owes.
    pub fn has_begun_among(&self, count: usize, layout: &Layout) -> bool {
        let begun = self.threads.iter().map(|thread| layout.phrases[thread.phrase as usize].1.item);
        begun.min().is_some_and(|first| self.items().take(count).any(|item| item == first))
    }

    /// `copy` is given each term with its side.
    pub(super) fn with_terms(
        &self,
        layout: &Layout,
        mut copy: impl FnMut(usize, Term) -> Limited<Term>,
    ) -> Limited<Debt> {
        let mut debt = self.clone();
        for thread in &mut debt.threads {
            thread.rest = copy(layout.phrases[thread.phrase as usize].0, thread.rest)?;
        }
        Ok(debt)
    }
}

#[derive(Debug)]
pub(super) struct Spellings {
    pub roots: Vec<Term>,
    /// By a byte, and by whether it comes at an edge: the phrases that it begins, once known.
    begun: Vec<[Option<Box<[Thread]>>; 2]>,
}

impl Spellings {
    pub fn new(layout: &Layout, roots: &[&[Term]]) -> Self {
        let roots = roots[1 + layout.riders.len()..].concat();
        Spellings { begun: vec![[None, None]; if roots.is_empty() { 0 } else { 256 }], roots }
    }
}

impl Solver<'_> {
    #[inline]
    pub fn pay_with(&mut self, debt: &mut Debt, text: &[u8]) -> Limited<()> {
        for &byte in text {
            if debt.is_paid() {
                break;
            }
            let at_edge = debt.reading == Reading::Edge;
            debt.reading = debt.reading.after(byte, debt.is_lenient);
            let begun = &self.joint.spellings.begun[usize::from(byte)][usize::from(at_edge)];
            if !debt.threads.is_empty() || begun.as_ref().is_none_or(|begun| !begun.is_empty()) {
                self.move_threads(debt, byte, at_edge)?;
            }
        }
        Ok(())
    }

    fn move_threads(&mut self, debt: &mut Debt, byte: u8, at_edge: bool) -> Limited<()> {
        let (layout, spellings) = (&*self.joint.layout, &mut self.joint.spellings);
        let phrase = |thread: &Thread| &layout.phrases[thread.phrase as usize];
        let mut moved = |thread: Thread| {
            let side = &mut self.sides[phrase(&thread).0];
            let rest = side.next(thread.rest, byte)?;
            let rest = if side.terms.is_accepting(rest) { Term::END } else { rest };
            Ok(rest.is_live().then_some(Thread { rest, ..thread }))
        };
        let begun = match &mut spellings.begun[usize::from(byte)][usize::from(at_edge)] {
            Some(known) => known,
            unknown => {
                let all =
                    (0..).zip(&spellings.roots).map(|(phrase, &rest)| Thread { phrase, rest });
                let possible = all.filter(|thread| at_edge || !phrase(thread).1.edges.0);
                let begun = possible.filter_map(|thread| moved(thread).transpose());
                unknown.insert(begun.collect::<Limited<_>>()?)
            }
        };
        let mut paid = SmallVec::<[usize; 2]>::new();
        for thread in std::mem::take(&mut debt.threads) {
            match (thread.rest, debt.reading) {
                (Term::END, Reading::Edge) => paid.push(phrase(&thread).1.item),
                (Term::END, Reading::Word) => {}
                (Term::END, _) => debt.threads.push(thread),
                _ => debt.threads.extend(moved(thread)?),
            }
        }
        for thread in begun.iter() {
            if debt.owes(phrase(thread).1.item) && !debt.threads.contains(thread) {
                debt.threads.push(*thread);
            }
        }
        let is_done = |thread: &&Thread| thread.rest == Term::END && !phrase(thread).1.edges.1;
        paid.extend(debt.threads.iter().filter(is_done).map(|thread| phrase(thread).1.item));
        paid.into_iter().for_each(|item| debt.pay(item, layout));
        Ok(())
    }

    /// What is owed once an edge has come, or the end.
    pub fn after_edge(&self, debt: &Debt) -> Debt {
        let (mut after, layout) = (debt.afresh(), &self.joint.layout);
        for thread in debt.threads.iter().filter(|thread| thread.rest == Term::END) {
            after.pay(layout.phrases[thread.phrase as usize].1.item, layout);
        }
        after
    }

    pub(super) fn is_paid_at_end(&self, debt: &Debt) -> bool {
        debt.is_paid() || !debt.threads.is_empty() && self.after_edge(debt).is_paid()
    }

    /// The fewest bytes that pay for `item`.
    fn bytes_for(&self, debt: &Debt, item: usize) -> u32 {
        let layout = &self.joint.layout;
        let least = |phrase: usize| {
            let (side, Phrase { edges, .. }) = &layout.phrases[phrase];
            let bytes = |term| self.sides[*side].terms.shortest(term);
            let gap = u32::from(edges.0 && debt.reading == Reading::Word);
            let whole = bytes(self.joint.spellings.roots[phrase]).saturating_add(gap);
            let begun = debt.threads.iter().filter(|thread| thread.phrase as usize == phrase);
            begun.map(|thread| bytes(thread.rest)).fold(whole, u32::min)
        };
        layout.items[item].clone().map(least).min().unwrap_or(0)
    }

    /// The bytes that the owed items each still need, in all.
    pub(super) fn bytes_owed(&self, debt: &Debt) -> u64 {
        debt.items().map(|item| u64::from(self.bytes_for(debt, item))).sum()
    }

    /// So many characters are needed at least, for the first owed item alone.
    pub(super) fn characters_owed(&self, debt: &Debt) -> u32 {
        let (layout, Some(item)) = (&self.joint.layout, debt.next_item(0)) else { return 0 };
        let is_ascii = layout.phrases[layout.items[item].clone()]
            .iter()
            .all(|(_, phrase)| phrase.text.is_ascii());
        let bytes = self.bytes_for(debt, item);
        // Even such a phrase has wide spellings, whose last two bytes are one character.
        if is_ascii { bytes.saturating_sub(u32::from(debt.has_begun())) } else { bytes / 4 }
    }
}
