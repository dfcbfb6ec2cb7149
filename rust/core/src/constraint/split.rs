//! Decides whether the sides of an intersection run beside each other, and which one drives.

use std::sync::{Arc, LazyLock, Mutex};

use super::{Constraint, Form, Source, get_or_make, no_common_text};
use crate::automaton::Automaton;
use crate::error::{Kind, Result};
use crate::expr::{CharSet, ExprId, Exprs};
use crate::joint::{
    ByteByByte, Counter, Crew, Finishes, IDEOGRAPHS, Joint, Layout, Role, Solver, Unit, Verdict,
    with_count_beside,
};
use crate::sync::lock;

/// The terms of a side such as a pattern for the ending.
const SMALL: usize = if cfg!(test) { 24 } else { 200 };
/// So many required items, or occurrences of a phrase, make few states of a product.
const FEW: usize = if cfg!(test) { 0 } else { 4 };
/// Each rider is stepped on its own, where the whole form would merge many bans into one.
const MOST_RIDERS: usize = 32;
/// The whole form tries every order of the required items, which it can afford for so many.
const ITEMS_IN_ANY_ORDER: usize = 12;

#[derive(Debug, Clone)]
pub(crate) struct Side {
    /// The id of the constraint that it stands for.
    pub owner: Option<u64>,
    pub form: Arc<Form>,
    pub role: Role,
}

#[derive(Debug)]
pub(crate) struct Split {
    /// In the order of `layout`, the driver first.
    pub sides: Vec<Side>,
    pub layout: Arc<Layout>,
}

/// Drives where every side has a tally.
static ANY_TEXT: LazyLock<Side> = LazyLock::new(|| {
    let mut exprs = Exprs::default();
    let root = exprs.any_text();
    let form = Form::new(exprs.into(), vec![root]).expect("any text can be lowered");
    Side { owner: None, form, role: Role::Plain }
});

/// What lets a word or a sentence begin with no space before it.
static UNSPACED: LazyLock<CharSet> = LazyLock::new(|| {
    CharSet::from_ranges(
        IDEOGRAPHS.ranges().iter().copied().chain("。！？".chars().map(|c| (c, c))),
    )
});

/// The bounds of a count stay beside the state, so `.{1,80}` and `.{1,280}` have one form.
fn counting_form(marked: &Exprs, root: ExprId) -> Result<Arc<Form>> {
    const KEPT: usize = 8;
    static LATEST: Mutex<Vec<Arc<Form>>> = Mutex::new(Vec::new());
    // The copy leaves out the repeat that had the bounds.
    let mut exprs = Exprs::default();
    let root = exprs.import(marked, root);
    if let Some(known) = lock(&LATEST).iter().find(|form| form.is_written_as(&exprs, root)) {
        return Ok(known.clone());
    }
    let form = Form::marked(exprs, root)?;
    let mut latest = lock(&LATEST);
    latest.insert(0, form.clone());
    latest.truncate(KEPT);
    Ok(form)
}

impl Side {
    fn automaton(&self) -> &Automaton {
        &self.form.plain.automaton
    }

    fn is_small(&self) -> bool {
        self.automaton().term_count() <= SMALL
    }

    /// Whether it asks for nothing, as a ban or a word list doesn't.
    fn is_undemanding(&self) -> bool {
        self.automaton().terms.is_accepting(self.form.plain.roots[0])
    }

    /// Whether it is undemanding, yet refuses much of any vocabulary, as a word list does.
    fn is_like_list(&self) -> bool {
        self.is_undemanding() && !self.automaton().any_text().is_live()
    }

    /// Whether its tally would multiply the states of the whole form beyond hope.
    fn has_large_tally(&self) -> bool {
        match &self.role {
            Role::Plain => false,
            Role::Counted(counters) => {
                counters.iter().any(|c| !matches!(c.unit, Unit::Characters | Unit::Rounds))
            }
            Role::Required(_) => true,
        }
    }
}

impl Constraint {
    fn side(&self) -> Result<&Option<Side>> {
        get_or_make(&self.0.side, || {
            let (owner, form) = (Some(self.id()), self.whole()?.clone());
            if form.has_terminals() || form.plain.automaton.is_recursive(form.plain.roots[0]) {
                return Ok(None);
            }
            if let Source::Written(exprs, root) = &self.0.source
                && let Some((exprs, root, counter)) = with_count_beside(exprs, *root)
            {
                let (form, role) = (counting_form(&exprs, root)?, Role::Counted(vec![counter]));
                return Ok(Some(Side { owner: None, form, role }));
            }
            Ok(Some(Side { owner, form, role: Role::Plain }))
        })
    }
}

impl Split {
    fn new(driver: Side, mut others: Vec<Side>) -> Self {
        others.sort_by_key(|side| matches!(side.role, Role::Required(_)));
        let mut layout = Layout::new(others.iter().map(|side| (&side.role, side.is_small())));
        layout.keeps_words_apart = layout.is_prose() && !driver.form.may_hold(&UNSPACED);
        Split { sides: [driver].into_iter().chain(others).collect(), layout: layout.into() }
    }

    pub(super) fn of_tally(side: &Side) -> Self {
        Split::new(ANY_TEXT.clone(), vec![side.clone()])
    }

    /// `None` leaves the intersection of `parts` to its whole form.
    pub(super) fn of(parts: &[Constraint]) -> Result<Option<Self>> {
        let sides = parts.iter().map(|part| part.side().cloned());
        let Some(mut sides) = sides.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
        // A rider's masks are never used, so the side that is hardest to please drives.
        let rank = |side: &Side| {
            let is_choosy = !side.is_undemanding() && !side.is_small();
            (side.is_like_list(), is_choosy, side.automaton().term_count())
        };
        let plain = (0..sides.len()).filter(|&at| matches!(sides[at].role, Role::Plain));
        let chosen = plain.max_by_key(|&at| rank(&sides[at]));
        let driver = chosen.map_or_else(|| ANY_TEXT.clone(), |at| sides.remove(at));
        let split = Split::new(driver, sides);
        if split.layout.plainly_cannot_fit() {
            return Err(no_common_text(&[]).into());
        }
        if !split.is_worthwhile() {
            return Ok(None);
        }
        let verdict = split.with_solver(|solver| {
            let start = solver.start()?;
            match solver.quick_plan(&start, u64::MAX)? {
                Some(plan) => Ok(Verdict::Live(plan)),
                // Where phrases can't simply follow each other, their order is likely to matter.
                None if (2..=ITEMS_IN_ANY_ORDER).contains(&split.layout.items.len())
                    && !split.layout.is_prose() =>
                {
                    Ok(Verdict::Unsure)
                }
                None => Ok(solver.solve(&start, false, u64::MAX)?),
            }
        });
        match verdict {
            Ok(Verdict::Live(_)) => Ok(Some(split)),
            Ok(Verdict::Dead) => Err(no_common_text(&[]).into()),
            Ok(Verdict::Unsure) if split.layout.is_prose() => {
                Err(Kind::Empty.error("no text was found that satisfies all of these constraints"))
            }
            Ok(Verdict::Unsure) | Err(_) => Ok(None),
        }
    }

    pub(super) fn check_has_text(&self) -> Result<()> {
        self.with_solver(|solver| {
            let start = solver.start()?;
            match solver.solve(&start, false, u64::MAX)? {
                Verdict::Live(_) => Ok(()),
                _ => Err(Kind::Empty.error("no text was found that keeps to all of these counts")),
            }
        })
    }

    /// Whether one product would have a new state at nearly every step. If not, its cached masks are
    /// quicker than a guest's.
    pub(super) fn is_slow_as_one(&self) -> bool {
        let Layout { items, counters, .. } = &*self.layout;
        let is_often = |counter: &Counter| {
            counter.unit != Unit::Occurrences || counter.most > Some(FEW as u32)
        };
        let is_counted = counters.iter().any(is_often);
        self.layout.is_prose()
            || items.len() > FEW
            || is_counted && self.sides.iter().any(Side::has_large_tally)
            || self.has_large_list() && (is_counted || !items.is_empty())
    }

    fn has_large_list(&self) -> bool {
        self.sides[0].is_like_list() && !self.sides[0].is_small()
    }

    fn is_worthwhile(&self) -> bool {
        let others = &self.sides[1..];
        let is_rider = |side: &&Side| !matches!(side.role, Role::Required(_));
        let is_easy = |side: &Side| side.is_undemanding() || side.is_small();
        let is_costly = |side: &Side| !side.is_small() || !matches!(side.role, Role::Plain);
        !others.is_empty()
            && others.iter().filter(is_rider).count() <= MOST_RIDERS
            && (others.iter().any(Side::has_large_tally)
                || self.has_large_list()
                || self.sides.iter().all(is_easy) && self.sides.iter().any(is_costly))
    }

    /// Runs `read` on the sides with no vocabulary.
    pub(super) fn with_solver<T>(&self, read: impl FnOnce(&mut Solver) -> Result<T>) -> Result<T> {
        read(&mut self.bench().solver())
    }

    pub(super) fn bench(&self) -> Bench {
        let forms = self.sides.iter().map(|side| &side.form);
        let roots = Vec::from_iter(forms.clone().map(|form| &form.plain.roots[..]));
        Bench {
            sides: forms.map(|form| (form.clone(), form.borrow_reader())).collect(),
            joint: Joint::new(self.layout.clone(), &roots),
            crew: Crew::default(),
            finishes: Finishes::default(),
        }
    }
}

/// All that a solver needs where there is no vocabulary. The automata go back when it is dropped.
pub(super) struct Bench {
    sides: Vec<(Arc<Form>, Automaton)>,
    joint: Joint,
    crew: Crew,
    finishes: Finishes,
}

impl Bench {
    pub fn solver(&mut self) -> Solver<'_> {
        let Bench { sides, joint, crew, finishes } = self;
        let sides = sides.iter_mut().map(|side| &mut side.1).collect();
        let mut solver = Solver { joint, crew, sides, finishes, prices: &ByteByByte };
        solver.begin_step();
        solver
    }

    pub fn forget_searches(&mut self) {
        self.sides.iter_mut().for_each(|(form, automaton)| form.forget_searches(automaton));
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        self.sides.drain(..).for_each(|(form, automaton)| form.return_reader(automaton));
    }
}
