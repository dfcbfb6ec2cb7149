//! Where an automaton meets a vocabulary. A mask is worked out once for each state, and then out
//! of parts that other states have already paid for.

mod bans;
mod capped;
mod closed;
mod difference;
mod exclusions;
mod gather;
mod havens;
mod loops;
mod open_text;
mod prepare;
mod recipe;
mod refusals;
mod runs;
mod shared;
mod skim;
mod sweep;
mod walk;
mod wide_text;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use prepare::Preparation;
pub(crate) use recipe::{Mask, has, set};
pub(crate) use shared::SharedMasks;
pub(crate) use walk::walk;

use crate::automaton::{Automaton, Item, Term};
use crate::error::Limited;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::trie::{ROOT, Trie};

/// An item that yields fewer tokens is gathered again instead of kept.
const WORTH_KEEPING: usize = if cfg!(test) { 3 } else { 24 };

/// With this many first bytes, a term allows a good part of the vocabulary.
const WIDE: u32 = if cfg!(test) { 2 } else { 24 };

#[derive(Debug, Clone, Copy)]
pub(crate) struct Context<'a> {
    pub vocabulary: &'a Vocabulary,
    pub shared: &'a SharedMasks,
}

/// One constraint's automaton on one vocabulary, with the masks found so far.
#[derive(Debug)]
pub(crate) struct Masker {
    pub automaton: Automaton,
    /// All that can be spelt, where the automaton alone doesn't keep to it.
    pub spellable: Option<Term>,
    /// By state, and by whether the token would open the text.
    masks: FxHashMap<(Term, bool), Arc<Mask>>,
    item_masks: FxHashMap<(Item, bool), Mask>,
    uncapped_masks: FxHashMap<Term, Arc<Mask>>,
    exceptions: closed::KnownExceptions,
    mask_bytes: usize,
    /// The shared id of each loop's body.
    shapes: FxHashMap<Term, u64>,
    references: Vec<difference::Reference>,
    refusals: refusals::KnownRefusals,
    runs: runs::KnownRuns,
    havens: havens::Havens,
    spare_agenda: gather::Agenda,
    /// Empty, and kept for their buffers.
    spare_whole: Mask,
    spare_part: Mask,
}

impl Masker {
    pub fn new(mut automaton: Automaton, spellable: Option<Term>) -> Self {
        let room = automaton.term_count().min(400) / 4;
        automaton.may_be_cautious = true;
        Masker {
            automaton,
            spellable,
            masks: FxHashMap::with_capacity_and_hasher(2 * room, Default::default()),
            item_masks: FxHashMap::with_capacity_and_hasher(room, Default::default()),
            uncapped_masks: FxHashMap::default(),
            exceptions: Default::default(),
            mask_bytes: room * size_of::<(Item, Mask)>(),
            shapes: FxHashMap::default(),
            references: Vec::new(),
            refusals: Default::default(),
            runs: Default::default(),
            havens: Default::default(),
            spare_agenda: Default::default(),
            spare_whole: Mask::default(),
            spare_part: Mask::default(),
        }
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.automaton.bytes()
            + self.mask_bytes
            + self.runs.bytes
            + self.havens.bytes()
            + self.spare_agenda.bytes()
            + self.spare_whole.bytes()
            + self.spare_part.bytes()
    }

    /// Grows the tables now, so that no step of the next text waits for that.
    pub fn make_room(&mut self) {
        self.automaton.make_room();
        self.masks.reserve(self.masks.len().min(200));
        self.item_masks.reserve(self.item_masks.len().min(200));
    }

    /// Drops all that can be computed again. States stay valid.
    pub fn forget(&mut self) {
        self.automaton.forget();
        *self = Masker::new(std::mem::take(&mut self.automaton), self.spellable);
    }

    /// Whether some tokens lead from `term` to an end.
    #[inline]
    pub fn can_finish(
        automaton: &mut Automaton,
        spellable: Option<Term>,
        term: Term,
    ) -> Limited<bool> {
        match spellable {
            Some(spellable) => Ok(automaton.product(&[term, spellable], Term::DEAD)?.is_live()),
            None => Ok(term.is_live()),
        }
    }

    /// The tokens that may come after `term`, end tokens aside.
    #[inline]
    pub fn mask(&mut self, context: Context, term: Term, is_opening: bool) -> Limited<Arc<Mask>> {
        match self.masks.get(&(term, is_opening)) {
            Some(known) => Ok(known.clone()),
            None => self.first_visit(context, term, is_opening),
        }
    }

    /// The tokens that may come after the second of `terms`, and not after the first.
    pub fn beyond(
        &mut self,
        context: Context,
        terms: [Term; 2],
        is_opening: bool,
    ) -> Limited<Vec<u32>> {
        let word_count = context.vocabulary.mask_words();
        let [inside, all] = terms.map(|term| self.mask(context, term, is_opening));
        let [inside, all] = [inside?, all?].map(|mask| mask.to_bits(word_count));
        let words = (0..).step_by(32).zip(all.words.iter().zip(&inside.words));
        let beyond =
            words.map(|(first, (all, inside))| (first, all & !inside)).filter(|word| word.1 != 0);
        Ok(beyond
            .flat_map(|(first, word)| {
                (0..32).filter(move |bit| word >> bit & 1 != 0).map(move |bit| first + bit)
            })
            .collect())
    }

    #[inline(never)]
    fn first_visit(
        &mut self,
        context: Context,
        term: Term,
        is_opening: bool,
    ) -> Limited<Arc<Mask>> {
        let trie = &context.vocabulary.spelling(is_opening).trie;
        let has_terminals = self.automaton.has_token_terminals(term);
        let mut mask = if self.spellable.is_some() {
            self.spellable_mask(trie, term)?
        } else if !is_opening && !has_terminals && self.needs_reference(term, trie.height(ROOT))? {
            match self.capped_mask(context, term)? {
                Some(mask) => mask,
                None => self.product_mask(context, term)?,
            }
        } else {
            self.union_of_items(context, term, is_opening)?
        };
        if has_terminals {
            self.add_terminals(term, &mut mask)?;
        }
        let compact = Arc::new(context.shared.compact(mask, context.vocabulary.mask_words()));
        self.mask_bytes += compact.bytes();
        self.masks.insert((term, is_opening), compact.clone());
        Ok(compact)
    }

    fn union_of_items(&mut self, context: Context, term: Term, is_opening: bool) -> Limited<Mask> {
        let spelling = context.vocabulary.spelling(is_opening);
        let mut mask = std::mem::take(&mut self.spare_whole);
        let [mut broad, mut literals]: [SmallVec<[Item; 8]>; 2] = Default::default();
        mask.admit(spelling.trie.tokens_at(ROOT), self.automaton.terms.shortest(term));
        for item in self.automaton.peek_items(term)? {
            if self.is_literal(item.head) {
                literals.push(item);
            } else if let Some(known) = self.item_masks.get(&(item, is_opening)) {
                mask.include(known);
            } else if self.is_broad(spelling, item)? {
                broad.push(item);
            } else {
                self.add_items(context, is_opening, &[item], &mut mask)?;
            }
        }
        if !literals.is_empty() {
            self.gather(context, spelling, &literals, &mut mask)?;
        }
        if !broad.is_empty() {
            self.add_items(context, is_opening, &broad, &mut mask)?;
        }
        let whole = context.shared.compact_copy(&mut mask, context.vocabulary.mask_words());
        mask.empty();
        self.spare_whole = mask;
        Ok(whole)
    }

    /// Adds the tokens of `items` to `mask`, and keeps them if they are many.
    fn add_items(
        &mut self,
        context: Context,
        is_opening: bool,
        items: &[Item],
        mask: &mut Mask,
    ) -> Limited<()> {
        let key = match *items {
            [only] => only,
            _ => {
                let terms = &mut self.automaton.terms;
                let states: SmallVec<[_; 8]> =
                    items.iter().map(|item| terms.item_state(item.head, item.tail)).collect();
                let joined = Item { head: terms.alt(&states), tail: Term::END };
                if let Some(known) = self.item_masks.get(&(joined, is_opening)) {
                    mask.include(known);
                    return Ok(());
                }
                joined
            }
        };
        let (mut part, word_count) =
            (std::mem::take(&mut self.spare_part), context.vocabulary.mask_words());
        self.gather(context, context.vocabulary.spelling(is_opening), items, &mut part)?;
        if part.tokens.len() < WORTH_KEEPING && part.layers.is_empty() && part.cleared.is_empty() {
            mask.include(&part);
        } else {
            let compact = context.shared.compact_copy(&mut part, word_count);
            let kept = context.shared.without_cleared(compact, word_count);
            mask.include(&kept);
            self.mask_bytes += kept.bytes();
            self.item_masks.insert((key, is_opening), kept);
        }
        part.empty();
        self.spare_part = part;
        Ok(())
    }

    fn add_terminals(&mut self, term: Term, mask: &mut Mask) -> Limited<()> {
        let automaton = &mut self.automaton;
        for (tokens, next) in automaton.terminal_steps(term)? {
            mask.admit(&tokens, automaton.terms.shortest(next));
        }
        Ok(())
    }

    /// For a vocabulary whose tokens can't be cut anywhere: each token's end is checked.
    fn spellable_mask(&mut self, trie: &Trie, term: Term) -> Limited<Mask> {
        let spellable = self.spellable;
        let mut mask = Mask { farthest: u32::MAX, ..Mask::default() };
        let mut check = |automaton: &mut Automaton, node, term| {
            let tokens = trie.tokens_at(node);
            if !tokens.is_empty() && Self::can_finish(automaton, spellable, term)? {
                mask.admit(tokens, 0);
            }
            Ok(true)
        };
        check(&mut self.automaton, ROOT, term)?;
        walk(&mut self.automaton, trie, ROOT, term, check)?;
        Ok(mask)
    }
}
