//! How far the counts are from their bounds, by unit, and what that leaves possible in prose.

use super::{Counts, Layout, Unit};

/// Of several counters of one unit, the tightest tells.
#[derive(Debug, Clone, Copy)]
pub(super) struct Slack {
    missing: [u32; Unit::COUNT],
    room: [u32; Unit::COUNT],
    has_sentence: bool,
}

impl Slack {
    /// How far the count is below its least.
    #[inline]
    pub fn missing(&self, unit: Unit) -> u32 {
        self.missing[unit as usize]
    }

    /// How far it is below its most, which is the greatest number if it has none.
    #[inline]
    pub fn room(&self, unit: Unit) -> u32 {
        self.room[unit as usize]
    }

    /// Whether a count that long words would fill sooner is below its least.
    #[inline]
    pub fn lacks_length(&self) -> bool {
        self.missing(Unit::Characters) > 0 || self.missing(Unit::Rounds) > 0
    }
}

impl Layout {
    #[inline]
    pub(super) fn slack(&self, counts: &Counts) -> Slack {
        let mut slack =
            Slack { missing: [0; Unit::COUNT], room: [u32::MAX; Unit::COUNT], has_sentence: false };
        for (counter, &count) in self.counters.iter().zip(&counts.0) {
            let unit = counter.unit as usize;
            slack.missing[unit] = slack.missing[unit].max(counter.least.saturating_sub(count));
            if let Some(most) = counter.most {
                slack.room[unit] = slack.room[unit].min(most - count);
            }
            slack.has_sentence |= counter.unit == Unit::Sentences && count > 0;
        }
        slack
    }

    /// In prose that is past its least length and has a most: `counts` as at that least.
    #[inline]
    pub fn with_most_room(&self, counts: &Counts) -> Option<Counts> {
        let mut roomy = self.is_prose().then(|| counts.clone())?;
        for (count, counter) in roomy.0.iter_mut().zip(&self.counters) {
            if counter.unit == Unit::Characters {
                *count = counter.least.min(*count);
            }
        }
        (roomy != *counts).then_some(roomy)
    }

    /// Whether the counts of prose plainly leave no room for what they still need.
    #[inline]
    pub(super) fn is_cramped(&self, slack: &Slack) -> bool {
        let Some((fewest, longest)) = self.sentence_lengths else { return false };
        let (missing_here, room_here) = match slack.has_sentence {
            true => (slack.missing(Unit::SentenceWords), slack.room(Unit::SentenceWords)),
            false => (0, 0),
        };
        // More sentences than these would only need more words and characters.
        let for_words = slack.missing(Unit::Words).saturating_sub(room_here).div_ceil(longest);
        let sentences = u64::from(slack.missing(Unit::Sentences).max(for_words));
        let words = (u64::from(missing_here) + sentences * u64::from(fewest))
            .max(slack.missing(Unit::Words).into());
        // Each sentence has a sign at its end, and a space too if words are kept apart.
        let ends = sentences.max(words.min(1));
        let between = if self.keeps_words_apart { words.saturating_sub(1) } else { 0 };
        sentences > slack.room(Unit::Sentences).into()
            || words > slack.room(Unit::Words).into()
            || words + between + ends > slack.room(Unit::Characters).into()
    }
}
