//! The caches of a driver with its riders. Lessons that differ only in their required words and the
//! bounds of their counts find their tables ready here.

use std::sync::{Arc, Mutex, Weak};

use super::engine::Engine;
use super::generation::{Cache, Lineage};
use super::single::Compiled;
use crate::factored::Factors;
use crate::joint::Crew;
use crate::sync::lock;

/// How many a driver keeps for the combinations to come.
const KEPT: usize = 16;

#[derive(Debug, Default)]
pub(super) struct CrewCaches {
    /// The ids of the generations whose terms all of this holds.
    pub sides: Vec<u64>,
    pub crew: Crew,
    pub factors: Factors,
}

impl Cache for CrewCaches {
    fn bytes(&self) -> usize {
        self.crew.bytes() + self.factors.bytes()
    }

    fn forget(&mut self) {
        self.crew.forget();
        self.factors = Factors::default();
    }
}

/// Those of one driver, the latest in use last.
#[derive(Debug, Default)]
pub(super) struct Crews(Mutex<Vec<Kept>>);

#[derive(Debug)]
struct Kept {
    riders: Vec<Weak<Compiled>>,
    lineage: Arc<Lineage<CrewCaches>>,
}

impl Crews {
    pub fn with(&self, engine: &Arc<Engine>, riders: &[Arc<Compiled>]) -> Arc<Lineage<CrewCaches>> {
        let mut kept = lock(&self.0);
        kept.retain(|known| known.riders.iter().all(|rider| rider.strong_count() > 0));
        let is_same =
            |known: &Kept| known.riders.iter().map(Weak::as_ptr).eq(riders.iter().map(Arc::as_ptr));
        let crew = match kept.iter().position(is_same) {
            Some(place) => kept.remove(place),
            None => Kept {
                riders: riders.iter().map(Arc::downgrade).collect(),
                lineage: Lineage::new(engine).into(),
            },
        };
        if kept.len() == KEPT {
            kept.remove(0);
        }
        let lineage = crew.lineage.clone();
        kept.push(crew);
        lineage
    }
}
