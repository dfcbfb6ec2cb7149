//! Doors: the places at which a guest may begin. The automaton itself knows just one text of each
//! guest, its *stand-in*, so that its completions are real texts.

use smallvec::SmallVec;

use super::term::{TermList, Traits};
use super::{Automaton, Edge, Item, Node, Term, Terms, UNBOUNDED};
use crate::error::Limited;

/// The number of each guest that may begin, in order, with what follows that guest.
pub(crate) type Doors = SmallVec<[(usize, Term); 1]>;

impl Terms {
    /// Like a rule, a door is never part of a loop.
    pub(super) fn door(&mut self, guest: u32, stand_in: Term) -> Term {
        if !stand_in.is_live() {
            return Term::DEAD;
        }
        let traits = Traits { rules: true, ..Traits::default() };
        self.plain(Node::Door { guest, stand_in }, self.shortest(stand_in), traits)
    }

    /// The texts of `term`, and any bytes at all after a door. It is only for taking masks.
    pub fn ajar(&mut self, term: Term, opens_at_once: bool) -> Term {
        if !self.traits(term).rules {
            return term;
        }
        self.plain(Node::Ajar { term, opens_at_once }, self.shortest(term), self.traits(term))
    }
}

impl Automaton {
    fn items_and_doors(&mut self, term: Term) -> Limited<Vec<Item>> {
        let mut found = Vec::new();
        self.split(term, |terms, head| matches!(terms.node(head), Node::Door { .. }), &mut found)?;
        Ok(found)
    }

    /// The doors that `term` stands at.
    pub fn doors(&mut self, term: Term) -> Limited<Doors> {
        if !self.has_rules(term) {
            return Ok(Doors::new());
        }
        if let Some(known) = self.doors.get(&term) {
            return Ok(known.clone());
        }
        let mut doors = Doors::new();
        for Item { head, tail } in self.items_and_doors(term)? {
            if let Node::Door { guest, .. } = self.terms.node(head) {
                doors.push((guest as usize, tail));
            }
        }
        doors.sort_unstable();
        Ok(self.doors.entry(term).or_insert(doors).clone())
    }

    /// The items of a [`Node::Ajar`].
    pub(super) fn open_ajar(&mut self, term: Term, opens_at_once: bool) -> Limited<Vec<Item>> {
        let mut opened = Vec::new();
        for Item { head, tail } in self.items_and_doors(term)? {
            let terms = &mut self.terms;
            let head = match terms.node(head) {
                Node::Door { .. } if !opens_at_once => continue,
                Node::Door { .. } => {
                    let byte =
                        terms.branch(&[Edge { first: 0, last: 255, target: Term::END }], false);
                    terms.repeat(byte, 0, UNBOUNDED)
                }
                // A literal holds its tail in its edges.
                Node::Branch { edges, .. } if terms.traits(head).rules => {
                    let edges = terms.edges(edges).to_vec();
                    let rests: TermList = edges.iter().map(|e| terms.seq(e.target, tail)).collect();
                    let ajar = |(edge, rest)| Edge { target: terms.ajar(rest, true), ..edge };
                    let edges = Vec::from_iter(edges.into_iter().zip(rests).map(ajar));
                    terms.branch(&edges, false)
                }
                _ => {
                    opened.push(Item { head, tail: terms.ajar(tail, true) });
                    continue;
                }
            };
            opened.push(Item { head, tail: Term::END });
        }
        Ok(opened)
    }
}
