//! The token budget. A token is allowed only if a *witness* follows it: a completion, in tokens,
//! that fits in what is left.
//!
//! Every state knows the bytes of one completion, and a byte never takes more than one token. So
//! far from the limit, one comparison clears a whole mask. Nearer, `successors` groups the tokens
//! by the states that they lead to, and `proofs` decides once for each of those. Under a product
//! it follows `routes`, so that no decision depends on what is cached.

mod planner;
mod proofs;
mod routes;
mod search;
mod spelling;
mod successors;
mod witness;

pub(crate) use planner::{Planner, Plans};
pub(crate) use spelling::{spell, token_count};
pub(crate) use witness::Witness;

use crate::automaton::Term;

/// A state, and whether its next token would open the text.
type Start = (Term, bool);
