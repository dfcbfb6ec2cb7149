//! Fills the masks of a batch, on several threads where that pays.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::matcher::Matcher;
use crate::error::Result;
use crate::sync::lock;

/// Starting a thread costs as much as a hundred cached masks, so only a batch that has already
/// taken this long gets any.
const PATIENCE: Duration = Duration::from_micros(300);
const MOST_THREADS: usize = 8;

type Job<'a> = (&'a Matcher, &'a mut [u32]);

/// Fills each row from its matcher. No thread outlives the call, so it works after a `fork`.
pub fn fill_bitmasks(jobs: &mut [Job]) -> Result<()> {
    jobs.iter().try_for_each(|(matcher, row)| matcher.check_row(row))?;
    let began = Instant::now();
    for done in 0..jobs.len() {
        if done % 4 == 1 && began.elapsed() > PATIENCE {
            return fill_on_threads(&mut jobs[done..]);
        }
        fill_in_turn(&mut jobs[done..=done])?;
    }
    Ok(())
}

fn fill_in_turn(jobs: &mut [Job]) -> Result<()> {
    jobs.iter_mut().try_for_each(|(matcher, row)| matcher.fill_bitmask(row))
}

fn fill_on_threads(jobs: &mut [Job]) -> Result<()> {
    // Matchers of one constraint would only wait for each other's lock.
    jobs.sort_by_key(|(matcher, _)| matcher.cache_id());
    let groups: Vec<_> = jobs.chunk_by_mut(|a, b| a.0.cache_id() == b.0.cache_id()).collect();
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let threads = if groups.len() > 1 { groups.len().min(cores()).min(MOST_THREADS) } else { 1 };
    let groups = Mutex::new(groups);
    let work = || std::iter::from_fn(|| lock(&groups).pop()).try_for_each(fill_in_turn);
    std::thread::scope(|scope| {
        // Where no thread can be started, this one does it all.
        let start = |_| std::thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..threads).filter_map(start).collect();
        work()?;
        helpers.into_iter().try_for_each(|helper| {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}
