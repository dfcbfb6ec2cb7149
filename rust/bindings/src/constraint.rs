//! Constraints. Compiling can take a while, so it lets other threads run.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use tokensieve_core as core;
use tokensieve_core::syntax::{
    after, ban, gbnf, json_schema, lark, phrases, prose, quote, regex, structural_tag, words,
};

use crate::calls::{call, long_call};
use crate::errors::raise;

#[pyclass(frozen, module = "tokensieve._core")]
pub struct Constraint(pub core::Handle);

/// So many bytes compile in less time than it may take to get the GIL back.
const SHORT_GRAMMAR: usize = 4096;

type NamedConstraints = Vec<(PyBackedStr, Py<Constraint>)>;
/// The offset, the line, the column, what was expected, and the whole message.
type Mismatch = (usize, usize, usize, String, String);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct SchemaOptions {
    formats: NamedConstraints,
    lenient: bool,
    max_whitespace: Option<u32>,
    max_digits: Option<u32>,
    any_order: bool,
    closes_objects: bool,
    strings: Option<Py<Constraint>>,
    ban: Option<Py<Constraint>>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct BanOptions {
    phrases: Vec<PyBackedStr>,
    mode: PyBackedStr,
    case_sensitive: bool,
    loose: bool,
    patterns: Vec<PyBackedStr>,
}

impl BanOptions {
    fn read(&self) -> PyResult<ban::Ban<'_>> {
        let [phrases, patterns] =
            [&self.phrases, &self.patterns].map(|texts| texts.iter().map(|text| &**text).collect());
        let (mode, case) = (match_of(&self.mode)?, case_of(self.case_sensitive));
        Ok(ban::Ban { phrases, mode, case, is_loose: self.loose, patterns })
    }
}

fn build(
    py: Python<'_>,
    compile: impl FnOnce() -> core::Result<core::Constraint> + Send,
) -> PyResult<Constraint> {
    long_call(py, compile).map(|constraint| Constraint(constraint.into()))
}

/// As `build`, sharing the states and masks of `parts` where it can.
fn made_of(
    py: Python<'_>,
    parts: &[&core::Handle],
    compile: impl FnOnce() -> core::Result<core::Constraint> + Send,
) -> PyResult<Constraint> {
    long_call(py, compile).map(|constraint| Constraint(core::Handle::made_of(constraint, parts)))
}

fn match_of(mode: &str) -> PyResult<phrases::Match> {
    match mode {
        "start" => Ok(phrases::Match::Start),
        "word" => Ok(phrases::Match::Word),
        "anywhere" => Ok(phrases::Match::Anywhere),
        _ => {
            let message = format!(r#"match must be "start", "word" or "anywhere", not {mode:?}"#);
            Err(raise(core::Kind::Invalid.error(message)))
        }
    }
}

fn unit_of(unit: &str) -> PyResult<quote::Unit> {
    match unit {
        "word" => Ok(quote::Unit::Word),
        "sentence" => Ok(quote::Unit::Sentence),
        "character" => Ok(quote::Unit::Character),
        _ => {
            let message =
                format!(r#"unit must be "word", "sentence" or "character", not {unit:?}"#);
            Err(raise(core::Kind::Invalid.error(message)))
        }
    }
}

fn case_of(is_sensitive: bool) -> phrases::Case {
    if is_sensitive { phrases::Case::Exact } else { phrases::Case::Any }
}

fn by_name(constraints: &NamedConstraints) -> Vec<(&str, &core::Constraint)> {
    constraints.iter().map(|(name, constraint)| (&**name, &*constraint.get().0)).collect()
}

fn named_handles(constraints: &NamedConstraints) -> Vec<&core::Handle> {
    constraints.iter().map(|(_, constraint)| &constraint.get().0).collect()
}

fn handles(parts: &[Py<Constraint>]) -> Vec<&core::Handle> {
    parts.iter().map(|part| &part.get().0).collect()
}

fn unwrapped(parts: &[Py<Constraint>]) -> Vec<&core::Constraint> {
    parts.iter().map(|part| &*part.get().0).collect()
}

#[pymethods]
impl Constraint {
    #[staticmethod]
    fn grammar(
        py: Python<'_>,
        source: &str,
        root: &str,
        rules: NamedConstraints,
    ) -> PyResult<Self> {
        let compile = || gbnf::Grammar { source, root, given_rules: &by_name(&rules) }.compile();
        if source.len() > SHORT_GRAMMAR || !rules.is_empty() {
            return made_of(py, &named_handles(&rules), compile);
        }
        call(py, compile).map(|constraint| Constraint(constraint.into()))
    }

    #[staticmethod]
    fn grammar_warnings(
        py: Python<'_>,
        source: &str,
        root: &str,
        rules: NamedConstraints,
    ) -> PyResult<Vec<String>> {
        long_call(py, || gbnf::Grammar { source, root, given_rules: &by_name(&rules) }.warnings())
    }

    #[staticmethod]
    fn lark(py: Python<'_>, source: &str, start: &str, rules: NamedConstraints) -> PyResult<Self> {
        made_of(py, &named_handles(&rules), || {
            lark::Lark { source, start, given_rules: &by_name(&rules) }.compile()
        })
    }

    #[staticmethod]
    fn words(
        py: Python<'_>,
        words: Vec<PyBackedStr>,
        digits: bool,
        punctuation: &str,
        spaces: bool,
    ) -> PyResult<Self> {
        build(py, || words::compile(&words, words::Options { digits, punctuation, spaces }))
    }

    #[staticmethod]
    fn ban(py: Python<'_>, ban: BanOptions) -> PyResult<Self> {
        let ban = ban.read()?;
        build(py, || ban.compile())
    }

    #[staticmethod]
    fn ban_unescaped(py: Python<'_>, ban: BanOptions) -> PyResult<Self> {
        let ban = ban.read()?;
        build(py, || ban.compile_unescaped())
    }

    /// The place of each word of `text`, in bytes, and whether this word list allows it.
    fn judge_words(&self, py: Python<'_>, text: &str) -> PyResult<Vec<(usize, usize, bool)>> {
        let judged = long_call(py, || self.0.judge_words(text))?;
        Ok(judged.into_iter().map(|(word, is_listed)| (word.start, word.end, is_listed)).collect())
    }

    #[staticmethod]
    fn require(
        py: Python<'_>,
        items: Vec<Vec<PyBackedStr>>,
        case_sensitive: bool,
    ) -> PyResult<Self> {
        build(py, || phrases::require(&items, case_of(case_sensitive)))
    }

    #[staticmethod]
    fn at_most(py: Python<'_>, phrase: &str, times: u64, case_sensitive: bool) -> PyResult<Self> {
        build(py, || phrases::at_most(phrase, times, case_of(case_sensitive)))
    }

    #[staticmethod]
    fn prose(
        py: Python<'_>,
        words: prose::Bounds,
        sentences: prose::Bounds,
        sentence_words: prose::Bounds,
        characters: prose::Bounds,
    ) -> PyResult<Self> {
        build(py, || {
            prose::compile(prose::Options { words, sentences, sentence_words, characters })
        })
    }

    #[staticmethod]
    fn quote(py: Python<'_>, source: &str, unit: &str) -> PyResult<Self> {
        let unit = unit_of(unit)?;
        build(py, || quote::compile(source, unit))
    }

    #[staticmethod]
    fn regex(py: Python<'_>, pattern: &str) -> PyResult<Self> {
        build(py, || regex::compile(pattern))
    }

    /// Also returns a warning for each keyword that a lenient reading dropped.
    #[staticmethod]
    fn json_schema(
        py: Python<'_>,
        source: &str,
        options: SchemaOptions,
    ) -> PyResult<(Self, Vec<String>)> {
        let mut parts = named_handles(&options.formats);
        parts.extend(options.strings.iter().map(|strings| &strings.get().0));
        let options = json_schema::Options {
            formats: &by_name(&options.formats),
            lenient: options.lenient,
            max_whitespace: options.max_whitespace,
            max_digits: options.max_digits,
            any_order: options.any_order,
            closes_objects: options.closes_objects,
            strings: options.strings.as_ref().map(|strings| &*strings.get().0),
            ban: options.ban.as_ref().map(|ban| &*ban.get().0),
            excluded: &[],
        };
        let (constraint, warnings) = long_call(py, || json_schema::compile(source, &options))?;
        Ok((Constraint(core::Handle::made_of(constraint, &parts)), warnings))
    }

    #[staticmethod]
    fn structural_tag(py: Python<'_>, source: &str) -> PyResult<Self> {
        build(py, || structural_tag::compile(source))
    }

    #[staticmethod]
    fn turn(py: Python<'_>, source: &str, style: &str) -> PyResult<Self> {
        build(py, || structural_tag::compile_turn(source, style))
    }

    #[staticmethod]
    fn choice(py: Python<'_>, strings: Vec<PyBackedStr>) -> PyResult<Self> {
        build(py, || phrases::choice(&strings))
    }

    #[staticmethod]
    fn after(
        py: Python<'_>,
        marker: &str,
        constraint: &Self,
        max_characters: Option<u32>,
    ) -> PyResult<Self> {
        made_of(py, &[&constraint.0], || after::compile(marker, &constraint.0, max_characters))
    }

    #[staticmethod]
    fn all_of(py: Python<'_>, parts: Vec<Py<Self>>) -> PyResult<Self> {
        let parts = handles(&parts);
        long_call(py, || core::Handle::all_of(&parts)).map(Constraint)
    }

    #[staticmethod]
    fn any_of(py: Python<'_>, parts: Vec<Py<Self>>) -> PyResult<Self> {
        made_of(py, &handles(&parts), || core::Constraint::any_of(&unwrapped(&parts)))
    }

    #[staticmethod]
    fn sequence(py: Python<'_>, parts: Vec<Py<Self>>) -> PyResult<Self> {
        made_of(py, &handles(&parts), || core::Constraint::sequence(&unwrapped(&parts)))
    }

    fn matches(&self, py: Python<'_>, text: &str) -> PyResult<bool> {
        long_call(py, || self.0.matches(text))
    }

    fn explain(&self, py: Python<'_>, text: &str) -> PyResult<Option<Mismatch>> {
        let mismatch = long_call(py, || self.0.explain(text))?;
        Ok(mismatch.map(|m| {
            (m.place.offset, m.place.line, m.place.column, m.expected.clone(), m.to_string())
        }))
    }

    fn sample(&self, py: Python<'_>, seed: u64) -> PyResult<String> {
        long_call(py, || self.0.sample(seed))
    }
}

#[pyclass(frozen, module = "tokensieve._core")]
pub struct PhraseFinder(ban::Finder);

#[pymethods]
impl PhraseFinder {
    #[new]
    fn new(py: Python<'_>, ban: BanOptions) -> PyResult<Self> {
        let ban = ban.read()?;
        long_call(py, || ban::Finder::new(&ban)).map(PhraseFinder)
    }

    /// The places of the phrases in `text`, in bytes.
    fn find(&self, py: Python<'_>, text: &str) -> PyResult<Vec<(usize, usize)>> {
        let found = long_call(py, || self.0.find(text))?;
        Ok(found.into_iter().map(|place| (place.start, place.end)).collect())
    }
}
