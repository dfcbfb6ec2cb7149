//! Draws a random text, to show what a constraint really allows.

use fastrand::Rng;

use crate::automaton::{Automaton, Term};
use crate::constraint::Constraint;
use crate::error::limits;
use crate::error::{Error, Limited, Result};

/// After at most this many free choices, the text takes the quickest way to an end.
const FREE_CHOICES: usize = 120;

impl Constraint {
    /// The same seed gives the same text. Texts are not all equally likely.
    pub fn sample(&self, seed: u64) -> Result<String> {
        self.with_reader(|automaton, mut term| {
            // Under a product, lengths depend on what was searched before.
            *automaton = self.plain.automaton.clone();
            let mut random = Rng::with_seed(seed);
            let mut free_choices = random.usize(..FREE_CHOICES);
            let mut bytes = Vec::new();
            loop {
                automaton.begin_step();
                if bytes.len() + automaton.terms.shortest(term) as usize > limits::WRITTEN_BYTES {
                    let limit = limits::WRITTEN_BYTES;
                    return Err(Error::Limit(format!(
                        "a sample would be longer than the limit of {limit} bytes"
                    )));
                }
                let is_accepting = automaton.terms.is_accepting(term);
                let mut ways = ways_on(automaton, term, free_choices == 0)?;
                if is_accepting && (ways.is_empty() || random.usize(..24) == 0) {
                    return Ok(String::from_utf8_lossy(&bytes).into_owned());
                }
                if ways.len() > 1 || ways[0].1.len() > 1 || is_accepting || bytes.len() > 4096 {
                    free_choices = free_choices.saturating_sub(1);
                }
                let (next, options) = ways.swap_remove(pick(&mut random, &ways));
                bytes.push(options[pick_by(&mut random, options.iter().map(|&byte| weight(byte)))]);
                term = next;
            }
        })
    }
}

/// A next state, and the bytes that lead to it.
type Way = (Term, Vec<u8>);

fn ways_on(automaton: &mut Automaton, term: Term, must_near_end: bool) -> Limited<Vec<Way>> {
    let mut ways: Vec<Way> = Vec::new();
    let bound =
        if must_near_end { automaton.terms.shortest(term) } else { limits::WRITTEN_BYTES as u32 };
    for byte in automaton.first_bytes(term)?.iter() {
        let next = automaton.next(term, byte)?;
        if automaton.terms.shortest(next) < bound {
            match ways.iter_mut().rfind(|way| way.0 == next) {
                Some(way) => way.1.push(byte),
                None => ways.push((next, vec![byte])),
            }
        }
    }
    Ok(ways)
}

/// Readable bytes are preferred, but any can turn up.
fn weight(byte: u8) -> usize {
    match byte {
        b'\\' => 100,
        _ if byte.is_ascii_alphanumeric() => 1000,
        b' '..=b'~' => 400,
        b'\n' => 100,
        0x80.. => 4,
        _ => 1,
    }
}

/// A way counts by the root of its weight, so a closing quote can compete with a whole alphabet.
fn pick(random: &mut Rng, ways: &[Way]) -> usize {
    pick_by(
        random,
        ways.iter().map(|way| way.1.iter().map(|&byte| weight(byte)).sum::<usize>().isqrt()),
    )
}

fn pick_by(random: &mut Rng, weights: impl Iterator<Item = usize> + Clone) -> usize {
    let drawn = random.usize(..weights.clone().sum::<usize>());
    let totals = weights.scan(0, |total, weight| {
        *total += weight;
        Some(*total)
    });
    totals.take_while(|&total| total <= drawn).count()
}
