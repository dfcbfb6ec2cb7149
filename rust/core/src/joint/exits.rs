//! The two ways out of a pair: straight to an end, or on to the next gap between words.
//!
//! Nearly always the driver's own completion serves for both, with the riders' ending after it.
//! That is known once for a driver, so a new combination only runs its riders over a few bytes.

use super::finishes::{Finish, Text};
use super::legs::{Leg, LegId};
use super::{Counts, Debt, Effect, Pair, Place, RiderState, Solver};
use crate::automaton::Term;
use crate::error::Limited;

/// What the riders need in order to end, from where the driver could.
#[derive(Debug, Clone)]
pub(super) struct Ending {
    pub text: Text,
    tokens: u32,
    /// With what the end itself counts.
    effect: Effect,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Exits {
    pub ending: LegId,
    /// To a gap, from a pair that isn't at one.
    pub onward: Option<LegId>,
}

/// The way to a gap. Many pairs reach the same one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Hop {
    pub gap: Pair,
    pub effect: Effect,
    pub tokens: u32,
    /// Whether it ends in a space, which is left for the next token to spell.
    pub is_spaced: bool,
}

impl Hop {
    /// One that costs and counts nothing.
    pub fn to(gap: Pair, is_spaced: bool) -> Self {
        Hop { gap, effect: Effect::NONE, tokens: 0, is_spaced }
    }
}

/// What the exits of a pair cost, without their texts. It is equal for many pairs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Outlook {
    pub ending_effect: Effect,
    pub ending_tokens: u32,
    pub onward: Option<Hop>,
    /// The ending and a space, where counts start afresh in each sentence.
    pub after_break: Option<Hop>,
}

impl Solver<'_> {
    /// `None` means that the sides can't end together, whatever the counts.
    #[inline]
    pub fn outlook(&mut self, pair: Pair) -> Limited<Option<Outlook>> {
        match self.usual_outlook(pair)? {
            None => self.unusual_outlook(pair),
            usual => Ok(usual),
        }
    }

    fn stay(&self, gap: Pair) -> Option<Hop> {
        self.is_at_gap(gap.riders).then(|| Hop::to(gap, false))
    }

    #[inline]
    pub fn finish(&mut self, term: Term) -> Limited<Finish> {
        self.finishes.of(self.sides[0], self.prices, term)
    }

    fn usual_outlook(&mut self, pair: Pair) -> Limited<Option<Outlook>> {
        let Finish { shape, end } = self.finish(pair.driver)?;
        let Some((outlook, finished)) =
            self.outlook_by_shape(pair.riders, shape, self.stay(pair))?
        else {
            return Ok(None);
        };
        let ending = self.ending_text(finished);
        Ok(self.takes_ending(end, &ending)?.then_some(outlook))
    }

    /// Whether the driver accepts `ending` after `end`, and then leads on as it does from its start.
    pub fn takes_ending(&mut self, end: Term, ending: &[u8]) -> Limited<bool> {
        let ended = self.sides[0].run(end, ending)?;
        Ok(self.sides[0].terms.is_accepting(ended)
            && (!self.minds_breaks()
                || self.sides[0].next(ended, b' ')? == self.driver_after_break(ending)?))
    }

    pub fn minds_breaks(&self) -> bool {
        self.joint.layout.needs_breaks()
    }

    fn driver_after_break(&mut self, ending: &[u8]) -> Limited<Term> {
        let ended = self.sides[0].run(self.joint.roots[0], ending)?;
        self.sides[0].next(ended, b' ')
    }

    fn break_hop(&mut self, moved: (RiderState, Effect), tokens: u32) -> Limited<Option<Hop>> {
        let ending = self.ending_text(moved.0);
        let driver = self.driver_after_break(&ending)?;
        let Some(ended) = self.run_riders(moved, &ending)?.filter(|_| driver.is_live()) else {
            return Ok(None);
        };
        let hop = |(riders, effect)| Hop {
            gap: Pair { driver, riders },
            effect,
            tokens,
            is_spaced: true,
        };
        Ok(self.run_riders(ended, b" ")?.map(hop))
    }

    /// The outlook of any pair whose driver has a finish of this shape, and the riders' state after
    /// that finish. It holds if the driver then takes the `ending_text` of that state.
    #[inline]
    pub fn outlook_by_shape(
        &mut self,
        riders: RiderState,
        shape: u32,
        mut onward: Option<Hop>,
    ) -> Limited<Option<(Outlook, RiderState)>> {
        let (shape, &price) = self.finishes.shape(shape);
        let (text, pause) = (Text::from_slice(&shape.text), shape.pause);
        let (before, after) = text.split_at(pause.map_or(0, |pause| pause.at as usize));
        let Some(paused) = self.run_riders((riders, Effect::NONE), before)? else {
            return Ok(None);
        };
        if let (None, Some(pause)) = (onward, pause) {
            onward = self.run_riders(paused, b" ")?.map(|(riders, effect)| {
                let gap = Pair { driver: pause.after_space, riders };
                Hop { gap, effect, tokens: price.to_pause, is_spaced: true }
            });
        }
        let (Some((finished, effect)), Some(_)) = (self.run_riders(paused, after)?, onward) else {
            return Ok(None);
        };
        let Some(ending) = self.ending(finished)? else { return Ok(None) };
        let (ending_tokens, more) = (price.whole + ending.tokens, ending.effect);
        let after_break =
            self.minds_breaks().then(|| self.break_hop((finished, effect), ending_tokens));
        let (ending_effect, after_break) =
            (self.sum(effect, more), after_break.transpose()?.flatten());
        Ok(Some((Outlook { ending_effect, ending_tokens, onward, after_break }, finished)))
    }

    pub fn ending_text(&self, finished: RiderState) -> Text {
        let ending = self.crew.endings.get(&finished).and_then(Option::as_ref);
        ending.map(|ending| Text::from_slice(&ending.text)).unwrap_or_default()
    }

    #[inline(never)]
    fn unusual_outlook(&mut self, pair: Pair) -> Limited<Option<Outlook>> {
        let Some(exits) = self.exits(pair)? else { return Ok(None) };
        let legs = &self.joint.legs;
        let hop = |leg: &Leg| Hop {
            gap: leg.to,
            effect: leg.effect,
            tokens: leg.tokens(false),
            is_spaced: true,
        };
        let onward = self.stay(pair).or(exits.onward.map(|leg| hop(&legs[leg])));
        let ending = &legs[exits.ending];
        let (ending_tokens, at_end) =
            (ending.tokens(false), self.crew.riders.facts(ending.to.riders).at_end);
        let ending_effect = self.sum(ending.effect, at_end);
        Ok(Some(Outlook { ending_effect, ending_tokens, onward, after_break: None }))
    }

    #[inline]
    fn ending(&mut self, riders: RiderState) -> Limited<Option<&Ending>> {
        if !self.crew.endings.contains_key(&riders) {
            let ending = self.find_ending(riders)?;
            self.crew.endings.insert(riders, ending);
        }
        Ok(self.crew.endings[&riders].as_ref())
    }

    #[cold]
    fn find_ending(&mut self, riders: RiderState) -> Limited<Option<Ending>> {
        // A driver that may end at its start, as a word list may, shows which endings it takes.
        let root = self.joint.roots[0];
        let driver = if self.driver().terms.is_accepting(root) { root } else { Term::DEAD };
        let Some(text) = self.nearby_end(Pair { driver, riders })? else { return Ok(None) };
        let Some((end, effect)) = self.run_riders((riders, Effect::NONE), &text)? else {
            return Ok(None);
        };
        let effect = self.sum(effect, self.crew.riders.facts(end).at_end);
        Ok(Some(Ending { tokens: self.prices.tokens(&text), text: text.into(), effect }))
    }

    /// The exits with their texts. They cost no more than the outlook says.
    pub(super) fn exits(&mut self, pair: Pair) -> Limited<Option<Exits>> {
        if let Some(&known) = self.joint.legs.exits.get(&pair) {
            return Ok(known);
        }
        let text = match self.usual_ending(pair)? {
            None => self.unusual_ending(pair)?,
            usual => usual,
        };
        let exits = text.map(|text| self.exits_along(pair, &text)).transpose()?.flatten();
        self.joint.legs.bytes += 32;
        self.joint.legs.exits.insert(pair, exits);
        Ok(exits)
    }

    fn unusual_ending(&mut self, pair: Pair) -> Limited<Option<Text>> {
        if let Some(known) = self.crew.unusual_endings.get(&pair) {
            return Ok(known.clone());
        }
        let text =
            self.search(&Place { pair, counts: Counts::default(), debt: Debt::default() })?;
        Ok(self.crew.unusual_endings.entry(pair).or_insert(text.map(Text::from_vec)).clone())
    }

    fn usual_ending(&mut self, pair: Pair) -> Limited<Option<Text>> {
        let shape = self.finish(pair.driver)?.shape;
        let mut text = Text::from_slice(&self.finishes.shape(shape).0.text);
        let Some((finished, _)) = self.run_pair(pair, &text)? else { return Ok(None) };
        let Some(ending) = self.ending(finished.riders)?.cloned() else { return Ok(None) };
        let ended = self.run_pair(finished, &ending.text)?;
        text.extend(ending.text);
        Ok(ended.is_some_and(|(end, _)| self.pair_accepts(end)).then_some(text))
    }

    fn exits_along(&mut self, pair: Pair, text: &[u8]) -> Limited<Option<Exits>> {
        let (mut onward, mut here) = (None, pair);
        let points = if self.stay(pair).is_some() { 0 } else { text.len() + 1 };
        for at in 0..points {
            if self.step_pair(here, b' ')?.is_some() {
                onward = self.leg(pair, &text[..at], true)?;
                break;
            }
            let next = self.run_pair(here, text.get(at..=at).unwrap_or_default())?;
            here = next.map_or(here, |next| next.0);
        }
        Ok(self.leg(pair, text, false)?.map(|ending| Exits { ending, onward }))
    }

    /// The text that the outlook of `pair` stands for: its ending, or its way to a gap.
    pub fn exit_text(&mut self, pair: Pair, is_onward: bool) -> Limited<Vec<u8>> {
        let exits = self.exits(pair)?;
        let leg = exits.and_then(|exits| if is_onward { exits.onward } else { Some(exits.ending) });
        Ok(leg.map(|leg| self.joint.legs[leg].text.to_vec()).unwrap_or_default())
    }
}
