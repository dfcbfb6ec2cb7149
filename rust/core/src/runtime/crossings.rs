//! The few tokens that neither a host's mask nor a guest's can judge alone.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::automaton::Term;
use crate::error::Limited;
use crate::joint::{Escape, is_bare};
use crate::mask::{Context, Masker};
use crate::sync::pace;
use crate::vocabulary::Spelling;
use crate::vocabulary::trie::{ROOT, Trie};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Crossing {
    /// From this state of the host through a door, and on where the stand-in doesn't go.
    In(Term),
    /// From a guest on into this tail. In a string, any token with an escape counts too.
    Out { tail: Term, is_quoted: bool },
}

#[derive(Debug, Default)]
pub(super) struct Crossings {
    /// By whether the token would open the text, too.
    known: FxHashMap<(Crossing, bool), Arc<Trie>>,
    not_bare: Option<Arc<[u32]>>,
    pub bytes: usize,
}

impl Crossings {
    pub fn tokens(
        &mut self,
        masker: &mut Masker,
        context: Context,
        crossing: Crossing,
        is_opening: bool,
    ) -> Limited<Arc<Trie>> {
        if let Some(known) = self.known.get(&(crossing, is_opening)) {
            return Ok(known.clone());
        }
        let spelling = context.vocabulary.spelling(is_opening);
        let tokens = match crossing {
            Crossing::In(term) => entering(masker, context, term, is_opening)?,
            Crossing::Out { tail, is_quoted } => {
                let mut escaping = if is_quoted { holding(spelling, b'\\') } else { Vec::new() };
                escaping.retain(|&token| {
                    let (text, mut escape) =
                        (spelling.text(token).unwrap_or_default(), Escape::default());
                    text.iter().all(|&byte| escape.read(byte).is_some())
                });
                [leaving(masker, spelling, tail)?, escaping].concat()
            }
        };
        let trie = Trie::new(tokens.into_iter().filter_map(|t| Some((spelling.text(t)?, t))));
        self.bytes += 256 + trie.bytes();
        Ok(self.known.entry((crossing, is_opening)).or_insert(trie.into()).clone())
    }

    /// A bitmask of the tokens that don't stand for themselves in a JSON string.
    pub fn not_bare(&mut self, context: Context) -> Arc<[u32]> {
        let made = self.not_bare.get_or_insert_with(|| {
            let mut words = vec![0; context.vocabulary.mask_words()];
            for byte in (0..=u8::MAX).filter(|&byte| !is_bare(byte)) {
                let tokens = holding(context.vocabulary.spelling(false), byte);
                tokens.into_iter().for_each(|token| crate::mask::set(&mut words, token));
            }
            self.bytes += words.len() * 4;
            words.into()
        });
        made.clone()
    }
}

fn holding(spelling: &Spelling, byte: u8) -> Vec<u32> {
    let trie = &spelling.trie;
    let beginning = trie.child(ROOT, byte).map_or(&[][..], |node| trie.tokens_from(node));
    [beginning, spelling.tokens_going_on_with(byte)].concat()
}

fn entering(
    masker: &mut Masker,
    context: Context,
    term: Term,
    is_opening: bool,
) -> Limited<Vec<u32>> {
    let ajar = masker.automaton.terms.ajar(term, false);
    masker.beyond(context, [term, ajar], is_opening)
}

fn leaving(masker: &mut Masker, spelling: &Spelling, tail: Term) -> Limited<Vec<u32>> {
    let (automaton, mut tokens) = (&mut masker.automaton, Vec::new());
    let tail = automaton.terms.ajar(tail, true);
    for byte in automaton.first_bytes(tail)?.iter() {
        for (count, &token) in spelling.tokens_going_on_with(byte).iter().enumerate() {
            let text = spelling.text(token).unwrap_or_default();
            pace(count);
            automaton.begin_step();
            for cut in (1..text.len()).filter(|&cut| text[cut] == byte) {
                tokens.extend(automaton.run(tail, &text[cut..])?.is_live().then_some(token));
            }
        }
    }
    tokens.sort_unstable();
    tokens.dedup();
    Ok(tokens)
}
