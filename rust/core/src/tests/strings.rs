//! Strings under bans and caps, against trying each token on its own.

use fastrand::Rng;

use super::combinations::phrases;
use super::random::{self, END};
use super::{allowed_tokens, seeds, tokens_that_advance};
use crate::expr::{CharSet, Exprs};
use crate::syntax::phrases::{Match, ban};
use crate::{Constraint, Error, Handle, Matcher, Result};

/// A string that `(` closes, as a schema would write it, and then a tail.
fn field(random: &mut Rng) -> Result<Constraint> {
    let banned =
        ban(&phrases(random), [Match::Start, Match::Word, Match::Anywhere][random.usize(..3)])?;
    let (mut source, mut exprs) = (Exprs::default(), Exprs::default());
    let root = banned.import_into(&mut source);
    let (close, inside) = (exprs.char('('), CharSet::single('(').negated());
    let mut closed = |part| {
        let body = exprs
            .import_with(&source, part, false, |exprs, set| exprs.class(set.intersection(&inside)));
        exprs.seq([body, close])
    };
    let [any, offending] = [0, 1].map(|part| closed(source.parts(root)[part]));
    let character = exprs.class(inside);
    let (least, most) = ([0, 0, 1, 3][random.usize(..4)], random.bool().then(|| random.u32(3..12)));
    let characters = exprs.repeat(character, least, most);
    let counted = exprs.seq([characters, close]);
    let kept = exprs.and([any, counted]);
    let string = if random.usize(..4) == 0 { counted } else { exprs.minus(kept, offending) };
    let tail = exprs.literal(&random::text(random, 0..=9));
    let root = exprs.seq([string, tail]);
    Constraint::new(exprs, root)
}

#[test]
fn masks_agree_with_advance_and_walks_end_in_time() {
    let mut checked = 0;
    for seed in seeds(500) {
        let random = &mut Rng::with_seed(seed);
        let engine = random::engine(&random::tokens(random, 70), false);
        // Two fields on one vocabulary share what their bans have in common.
        for _ in 0..2 {
            let Ok(constraint) = field(random).map(Handle::from) else { continue };
            let enough = match Matcher::new(&constraint, &engine, Some(0)) {
                Err(Error::Budget { enough, .. }) => enough,
                _ => continue,
            };
            for budget in [None, Some(enough), Some(enough + 2), Some(enough + 6)] {
                let mut matcher = Matcher::new(&constraint, &engine, budget).unwrap();
                let mut text = Vec::new();
                while !matcher.is_finished() && matcher.token_count() < 30 {
                    let allowed = allowed_tokens(&matcher);
                    assert_eq!(
                        allowed,
                        tokens_that_advance(&matcher),
                        "seed {seed}, after {text:?}"
                    );
                    let token = random.choice(allowed).unwrap_or_else(|| panic!("seed {seed}"));
                    assert_eq!(matcher.advance(token), Ok(true));
                    text.extend(engine.vocabulary().token_bytes(token, false).unwrap_or_default());
                    if token == END {
                        assert_eq!(constraint.matches(str::from_utf8(&text).unwrap()), Ok(true));
                    }
                    checked += 1;
                }
                assert!(budget.is_none_or(|budget| matcher.token_count() <= budget + 1));
            }
        }
    }
    assert!(checked > 10_000, "{checked}");
}
