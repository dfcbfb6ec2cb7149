//! Tokens in order of their classes, so that a step drops a class without looking at its tokens.

use super::classes::ClassId;

#[derive(Debug)]
pub(super) struct Groups {
    tokens: Vec<u32>,
    /// Each class that has tokens, and where they end.
    ends: Vec<(ClassId, u32)>,
}

impl Groups {
    /// `entries` are tokens with their classes, which are all below `class_count`.
    pub fn new(entries: impl Iterator<Item = (u32, ClassId)> + Clone, class_count: usize) -> Self {
        let mut places = vec![0; class_count];
        entries.clone().for_each(|(_, class)| places[class as usize] += 1);
        let (mut ends, mut end) = (Vec::new(), 0);
        for (class, place) in (0..).zip(&mut places).filter(|(_, count)| **count > 0) {
            end += std::mem::replace(place, end);
            ends.push((class, end));
        }
        let mut tokens = vec![0; end as usize];
        entries.for_each(|(token, class)| {
            tokens[places[class as usize] as usize] = token;
            places[class as usize] += 1;
        });
        Groups { tokens, ends }
    }

    pub fn bytes(&self) -> usize {
        self.tokens.len() * 4 + self.ends.capacity() * 8
    }

    pub fn iter(&self) -> impl Iterator<Item = (ClassId, &[u32])> {
        self.ends.iter().scan(0, |start, &(class, end)| {
            Some((class, &self.tokens[std::mem::replace(start, end) as usize..end as usize]))
        })
    }
}
