//! Draws a random text, to show what a constraint really allows.

use fastrand::Rng;

use super::reader::{Reader, SideBySide};
use super::{Constraint, Suffix};
use crate::error::{Error, Exhausted, Limited, Result, limits};
use crate::sync::pace;

/// After at most this many free choices, the text takes the quickest way to an end.
const FREE_CHOICES: usize = 120;

impl Constraint {
    /// The same seed gives the same text. Texts are not all equally likely.
    pub fn sample(&self, seed: u64) -> Result<String> {
        if let Some(branches) = self.branches() {
            let mut random = Rng::with_seed(seed);
            return branches[random.usize(..branches.len())].sample(random.u64(..));
        }
        if let Some(Suffix { body, tail }) = self.suffix() {
            return Ok(body.sample(seed)? + &tail.sample(seed)?);
        }
        let bytes = match (self.split(), self.host()) {
            (Some(split), _) => {
                let mut bench = split.bench();
                bench.forget_searches();
                let solver = &mut bench.solver();
                let start = solver.start()?;
                draw(&mut SideBySide::new(solver, false), start, seed)
            }
            (_, Some(host)) => host.with_reader(false, |hosting, start| draw(hosting, start, seed)),
            _ => self.with_reader(|form, automaton, root| {
                form.forget_searches(automaton);
                draw(automaton, root, seed)
            }),
        };
        let rest = self.prefix().map(|prefix| prefix.rest.sample(seed)).transpose()?;
        Ok(String::from_utf8_lossy(&bytes?).into_owned() + &rest.unwrap_or_default())
    }
}

fn draw<R: Reader>(reader: &mut R, mut state: R::State, seed: u64) -> Result<Vec<u8>> {
    let mut random = Rng::with_seed(seed);
    let mut free_choices = random.usize(..FREE_CHOICES);
    let mut bytes = Vec::new();
    loop {
        reader.begin_step();
        pace(bytes.len());
        if bytes.len() + reader.distance(&state).unwrap_or(0) as usize > limits::WRITTEN_BYTES {
            let limit = limits::WRITTEN_BYTES;
            let message = format!("a sample would be longer than the limit of {limit} bytes");
            return Err(Error::Limit(message));
        }
        let is_accepting = reader.accepts(&state);
        let mut ways = ways_on(reader, &state, free_choices == 0)?;
        if ways.is_empty() || is_accepting && random.usize(..24) == 0 {
            bytes.extend(reader.ending(&state)?.ok_or(Exhausted)?);
            return Ok(bytes);
        }
        if ways.len() > 1 || ways[0].1.len() > 1 || is_accepting || bytes.len() > 4096 {
            free_choices = free_choices.saturating_sub(1);
        }
        let (next, options) = ways.swap_remove(pick(&mut random, &ways));
        bytes.push(options[pick_by(&mut random, options.iter().map(|&byte| weight(byte)))]);
        state = next;
    }
}

/// A next state, and the bytes that lead to it.
type Way<State> = (State, Vec<u8>);

fn ways_on<R: Reader>(
    reader: &mut R,
    state: &R::State,
    must_near_end: bool,
) -> Limited<Vec<Way<R::State>>> {
    let mut ways: Vec<Way<R::State>> = Vec::new();
    let bound = match reader.distance(state) {
        _ if !must_near_end => limits::WRITTEN_BYTES as u32,
        Some(distance) => distance,
        None => return Ok(ways),
    };
    for byte in reader.first_bytes(state)?.iter() {
        if let Some(next) = reader.after(state, byte)?
            && reader.distance(&next).is_none_or(|distance| distance < bound)
        {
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
fn pick<State>(random: &mut Rng, ways: &[Way<State>]) -> usize {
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
