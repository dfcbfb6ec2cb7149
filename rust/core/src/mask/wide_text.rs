//! Text beyond ASCII, under a ban of phrases that need some ASCII. It can finish none of them, so a
//! third of a vocabulary's trie need not be read, nor a state be made inside each of its characters.

use regex_syntax::utf8::Utf8Sequences;
use rustc_hash::FxHashMap;

use crate::automaton::{Automaton, Node, Term, Terms};
use crate::error::Limited;
use crate::expr::ByteRange;

/// ASCII bytes are counted up to this, which is more than closes a string.
const ENOUGH: u32 = 3;
/// What lies deeper in a term is taken to need none.
const DEPTH: usize = 64;

#[derive(Debug, Default)]
pub(super) struct WideText {
    /// For a state that every wide character leads back to: it, and the states on the way.
    orbits: FxHashMap<Term, Vec<Term>>,
    /// By a term, and the number up to which they were counted.
    ascii_needed: FxHashMap<(Term, u32), u32>,
}

impl WideText {
    pub fn bytes(&self) -> usize {
        self.orbits.len() * 96 + self.ascii_needed.len() * 16
    }

    /// Whether after any wide text `kept` lives, and ends sooner than `none` can: by finishing its
    /// character, and then as `home` does.
    pub fn is_harmless(
        &mut self,
        automaton: &mut Automaton,
        home: Term,
        (kept, none): (Term, Term),
    ) -> Limited<bool> {
        let orbit = match self.orbits.get(&home) {
            Some(known) => known,
            None => self.orbits.entry(home).or_insert(orbit_of(automaton, home)?),
        };
        let closing = automaton.terms.shortest(home);
        Ok(closing < ENOUGH
            && orbit.contains(&kept)
            && self.fewest_ascii(&automaton.terms, none, closing + 1, DEPTH) > closing)
    }

    /// So many ASCII bytes at least, up to `most`, are in each text of `term`.
    fn fewest_ascii(&mut self, terms: &Terms, term: Term, most: u32, depth: usize) -> u32 {
        if most == 0 || depth == 0 || terms.is_accepting(term) {
            return 0;
        }
        if let Some(&known) = self.ascii_needed.get(&(term, most)) {
            return known;
        }
        let mut within = |part, most| self.fewest_ascii(terms, part, most, depth - 1);
        let fewest = match terms.node(term) {
            Node::Dead => most,
            Node::Branch { edges, .. } => terms.edges(edges).iter().fold(most, |fewest, edge| {
                let own = u32::from(edge.last.is_ascii()).min(fewest);
                own + within(edge.target, fewest - own)
            }),
            Node::Alt(options) => {
                terms.list(options).iter().fold(most, |fewest, &option| within(option, fewest))
            }
            Node::Seq(head, tail) => {
                let first = within(head, most);
                first + within(tail, most - first)
            }
            Node::Repeat { body, .. } | Node::NonEmpty(body) => within(body, most),
            _ => 0,
        };
        self.ascii_needed.insert((term, most), fewest);
        fewest
    }
}

/// Empty, unless every wide character leads from `home` back to it.
fn orbit_of(automaton: &mut Automaton, home: Term) -> Limited<Vec<Term>> {
    let mut orbit = Vec::new();
    for sequence in Utf8Sequences::new('\u{80}', char::MAX) {
        let mut state = home;
        for range in sequence.as_slice() {
            let range = ByteRange { first: range.start, last: range.end };
            let (next, true) = automaton.next_in_range(state, range)? else {
                return Ok(Vec::new());
            };
            state = next;
            orbit.extend((!orbit.contains(&state)).then_some(state));
        }
        if state != home || !home.is_live() {
            return Ok(Vec::new());
        }
    }
    Ok(orbit)
}
