//! Classes of tokens: those that count the same, and leave the same ways on.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Sieve;
use crate::error::Limited;
use crate::joint::{Effect, Hop, Outlook, Pair, RiderState};

pub(super) type ClassId = u32;
/// The number of an outlook, with the riders that a relaxed search keeps there.
pub(super) type ViewId = u32;

/// The way straight to an end. Its effect includes the token's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Ending {
    pub effect: Effect,
    pub tokens: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Traits {
    pub effect: Effect,
    pub view: ViewId,
    /// Whether its first byte ends the word before it.
    pub begins_at_edge: bool,
}

/// The numbers of a class's ways on, which many classes share.
#[derive(Debug, Clone, Copy)]
pub(super) struct Ways {
    pub ending: u32,
    pub hop: u32,
    pub after_break: Option<u32>,
}

/// The view that some riders have of a shape, and their state after it.
type Seen = (RiderState, Option<(ViewId, RiderState)>);

#[derive(Debug, Default)]
pub(super) struct Classes {
    all: Vec<(Traits, Ways)>,
    /// The classes of each view, after their other traits.
    by_view: Vec<Vec<(Effect, bool, ClassId)>>,
    pub endings: IndexSet<Ending, FxBuildHasher>,
    /// Their effects include the token's.
    pub hops: IndexSet<Hop, FxBuildHasher>,
    views: IndexSet<(Outlook, RiderState), FxBuildHasher>,
    by_pair: FxHashMap<Pair, Option<ViewId>>,
    /// The latest for each shape. Inside a word, the riders are nearly always in the same state.
    by_shape: Vec<Option<Seen>>,
}

impl Classes {
    pub fn bytes(&self) -> usize {
        let entries = self.all.len() + self.endings.len() + self.hops.len() + self.views.len();
        entries * 48 + (self.by_pair.len() + self.by_shape.len()) * 24
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    #[inline]
    pub fn get(&self, class: ClassId) -> (Traits, Ways) {
        self.all[class as usize]
    }

    pub fn relaxed_riders(&self, view: ViewId) -> RiderState {
        self.views[view as usize].1
    }
}

pub(super) fn is_edge(byte: u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric()
}

impl Sieve<'_> {
    fn view(&mut self, outlook: Outlook, riders: RiderState) -> ViewId {
        let view = (outlook, self.solver.relaxed_riders(riders));
        let Classes { views, by_view, .. } = &mut self.factors.classes;
        let view = views.insert_full(view).0 as ViewId;
        by_view.resize(views.len(), Vec::new());
        view
    }

    /// `None` means that the sides can't end together, whatever the counts.
    pub(super) fn view_of(&mut self, pair: Pair) -> Limited<Option<ViewId>> {
        if let Some(&known) = self.factors.classes.by_pair.get(&pair) {
            return Ok(known);
        }
        let view = self.solver.outlook(pair)?.map(|outlook| {
            // With no gap in sight, plans start from the pair itself.
            let onward = outlook.onward.or(Some(Hop::to(pair, false)));
            self.view(Outlook { onward, ..outlook }, pair.riders)
        });
        self.factors.classes.by_pair.insert(pair, view);
        Ok(view)
    }

    /// As `Solver::outlook_by_shape`. At a gap the driver's own state matters, so there is none.
    #[inline]
    pub(super) fn view_by_shape(
        &mut self,
        riders: RiderState,
        shape: u32,
    ) -> Limited<Option<(ViewId, RiderState)>> {
        match self.factors.classes.by_shape.get(shape as usize) {
            Some(&Some((same, known))) if same == riders => Ok(known),
            _ => self.learn_shape(riders, shape),
        }
    }

    #[inline(never)]
    fn learn_shape(
        &mut self,
        riders: RiderState,
        shape: u32,
    ) -> Limited<Option<(ViewId, RiderState)>> {
        if self.solver.is_at_gap(riders) {
            return Ok(None);
        }
        let outlook = self.solver.outlook_by_shape(riders, shape, None)?;
        let seen = outlook.map(|(outlook, finished)| (self.view(outlook, riders), finished));
        let by_shape = &mut self.factors.classes.by_shape;
        by_shape.resize(by_shape.len().max(shape as usize + 1), None);
        by_shape[shape as usize] = Some((riders, seen));
        Ok(seen)
    }

    #[inline]
    pub(super) fn class(&mut self, traits: Traits) -> ClassId {
        let of_view = &self.factors.classes.by_view[traits.view as usize];
        match of_view
            .iter()
            .find(|known| (known.0, known.1) == (traits.effect, traits.begins_at_edge))
        {
            Some(known) => known.2,
            None => self.new_class(traits),
        }
    }

    #[cold]
    fn new_class(&mut self, traits: Traits) -> ClassId {
        let classes = &mut self.factors.classes;
        let Outlook { ending_effect, ending_tokens, onward, after_break } =
            classes.views[traits.view as usize].0;
        let ending =
            Ending { effect: self.solver.sum(traits.effect, ending_effect), tokens: ending_tokens };
        let mut number = |hop: Hop| {
            let hop = Hop { effect: self.solver.sum(traits.effect, hop.effect), ..hop };
            classes.hops.insert_full(hop).0 as u32
        };
        let ways = Ways {
            hop: number(onward.expect("every view has a hop")),
            after_break: after_break.map(number),
            ending: classes.endings.insert_full(ending).0 as u32,
        };
        let class = classes.all.len() as ClassId;
        classes.all.push((traits, ways));
        classes.by_view[traits.view as usize].push((traits.effect, traits.begins_at_edge, class));
        class
    }
}
