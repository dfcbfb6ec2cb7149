//! The completion of each state of a driver. It is known once, for all of its combinations.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::Prices;
use crate::automaton::{Automaton, Term};
use crate::error::Limited;

pub(crate) type Text = SmallVec<[u8; 16]>;

/// The first point of a completion at which a space may come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Pause {
    pub at: u32,
    pub after_space: Term,
}

/// All that riders can see of a completion. Many states have the same one.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub text: Text,
    pub pause: Option<Pause>,
}

/// The tokens of a completion, and of its part before the pause.
#[derive(Debug, Clone, Copy)]
pub(super) struct Price {
    pub whole: u32,
    pub to_pause: u32,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Finish {
    pub shape: u32,
    pub end: Term,
}

#[derive(Debug, Default)]
pub(crate) struct Finishes {
    known: FxHashMap<Term, Finish>,
    shapes: IndexMap<Shape, Price, FxBuildHasher>,
    text_bytes: usize,
    letters: FxHashMap<Term, u32>,
}

impl Finishes {
    pub fn bytes(&self) -> usize {
        (self.known.len() + self.letters.len()) * 24 + self.shapes.len() * 72 + self.text_bytes
    }

    #[inline]
    pub(super) fn shape(&self, shape: u32) -> (&Shape, &Price) {
        self.shapes.get_index(shape as usize).expect("shapes are never dropped singly")
    }

    #[inline]
    pub fn of(
        &mut self,
        driver: &mut Automaton,
        prices: &dyn Prices,
        term: Term,
    ) -> Limited<Finish> {
        match self.known.get(&term) {
            Some(&known) => Ok(known),
            None => self.learn(driver, prices, term),
        }
    }

    /// So many ASCII letters and digits at least come after `term`, before an end or anything else.
    pub(super) fn fewest_letters(&mut self, driver: &mut Automaton, term: Term) -> Limited<u32> {
        const MOST_STATES: usize = 64;
        if let Some(&known) = self.letters.get(&term) {
            return Ok(known);
        }
        let (mut level, mut count, mut opened) = (vec![term], 0, 0);
        'levels: while opened < MOST_STATES && !level.is_empty() {
            for state in std::mem::take(&mut level) {
                let bytes = driver.first_bytes(state)?;
                if driver.terms.is_accepting(state)
                    || bytes.iter().any(|b| !b.is_ascii_alphanumeric())
                {
                    break 'levels;
                }
                for byte in bytes.iter() {
                    level.push(driver.next(state, byte)?);
                }
                opened += 1;
            }
            level.sort_unstable();
            level.dedup();
            count += 1;
        }
        self.letters.insert(term, count);
        Ok(count)
    }

    #[inline(never)]
    fn learn(
        &mut self,
        driver: &mut Automaton,
        prices: &dyn Prices,
        term: Term,
    ) -> Limited<Finish> {
        let text: Text = driver.completion_text(term)?.into();
        driver.spend(4 + text.len())?;
        let (mut end, mut pause) = (term, None);
        for at in 0..=text.len() {
            if pause.is_none() {
                let after_space = driver.next(end, b' ')?;
                pause = after_space.is_live().then_some(Pause { at: at as u32, after_space });
            }
            end = driver.run(end, text.get(at..=at).unwrap_or_default())?;
        }
        let entry = self.shapes.entry(Shape { text, pause });
        let finish = Finish { shape: entry.index() as u32, end };
        entry.or_insert_with_key(|Shape { text, pause }| {
            self.text_bytes += text.len();
            let whole = prices.tokens(text);
            let before = pause.map(|pause| &text[..pause.at as usize]);
            let before = before.filter(|before| before.len() < text.len());
            Price { whole, to_pause: before.map_or(whole, |before| prices.tokens(before)) }
        });
        self.known.insert(term, finish);
        Ok(finish)
    }
}
