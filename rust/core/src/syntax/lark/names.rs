//! What each name of a grammar stands for, once `%extend` and `%override` have had their say.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::common;
use super::tree::{Definition, Grammar, Mode, Name, Node};
use crate::error::place::line_breaks;
use crate::error::{Fault, Kind, Result};
use crate::syntax::suggestion;

#[derive(Debug)]
pub(super) struct Meaning<'a> {
    pub definition: &'a Definition<'a>,
    /// The definition's own body, and those that extend it.
    pub bodies: Vec<&'a Node<'a>>,
    /// The position of each parameter.
    pub parameters: FxHashMap<&'a str, usize>,
}

/// In the order of the source.
pub(super) type Names<'a> = IndexMap<&'a str, Meaning<'a>, FxBuildHasher>;

pub(super) fn gather<'a>(source: &str, grammar: &'a Grammar<'a>) -> Result<Names<'a>> {
    let is_change =
        |definition: &&Definition| matches!(definition.mode, Mode::Extend | Mode::Override);
    let (changes, firsts): (Vec<_>, Vec<_>) = grammar.definitions.iter().partition(is_change);
    let mut names = Names::default();
    for definition in firsts.into_iter().chain(changes) {
        let name = definition.name;
        let refuse = |problem: &str| {
            Err(Kind::Syntax.fault(format_args!("{name} {problem}")).at(source, name.at).into())
        };
        let parameters: FxHashMap<_, _> =
            definition.parameters.iter().map(|parameter| parameter.text).zip(0..).collect();
        if parameters.len() < definition.parameters.len() {
            return refuse("has two parameters of one name");
        }
        match (definition.mode, names.get_mut(name.text)) {
            (Mode::Extend | Mode::Override, None) => {
                return refuse("is not defined, so it can't be extended or overridden");
            }
            (Mode::Extend, Some(known)) => {
                if parameters != known.parameters || definition.ending.is_some() {
                    return refuse("must keep its parameters and attributes under %extend");
                }
                known.bodies.push(&definition.body);
            }
            (mode @ Mode::Import(_), Some(known)) if known.definition.mode == mode => {}
            (Mode::Define | Mode::Import(_), Some(known)) => {
                let line = line_breaks(&source[..known.definition.name.at]) + 1;
                return refuse(&format!("is defined twice, first on line {line}"));
            }
            _ => {
                let bodies = vec![&definition.body];
                names.insert(name.text, Meaning { definition, bodies, parameters });
            }
        }
    }
    Ok(names)
}

pub(super) fn undefined<'a>(name: Name, known: impl Iterator<Item = &'a str>) -> Fault {
    let hint = match common::TERMINALS.iter().any(|terminal| terminal.0 == name.text) {
        true => Some(format!("add `%import common.{}`", name.text)),
        false => suggestion(name.text, known),
    };
    Kind::Syntax.fault(format_args!("{name} is not defined")).advising(hint)
}
