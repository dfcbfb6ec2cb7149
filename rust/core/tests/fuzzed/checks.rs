//! What must hold for any input. The targets in `fuzz/` search for inputs that break it.

use std::sync::{Arc, LazyLock};

use tokensieve_core::syntax::phrases::Case;
use tokensieve_core::syntax::{
    after, gbnf, json_schema, lark, phrases, prose, regex, structural_tag, words,
};
use tokensieve_core::{Constraint, Engine, Error, Handle, Matcher, Result, TokenTable, Vocabulary};

const END: u32 = 256;

/// Every byte, the end, a special token, and some tokens that cross boundaries.
static ENGINE: LazyLock<Arc<Engine>> = LazyLock::new(|| {
    let mut texts: Vec<_> = (0..=255).map(|byte| Some(vec![byte])).chain([None, None]).collect();
    let parts = ["a", "b", " ", "\"", "é", "1", ",", "]", "(", "\":", "\\", "n"];
    texts.extend(parts.iter().flat_map(|a| parts.map(|b| Some([*a, b].concat().into_bytes()))));
    let table =
        Arc::new(TokenTable { texts, openings: None, special: [("<s>".into(), 257)].into() });
    let engine = Engine::new(Vocabulary::new(&table, table.texts.len(), &[END]).unwrap());
    engine.set_cache_budget(1 << 20);
    engine
});

fn grammar(source: &str) -> Result<Constraint> {
    gbnf::Grammar { source, root: "root", given_rules: &[] }.compile()
}

pub fn gbnf(input: &[u8]) {
    let source = &String::from_utf8_lossy(input);
    let _ = gbnf::Grammar { source, root: "root", given_rules: &[] }.warnings();
    exercise(grammar(source), input);
}

pub fn lark(input: &[u8]) {
    let source = &String::from_utf8_lossy(input);
    exercise(lark::Lark { source, start: "start", given_rules: &[] }.compile(), input);
}

pub fn tag(input: &[u8]) {
    exercise(structural_tag::compile(&String::from_utf8_lossy(input)), input);
}

pub fn regex(input: &[u8]) {
    exercise(regex::compile(&String::from_utf8_lossy(input)), input);
}

pub fn schema(input: &[u8]) {
    let lenient = input.len().is_multiple_of(2);
    let options = json_schema::Options {
        lenient,
        any_order: input.len() % 4 < 2,
        closes_objects: input.len() % 8 < 2,
        max_whitespace: Some(2),
        ..Default::default()
    };
    let compiled = json_schema::compile(&String::from_utf8_lossy(input), &options);
    exercise(compiled.map(|(constraint, _)| constraint), input);
}

/// The input is a line of choices, a line of phrases, and a grammar. Its first byte says how they
/// are joined.
pub fn matcher(input: &[u8]) {
    let mut lines = input.splitn(3, |&byte| byte == b'\n');
    let (Some(choices @ [kind, ..]), Some(listed), Some(source)) =
        (lines.next(), lines.next(), lines.next())
    else {
        return;
    };
    let listed = String::from_utf8_lossy(listed);
    let listed: Vec<&str> = listed.split(',').take(4).collect();
    if kind & 160 == 160 && source.is_empty() {
        return expect_no_fault(lesson(choices, &listed));
    }
    if kind & 128 != 0 {
        return expect_no_fault(sides(choices, &listed, &String::from_utf8_lossy(source)));
    }
    let other = match kind % 4 {
        0 => phrases::ban(&listed, phrases::Match::Start),
        1 => phrases::require(&Vec::from_iter(listed.chunks(1)), Case::Any),
        2 => phrases::at_most(listed[0], 1, Case::Any),
        _ => words::compile(
            &listed,
            words::Options { digits: true, punctuation: ",-'", spaces: true },
        ),
    };
    let (Ok(other), Ok(grammar)) = (other, grammar(&String::from_utf8_lossy(source))) else {
        return;
    };
    let join =
        [Constraint::all_of, Constraint::any_of, Constraint::sequence][usize::from(kind / 4 % 3)];
    if let Ok(constraint) = join(&[&other, &grammar]) {
        let budget = (kind & 64 != 0).then_some(choices.len() / 2);
        expect_no_fault(walk(&constraint.into(), budget, choices));
    }
}

/// Several sides at once, held to the same texts as one automaton. The first choices pick them.
fn sides(choices: &[u8], listed: &[&str], source: &str) -> Result<()> {
    let &[kind, picked, least, more, ref choices @ ..] = choices else { return Ok(()) };
    let (least, most) = (least % 24, u32::from(least % 24) + u32::from(more % 48));
    let (required, last) =
        (&listed[..listed.len().min(1 + usize::from(kind & 3))], listed[listed.len() - 1]);
    let mode = [phrases::Match::Start, phrases::Match::Word][usize::from(more / 128)];
    let side = |bit| match bit {
        0 => words::compile(
            &[listed, &["a", "ab"]].concat(),
            words::Options { digits: true, punctuation: ",-'(", spaces: true },
        ),
        1 => phrases::ban(&[last], mode),
        2 => phrases::require(&Vec::from_iter(required.chunks(1)), Case::Any),
        3 => phrases::at_most(listed[0], u64::from(least % 3), Case::Exact),
        4 => regex::compile(&format!("(?s).{{{least},{most}}}")),
        5 => regex::compile(&format!(r" *[^ ]+( +[^ ]+){{{},{}}}", least / 4, most / 4 + 4)),
        6 => regex::compile("(?s).*[,(]"),
        _ => grammar(source),
    };
    let parts =
        (0..8).filter(|bit| picked >> bit & 1 != 0).map(side).collect::<Result<Vec<_>>>()?;
    let all = Constraint::all_of(&Vec::from_iter(&parts))?;
    let constraint = match kind >> 2 & 7 {
        0 => after::compile(
            ["<s>", "a,"][usize::from(more % 2)],
            &all,
            (more & 2 != 0).then_some(most),
        )?,
        1 => Constraint::sequence(&[&phrases::choice(&["1", "(a"])?, &all])?,
        2 => in_strings(&all, most)?,
        3 => Constraint::sequence(&[&all, &grammar(source)?])?,
        4 => Constraint::any_of(&[&all, &grammar(source)?])?,
        5 => {
            let source = &format!("all ::= (x | root) \",\" x?\n{source}");
            gbnf::Grammar { source, root: "all", given_rules: &[("x", &all)] }.compile()?
        }
        _ => all,
    };
    let whole = Handle::from(constraint.without_shortcuts());
    let (constraint, budget) =
        (Handle::from(constraint), (kind & 64 != 0).then_some(choices.len() / 2));
    let is_exact = budget.is_none() && (required.len() == 1 || picked & 4 == 0);
    let (mut ours, mut theirs) =
        (Matcher::new(&constraint, &ENGINE, budget)?, Matcher::new(&whole, &ENGINE, None)?);
    for &choice in choices.iter().take(12) {
        let (allowed, expected) = (allowed_tokens(&ours)?, allowed_tokens(&theirs)?);
        // The whole form is cautious too, if many sides must be packed under either cap.
        if picked & (16 | 32) != 0 && picked.count_ones() as usize + required.len() > 6 {
            break;
        }
        assert!(allowed.iter().all(|token| expected.contains(token)));
        assert!(!is_exact || allowed == expected);
        let token = allowed[allowed.len() * usize::from(choice) / 256];
        assert!(ours.advance(token)? && theirs.advance(token)?);
    }
    walk(&constraint, budget, choices)
}

fn in_strings(guest: &Constraint, most: u32) -> Result<Constraint> {
    let string = format!(r#"{{"type": "string", "format": "x", "maxLength": {most}}}"#);
    let array = format!(r#"{{"type": "array", "items": {string}}}"#);
    let formats = &[("x", guest)];
    let options = json_schema::Options { formats, max_whitespace: None, ..Default::default() };
    Ok(json_schema::compile(if most.is_multiple_of(4) { &array } else { &string }, &options)?.0)
}

/// Prose on a list that all inputs share, held to the same texts as one automaton.
fn lesson(choices: &[u8], listed: &[&str]) -> Result<()> {
    static LIST: LazyLock<Handle> = LazyLock::new(|| {
        let options = words::Options { digits: true, punctuation: ".,-'\"()", spaces: true };
        words::compile(&["a", "ab", "abba", "b.a", "bé a"], options).unwrap().into()
    });
    let &[kind, words, sentences, sentence_words, characters, ref choices @ ..] = choices else {
        return Ok(());
    };
    let bounds = |choice: u8, scale: u32| {
        let (least, more) = (u32::from(choice % 4), u32::from(choice / 4 % 4));
        (least, (more > 0).then_some(least + more * scale))
    };
    let options = prose::Options {
        words: bounds(words, 1),
        sentences: bounds(sentences, 1),
        sentence_words: bounds(sentence_words, 1),
        characters: bounds(characters, 6),
    };
    let mut lesson = Handle::all_of(&[&LIST, &prose::compile(options)?.into()])?;
    if kind & 1 != 0 {
        let required = phrases::require(&Vec::from_iter(listed.chunks(1).take(2)), Case::Any)?;
        lesson = Handle::all_of(&[&lesson, &required.into()])?;
    }
    let budget = (kind & 64 != 0).then_some(choices.len() / 2);
    if kind & 2 != 0 {
        return walk(&in_strings(&lesson, u32::from(words) + 20)?.into(), budget, choices);
    }
    // The whole form is cautious too, if phrases must be packed under a cap.
    if kind & 1 != 0 && options.characters.1.is_some() {
        return walk(&lesson, budget, choices);
    }
    let is_exact = budget.is_none() && kind & 1 == 0 && options.characters.1.is_none();
    let whole = Handle::from(lesson.without_shortcuts());
    let (mut ours, mut theirs) =
        (Matcher::new(&lesson, &ENGINE, budget)?, Matcher::new(&whole, &ENGINE, None)?);
    for &choice in choices.iter().take(12) {
        let (allowed, expected) = (allowed_tokens(&ours)?, allowed_tokens(&theirs)?);
        assert!(allowed.iter().all(|token| expected.contains(token)));
        assert!(!is_exact || allowed == expected);
        let token = allowed[allowed.len() * usize::from(choice) / 256];
        assert!(ours.advance(token)? && theirs.advance(token)?);
    }
    walk(&lesson, budget, choices)
}

fn allowed_tokens(matcher: &Matcher) -> Result<Vec<u32>> {
    let mut row = vec![0; ENGINE.vocabulary().mask_words()];
    matcher.fill_bitmask(&mut row)?;
    let is_set = |token: &u32| row[*token as usize / 32] >> (token % 32) & 1 == 1;
    Ok((0..ENGINE.vocabulary().size() as u32).filter(is_set).collect())
}

fn exercise(built: Result<Constraint>, choices: &[u8]) {
    let Ok(constraint) = built.map(Handle::from) else { return };
    expect_no_fault(walk(&constraint, None, &choices[..choices.len().min(4)]));
    let _ = constraint.explain("a\"é");
}

/// Limits, budgets and what the vocabulary lacks are answers. A bad argument would be our fault.
fn expect_no_fault(outcome: Result<()>) {
    assert!(!matches!(outcome, Err(Error::Argument(_))), "{outcome:?}");
}

/// Masks are never empty, agree with `advance`, and end in a text that matches.
fn walk(constraint: &Handle, budget: Option<usize>, choices: &[u8]) -> Result<()> {
    let vocabulary = ENGINE.vocabulary();
    let mut matcher = Matcher::new(constraint, &ENGINE, budget)?;
    let mut taken = Vec::new();
    for &choice in choices.iter().take(40) {
        let allowed = allowed_tokens(&matcher)?;
        for token in (u32::from(choice) % 7..vocabulary.size() as u32).step_by(7) {
            assert_eq!(matcher.validate(&[token])? == 1, allowed.contains(&token), "token {token}");
        }
        let token = allowed[allowed.len() * usize::from(choice) / 256];
        assert!(matcher.advance(token)?);
        taken.push(token);
        if choice % 16 == 15 {
            matcher.rollback(1)?;
            taken.pop();
        }
    }
    taken.retain(|&token| token != END);
    assert!(budget.is_none_or(|budget| taken.len() <= budget));
    let pieces: Option<Vec<_>> =
        taken.iter().map(|&token| vocabulary.token_bytes(token, false)).collect();
    if let Some(Ok(text)) = pieces.map(|pieces| String::from_utf8(pieces.concat())) {
        assert_eq!(constraint.matches(&text)?, matcher.is_accepting(), "{text:?}");
    }
    Ok(())
}
