//! Intersections and exclusions. Each side of a product may be able to end while the two can't
//! end together, so a product becomes a state only once a search has found a way to its end.

use super::term::{NEVER, TermList, UNDECIDED};
use super::{Automaton, Item, Node, Symbol, Term};
use crate::error::Limited;

const SMALL_SEARCH: usize = 200_000;
const SMALL_SEARCH_DISCOUNT: usize = 16;
const BRIEF_SEARCH_PER_OPERAND: usize = 8_000;

impl Automaton {
    /// The texts in `all` of these and not in `none`.
    pub fn product(&mut self, all: &[Term], none: Term) -> Limited<Term> {
        let product = self.terms.undecided_product(all, none);
        self.decide(product)
    }

    /// `product` if it matches some text, else `DEAD`.
    pub(super) fn decide(&mut self, product: Term) -> Limited<Term> {
        if self.terms.shortest(product) == UNDECIDED && self.is_packing_a_guest(product) {
            self.search_briefly(product)?;
        } else if self.terms.shortest(product) == UNDECIDED {
            let before = self.work_left;
            self.search(product, true)?;
            // Near a cap or among phrases, one mask takes thousands of small searches, and no one
            // of them is at fault.
            let work = before.saturating_sub(self.work_left);
            if self.may_be_cautious
                && work < SMALL_SEARCH
                && (self.operands(product).0.len() > 2 || self.cap_of(product).is_some())
            {
                self.work_left += work - work / SMALL_SEARCH_DISCOUNT;
            }
        }
        Ok(if self.terms.shortest(product) == NEVER { Term::DEAD } else { product })
    }

    /// Whether `product` is a guest that no host could take, with phrases to fit among its counts.
    fn is_packing_a_guest(&mut self, product: Term) -> bool {
        if !self.may_be_cautious || !self.holds_guests {
            return false;
        }
        let operands = self.operands(product).0;
        let needy = operands.iter().filter(|&&operand| !self.terms.is_accepting(operand)).count();
        needy > 2 && (self.has_rules(product) || self.cap_of(product).is_some())
    }

    /// A search that is cut short finds no end. Like other small ones, it counts for little.
    fn search_briefly(&mut self, product: Term) -> Limited<()> {
        let allowed = BRIEF_SEARCH_PER_OPERAND * self.operands(product).0.len();
        let before = std::mem::replace(&mut self.work_left, allowed);
        if self.search(product, true).is_err() && self.terms.shortest(product) == UNDECIDED {
            self.terms.settle(product, NEVER);
        }
        let work = allowed.saturating_sub(std::mem::replace(&mut self.work_left, before));
        self.spend(work / SMALL_SEARCH_DISCOUNT)
    }

    /// The most operands of any lowered product that the empty text doesn't satisfy.
    pub fn most_demands(&self) -> usize {
        let terms = &self.terms;
        let demands = |term| match terms.node(term) {
            Node::Product { all, .. } => {
                terms.list(all).iter().filter(|&&operand| !terms.is_accepting(operand)).count()
            }
            _ => 0,
        };
        (0..terms.lowered_count as u32).map(Term).map(demands).max().unwrap_or(0)
    }

    /// If `term` is the texts of one plain term that another lacks: those two.
    pub fn as_exclusion(&self, term: Term) -> Option<(Term, Term)> {
        let Node::Product { all, none } = self.terms.node(term) else { return None };
        let (traits, &[kept]) = (self.terms.traits(term), self.terms.list(all)) else {
            return None;
        };
        (traits.product_depth == 1 && !traits.tokens).then_some((kept, none))
    }

    /// Whether taking `none`, which holds no product, out of `kept` leaves its length as it is,
    /// and needs no search: every excluded text is longer than the shortest that is kept.
    #[inline]
    pub fn ends_before(&self, kept: Term, none: Term) -> bool {
        let (kept, also) = self.as_exclusion(kept).unwrap_or((kept, Term::DEAD));
        self.terms.shortest(kept) < self.terms.shortest(none).min(self.terms.shortest(also))
    }

    /// Whether the exclusion takes all that is left of a string, as it does after a banned phrase.
    pub(super) fn is_plainly_excluded(&mut self, product: Term) -> Limited<bool> {
        let (all, none) = self.operands(product);
        for index in self.items(none)? {
            let (Item { head, tail }, terms) = (self.item(index), &self.terms);
            let is_taken = |&kept: &Term| {
                let (rounds, close) = terms.head_and_tail(kept);
                terms.is_free_loop_of(head, rounds) && terms.flattened(&[tail]).contains(&close)
            };
            if all.iter().any(is_taken) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn operands(&self, term: Term) -> (TermList, Term) {
        match self.terms.node(term) {
            Node::Product { all, none } => (self.terms.list(all).into(), none),
            _ => (TermList::from_slice(&[term]), Term::DEAD),
        }
    }

    pub(super) fn undecided_step(&mut self, product: Term, symbol: Symbol) -> Limited<Term> {
        let (mut all, none) = self.operands(product);
        // A mask takes such a step for each node of the vocabulary, however many phrases are owed.
        self.spend(2 + if self.holds_guests { all.len().min(8) } else { all.len() })?;
        if let Symbol::Token(token) = symbol
            && !self.any_terminal_takes(&all, token)?
        {
            return Ok(Term::DEAD);
        }
        for operand in &mut all {
            *operand = self.step_operand(*operand, symbol)?;
            if !operand.is_live() {
                return Ok(Term::DEAD);
            }
        }
        let none = self.step_operand(none, symbol)?;
        Ok(self.terms.undecided_product(&all, none))
    }

    fn any_terminal_takes(&mut self, operands: &[Term], token: u32) -> Limited<bool> {
        for &operand in operands {
            if self.next_by_terminal(operand, token)?.is_live() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A token that one operand names is its text to the others. A special token has no text, so
    /// it passes unseen by operands that know only characters.
    pub(super) fn step_operand(&mut self, operand: Term, symbol: Symbol) -> Limited<Term> {
        let Symbol::Token(token) = symbol else { return self.step(operand, symbol) };
        match self.terminals.named.get(&token).cloned().flatten() {
            None if !self.has_token_terminals(operand) => Ok(operand),
            text => self.next_by_token(operand, token, text.as_deref()),
        }
    }
}
