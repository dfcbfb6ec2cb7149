//! What all the constraints on one vocabulary share. Keys hold structure, never a term's id.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::closed::Exceptions;
use super::loops::{LoopKey, LoopTokens, Reach};
use super::open_text::OpenTokens;
use super::recipe::{Bits, Mask};
use crate::expr::ByteSet;
use crate::sync::{lock, unique_id};
use crate::vocabulary::Spelling;
use crate::vocabulary::silhouettes::Silhouettes;
use crate::vocabulary::trie::Trie;

/// Bitmasks that no mask uses are dropped once there are this many more than at the last time.
const SPARE_BITMASKS: usize = if cfg!(test) { 2 } else { 512 };

/// What a bitmask was made from.
#[derive(Debug, PartialEq, Eq, Hash)]
enum Source {
    /// The ids of the layers, the tokens that are set, and those that are cleared.
    Recipe(Vec<u64>, Vec<u32>, Vec<u32>),
    /// The id of the silhouettes' trie, and stretches of its tokens.
    Silhouettes(u64, Vec<Range<u32>>),
    /// Something too long to keep, by a number of its own.
    Unique(u64),
}

impl Source {
    /// With its bitmask.
    fn bytes(&self, bits: &Bits) -> usize {
        let listed = match self {
            Source::Recipe(_, set, cleared) => set.len() + cleared.len(),
            Source::Silhouettes(_, stretches) => 2 * stretches.len(),
            Source::Unique(_) => 0,
        };
        (listed + bits.words.len()) * 4 + ENTRY_BYTES
    }
}

const ENTRY_BYTES: usize = 128;

/// A token, and the place in it where its ending begins.
type Ending = (u32, u32);

#[derive(Debug, Default)]
struct Tables {
    shapes: FxHashMap<Vec<u32>, u64>,
    reaches: FxHashMap<LoopKey, Arc<Reach>>,
    /// By the loop, and the bytes by which a token may leave it.
    loops: FxHashMap<(LoopKey, ByteSet), Arc<LoopTokens>>,
    /// By the id of the tokens' trie, and the shape of what is excluded.
    open_texts: FxHashMap<(u64, u64), Arc<OpenTokens>>,
    /// By the shapes of a string, and of some texts that are excluded from it.
    exceptions: FxHashMap<[Vec<u64>; 2], Arc<Exceptions>>,
    /// Many states differ only deep in their stack, and come to the same recipe.
    bits: FxHashMap<Source, Arc<Bits>>,
    /// How many of those were in use at the last look.
    bits_in_use: usize,
    /// By the id of the tokens' trie, and endings. Loops that differ in their counts share these.
    exits: FxHashMap<(u64, Vec<Ending>), Arc<Trie>>,
}

#[derive(Debug, Default)]
pub(crate) struct SharedMasks {
    tables: Mutex<Tables>,
    bytes: AtomicUsize,
}

impl SharedMasks {
    pub fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }

    pub fn clear(&self) {
        let mut tables = lock(&self.tables);
        self.bytes.store(0, Ordering::Relaxed);
        let _dropped_after_unlocking = std::mem::take(&mut *tables);
        drop(tables);
    }

    fn charge(&self, bytes: usize) {
        self.bytes.fetch_add(bytes + ENTRY_BYTES, Ordering::Relaxed);
    }

    pub(super) fn shape_id(&self, shape: Vec<u32>) -> u64 {
        *lock(&self.tables).shapes.entry(shape).or_insert_with_key(|shape| {
            self.charge(shape.capacity() * 4);
            unique_id()
        })
    }

    pub(super) fn known_reach(&self, key: LoopKey) -> Option<Arc<Reach>> {
        lock(&self.tables).reaches.get(&key).cloned()
    }

    pub(super) fn keep_reach(&self, key: LoopKey, reach: Reach) -> Arc<Reach> {
        self.charge(reach.bytes());
        lock(&self.tables).reaches.entry(key).or_insert(reach.into()).clone()
    }

    pub(super) fn known_loop(&self, key: LoopKey, leaving: ByteSet) -> Option<Arc<LoopTokens>> {
        lock(&self.tables).loops.get(&(key, leaving)).cloned()
    }

    pub(super) fn keep_loop(
        &self,
        key: LoopKey,
        leaving: ByteSet,
        tokens: LoopTokens,
    ) -> Arc<LoopTokens> {
        self.charge(tokens.bytes());
        lock(&self.tables).loops.entry((key, leaving)).or_insert(tokens.into()).clone()
    }

    pub(super) fn known_open_text(&self, key: (u64, u64)) -> Option<Arc<OpenTokens>> {
        lock(&self.tables).open_texts.get(&key).cloned()
    }

    pub(super) fn keep_open_text(&self, key: (u64, u64), tokens: OpenTokens) -> Arc<OpenTokens> {
        self.charge(tokens.inside.bytes());
        lock(&self.tables).open_texts.entry(key).or_insert(tokens.into()).clone()
    }

    pub(super) fn known_exceptions(&self, key: &[Vec<u64>; 2]) -> Option<Arc<Exceptions>> {
        lock(&self.tables).exceptions.get(key).cloned()
    }

    pub(super) fn keep_exceptions(&self, key: [Vec<u64>; 2], exceptions: Arc<Exceptions>) {
        self.charge(exceptions.bytes());
        lock(&self.tables).exceptions.insert(key, exceptions);
    }

    pub(super) fn keep_trie(&self, trie: Trie) -> Arc<Trie> {
        self.charge(trie.bytes());
        Arc::new(trie)
    }

    pub(super) fn trie_of_endings(&self, spelling: &Spelling, endings: Vec<Ending>) -> Arc<Trie> {
        let key = (spelling.trie.id, endings);
        if let Some(known) = lock(&self.tables).exits.get(&key) {
            return known.clone();
        }
        let entry = |&(token, place): &Ending| {
            (&spelling.text(token).unwrap_or_default()[place as usize..], token)
        };
        let trie = self.keep_trie(Trie::new(key.1.iter().map(entry)));
        self.charge(key.1.capacity() * size_of::<Ending>());
        lock(&self.tables).exits.insert(key, trie.clone());
        trie
    }

    pub(super) fn bits_of_silhouettes(
        &self,
        silhouettes: &Silhouettes,
        stretches: &[Range<u32>],
        word_count: usize,
    ) -> Arc<Bits> {
        let source = Source::Silhouettes(silhouettes.trie.id, stretches.to_vec());
        self.known_bits(&source).unwrap_or_else(|| {
            self.keep_bits(source, Bits::new(silhouettes.bitmask(stretches, word_count)))
        })
    }

    /// `mask` in a form that is quick to write, and small unless it is shared.
    pub fn compact(&self, mut mask: Mask, word_count: usize) -> Mask {
        if mask.is_quick_to_write() { mask } else { self.compact_copy(&mut mask, word_count) }
    }

    pub(super) fn compact_copy(&self, mask: &mut Mask, word_count: usize) -> Mask {
        mask.drop_repeats();
        if mask.is_quick_to_write() {
            return mask.clone();
        }
        Mask::of_bits(self.bits_of(mask, word_count), mask.farthest)
    }

    /// `mask` in a form that another can include.
    pub(super) fn without_cleared(&self, mask: Mask, word_count: usize) -> Mask {
        match mask.cleared[..] {
            [] => mask,
            _ => Mask::of_bits(self.bits_of(&mask, word_count), mask.farthest),
        }
    }

    pub(super) fn bits_of(&self, mask: &Mask, word_count: usize) -> Arc<Bits> {
        let source = if mask.tokens.len() + mask.cleared.len() > word_count {
            Source::Unique(unique_id())
        } else {
            let layers = mask.layers.iter().map(|layer| layer.id).collect();
            Source::Recipe(layers, mask.tokens.clone(), mask.cleared.clone())
        };
        self.known_bits(&source).unwrap_or_else(|| self.keep_bits(source, mask.to_bits(word_count)))
    }

    fn known_bits(&self, source: &Source) -> Option<Arc<Bits>> {
        lock(&self.tables).bits.get(source).cloned()
    }

    fn keep_bits(&self, source: Source, bits: Arc<Bits>) -> Arc<Bits> {
        let tables = &mut *lock(&self.tables);
        // Or those of constraints that are long gone would fill the budget.
        if tables.bits.len() > 2 * tables.bits_in_use + SPARE_BITMASKS {
            let unused = tables.bits.extract_if(|_, bits| Arc::strong_count(bits) == 1);
            let freed = unused.map(|(source, bits)| source.bytes(&bits)).sum();
            self.bytes.fetch_sub(freed, Ordering::Relaxed);
            tables.bits_in_use = tables.bits.len();
        }
        let kept = tables.bits.entry(source).or_insert_with_key(|source| {
            self.bytes.fetch_add(source.bytes(&bits), Ordering::Relaxed);
            bits
        });
        kept.clone()
    }
}
