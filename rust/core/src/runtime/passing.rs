//! Follows the tokens that pass between a host and its guests. Each stretch that stays in one of them
//! is walked under one lock.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::stays::Lodging;
use crate::automaton::Term;
use crate::error::Limited;
use crate::joint::{House, Visit};
use crate::mask::walk;
use crate::sync::pace;
use crate::vocabulary::trie::{NodeId, ROOT, Trie};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Whereabouts {
    Host(Term),
    Guest(Visit),
}

/// Where tokens may end, and the nodes of those tokens. Such a visit may have no way to an end.
pub(super) type Arrivals = IndexMap<Whereabouts, Vec<NodeId>, FxBuildHasher>;

/// Where the tokens of `trie` lead from `start`. A door that `start` stands at is not entered.
pub(super) fn arrivals(mut lodging: Lodging, trie: &Trie, start: Whereabouts) -> Limited<Arrivals> {
    let (mut arrivals, mut seen) = (Arrivals::default(), FxHashSet::default());
    let mut arrive = |node, whereabouts: &dyn Fn() -> Whereabouts| {
        if !trie.tokens_at(node).is_empty() {
            arrivals.entry(whereabouts()).or_default().push(node);
        }
    };
    let mut pending = vec![(ROOT, start)];
    while let Some(stretch) = pending.pop() {
        if trie.is_leaf(stretch.0) || !seen.insert(stretch.clone()) {
            continue;
        }
        match stretch {
            (first, Whereabouts::Host(term)) => {
                let mut doors = Vec::new();
                lodging.with_host(|host| {
                    if first != ROOT {
                        doors.push((first, host.doors(term)?));
                    }
                    walk(host, trie, first, term, |host, node, term| {
                        arrive(node, &|| Whereabouts::Host(term));
                        doors.push((node, host.doors(term)?));
                        Ok(true)
                    })
                })?;
                for (node, doors) in doors {
                    let visits =
                        doors.into_iter().map(|(guest, tail)| lodging.first_visit(guest, tail));
                    pending.extend(visits.map(|visit| (node, Whereabouts::Guest(visit))));
                }
            }
            (first, Whereabouts::Guest(visit)) => lodging.with_guest(visit.guest, |solver| {
                let (mut inside, mut count) = (vec![(first, visit)], 0);
                while let Some((node, visit)) = inside.pop() {
                    let possible = visit.first_bytes(solver)?;
                    for (byte, child) in
                        trie.children(node).filter(|child| possible.contains(child.0))
                    {
                        count += 1;
                        pace(count);
                        solver.begin_step();
                        let Some(next) = visit.after(solver, &[byte])? else { continue };
                        arrive(child, &|| Whereabouts::Guest(next.clone()));
                        if next.may_end(solver) {
                            pending.push((child, Whereabouts::Host(next.tail)));
                        }
                        inside.extend((!trie.is_leaf(child)).then_some((child, next)));
                    }
                }
                Ok(())
            })?,
        }
    }
    Ok(arrivals)
}
