//! A completion in tokens, which forks of a matcher share.

use std::sync::Arc;

#[derive(Debug, Clone)]
pub(crate) struct Witness {
    tokens: Arc<[u32]>,
    taken: usize,
}

impl Witness {
    pub fn new(tokens: impl Into<Arc<[u32]>>) -> Self {
        Witness { tokens: tokens.into(), taken: 0 }
    }

    #[inline]
    pub fn next_token(&self) -> Option<u32> {
        self.tokens.get(self.taken).copied()
    }

    pub fn len(&self) -> usize {
        self.tokens.len() - self.taken
    }

    /// What is left of the witness, if `token` is its next.
    pub fn after(&self, token: u32) -> Option<Witness> {
        let rest = || Witness { tokens: self.tokens.clone(), taken: self.taken + 1 };
        (self.next_token() == Some(token)).then(rest)
    }

    pub fn tokens(&self) -> &[u32] {
        &self.tokens[self.taken..]
    }

    pub fn preceded_by(&self, mut tokens: Vec<u32>) -> Witness {
        tokens.extend_from_slice(self.tokens());
        Witness::new(tokens)
    }
}
