//! Legs: the short texts that plans are made of. Each is found once, for the pair that it leaves.

use std::ops::Index;

use rustc_hash::{FxHashMap, FxHashSet};

use super::debt::Thread;
use super::exits::Exits;
use super::search::by_preference;
use super::{Effect, Pair, Solver};
use crate::automaton::Term;
use crate::error::Limited;
use crate::expr::ByteSet;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct LegId(u32);

#[derive(Debug)]
pub(super) struct Leg {
    pub text: Box<[u8]>,
    pub to: Pair,
    pub effect: Effect,
    /// Whether its last byte is a space that is left for the next leg's first token.
    pub is_spaced: bool,
    /// Alone, and after such a space.
    tokens: [u32; 2],
}

impl Leg {
    #[inline]
    pub fn tokens(&self, after_space: bool) -> u32 {
        self.tokens[usize::from(after_space)]
    }

    /// Whether a word that comes just before it is whole.
    #[inline]
    pub fn begins_at_edge(&self) -> bool {
        self.text.first().is_none_or(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric())
    }
}

/// A word that only takes up room.
#[derive(Debug, Clone, Copy)]
pub(super) struct Filler {
    pub word: LegId,
    /// The word and a space, if those lead back to where they began.
    pub round: Option<LegId>,
}

pub(super) const FILLER_KINDS: usize = 3;

#[derive(Debug, Default)]
pub(super) struct Legs {
    all: Vec<Leg>,
    pub bytes: usize,
    pub exits: FxHashMap<Pair, Option<Exits>>,
    phrases: FxHashMap<(Pair, Thread), Option<LegId>>,
    breaks: FxHashMap<Pair, Option<LegId>>,
    unspaced_words: FxHashMap<(Pair, bool), Option<LegId>>,
    paddings: FxHashMap<Pair, Option<Filler>>,
    fillers: FxHashMap<(Pair, usize), Option<Filler>>,
}

impl Index<LegId> for Legs {
    type Output = Leg;

    #[inline]
    fn index(&self, id: LegId) -> &Leg {
        &self.all[id.0 as usize]
    }
}

impl Solver<'_> {
    /// The leg of `text`, with a space after it if `is_spaced`, where the sides allow that.
    pub(super) fn leg(
        &mut self,
        from: Pair,
        text: &[u8],
        is_spaced: bool,
    ) -> Limited<Option<LegId>> {
        self.driver().spend(8 + text.len())?;
        let whole = [text, if is_spaced { b" " } else { b"" }].concat();
        let Some((to, effect)) = self.run_pair(from, &whole)? else { return Ok(None) };
        let alone = self.prices.tokens(text);
        let after_space = match self.crew.riders.facts(from.riders).at_gap {
            true => self.prices.tokens(&[b" ", text].concat()),
            false => alone.saturating_add(1),
        };
        let legs = &mut self.joint.legs;
        legs.bytes += 96 + whole.len();
        legs.all.push(Leg {
            text: whole.into(),
            to,
            effect,
            is_spaced,
            tokens: [alone, after_space],
        });
        Ok(Some(LegId(legs.all.len() as u32 - 1)))
    }

    /// An ending and a space, as between two sentences.
    pub(super) fn break_leg(&mut self, from: Pair, exits: Exits) -> Limited<Option<LegId>> {
        if let Some(&known) = self.joint.legs.breaks.get(&from) {
            return Ok(known);
        }
        let legs = &self.joint.legs;
        let ending = legs[exits.ending].text.clone();
        let is_new = exits.onward.is_none_or(|onward| legs[onward].text.len() <= ending.len());
        let leg = if is_new { self.leg(from, &ending, true)? } else { None };
        self.joint.legs.breaks.insert(from, leg);
        Ok(leg)
    }

    /// The rest of a phrase, in a spelling that the sides allow.
    #[inline]
    pub(super) fn phrase_leg(&mut self, from: Pair, thread: Thread) -> Limited<Option<LegId>> {
        match self.joint.legs.phrases.get(&(from, thread)) {
            Some(&known) => Ok(known),
            None => self.learn_phrase_leg(from, thread),
        }
    }

    #[cold]
    fn learn_phrase_leg(&mut self, from: Pair, thread: Thread) -> Limited<Option<LegId>> {
        let phrase = self.joint.layout.phrases[thread.phrase as usize].1.clone();
        let is_whole = thread.rest == self.joint.spellings.roots[thread.phrase as usize];
        let mut found = Vec::new();
        // A name takes the fewest tokens as it was listed, and any other word in lower case.
        if is_whole
            && let Some((end, _)) = self.run_pair(from, phrase.text.as_bytes())?
            && self.can_close(end, phrase.edges.1)?
        {
            found.extend(self.leg(from, phrase.text.as_bytes(), false)?);
        }
        if (found.is_empty() || phrase.text.contains(char::is_uppercase))
            && let Some(text) = self.spelling(from, thread)?
        {
            found.extend(self.leg(from, &text, false)?);
        }
        let legs = &mut self.joint.legs;
        let best = found.into_iter().min_by_key(|&leg| legs[leg].tokens(true));
        legs.bytes += 32;
        legs.phrases.insert((from, thread), best);
        Ok(best)
    }

    /// Tries the shortest spellings, depth first.
    fn spelling(&mut self, from: Pair, thread: Thread) -> Limited<Option<Vec<u8>>> {
        let (side, phrase) = self.joint.layout.phrases[thread.phrase as usize].clone();
        let (mut text, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending: Vec<(Pair, Term, usize, Option<u8>)> = vec![(from, thread.rest, 0, None)];
        while let Some((pair, rest, depth, byte)) = pending.pop() {
            self.driver().spend(4)?;
            text.truncate(depth);
            text.extend(byte);
            let distance = self.sides[side].terms.shortest(rest);
            if distance == 0 && self.can_close(pair, phrase.edges.1)? {
                return Ok(Some(text));
            }
            if !seen.insert((pair, rest)) {
                continue;
            }
            for byte in by_preference(self.sides[side].first_bytes(rest)?).into_iter().rev() {
                let rest = self.sides[side].next(rest, byte)?;
                if self.sides[side].terms.shortest(rest) < distance
                    && let Some((next, _)) = self.step_pair(pair, byte)?
                {
                    pending.push((next, rest, text.len(), Some(byte)));
                }
            }
        }
        Ok(None)
    }

    fn can_close(&mut self, pair: Pair, needs_edge: bool) -> Limited<bool> {
        let Some(Exits { ending, onward }) = self.exits(pair)? else { return Ok(false) };
        let mut exits = [ending].into_iter().chain(onward);
        Ok(!needs_edge || exits.any(|leg| self.joint.legs[leg].begins_at_edge()))
    }

    /// In this order: a word that covers much for a token, a short one, and a space alone.
    pub(super) fn filler(&mut self, gap: Pair, kind: usize) -> Limited<Option<Filler>> {
        if let Some(&known) = self.joint.legs.fillers.get(&(gap, kind)) {
            return Ok(known);
        }
        let text = match kind {
            0 => self.long_word(gap)?,
            1 => self.word_beginning_with(gap, ByteSet::ALL)?,
            _ => Some(Vec::new()),
        };
        let mut filler = None;
        if let Some(text) = text {
            let round = self.leg(gap, &text, true)?.filter(|&leg| self.joint.legs[leg].to == gap);
            filler = self.leg(gap, &text, text.is_empty())?.map(|word| Filler { word, round });
        }
        self.joint.legs.fillers.insert((gap, kind), filler);
        Ok(filler)
    }

    /// A word that needs no space before it: a Han character, or one after a wide full stop.
    pub(super) fn unspaced_word(&mut self, from: Pair, after_stop: bool) -> Limited<Option<LegId>> {
        if let Some(&known) = self.joint.legs.unspaced_words.get(&(from, after_stop)) {
            return Ok(known);
        }
        let (stop, first_bytes) = match after_stop {
            true => ("。".as_bytes(), ByteSet::ALL),
            false => (&b""[..], (0xE4..=0xE9).collect()),
        };
        let mut leg = None;
        if let Some((before, _)) = self.run_pair(from, stop)?
            && let Some(word) = self.word_beginning_with(before, first_bytes)?
        {
            leg = self.leg(from, &[stop, &word].concat(), false)?;
        }
        self.joint.legs.unspaced_words.insert((from, after_stop), leg);
        Ok(leg)
    }

    /// A sign that may follow an end any number of times: once, and then as a round.
    pub(super) fn padding(&mut self, end: Pair) -> Limited<Option<Filler>> {
        if let Some(&known) = self.joint.legs.paddings.get(&end) {
            return Ok(known);
        }
        let mut padding = None;
        for sign in [b"!", b"?", b"'", b"]"] {
            if padding.is_none()
                && let Some(word) = self.leg(end, sign, false)?
                && let padded = self.joint.legs[word].to
                && let Some(round) = self.leg(padded, sign, false)?
                && self.joint.legs[round].to == padded
                && self.pair_accepts(padded)
            {
                padding = Some(Filler { word, round: Some(round) });
            }
        }
        self.joint.legs.paddings.insert(end, padding);
        Ok(padding)
    }

    fn long_word(&mut self, gap: Pair) -> Limited<Option<Vec<u8>>> {
        let prices = self.prices;
        for word in prices.long_words() {
            self.driver().spend(2)?;
            if let Some((end, _)) = self.run_pair(gap, word)?
                && self.outlook(end)?.and_then(|way| way.onward).is_some_and(|hop| hop.tokens == 0)
            {
                return Ok(Some(word.to_vec()));
            }
        }
        Ok(None)
    }

    /// The shortest that is easily found.
    fn word_beginning_with(&mut self, gap: Pair, bytes: ByteSet) -> Limited<Option<Vec<u8>>> {
        let mut shortest: Option<Vec<u8>> = None;
        for byte in by_preference(self.driver().first_bytes(gap.driver)? & bytes) {
            if (byte.is_ascii_alphanumeric() || !byte.is_ascii())
                && shortest.as_ref().is_none_or(|word| word.len() > 1)
                && let Some((pair, _)) = self.step_pair(gap, byte)?
                && let Some(onward) = self.exits(pair)?.and_then(|exits| exits.onward)
            {
                let rest = &self.joint.legs[onward].text;
                let word = [&[byte], &rest[..rest.len() - 1]].concat();
                shortest = shortest.into_iter().chain([word]).min_by_key(Vec::len);
            }
        }
        Ok(shortest)
    }
}
