//! A slow recogniser that shares nothing with the engine.
//!
//! The texts in question are the paths of a small NFA. Each piece of a grammar is the relation
//! "some text of this piece leads from one state to the other", found by iterating until nothing
//! changes.

use super::random::Piece;

/// For each state, the set of states that it leads to.
type Relation = Vec<u128>;

#[derive(Default)]
pub struct Texts {
    /// From a state, by a byte, to a state. The start is 0.
    edges: Vec<(usize, u8, usize)>,
    ends: u128,
    states: usize,
}

impl Texts {
    /// `prefix` followed by any number of `tokens`, and never holding the two bytes `banned`.
    pub fn new(prefix: &[u8], tokens: &[Vec<u8>], banned: Option<[u8; 2]>) -> Self {
        // The last byte read is enough to see a ban of two.
        let is_banned =
            |previous: Option<u8>, byte| previous.is_some_and(|p| banned == Some([p, byte]));
        let remembered = |byte: u8| banned.is_some_and(|banned| banned[0] == byte).then_some(byte);
        let mut states: Vec<(&[u8], Option<u8>)> = vec![(prefix, None)];
        let mut texts = Texts::default();
        while let Some(&(rest, previous)) = states.get(texts.states) {
            let options = if rest.is_empty() {
                tokens.iter().map(Vec::as_slice).collect()
            } else {
                vec![rest]
            };
            for option in options.into_iter().filter(|option| !is_banned(previous, option[0])) {
                let next = (&option[1..], remembered(option[0]));
                let known = states.iter().position(|state| *state == next);
                texts.edges.push((texts.states, option[0], known.unwrap_or(states.len())));
                states.extend(known.is_none().then_some(next));
            }
            texts.ends |= u128::from(rest.is_empty()) << texts.states;
            texts.states += 1;
        }
        texts
    }

    /// Whether the first of `rules` matches one of the texts.
    pub fn meet(&self, rules: &[Piece]) -> bool {
        let mut known = vec![vec![0; self.states]; rules.len()];
        loop {
            let next: Vec<Relation> =
                rules.iter().map(|body| self.relation(body, &known)).collect();
            if next == known {
                return known[0][0] & self.ends != 0;
            }
            known = next;
        }
    }

    fn identity(&self) -> Relation {
        (0..self.states).map(|state| 1 << state).collect()
    }

    fn literal(&self, text: &str) -> Relation {
        text.bytes().fold(self.identity(), |so_far, byte| {
            let mut step = vec![0; self.states];
            self.edges
                .iter()
                .filter(|edge| edge.1 == byte)
                .for_each(|edge| step[edge.0] |= 1 << edge.2);
            then(&so_far, &step)
        })
    }

    fn relation(&self, piece: &Piece, rules: &[Relation]) -> Relation {
        let nothing = vec![0; self.states];
        match piece {
            Piece::Literal(text) => self.literal(text),
            Piece::Class(chars) => {
                chars.iter().fold(nothing, |all, c| either(&all, &self.literal(&c.to_string())))
            }
            Piece::Rule(rule) => rules[*rule].clone(),
            Piece::Seq(parts) => {
                parts.iter().fold(self.identity(), |all, p| then(&all, &self.relation(p, rules)))
            }
            Piece::Alt(options) => {
                options.iter().fold(nothing, |all, o| either(&all, &self.relation(o, rules)))
            }
            Piece::Repeat(body, min, max) => {
                let body = self.relation(body, rules);
                let mut all = (0..*min).fold(self.identity(), |all, _| then(&all, &body));
                for _ in *min..max.unwrap_or(u32::MAX) {
                    let more = either(&all, &then(&all, &body));
                    if std::mem::replace(&mut all, more) == all {
                        break;
                    }
                }
                all
            }
        }
    }
}

fn either(a: &Relation, b: &Relation) -> Relation {
    a.iter().zip(b).map(|(a, b)| a | b).collect()
}

fn then(first: &Relation, second: &Relation) -> Relation {
    let onward = |mut middles: u128| {
        let mut reached = 0;
        while middles != 0 {
            reached |= second[middles.trailing_zeros() as usize];
            middles &= middles - 1;
        }
        reached
    };
    first.iter().map(|&middles| onward(middles)).collect()
}
