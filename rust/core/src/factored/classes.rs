//! Classes of tokens: those that count the same, and leave the same ways on.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::Sieve;
use crate::error::Limited;
use crate::joint::{Effect, Hop, Outlook, Pair, RiderState};

pub(super) type ClassId = u32;

/// The way straight to an end. Its effect includes the token's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Ending {
    pub effect: Effect,
    pub tokens: u32,
}

/// What a token has done, once it is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Reached {
    pub pair: Pair,
    pub effect: Effect,
    /// Whether its first byte ends the word before it.
    pub begins_at_edge: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Traits {
    pub effect: Effect,
    pub begins_at_edge: bool,
    pub relaxed: RiderState,
    outlook: Outlook,
}

/// The numbers of a class's two ways on, which many classes share.
#[derive(Debug, Clone, Copy)]
pub(super) struct Ways {
    pub ending: u32,
    pub hop: u32,
}

#[derive(Debug, Default)]
pub(super) struct Classes {
    all: IndexMap<Traits, Ways, FxBuildHasher>,
    pub endings: IndexSet<Ending, FxBuildHasher>,
    /// Their effects include the token's.
    pub hops: IndexSet<Hop, FxBuildHasher>,
}

impl Classes {
    pub fn bytes(&self) -> usize {
        self.all.len() * 80 + self.endings.len() * 32 + self.hops.len() * 48
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    #[inline]
    pub fn get(&self, class: ClassId) -> (Traits, Ways) {
        let (traits, ways) = self.all.get_index(class as usize).expect("classes are never dropped");
        (*traits, *ways)
    }
}

pub(super) fn is_edge(byte: u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric()
}

impl Sieve<'_> {
    /// `None` means that the sides can't end together, whatever the counts.
    #[inline]
    pub(super) fn class_of(&mut self, reached: Reached) -> Limited<Option<ClassId>> {
        let Reached { pair, effect, begins_at_edge } = reached;
        let Some(mut outlook) = self.solver.outlook(pair)? else { return Ok(None) };
        // With no gap in sight, plans start from the pair itself.
        let hop = *outlook.onward.get_or_insert(Hop::to(pair, false));
        let relaxed = self.solver.relaxed_riders(pair.riders);
        let (traits, classes) =
            (Traits { effect, begins_at_edge, relaxed, outlook }, &mut self.factors.classes);
        if let Some(known) = classes.all.get_index_of(&traits) {
            return Ok(Some(known as ClassId));
        }
        let ending = Ending {
            effect: self.solver.sum(effect, outlook.ending_effect),
            tokens: outlook.ending_tokens,
        };
        let hop = Hop { effect: self.solver.sum(effect, hop.effect), ..hop };
        let ways = Ways {
            ending: classes.endings.insert_full(ending).0 as u32,
            hop: classes.hops.insert_full(hop).0 as u32,
        };
        Ok(Some(classes.all.insert_full(traits, ways).0 as ClassId))
    }
}
