//! Writes a tree as expressions. Each definition waits its turn in a queue, so names may chain to
//! any length.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::embedded;
use super::ignored::Spacing;
use super::names::{self, Meaning, Names};
use super::output::{Output, Stop};
use super::tree::{Ending, Grammar, Name, Node, Shape};
use crate::constraint::Constraint;
use crate::error::{Kind, Result};
use crate::expr::{CharSet, ExprId, Exprs, for_each_component};
use crate::syntax::suggestion;

/// The steps for one use of a template, which holds more memory than an expression does.
const INSTANCE: usize = 50;

/// The texts of the rule `start`.
pub(super) fn grammar<'a>(
    output: &mut Output<'a>,
    grammar: &'a Grammar<'a>,
    start: &'a str,
    given_rules: &[(&'a str, &Constraint)],
) -> Result<ExprId> {
    let names = &names::gather(output.source, grammar)?;
    let import = |&(name, rule): &(_, &Constraint)| (name, rule.import_into(&mut output.exprs));
    let given = given_rules.iter().map(import).collect();
    let (used, instances, queue) = Default::default();
    let spacing = Spacing::new(!grammar.ignored.is_empty());
    let mut scope = Scope { output, names, given, used, instances, queue, spacing };

    // Every definition is checked, whether or not it is used.
    for (index, meaning) in names.values().enumerate() {
        scope.instance(index, vec![ExprId::NOTHING; meaning.parameters.len()])?;
    }
    let ignored = scope.each(&grammar.ignored, Context::Terminal("%ignore"))?;
    let start = Name { text: start, at: grammar.at };
    let start = scope.named(start, &[], Context::Rule(None))?;
    while let Some(instance) = scope.queue.pop_front() {
        scope.define(instance)?;
    }
    // What follows passes over all that has been written, and does so again for each `%lark` block.
    scope.output.spend(grammar.at, scope.output.exprs.len() / 64)?;
    scope.refuse_recursive_terminals()?;
    let is_idle = |name: &&str| !scope.used.contains(name) && !names.contains_key(name);
    if let Some(name) = given_rules.iter().map(|given| given.0).find(is_idle) {
        let fault =
            Kind::Invalid.fault(format_args!("the grammar never mentions {name:?} of rules="));
        return Err(fault.advising(suggestion(name, names.keys().copied())).into());
    }
    scope.spacing.finish(&mut scope.output.exprs, ignored, start)
}

/// A definition, with the arguments that it has if it is a template.
struct Instance {
    id: ExprId,
    index: usize,
    arguments: Vec<ExprId>,
}

#[derive(Clone, Copy)]
enum Context<'c> {
    /// Ignored text may stand between the items. Under a definition: its parameters' values.
    Rule(Option<(&'c Meaning<'c>, &'c [ExprId])>),
    /// All is one terminal. The words say why, for errors.
    Terminal(&'static str),
}

/// One grammar, with its own names and its own ignored text.
struct Scope<'a, 's> {
    output: &'s mut Output<'a>,
    names: &'s Names<'a>,
    given: FxHashMap<&'a str, ExprId>,
    /// The given names that were looked up.
    used: FxHashSet<&'a str>,
    instances: FxHashMap<(usize, Vec<ExprId>), ExprId>,
    queue: VecDeque<Instance>,
    spacing: Spacing,
}

impl<'a> Scope<'a, '_> {
    fn instance(&mut self, index: usize, arguments: Vec<ExprId>) -> Result<ExprId> {
        let key = (index, arguments);
        if let Some(&id) = self.instances.get(&key) {
            return Ok(id);
        }
        let (name, id) = (self.names[index].definition.name, self.output.exprs.rule());
        self.output.spend(name.at, if key.1.is_empty() { 1 } else { INSTANCE })?;
        self.output.defined.insert(id, name);
        self.queue.push_back(Instance { id, index, arguments: key.1.clone() });
        self.instances.insert(key, id);
        Ok(id)
    }

    fn define(&mut self, Instance { id, index, arguments }: Instance) -> Result<()> {
        let meaning = &self.names[index];
        let (name, ending) = (meaning.definition.name, &meaning.definition.ending);
        let context = match ending {
            Some(_) => Context::Terminal("a rule with lazy, suffix= or stop="),
            None if name.is_terminal() => Context::Terminal("a terminal"),
            None => Context::Rule(Some((meaning, &arguments))),
        };
        let options = self.each(meaning.bodies.iter().copied(), context)?;
        let mut body = self.output.exprs.alt(options);
        if let Some(ending) = ending {
            if let Some(marker) = meaning.definition.marker() {
                let marker = self.node(marker, context)?;
                body = self.output.exprs.seq([body, marker]);
                if matches!(ending, Ending::Stop(_)) {
                    self.output.stops.push(Stop { name, rule: id, marker });
                }
            }
            body = first_matches(&mut self.output.exprs, body);
            body = self.as_terminal(body, Context::Rule(None));
        }
        self.output.exprs.define(id, body);
        Ok(())
    }

    fn each(
        &mut self,
        nodes: impl IntoIterator<Item = &'a Node<'a>>,
        context: Context,
    ) -> Result<Vec<ExprId>> {
        nodes.into_iter().map(|node| self.node(node, context)).collect()
    }

    fn node(&mut self, node: &'a Node<'a>, context: Context) -> Result<ExprId> {
        self.output.spend(node.at, 1)?;
        self.check_place(node, context)?;
        Ok(match &node.shape {
            Shape::Choice(options) => {
                let options = self.each(options, context)?;
                self.output.exprs.alt(options)
            }
            Shape::Sequence(items) => {
                let items = self.each(items, context)?;
                self.output.exprs.seq(items)
            }
            Shape::Repeat { body, min, max } => {
                let body = self.node(body, context)?;
                self.output.exprs.repeat(body, *min, *max)
            }
            Shape::And(parts) => {
                let parts = self.each(parts, context)?;
                self.output.exprs.and(parts)
            }
            Shape::Not(removed) => {
                let (removed, any_text) =
                    (self.node(removed, context)?, self.output.exprs.any_text());
                self.output.exprs.minus(any_text, removed)
            }
            Shape::Use(name, arguments) => self.named(*name, arguments, context)?,
            _ => {
                let terminal = leaf(self.output, node)?;
                self.as_terminal(terminal, context)
            }
        })
    }

    /// Refuses what only a rule may hold, or only a terminal.
    fn check_place(&self, node: &Node, context: Context) -> Result<()> {
        let message = match (&node.shape, context) {
            (Shape::And(_), Context::Rule(_)) => "& may stand only in a terminal".into(),
            (Shape::Not(_), Context::Rule(_)) => {
                "~ may stand only in a terminal, or before a count".into()
            }
            (Shape::Use(name, _), Context::Terminal(what)) if !name.is_terminal() => {
                format!("{what} can't hold {name}")
            }
            (Shape::Token(_), Context::Terminal(what)) => format!("{what} can't hold a token"),
            (Shape::Schema(_), Context::Terminal(what)) => format!("{what} can't hold %json"),
            (Shape::Nested(_), Context::Terminal(what)) => format!("{what} can't hold %lark"),
            _ => return Ok(()),
        };
        Err(self.output.placed(node.at, Kind::Unsupported.fault(message)))
    }

    fn as_terminal(&mut self, text: ExprId, context: Context) -> ExprId {
        if matches!(context, Context::Terminal(_)) {
            return text;
        }
        let spaced = self.spacing.spaced(&mut self.output.exprs, text);
        self.output.terminals.insert(spaced, text);
        spaced
    }

    fn named(
        &mut self,
        name: Name<'a>,
        arguments: &'a [Node<'a>],
        context: Context,
    ) -> Result<ExprId> {
        if let Context::Rule(Some((template, values))) = context
            && let Some(&position) = template.parameters.get(name.text)
        {
            self.check_arguments(name, 0, arguments.len())?;
            return Ok(values[position]);
        }
        if let Some(&given) = self.given.get(name.text) {
            self.check_arguments(name, 0, arguments.len())?;
            self.used.insert(name.text);
            return Ok(self.as_terminal(given, context));
        }
        let Some((index, _, meaning)) = self.names.get_full(name.text) else {
            let mut given = Vec::from_iter(self.given.keys());
            given.sort_unstable();
            let fault = names::undefined(name, self.names.keys().chain(given).copied());
            return Err(self.output.placed(name.at, fault));
        };
        self.check_arguments(name, meaning.parameters.len(), arguments.len())?;
        let arguments = self.each(arguments, context)?;
        let id = self.instance(index, arguments)?;
        Ok(if name.is_terminal() { self.as_terminal(id, context) } else { id })
    }

    fn check_arguments(&self, name: Name, wanted: usize, given: usize) -> Result<()> {
        if wanted == given {
            return Ok(());
        }
        let plural = if wanted == 1 { "" } else { "s" };
        let message = format!("{name} takes {wanted} argument{plural}, not {given}");
        Err(self.output.placed(name.at, Kind::Syntax.fault(message)))
    }

    fn refuse_recursive_terminals(&self) -> Result<()> {
        let Output { exprs, defined, .. } = &*self.output;
        let mut roots = Vec::from_iter(self.instances.values().copied());
        roots.retain(|id| defined[id].is_terminal());
        roots.sort_unstable();
        for_each_component(exprs, &roots, |component| {
            let is_cycle = component.len() > 1 || exprs.parts(component[0]) == component;
            match component.iter().find_map(|id| defined.get(id)).filter(|_| is_cycle) {
                Some(name) => {
                    let fault = Kind::Syntax.fault(format_args!("{name} contains itself"));
                    let hint = "only a rule, in lower case, may be recursive";
                    Err(self.output.placed(name.at, fault.advising(Some(hint))))
                }
                None => Ok(()),
            }
        })
    }
}

/// A node that uses no name of the grammar around it.
fn leaf<'a>(output: &mut Output<'a>, node: &'a Node<'a>) -> Result<ExprId> {
    if let Some(&id) = output.written.get(&node.at) {
        return Ok(id);
    }
    let id = match &node.shape {
        Shape::Text { text, in_any_case: false } => output.exprs.literal(text),
        Shape::Text { text, in_any_case: true } => {
            let classes =
                text.chars().map(|c| output.exprs.class(CharSet::single(c).in_any_case()));
            let classes = Vec::from_iter(classes);
            output.exprs.seq(classes)
        }
        Shape::Range(set) => output.exprs.class(set.clone()),
        Shape::Token(token) => output.exprs.token(token.clone()),
        &Shape::Pattern { pattern, flags } => match output.patterns.get(&(pattern, flags)) {
            Some(&id) => id,
            None => {
                let id = embedded::pattern(output, node.at, pattern, flags)?;
                *output.patterns.entry((pattern, flags)).or_insert(id)
            }
        },
        Shape::Schema(schema) => embedded::schema(output, node.at, schema)?,
        Shape::Substrings(object) => embedded::substrings(output, node.at, object)?,
        Shape::Nested(nested) => grammar(output, nested, "start", &[])?,
        _ => unreachable!("the other nodes have parts"),
    };
    output.written.insert(node.at, id);
    Ok(id)
}

/// The texts of `body` that begin with no shorter one.
fn first_matches(exprs: &mut Exprs, body: ExprId) -> ExprId {
    let (any_char, any_text) = (exprs.class(CharSet::any()), exprs.any_text());
    let longer = exprs.seq([body, any_char, any_text]);
    exprs.minus(body, longer)
}
