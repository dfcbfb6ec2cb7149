//! Random grammars and vocabularies over a few characters.

use std::sync::Arc;

use fastrand::Rng;

use crate::syntax::gbnf::Grammar;
use crate::{Constraint, Engine, Result, TokenTable, Vocabulary};

/// The last two share their first byte.
pub const CHARS: [char; 6] = ['a', 'b', ' ', '(', 'é', 'è'];
pub const END: u32 = 0;

#[derive(Debug, Clone)]
pub enum Piece {
    Literal(String),
    Class(Vec<char>),
    Rule(usize),
    Seq(Vec<Piece>),
    Alt(Vec<Piece>),
    Repeat(Box<Piece>, u32, Option<u32>),
}

pub fn text(random: &mut Rng, lengths: std::ops::RangeInclusive<usize>) -> String {
    (0..random.usize(lengths))
        .map(|_| CHARS[random.usize(..CHARS.len()).min(random.usize(..9)).min(5)])
        .collect()
}

fn piece(random: &mut Rng, rules: usize, depth: u32) -> Piece {
    let several = |random: &mut Rng| {
        (0..random.usize(2..=3)).map(|_| piece(random, rules, depth - 1)).collect()
    };
    match random.usize(..if depth == 0 { 3 } else { 9 }) {
        0 => Piece::Literal(text(random, 0..=3)),
        1 => Piece::Class(text(random, 1..=4).chars().collect()),
        2 if rules > 0 => Piece::Rule(random.usize(..rules)),
        2 => Piece::Literal(text(random, 1..=1)),
        3 | 4 => Piece::Seq(several(random)),
        5 | 6 => Piece::Alt(several(random)),
        _ => {
            let min = [0, 0, 1, 2, 5][random.usize(..5)];
            let max = [None, None, Some(0), Some(1), Some(3), Some(9)][random.usize(..6)];
            Piece::Repeat(
                Box::new(piece(random, rules, depth - 1)),
                min,
                max.map(|more| min + more),
            )
        }
    }
}

/// The bodies of rules, the first being the root.
pub fn rules(random: &mut Rng, may_recurse: bool, depth: u32) -> Vec<Piece> {
    let count = if may_recurse { random.usize(1..=4) } else { 0 };
    (0..count.max(1)).map(|_| piece(random, count, depth)).collect()
}

fn written(piece: &Piece) -> String {
    let joined = |pieces: &[Piece], sign| Vec::from_iter(pieces.iter().map(written)).join(sign);
    match piece {
        Piece::Literal(text) => format!("\"{text}\""),
        Piece::Class(chars) => format!("[{}]", String::from_iter(chars)),
        Piece::Rule(rule) => format!("r{rule}"),
        Piece::Seq(parts) => format!("({})", joined(parts, " ")),
        Piece::Alt(options) => format!("({})", joined(options, " | ")),
        Piece::Repeat(body, min, None) => format!("{}{{{min},}}", written(body)),
        Piece::Repeat(body, min, Some(max)) => format!("{}{{{min},{max}}}", written(body)),
    }
}

pub fn source(rules: &[Piece]) -> String {
    rules
        .iter()
        .enumerate()
        .map(|(index, body)| format!("r{index} ::= {}\n", written(body)))
        .collect()
}

pub fn grammar(source: &str) -> Result<Constraint> {
    Grammar { source, root: "r0", given_rules: &[] }.compile()
}

/// Tokens of each kind of alphabet: every byte, bytes with holes, whole characters, or anything.
pub fn tokens(random: &mut Rng, count: usize) -> Vec<Vec<u8>> {
    let kind = random.usize(..5);
    let missing = if kind == 0 || random.bool() { '?' } else { CHARS[random.usize(..CHARS.len())] };
    let all = String::from_iter(CHARS).replace(missing, "");
    let mut tokens: Vec<Vec<u8>> = match kind {
        0..=2 => all.bytes().map(|byte| vec![byte]).collect(),
        3 => all.chars().map(|c| c.to_string().into_bytes()).collect(),
        _ => vec![b"a".to_vec()],
    };
    for _ in 0..if kind == 4 { 10 } else { count } {
        let mut token = text(random, 1..=4).replace(missing, "a").into_bytes();
        if kind != 3 {
            token = token.split_off(random.usize(..2).min(token.len() - 1));
            token.truncate(random.usize(1..=5));
        }
        tokens.push(token);
    }
    tokens
}

/// `END`, then `tokens`, then the special token `<s>`.
pub fn engine(tokens: &[Vec<u8>], strips_space: bool) -> Arc<Engine> {
    let texts = |spell: fn(&[u8]) -> &[u8]| {
        [None]
            .into_iter()
            .chain(tokens.iter().map(|token| Some(spell(token).to_vec())))
            .chain([None])
            .collect()
    };
    let table = TokenTable {
        texts: texts(|token| token),
        openings: strips_space.then(|| texts(|token| token.strip_prefix(b" ").unwrap_or(token))),
        special: [("<s>".into(), tokens.len() as u32 + 1)].into(),
    };
    Engine::new(Vocabulary::new(&table.into(), tokens.len() + 2, &[END]).unwrap())
}
