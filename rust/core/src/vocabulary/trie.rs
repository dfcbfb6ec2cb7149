//! A trie of tokens, or of the endings of tokens.

use std::ops::Range;

use super::kinds::Kinds;
use crate::expr::{ByteRange, ByteSet, Initials};
use crate::sync::unique_id;

pub(crate) type NodeId = u32;
pub(crate) const ROOT: NodeId = 0;

/// So many labels fill a node to half a cache line.
const LABELS_IN_NODE: usize = if cfg!(test) { 2 } else { 6 };

/// Tokens are sorted by key, so those of a subtree are one stretch, its root's own first.
///
/// A walk mostly waits for memory. So a node repeats its first token and its children's labels,
/// and a step down reads nothing else.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(32))]
struct Node {
    first_child: u32,
    tokens_start: u32,
    own_end: u32,
    tokens_end: u32,
    first_token: u32,
    initials: Initials,
    child_count: u16,
    /// Unless there are too many.
    child_labels: [u8; LABELS_IN_NODE],
}

/// A node in the order of the keys, with all that a pass over most of the trie reads.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stop {
    pub node: NodeId,
    /// The nodes in its subtree, itself included.
    pub size: u32,
    /// The place of its subtree's first token in `tokens_from(ROOT)`.
    pub first_token: u32,
    /// The kinds of bytes below it, and the length of the longest path down.
    pub below: Kinds,
    pub height: u32,
    depth_and_label: u32,
}

impl Stop {
    #[inline]
    pub fn depth(&self) -> usize {
        (self.depth_and_label >> 8) as usize
    }

    #[inline]
    pub fn label(&self) -> u8 {
        self.depth_and_label as u8
    }
}

/// Siblings are neighbours, so finding a child reads a cache line or two.
#[derive(Debug)]
pub(crate) struct Trie {
    pub id: u64,
    /// The length of the longest key.
    pub depth: usize,
    nodes: Vec<Node>,
    /// The byte that leads to each node.
    labels: Vec<u8>,
    tokens: Vec<u32>,
    /// For each node, the kinds of bytes below it and the length of the longest path down.
    summaries: Vec<(Kinds, u32)>,
    /// These two are empty unless the trie was made `with_stops`.
    stops: Vec<Stop>,
    stop_of: Vec<u32>,
}

impl Trie {
    /// Several tokens may share a key, and one token may have several keys.
    pub fn new<'a>(entries: impl IntoIterator<Item = (&'a [u8], u32)>) -> Self {
        // Most comparisons end at the first bytes, which are kept inline.
        let opening =
            |key: &[u8]| u64::from_be_bytes(std::array::from_fn(|i| *key.get(i).unwrap_or(&0)));
        let mut entries: Vec<_> =
            entries.into_iter().map(|(key, t)| (opening(key), key, t)).collect();
        entries.sort_unstable();
        let unbuilt = |start: usize, end: usize| Node {
            tokens_start: start as u32,
            own_end: start as u32,
            tokens_end: end as u32,
            first_token: entries.get(start).map_or(0, |entry| entry.2),
            ..Node::default()
        };
        let (mut nodes, mut labels) = (vec![unbuilt(0, entries.len())], vec![0]);
        nodes.reserve(entries.len() * 5 / 2);
        let mut pending = vec![(0, 0)];
        while let Some((index, depth)) = pending.pop() {
            let (mut start, end) =
                (nodes[index].tokens_start as usize, nodes[index].tokens_end as usize);
            start += entries[start..end].iter().take_while(|entry| entry.1.len() == depth).count();
            let first_child = nodes.len();
            nodes[index].own_end = start as u32;
            while start < end {
                let label_of = |(opening, key, _): &(u64, &[u8], u32)| {
                    opening.to_be_bytes().get(depth).copied().unwrap_or_else(|| key[depth])
                };
                let label = label_of(&entries[start]);
                let count = entries[start..end].iter().take_while(|e| label_of(e) == label).count();
                nodes.push(unbuilt(start, start + count));
                labels.push(label);
                start += count;
            }
            nodes[index].first_child = first_child as u32;
            nodes[index].initials =
                labels[first_child..].iter().copied().map(Initials::of_byte).collect();
            nodes[index].child_count = (nodes.len() - first_child) as u16;
            nodes[index]
                .child_labels
                .iter_mut()
                .zip(&labels[first_child..])
                .for_each(|(a, b)| *a = *b);
            pending.extend((first_child..nodes.len()).rev().map(|child| (child, depth + 1)));
        }
        nodes.shrink_to_fit();
        let mut summaries = vec![(Kinds::default(), 0); nodes.len()];
        for (index, node) in nodes.iter().enumerate().rev() {
            let has_key = node.own_end > node.tokens_start;
            let own = has_key.then(|| Kinds::of_key(entries[node.tokens_start as usize].1));
            let children = node.first_child as usize
                ..node.first_child as usize + usize::from(node.child_count);
            summaries[index] =
                children.fold((own.unwrap_or_default(), 0), |(kinds, height), child| {
                    let below = summaries[child].0.with(Kinds::of_byte(labels[child]));
                    (kinds.with(below), height.max(summaries[child].1 + 1))
                });
        }
        Trie {
            id: unique_id(),
            depth: summaries[0].1 as usize,
            summaries,
            tokens: entries.iter().map(|entry| entry.2).collect(),
            nodes,
            labels,
            stops: Vec::new(),
            stop_of: Vec::new(),
        }
    }

    /// Adds a second layout, which is worth its memory in the tries of a whole vocabulary.
    pub fn with_stops(mut self) -> Self {
        let mut sizes = vec![1; self.nodes.len()];
        for node in (0..self.nodes.len()).rev() {
            let below: u32 = self.child_range(node as u32).map(|c| sizes[c as usize]).sum();
            sizes[node] += below;
        }
        self.stops.reserve_exact(self.nodes.len());
        self.stop_of = vec![0; self.nodes.len()];
        let mut pending = vec![(ROOT, 0)];
        while let Some((node, depth)) = pending.pop() {
            self.stop_of[node as usize] = self.stops.len() as u32;
            self.stops.push(Stop {
                node,
                size: sizes[node as usize],
                first_token: self.nodes[node as usize].tokens_start,
                below: self.kinds_below(node),
                height: self.height(node),
                depth_and_label: depth << 8 | u32::from(self.label(node)),
            });
            pending.extend(self.child_range(node).rev().map(|child| (child, depth + 1)));
        }
        self
    }

    pub fn has_stops(&self) -> bool {
        !self.stops.is_empty()
    }

    /// The subtrees of the siblings from `first` to `last`, and the end of their tokens' places.
    pub fn stops_between(&self, first: NodeId, last: NodeId) -> (&[Stop], u32) {
        let [start, at] = [first, last].map(|node| self.stop_of[node as usize] as usize);
        (
            &self.stops[start..at + self.stops[at].size as usize],
            self.nodes[last as usize].tokens_end,
        )
    }

    pub fn bytes(&self) -> usize {
        self.nodes.len() * (size_of::<Node>() + 17) + self.tokens.len() * 4 + size_of::<Self>()
    }

    #[inline]
    fn child_range(&self, node: NodeId) -> Range<u32> {
        let Node { first_child, child_count, .. } = self.nodes[node as usize];
        first_child..first_child + u32::from(child_count)
    }

    #[inline]
    fn child_labels(&self, node: NodeId) -> &[u8] {
        let node = &self.nodes[node as usize];
        let count = usize::from(node.child_count);
        node.child_labels
            .get(..count)
            .unwrap_or_else(|| &self.labels[node.first_child as usize..][..count])
    }

    /// Starts to bring `node` into the processor's cache, where that can be asked for.
    #[inline]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub fn prefetch(&self, node: NodeId) {
        #[cfg(target_arch = "x86_64")]
        #[allow(unsafe_code)]
        // SAFETY: every x86-64 has the instruction, which is a hint and can't fault on any address.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(self.nodes.as_ptr().wrapping_add(node as usize).cast());
        }
    }

    #[inline]
    pub fn is_leaf(&self, node: NodeId) -> bool {
        self.child_range(node).is_empty()
    }

    /// The labels of its children, roughly.
    #[inline]
    pub fn initials(&self, node: NodeId) -> Initials {
        self.nodes[node as usize].initials
    }

    /// The kinds of bytes below `node`.
    #[inline]
    pub fn kinds_below(&self, node: NodeId) -> Kinds {
        self.summaries[node as usize].0
    }

    /// The length of the longest path down from `node`.
    #[inline]
    pub fn height(&self, node: NodeId) -> u32 {
        self.summaries[node as usize].1
    }

    #[inline]
    pub fn label(&self, node: NodeId) -> u8 {
        self.labels[node as usize]
    }

    /// Each child with its label, in order.
    #[inline]
    pub fn children(&self, node: NodeId) -> impl Iterator<Item = (u8, NodeId)> {
        self.child_labels(node).iter().copied().zip(self.child_range(node))
    }

    /// The children whose labels are in `bytes`.
    #[inline]
    pub fn children_among(
        &self,
        node: NodeId,
        bytes: ByteSet,
    ) -> impl Iterator<Item = (u8, NodeId)> {
        let labels = self.child_labels(node);
        let near = match labels.len() {
            0..=LABELS_IN_NODE => 0..labels.len(),
            _ => places_of(labels, bytes.bounds()),
        };
        let first = self.nodes[node as usize].first_child + near.start as u32;
        labels[near].iter().copied().zip(first..).filter(move |child| bytes.contains(child.0))
    }

    /// The children whose labels are from `first` to `last`.
    #[inline]
    pub fn children_between(&self, node: NodeId, first: u8, last: u8) -> Range<NodeId> {
        let places = places_of(self.child_labels(node), ByteRange { first, last });
        let first_child = self.nodes[node as usize].first_child;
        first_child + places.start as u32..first_child + places.end as u32
    }

    #[inline]
    pub fn children_in_order(&self, node: NodeId) -> Children<'_> {
        Children { labels: self.child_labels(node), first: self.nodes[node as usize].first_child }
    }

    #[inline]
    pub fn child(&self, node: NodeId, label: u8) -> Option<NodeId> {
        self.children_between(node, label, label).next()
    }

    /// The tokens whose key ends at `node`.
    #[inline]
    pub fn tokens_at(&self, node: NodeId) -> &[u32] {
        let Node { tokens_start, own_end, first_token, .. } = &self.nodes[node as usize];
        match own_end - tokens_start {
            count @ 0..=1 => &std::slice::from_ref(first_token)[..count as usize],
            _ => &self.tokens[*tokens_start as usize..*own_end as usize],
        }
    }

    /// The tokens whose key ends at `node` or passes through it.
    #[inline]
    pub fn tokens_from(&self, node: NodeId) -> &[u32] {
        let Node { tokens_start, tokens_end, .. } = self.nodes[node as usize];
        &self.tokens[tokens_start as usize..tokens_end as usize]
    }

    /// The tokens from each of `nodes`, each by its key from that node's label on.
    pub fn of_endings(&self, nodes: &[NodeId]) -> Trie {
        let (mut ending, mut bytes, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        let mut pending: Vec<_> = nodes.iter().map(|&node| (node, 0)).collect();
        while let Some((node, depth)) = pending.pop() {
            ending.truncate(depth);
            ending.push(self.label(node));
            for &token in self.tokens_at(node) {
                entries.push((bytes.len()..bytes.len() + ending.len(), token));
                bytes.extend_from_slice(&ending);
            }
            pending.extend(self.child_range(node).map(|child| (child, depth + 1)));
        }
        Trie::new(entries.into_iter().map(|(span, token)| (&bytes[span], token)))
    }
}

/// The children of a node that have not been passed yet.
#[derive(Debug)]
pub(crate) struct Children<'a> {
    labels: &'a [u8],
    first: NodeId,
}

impl<'a> Children<'a> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    /// Passes those with labels up to `last`, and returns the ones from `first` on.
    #[inline]
    pub fn take_between(
        &mut self,
        first: u8,
        last: u8,
    ) -> impl Iterator<Item = (u8, NodeId)> + use<'a> {
        let places = places_of(self.labels, ByteRange { first, last });
        let taken =
            self.labels[places.clone()].iter().copied().zip(self.first + places.start as u32..);
        *self =
            Children { labels: &self.labels[places.end..], first: self.first + places.end as u32 };
        taken
    }
}

/// Where the sorted `labels` are within `range`.
#[inline]
fn places_of(labels: &[u8], range: ByteRange) -> Range<usize> {
    let start = match labels.len() {
        0..=LABELS_IN_NODE => labels.iter().take_while(|&&label| label < range.first).count(),
        _ => labels.partition_point(|&label| label < range.first),
    };
    start..start + labels[start..].iter().take_while(|&&label| label <= range.last).count()
}
