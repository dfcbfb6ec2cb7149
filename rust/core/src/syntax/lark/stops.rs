//! Refuses a `stop=` rule that its own marker may follow. Some engines then write the marker once
//! and others twice, so the grammar doesn't say which texts are meant.

use rustc_hash::{FxHashMap, FxHashSet};

use super::output::Output;
use crate::automaton::Lowered;
use crate::constraint::lower_plainly;
use crate::error::{Kind, Result};
use crate::expr::{Expr, ExprId, Exprs};

/// The steps for comparing one terminal with one marker.
const COMPARISON: usize = 100;

pub(super) fn check(output: &mut Output, root: ExprId) -> Result<()> {
    if output.stops.is_empty() {
        return Ok(());
    }
    let neighbours = Neighbours::new(&output.exprs, root)?;
    // A copy, so that the comparisons stay out of the constraint.
    let mut exprs = output.exprs.clone();
    let (mut suspects, mut roots) = (Vec::new(), Vec::new());
    for stop in std::mem::take(&mut output.stops) {
        let (terminals, steps) = neighbours.terminals_after(output, stop.rule);
        output.spend(stop.name.at, steps + COMPARISON * terminals.len())?;
        let any_text = exprs.any_text();
        let marked = exprs.seq([stop.marker, any_text]);
        for terminal in terminals {
            suspects.push(stop.name);
            roots.push(exprs.minus(terminal, marked));
        }
    }
    let unmarked = lower_plainly(&exprs, &roots)?.roots;
    match suspects.into_iter().zip(unmarked).find(|(_, texts)| !texts.is_live()) {
        Some((name, _)) => {
            let fault = Kind::Unsupported.fault(format_args!(
                "{name} is followed by the marker of its own stop=, which could mean one marker or two"
            ));
            let hint = "use suffix=, which writes the marker itself";
            Err(output.placed(name.at, fault.advising(Some(hint))))
        }
        None => Ok(()),
    }
}

struct Neighbours {
    /// The expressions that hold each one, with its position in them.
    wholes: FxHashMap<ExprId, Vec<(ExprId, usize)>>,
    may_be_empty: FxHashSet<ExprId>,
    /// Those that match no text, or that hold a token and so can't be compared with one.
    textless: FxHashSet<ExprId>,
}

impl Neighbours {
    fn new(exprs: &Exprs, root: ExprId) -> Result<Self> {
        let ids = exprs.reachable(root);
        let Lowered { automaton, roots, .. } = lower_plainly(exprs, &ids)?;
        let (wholes, may_be_empty, textless) = Default::default();
        let mut found = Neighbours { wholes, may_be_empty, textless };
        for (id, term) in ids.into_iter().zip(roots) {
            for (position, &part) in exprs.parts(id).iter().enumerate() {
                found.wholes.entry(part).or_default().push((id, position));
            }
            found.may_be_empty.extend(automaton.terms.is_accepting(term).then_some(id));
            let is_textless = !term.is_live() || automaton.has_token_terminals(term);
            found.textless.extend(is_textless.then_some(id));
        }
        Ok(found)
    }

    /// Those of `parts` with which their sequence can begin.
    fn leading<'p>(&self, parts: &'p [ExprId]) -> &'p [ExprId] {
        let solid = parts.iter().position(|part| !self.may_be_empty.contains(part));
        solid.map_or(parts, |last| &parts[..=last])
    }

    /// The terminals that can come next after `rule`, and the steps that it took to find them.
    fn terminals_after(&self, output: &Output, rule: ExprId) -> (Vec<ExprId>, usize) {
        let (exprs, mut steps) = (&output.exprs, 0);
        let (mut ended, mut next, mut seen) = (vec![rule], Vec::new(), FxHashSet::default());
        // A scan of a sequence stops where an earlier one has been.
        let mut scanned = FxHashSet::default();
        while let Some(id) = ended.pop() {
            let wholes = self.wholes.get(&id).filter(|_| seen.insert(id));
            for &(whole, position) in wholes.into_iter().flatten() {
                steps += 1;
                let mut ends_whole = true;
                match &exprs[whole] {
                    Expr::Seq(parts) => {
                        for (later, part) in parts.iter().enumerate().skip(position + 1) {
                            ends_whole = scanned.insert((whole, later));
                            next.extend(ends_whole.then_some(*part));
                            ends_whole &= self.may_be_empty.contains(part);
                            if !ends_whole {
                                break;
                            }
                        }
                    }
                    Expr::Repeat { body, .. } => next.push(*body),
                    _ => {}
                }
                ended.extend(ends_whole.then_some(whole));
            }
        }
        let (mut terminals, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(id) = next.pop() {
            steps += 1;
            match (output.terminals.get(&id), &exprs[id]) {
                _ if !seen.insert(id) => {}
                (Some(text), _) => {
                    terminals.extend((!self.textless.contains(text)).then_some(text))
                }
                (None, Expr::Seq(parts)) => next.extend(self.leading(parts)),
                (None, _) => next.extend(exprs.parts(id)),
            }
        }
        (terminals, steps)
    }
}
