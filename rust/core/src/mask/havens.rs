//! What a state survives for certain, so that a pass can take a whole subtree unseen.

use regex_syntax::utf8::Utf8Sequences;
use rustc_hash::FxHashMap;

use super::WIDE;
use super::wide_text::WideText;
use crate::automaton::{Automaton, Item, Node, Term, UNBOUNDED};
use crate::error::Limited;
use crate::expr::{ByteRange, ByteSet};
use crate::vocabulary::kinds::Kinds;
use crate::vocabulary::trie::Stop;

/// A loop that is open in some state: any text of these `kinds` stays in it for `room` bytes.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Haven {
    kinds: Kinds,
    room: u32,
    /// Whether text with no ASCII at all stays in it too.
    holds_wide_text: bool,
    /// After whole characters of such a text, a completion of at most this many bytes exists.
    distance: u32,
}

impl Haven {
    pub fn is_vast(&self) -> bool {
        self.room == UNBOUNDED && self.kinds.breadth() >= Kinds::of_byte(b'a').breadth() + WIDE
    }

    /// If all the tokens below `stop` stay in it: the longest completion that they need.
    #[inline]
    pub fn distance_below(&self, stop: &Stop) -> Option<u32> {
        // A token may end three bytes short of a whole character.
        let unfinished = if stop.below.meet(Kinds::NON_ASCII) { 3 } else { 0 };
        let is_held = stop.below.are_among(self.kinds) & (stop.height <= self.room)
            | self.holds_wide_text & stop.below.are_among(Kinds::NON_ASCII);
        is_held.then_some(self.distance.saturating_add(unfinished))
    }
}

#[derive(Debug, Default)]
pub(super) struct Havens {
    /// For each loop's body, the kinds of characters of which each is a whole round.
    rounds: FxHashMap<Term, Kinds>,
    pub wide_text: WideText,
}

impl Havens {
    pub fn bytes(&self) -> usize {
        self.rounds.len() * 32 + self.wide_text.bytes()
    }

    /// The widest haven of `state`. It may hold nothing.
    pub fn of(&mut self, automaton: &mut Automaton, state: Term) -> Limited<Haven> {
        let mut widest = Haven::default();
        for index in automaton.items(state)? {
            let Item { head, tail } = automaton.item(index);
            let (body, room) = match automaton.terms.node(head) {
                Node::Repeat { body, max, .. } => (body, max),
                Node::Branch { .. } if tail == state => (head, UNBOUNDED),
                Node::Product { .. } if head == state => {
                    widest = steady_letters(automaton, state)?;
                    if let Some(exclusion) = automaton.as_exclusion(state) {
                        let home = automaton.any_text();
                        widest.holds_wide_text =
                            self.wide_text.is_harmless(automaton, home, exclusion)?;
                    }
                    continue;
                }
                _ => continue,
            };
            let kinds = match self.rounds.get(&body) {
                Some(&known) => known,
                None => *self.rounds.entry(body).or_insert(whole_rounds(automaton, body)?),
            };
            if (kinds.breadth(), room) > (widest.kinds.breadth(), widest.room) {
                let terms = &automaton.terms;
                let distance = terms.shortest(head).saturating_add(terms.shortest(tail));
                widest = Haven { kinds, room, distance, ..Haven::default() };
            }
        }
        Ok(widest)
    }
}

/// The letters that leave `state` as it is, as they do a ban's inside a harmless word.
fn steady_letters(automaton: &mut Automaton, state: Term) -> Limited<Haven> {
    let mut kinds = Kinds::default();
    for [first, last] in [*b"az", *b"AZ"] {
        if automaton.alike_around(state, first)?.last >= last
            && automaton.next(state, first)? == state
        {
            kinds = kinds.with(Kinds::of_byte(first));
        }
    }
    Ok(Haven {
        kinds,
        room: UNBOUNDED,
        distance: automaton.terms.shortest(state),
        ..Haven::default()
    })
}

fn whole_rounds(automaton: &mut Automaton, body: Term) -> Limited<Kinds> {
    let (mut ascii, mut byte) = (ByteSet::default(), 0);
    while byte < 0x80 {
        let last = automaton.alike_around(body, byte)?.last.min(0x7F);
        let next = automaton.next(body, byte)?;
        if automaton.terms.is_accepting(next) {
            ascii.insert_range(byte, last);
        }
        byte = last + 1;
    }
    let kinds = Kinds::covered_by(ascii);
    for sequence in Utf8Sequences::new('\u{80}', char::MAX) {
        let mut state = body;
        for range in sequence.as_slice() {
            let range = ByteRange { first: range.start, last: range.end };
            state = automaton.next_in_range(state, range)?.0;
        }
        if !automaton.terms.is_accepting(state) {
            return Ok(kinds);
        }
    }
    Ok(kinds.with(Kinds::NON_ASCII))
}
