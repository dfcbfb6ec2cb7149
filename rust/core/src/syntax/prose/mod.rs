//! Whole, well-spaced sentences, with counts of words, sentences and characters.

mod reading;
mod signs;

use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::constraint::{Constraint, Expressible, Form};
use crate::error::{Kind, Result, limits};
use crate::expr::{CharSet, ExprId, Exprs};
use crate::joint::{Counter, Mark, Unit};
use reading::{Begins, Reading};
use signs::SIGNS;

/// A least, and perhaps a most.
pub type Bounds = (u32, Option<u32>);

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    pub words: Bounds,
    pub sentences: Bounds,
    pub sentence_words: Bounds,
    pub characters: Bounds,
}

impl Options {
    /// Sentences are always counted, since a text has one at least.
    fn counters(&self) -> Vec<Counter> {
        let all = [
            (Unit::Sentences, (self.sentences.0.max(1), self.sentences.1)),
            (Unit::Words, self.words),
            (Unit::SentenceWords, self.sentence_words),
            (Unit::Characters, self.characters),
        ];
        let bounded = all.into_iter().filter(|(_, bounds)| *bounds != (0, None));
        bounded.map(|(unit, (least, most))| Counter { unit, least, most }).collect()
    }

    fn check(&self) -> Result<()> {
        let named = [
            ("words", self.words, limits::PROSE_COUNT),
            ("sentences", self.sentences, limits::PROSE_COUNT),
            ("sentence_words", self.sentence_words, limits::PROSE_COUNT),
            ("characters", self.characters, limits::REPEAT_COUNT),
        ];
        for (name, (least, most), limit) in named {
            if least.max(most.unwrap_or(0)) > limit {
                return Err(Kind::Limit.error(format!("{name} is over the limit of {limit}")));
            }
            if let Some(most) = most.filter(|&most| most < least) {
                let message = format!("the least of {name}, {least}, is above its most, {most}");
                return Err(Kind::Invalid.error(message));
            }
        }
        // A search would find these out too, but only by trying every count.
        let most = |bounds: Bounds| bounds.1.map_or(u64::MAX, u64::from);
        let least = |bounds: Bounds| u64::from(bounds.0.max(1));
        let (fewest, longest) = (least(self.sentence_words), most(self.sentence_words));
        let sentences = least(self.sentences).max(least(self.words).div_ceil(longest.max(1)));
        let words = least(self.words).max(sentences * fewest);
        let clash = if longest == 0 || sentences > most(self.sentences) {
            "the sentences can't hold the words"
        } else if words > most(self.words) {
            "the words can't fill the sentences"
        } else if words + sentences > most(self.characters) {
            "the characters can't hold the words"
        } else {
            return Ok(());
        };
        Err(Kind::Empty.error(format!("no text keeps to all of these counts at once: {clash}")))
    }
}

pub fn compile(options: Options) -> Result<Constraint> {
    options.check()?;
    let counters = options.counters();
    Constraint::counted(options, marked_form(&counters)?, counters)
}

#[derive(Clone, Copy)]
enum Change {
    Add,
    Restart,
}

/// What a character does to a counter, in order.
fn changes(unit: Unit, begins: Begins) -> &'static [Change] {
    match (unit, begins) {
        (Unit::Characters, _) => &[Change::Add],
        (_, Begins::Nothing) | (Unit::Sentences, Begins::Word) => &[],
        (Unit::SentenceWords, Begins::Sentence) => &[Change::Restart, Change::Add],
        _ => &[Change::Add],
    }
}

/// The bounds stay beside the state, so one form serves all that count the same things.
fn marked_form(counters: &[Counter]) -> Result<Arc<Form>> {
    static FORMS: [OnceLock<Arc<Form>>; 8] = [const { OnceLock::new() }; 8];
    let is_counted = |unit| usize::from(counters.iter().any(|counter| counter.unit == unit));
    let slot = &FORMS[is_counted(Unit::Words)
        + 2 * is_counted(Unit::SentenceWords)
        + 4 * is_counted(Unit::Characters)];
    if let Some(known) = slot.get() {
        return Ok(known.clone());
    }
    let mut exprs = Exprs::default();
    let root = write_rules(
        &mut exprs,
        |_| true,
        |exprs, (), begins| {
            let marks = (0..).zip(counters).flat_map(|(number, counter)| {
                let mark = move |change: &Change| match change {
                    Change::Add => Mark::Count(number),
                    Change::Restart => Mark::Restart(number),
                };
                changes(counter.unit, begins).iter().map(mark)
            });
            Some(((), marks.map(|mark| mark.expr(exprs)).collect()))
        },
    );
    let form = Form::marked(exprs, root)?;
    Ok(slot.get_or_init(|| form).clone())
}

impl Expressible for Options {
    /// Each count is written out in rules of its own, and the text must satisfy them all.
    fn write(&self, exprs: &mut Exprs) -> ExprId {
        let written = |Counter { unit, least, most }| {
            if unit == Unit::Characters {
                let character = exprs.class(CharSet::any());
                return exprs.repeat(character, least, most);
            }
            let step = |count: u32, change: &Change| match (change, most) {
                (Change::Restart, _) => (count >= least).then_some(0),
                (_, None) => Some(least.min(count + 1)),
                (_, Some(most)) => (count < most).then_some(count + 1),
            };
            write_rules(
                exprs,
                |count| count >= least,
                |_, count, begins| {
                    Some((changes(unit, begins).iter().try_fold(count, step)?, Vec::new()))
                },
            )
        };
        let parts: Vec<_> = self.counters().into_iter().map(written).collect();
        exprs.and(parts)
    }
}

/// A rule for each reading, with a count beside it. `step` gives the count after a character, and
/// what is to follow that character.
fn write_rules<Count: Copy + Default + Eq + Hash>(
    exprs: &mut Exprs,
    is_enough: impl Fn(Count) -> bool,
    mut step: impl FnMut(&mut Exprs, Count, Begins) -> Option<(Count, Vec<ExprId>)>,
) -> ExprId {
    let classes: Vec<_> =
        SIGNS.iter().map(|(sign, chars)| (*sign, exprs.class(chars.clone()))).collect();
    let mut rules = IndexMap::<_, _, FxBuildHasher>::default();
    rules.insert((Reading::START, Count::default()), exprs.rule());
    let mut written = 0;
    while let Some((&(reading, count), &rule)) = rules.get_index(written) {
        // By what follows them: the classes that lead there.
        let mut ways = IndexMap::<_, Vec<_>, FxBuildHasher>::default();
        for &(sign, class) in &classes {
            if let Some((reading, begins)) = reading.then(sign)
                && let Some((count, mut rest)) = step(exprs, count, begins)
            {
                rest.push(*rules.entry((reading, count)).or_insert_with(|| exprs.rule()));
                ways.entry(rest).or_default().push(class);
            }
        }
        let mut options =
            Vec::from_iter((reading.is_whole() && is_enough(count)).then_some(ExprId::EMPTY));
        for (mut parts, classes) in ways {
            parts.insert(0, exprs.alt(classes));
            options.push(exprs.seq(parts));
        }
        let body = exprs.alt(options);
        exprs.define(rule, body);
        written += 1;
    }
    rules[0]
}
