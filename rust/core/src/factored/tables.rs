//! The tokens of a pair of states, by class. No count or debt is part of a table's key.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Sieve;
use super::classes::{ClassId, Traits, Ways, is_edge};
use super::groups::Groups;
use super::numbers::Numbers;
use super::outlines::Outline;
use crate::error::Limited;
use crate::joint::{Effect, Pair, RiderState};
use crate::mask::Mask;
use crate::sync::unique_id;
use crate::vocabulary::trie::ROOT;

/// The class of the tokens after which the sides can't end together.
pub(super) const LOST: ClassId = ClassId::MAX;

/// An outline, with the class of each of its tokens.
#[derive(Debug)]
pub(super) struct Chunk {
    pub id: u64,
    pub outline: Arc<Outline>,
    pub classes: Vec<ClassId>,
    /// For each outline below, unless the riders refuse its label.
    pub below: Vec<Option<Arc<Chunk>>>,
    /// These four include what is below.
    pub endings: Numbers,
    pub hops: Numbers,
    kept_count: usize,
    lost_count: usize,
    /// Made when a class first fails.
    groups: OnceLock<Groups>,
}

impl Chunk {
    pub fn labelled_below(&self) -> impl Iterator<Item = (u8, &Chunk)> {
        let labels = self.outline.below.iter().map(|below| below.0);
        labels.zip(&self.below).filter_map(|(label, chunk)| Some((label, chunk.as_deref()?)))
    }

    /// Itself and all that are below it.
    fn family(&self) -> Vec<&Chunk> {
        let below = self.below.iter().flatten().flat_map(|chunk| chunk.family());
        below.chain([self]).collect()
    }

    fn entries(&self) -> impl Iterator<Item = (u32, ClassId)> + Clone {
        self.outline.tokens.iter().copied().zip(self.classes.iter().copied())
    }

    fn add_kept(&self, tokens: &mut Vec<u32>) {
        tokens.extend(self.entries().filter(|entry| entry.1 != LOST).map(|entry| entry.0));
        self.below.iter().flatten().for_each(|chunk| chunk.add_kept(tokens));
    }

    fn add_lost(&self, tokens: &mut Vec<u32>) {
        tokens.extend(self.entries().filter(|entry| entry.1 == LOST).map(|entry| entry.0));
        for (chunk, (_, outline)) in self.below.iter().zip(&self.outline.below) {
            match chunk {
                Some(chunk) if chunk.lost_count > 0 => chunk.add_lost(tokens),
                Some(_) => {}
                None => outline.add_tokens(tokens),
            }
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Table {
    /// The tokens that are not lost.
    pub mask: Arc<Mask>,
    pub chunk: Arc<Chunk>,
}

/// What the bytes of a token have done to the riders so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Ride {
    riders: RiderState,
    effect: Effect,
    /// Unknown before the first byte.
    begins_at_edge: Option<bool>,
}

#[derive(Debug, Default)]
pub(super) struct Tables {
    pub bytes: usize,
    /// By a pair, and by whether the token would open the text.
    whole: FxHashMap<(Pair, bool), Table>,
    /// By an outline.
    chunks: FxHashMap<(u64, Ride), Arc<Chunk>>,
}

impl Sieve<'_> {
    /// `driver` is the mask of the driver alone.
    #[inline]
    pub(super) fn table(
        &mut self,
        pair: Pair,
        is_opening: bool,
        driver: Arc<Mask>,
    ) -> Limited<Table> {
        match self.factors.tables.whole.get(&(pair, is_opening)) {
            Some(known) => Ok(known.clone()),
            None => self.make_table(pair, is_opening, driver),
        }
    }

    #[inline(never)]
    fn make_table(&mut self, pair: Pair, is_opening: bool, mut mask: Arc<Mask>) -> Limited<Table> {
        let outline =
            self.outline(&self.vocabulary.spelling(is_opening).trie, ROOT, 0, pair.driver)?;
        let ride = Ride { riders: pair.riders, effect: Effect::NONE, begins_at_edge: None };
        let chunk = self.make_chunk(&outline, ride)?;
        let tables = &mut self.factors.tables;
        if chunk.lost_count > 0 {
            let mut own = Mask::default();
            if chunk.kept_count < chunk.lost_count {
                chunk.add_kept(&mut own.tokens);
            } else {
                own.clone_from(&mask);
                chunk.add_lost(&mut own.cleared);
            }
            if !own.is_quick_to_write() {
                own = Mask::of_bits(own.to_bits(self.vocabulary.mask_words()), 0);
                tables.bytes += self.vocabulary.mask_words() * 4;
            }
            tables.bytes += own.bytes();
            mask = own.into();
        }
        let table = Table { mask, chunk };
        tables.whole.insert((pair, is_opening), table.clone());
        Ok(table)
    }

    /// Of the own tokens of a table's first chunk, or of all the tokens of one below it.
    pub(super) fn groups<'c>(&mut self, chunk: &'c Chunk, is_first: bool) -> &'c Groups {
        chunk.groups.get_or_init(|| {
            let chunks = if is_first { vec![chunk] } else { chunk.family() };
            let entries = chunks.iter().flat_map(|chunk| chunk.entries());
            let groups =
                Groups::new(entries.filter(|entry| entry.1 != LOST), self.factors.classes.len());
            self.factors.tables.bytes += groups.bytes();
            groups
        })
    }

    #[inline(always)]
    fn ride_on(&mut self, ride: Ride, label: u8) -> Limited<Option<Ride>> {
        Ok(self.solver.step_riders(ride.riders, label)?.map(|(riders, more)| Ride {
            riders,
            effect: self.solver.sum(ride.effect, more),
            begins_at_edge: ride.begins_at_edge.or(Some(is_edge(label))),
        }))
    }

    fn shared_chunk(&mut self, outline: &Arc<Outline>, ride: Ride) -> Limited<Arc<Chunk>> {
        if let Some(known) = self.factors.tables.chunks.get(&(outline.id, ride)) {
            return Ok(known.clone());
        }
        let chunk = self.make_chunk(outline, ride)?;
        self.factors.tables.chunks.insert((outline.id, ride), chunk.clone());
        Ok(chunk)
    }

    fn make_chunk(&mut self, outline: &Arc<Outline>, ride: Ride) -> Limited<Arc<Chunk>> {
        self.solver.driver().spend(1 + outline.points.len() / 8)?;
        let classes = self.classes_along(outline, ride)?;
        let (mut endings, mut hops, mut lost_count) = (Numbers::default(), Numbers::default(), 0);
        let mut distinct = Numbers::default();
        for &class in &classes {
            match class {
                LOST => lost_count += 1,
                _ => distinct.insert(class),
            }
        }
        for class in distinct.iter() {
            let Ways { ending, hop, .. } = self.factors.classes.get(class).1;
            endings.insert(ending);
            hops.insert(hop);
        }
        let (mut kept_count, mut below) =
            (classes.len() - lost_count, Vec::with_capacity(outline.below.len()));
        for (label, outline) in &outline.below {
            let ride = self.ride_on(ride, *label)?;
            let chunk = ride.map(|ride| self.shared_chunk(outline, ride)).transpose()?;
            if let Some(chunk) = &chunk {
                endings.include(&chunk.endings);
                hops.include(&chunk.hops);
                kept_count += chunk.kept_count;
            }
            lost_count += chunk.as_ref().map_or(outline.token_count, |chunk| chunk.lost_count);
            below.push(chunk);
        }
        let numbers = endings.bytes() + hops.bytes();
        self.factors.tables.bytes +=
            size_of::<Chunk>() + 64 + classes.len() * 4 + below.len() * 8 + numbers;
        let outline = outline.clone();
        Ok(Arc::new(Chunk {
            id: unique_id(),
            outline,
            classes,
            below,
            endings,
            hops,
            kept_count,
            lost_count,
            groups: OnceLock::new(),
        }))
    }

    fn classes_along(&mut self, outline: &Outline, start: Ride) -> Limited<Vec<ClassId>> {
        let mut classes = Vec::with_capacity(outline.tokens.len());
        // By depth. Only those on the path to the current point are read.
        let mut rides = SmallVec::<[Ride; 32]>::new();
        // The latest state of the riders whose ending was tried on the outline, and how it fared.
        let (mut tried, mut index) = (None, 0);
        while let Some(point) = outline.points.get(index) {
            rides.truncate(point.depth as usize);
            let ride = rides
                .last()
                .map_or(Ok(Some(start)), |&before| self.ride_on(before, point.label))?;
            let Some(ride) = ride else {
                index += point.size as usize;
                classes.resize(outline.tokens_start(index), LOST);
                continue;
            };
            rides.push(ride);
            index += 1;
            if point.tokens_end as usize == classes.len() {
                continue;
            }
            let mut view = None;
            if let Some((usual, finished)) = self.view_by_shape(ride.riders, point.shape)? {
                if tried.is_none_or(|(same, _)| same != finished) {
                    let ending = self.solver.ending_text(finished);
                    tried = Some((finished, self.always_takes(outline, ending)?));
                }
                view = tried.filter(|&(_, is_taken)| is_taken).map(|_| usual);
            }
            if view.is_none() {
                view = self.view_of(Pair { driver: point.driver, riders: ride.riders })?;
            }
            let (effect, begins_at_edge) = (ride.effect, ride.begins_at_edge == Some(true));
            let class =
                view.map_or(LOST, |view| self.class(Traits { effect, view, begins_at_edge }));
            while classes.len() < point.tokens_end as usize {
                classes.push(class);
            }
        }
        Ok(classes)
    }
}
