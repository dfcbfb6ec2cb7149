//! Sides that run as the guests of a grammar or a schema, against the same texts as one automaton.

use std::sync::Arc;

use fastrand::Rng;

use super::random::{self, END, Piece};
use super::sides::side;
use super::{allowed_tokens, seeds, tokens_that_advance};
use crate::syntax::gbnf::Grammar;
use crate::syntax::phrases::{Case, require};
use crate::syntax::{after, json_schema, prose};
use crate::{Constraint, Engine, Error, Handle, Matcher};

const SCHEMAS: [&str; 6] = [
    r#"{"type": "string", "format": "g0"}"#,
    r#"{"type": "array", "items": {"type": "string", "format": "g0"}, "maxItems": 3}"#,
    r#"{"type": "string", "format": "g1", "maxLength": 12}"#,
    r#"{"anyOf": [{"type": "string", "format": "g0"}, {"type": "string", "format": "g1"}, {"const": "ab"}]}"#,
    r##"{"type": "array", "items": {"anyOf": [{"$ref": "#"}, {"type": "string", "format": "g1"}]}}"##,
    r#"{"type": "object", "required": ["a", "b"], "additionalProperties": false,
        "properties": {"a": {"type": "string", "format": "g0"}, "b": {"type": "string"}}}"#,
];
const JSON_PIECES: [&str; 22] = [
    "\"", "\"", "\",", "\":", "[", "]", "{", "}", ",", "\\", "\\n", "\\\"", "\\u00", "E9",
    "\\ud83d", "\\ude00", "a", "b", " ", "A", ".", "é",
];

fn guest(random: &mut Rng) -> Option<Constraint> {
    let mut sides: Vec<_> = (0..random.usize(..=2)).filter_map(|_| side(random).ok()).collect();
    let phrase = ["a", "b a", "\"a", "é", "a\\", "😀"][random.usize(..6)];
    sides.push(match random.usize(..8) {
        0 => prose::compile(prose::Options { words: (2, None), ..Default::default() }).ok()?,
        1..=3 => require(&[[phrase]], Case::Any).ok()?,
        _ => side(random).ok()?,
    });
    Constraint::all_of(&Vec::from_iter(&sides)).ok().filter(Constraint::is_guest)
}

fn in_grammar(random: &mut Rng, guests: &[(&str, &Constraint)]) -> Option<Constraint> {
    let may_recurse = random.bool();
    let mut rules = random::rules(random, may_recurse, 2);
    let [first, second] = [0, 1].map(|guest| Piece::Rule(90 + guest));
    for _ in 0..random.usize(1..=2) {
        let at = random.usize(..rules.len());
        let (old, guest) = (rules[at].clone(), random.choice([&first, &second])?.clone());
        rules[at] = match random.usize(..5) {
            0 => Piece::Seq(vec![guest, old]),
            1 => Piece::Alt(vec![old, guest]),
            2 => Piece::Repeat(Piece::Seq(vec![guest, old]).into(), 0, None),
            _ => Piece::Seq(vec![old, guest, Piece::Literal(random::text(random, 0..=2))]),
        };
    }
    let source = &random::source(&rules).replace("r90", "g0").replace("r91", "g1");
    let grammar = Grammar { source, root: "r0", given_rules: guests }.compile().ok()?;
    if random.usize(..8) == 0 { after::compile("<s>", &grammar, None).ok() } else { Some(grammar) }
}

struct Trial {
    hosted: Handle,
    whole: Handle,
    tokens: Vec<Vec<u8>>,
    /// Whether its masks may be cautious without a budget.
    may_pack: bool,
    is_json: bool,
}

impl Trial {
    fn new(random: &mut Rng) -> Option<Self> {
        let mut several = (0..20).filter_map(|_| guest(random));
        let guests = [several.next()?, several.next()?];
        let (formats, is_json) = (&[("g0", &guests[0]), ("g1", &guests[1])], random.bool());
        let (hosted, tokens) = if is_json {
            let options = json_schema::Options {
                formats,
                max_whitespace: Some(1),
                any_order: random.bool(),
                ..Default::default()
            };
            let hosted = json_schema::compile(random.choice(SCHEMAS)?, &options).ok()?.0;
            let bytes = (b' '..=b'~').chain(0x80..=0xC3).chain([b'\n']).map(|byte| vec![byte]);
            let mut piece = |_| {
                (0..random.usize(1..=4))
                    .filter_map(|_| random.choice(JSON_PIECES))
                    .collect::<String>()
                    .into_bytes()
            };
            (hosted, Vec::from_iter(bytes.chain((0..90).map(&mut piece))))
        } else {
            (in_grammar(random, formats)?, random::tokens(random, 50))
        };
        let may_pack =
            hosted.host()?.guests.iter().filter_map(|guest| guest.constraint.split()).any(
                |split| {
                    split.layout.items.len() > 1 || split.layout.is_prose() && split.sides.len() > 2
                },
            );
        let whole = hosted.without_shortcuts().into();
        Some(Trial { hosted: hosted.into(), whole, tokens, may_pack, is_json })
    }

    fn engine(&self, strips_space: bool) -> Arc<Engine> {
        random::engine(&self.tokens, strips_space && self.tokens.contains(&vec![b' ']))
    }

    /// Single bytes are most of a vocabulary for JSON, and would seldom make an escape or an end.
    fn pick(&self, random: &mut Rng, allowed: Vec<u32>) -> Option<u32> {
        let is_long = |token: &&u32| {
            self.tokens.get((**token as usize).wrapping_sub(1)).is_none_or(|text| text.len() > 1)
        };
        let long = Vec::from_iter(allowed.iter().filter(is_long).copied());
        random
            .choice(long)
            .filter(|_| self.is_json && random.usize(..5) > 0)
            .or(random.choice(allowed))
    }
}

#[test]
fn masks_equal_those_of_the_whole_form_unless_phrases_are_packed() {
    let mut exact = [0, 0];
    for seed in seeds(400) {
        let random = &mut Rng::with_seed(seed);
        let Some(trial) = Trial::new(random) else { continue };
        let engine = trial.engine(random.bool());
        let [fast, slow] =
            [&trial.hosted, &trial.whole].map(|each| Matcher::new(each, &engine, None));
        assert_eq!(fast.is_ok(), slow.is_ok(), "seed {seed}");
        let (Ok(mut fast), Ok(mut slow)) = (fast, slow) else { continue };
        for _ in 0..25 {
            // One product may pass the work limit, which is why there are guests.
            if slow.fill_bitmask(&mut vec![0; engine.vocabulary().mask_words()]).is_err() {
                break;
            }
            let (allowed, expected) = (allowed_tokens(&fast), allowed_tokens(&slow));
            assert_eq!(allowed, tokens_that_advance(&fast), "seed {seed}");
            if trial.may_pack {
                assert!(allowed.iter().all(|token| expected.contains(token)), "seed {seed}");
            } else {
                assert_eq!(allowed, expected, "seed {seed}");
                assert_eq!(fast.is_accepting(), slow.is_accepting(), "seed {seed}");
                let [forced, all] = [&fast, &slow].map(|matcher| matcher.forced_bytes().unwrap());
                // A guest doesn't know that only an escape can spell some characters.
                assert!(forced == all || trial.is_json && all.starts_with(&forced), "seed {seed}");
                exact[usize::from(trial.is_json)] += usize::from(fast.is_hosted());
            }
            match trial.pick(random, allowed).unwrap_or_else(|| panic!("seed {seed}: no token")) {
                END => _ = (fast.reset(), slow.reset()),
                token => assert!(fast.advance(token).unwrap() && slow.advance(token).unwrap()),
            }
        }
    }
    assert!(exact.iter().all(|&count| count > 1000), "{exact:?}");
}

#[test]
fn a_text_ends_within_its_budget_whatever_is_cached_and_after_any_rollback() {
    let mut ended = 0;
    for seed in seeds(300) {
        let random = &mut Rng::with_seed(seed);
        let Some(trial) = Trial::new(random) else { continue };
        let strips_space = random.bool();
        let [warm, starved] = [(); 2].map(|()| trial.engine(strips_space));
        starved.set_cache_budget(random.usize(..400_000));
        let budget = match Matcher::new(&trial.hosted, &warm, Some(0)) {
            Err(Error::Budget { enough, .. }) => enough + random.usize(..12),
            Ok(_) => random.usize(..12),
            Err(_) => continue,
        };
        let [mut steady, mut shaken] =
            [&warm, &starved].map(|e| Matcher::new(&trial.hosted, e, Some(budget)).unwrap());
        let mut slow = Matcher::new(&trial.whole, &warm, None).unwrap();
        while steady.is_hosted() && !steady.is_finished() {
            let mut detour = 0;
            while !shaken.is_finished() && random.bool() {
                let token = trial.pick(random, allowed_tokens(&shaken)).unwrap();
                detour += usize::from(shaken.advance(token).unwrap());
            }
            shaken.rollback(detour).unwrap();
            let allowed = allowed_tokens(&steady);
            assert_eq!(allowed, allowed_tokens(&shaken), "seed {seed}");
            assert_eq!(allowed, tokens_that_advance(&steady), "seed {seed}");
            let token =
                trial.pick(random, allowed).unwrap_or_else(|| panic!("seed {seed}: no token"));
            for matcher in [&mut steady, &mut shaken, &mut slow] {
                assert_eq!(matcher.advance(token), Ok(true), "seed {seed}");
            }
        }
        assert!(steady.token_count() <= budget + 1, "seed {seed}");
        ended += usize::from(steady.is_finished());
    }
    assert!(ended > 150, "{ended}");
}

#[test]
fn texts_are_judged_and_drawn_as_by_the_whole_form() {
    let mut explained = 0;
    for seed in seeds(150) {
        let random = &mut Rng::with_seed(seed);
        let Some(Trial { hosted, whole, may_pack, .. }) = Trial::new(random) else { continue };
        let Ok(drawn) = hosted.sample(seed) else {
            assert!(whole.sample(seed).is_err(), "seed {seed}");
            continue;
        };
        assert_eq!(
            [hosted.matches(&drawn), whole.matches(&drawn)],
            [Ok(true), Ok(true)],
            "seed {seed}"
        );
        for round in 0..6 {
            let mut text = Vec::from_iter(drawn.chars().map(String::from));
            let at = random.usize(..=text.len());
            text.splice(
                at..text.len().min(at + round % 3),
                random.choice(JSON_PIECES).map(String::from),
            );
            let text = text.concat();
            assert_eq!(hosted.matches(&text), whole.matches(&text), "seed {seed}: {text:?}");
            if round == 0 && !may_pack {
                let [ours, expected] = [&hosted, &whole].map(|constraint| {
                    constraint
                        .explain(&text)
                        .unwrap()
                        .map(|fault| (fault.place.offset, fault.expected))
                });
                assert_eq!(ours, expected, "seed {seed}: {text:?}");
                explained += usize::from(ours.is_some());
            }
        }
    }
    assert!(explained > 20, "{explained}");
}
