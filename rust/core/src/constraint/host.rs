//! A grammar or a schema whose guests run apart from it, each as sides beside each other.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::reader::{Reader, can_end};
use super::split::Bench;
use super::{Constraint, Form};
use crate::automaton::{Automaton, Term};
use crate::error::{Limited, Result};
use crate::expr::{ByteSet, ExprId, Exprs};
use crate::joint::{House, Place, Solver, Spot, Visit};
use crate::sync::{lock, pace};

/// Each vocabulary has stand-ins of its own.
const FORMS_KEPT: usize = 4;

#[derive(Debug)]
pub(crate) struct Guest {
    /// It is split.
    pub constraint: Constraint,
    pub is_quoted: bool,
    /// The rule that a form defines as the stand-in.
    stand_in: ExprId,
}

#[derive(Debug)]
pub(crate) struct Host {
    exprs: Exprs,
    root: ExprId,
    pub guests: Vec<Guest>,
    /// With stand-ins that need no vocabulary.
    plain: Arc<Form>,
    forms: Mutex<Vec<(Vec<String>, Arc<Form>)>>,
}

impl Host {
    /// `None` leaves the expression to its whole form, which also says why it has no text.
    pub(super) fn of(source: &Exprs, root: ExprId) -> Result<Option<Self>> {
        if !source.has_guests() {
            return Ok(None);
        }
        let (mut exprs, mut guests, mut stand_ins) = (Exprs::default(), Vec::new(), Vec::new());
        let root = exprs.import_replacing(source, root, |exprs, guest| {
            let constraint = source.luggage(guest).downcast_ref::<Constraint>()?.clone();
            let mut bench = constraint.split()?.bench();
            let solver = &mut bench.solver();
            let may_be_empty = solver.start().ok().map(|start| solver.is_accepting(&start))?;
            stand_ins.push(solver.stand_in(guest.is_quoted).ok()??);
            let stand_in = exprs.rule();
            let door = exprs.door(guests.len() as u32, stand_in);
            guests.push(Guest { constraint, is_quoted: guest.is_quoted, stand_in });
            Some(if may_be_empty { exprs.optional(door) } else { door })
        });
        if guests.is_empty() {
            return Ok(None);
        }
        let plain = form_of(exprs.clone(), root, &guests, &stand_ins)?;
        let forms = Mutex::new(vec![(stand_ins, plain.clone())]);
        Ok(plain.plain.roots[0].is_live().then_some(Host { exprs, root, guests, plain, forms }))
    }

    pub fn form_with(&self, stand_ins: Vec<String>) -> Result<Arc<Form>> {
        if let Some((_, known)) = lock(&self.forms).iter().find(|known| known.0 == stand_ins) {
            return Ok(known.clone());
        }
        let form = form_of(self.exprs.clone(), self.root, &self.guests, &stand_ins)?;
        let mut forms = lock(&self.forms);
        forms.insert(0, (stand_ins, form.clone()));
        forms.truncate(FORMS_KEPT);
        Ok(form)
    }

    /// Runs `read` with no vocabulary. `is_trusting` is that of [`can_end`].
    pub(super) fn with_reader<T>(
        &self,
        is_trusting: bool,
        read: impl FnOnce(&mut Hosting, Spot) -> Result<T>,
    ) -> Result<T> {
        let splits = self.guests.iter().filter_map(|guest| guest.constraint.split());
        let mut benches = Vec::from_iter(splits.map(|split| split.bench()));
        self.plain.with_reader(|form, host, root| {
            // A drawn text must not depend on what was read before.
            if !is_trusting {
                form.forget_searches(host);
                benches.iter_mut().for_each(Bench::forget_searches);
            }
            let starts = benches.iter_mut().map(|bench| bench.solver().start());
            let starts = starts.collect::<Limited<_>>()?;
            let (guests, can_end) = (&self.guests[..], FxHashMap::default());
            let mut hosting = Hosting { host, guests, benches, starts, is_trusting, can_end };
            read(&mut hosting, Spot::of_host(root))
        })
    }

    pub(super) fn matches(&self, text: &str) -> Result<bool> {
        self.with_reader(true, |hosting, start| {
            let end = hosting.read(start, text)?;
            Ok(hosting.accepts(&end))
        })
    }
}

fn form_of(
    mut exprs: Exprs,
    root: ExprId,
    guests: &[Guest],
    stand_ins: &[String],
) -> Result<Arc<Form>> {
    for (guest, text) in guests.iter().zip(stand_ins) {
        let literal = exprs.literal(text);
        exprs.define(guest.stand_in, literal);
    }
    Form::new(exprs.into(), vec![root])
}

pub(super) struct Hosting<'a> {
    host: &'a mut Automaton,
    guests: &'a [Guest],
    benches: Vec<Bench>,
    starts: Vec<Place>,
    is_trusting: bool,
    can_end: FxHashMap<(usize, Place), bool>,
}

impl Hosting<'_> {
    /// The spot after `text`. No visit is asked whether it can end, so this is always exact.
    fn read(&mut self, mut spot: Spot, text: &str) -> Limited<Spot> {
        for (count, byte) in text.bytes().enumerate() {
            pace(count);
            spot = self.step(&spot, byte)?;
        }
        Ok(spot)
    }

    /// The longest beginning of `text` that can end, and the spot after it.
    pub fn last_with_an_end(&mut self, mut spot: Spot, text: &str) -> Limited<(usize, Spot)> {
        for (at, c) in text.char_indices() {
            pace(at);
            let mut next = Some(spot.clone());
            for byte in c.encode_utf8(&mut [0; 4]).bytes() {
                next = next.map_or(Ok(None), |next| self.after(&next, byte))?;
            }
            let Some(next) = next else { return Ok((at, spot)) };
            spot = next;
        }
        Ok((text.len(), spot))
    }
}

impl House for Hosting<'_> {
    fn with_host<T>(&mut self, work: impl FnOnce(&mut Automaton) -> Limited<T>) -> Limited<T> {
        self.host.begin_step();
        work(self.host)
    }

    fn with_guest<T>(
        &mut self,
        guest: usize,
        work: impl FnOnce(&mut Solver) -> Limited<T>,
    ) -> Limited<T> {
        work(&mut self.benches[guest].solver())
    }

    fn first_visit(&self, guest: usize, tail: Term) -> Visit {
        let escape = self.guests[guest].is_quoted.then(Default::default);
        Visit { guest, place: self.starts[guest].clone(), escape, tail }
    }
}

impl Reader for Hosting<'_> {
    type State = Spot;

    fn begin_step(&mut self) {}

    fn first_bytes(&mut self, spot: &Spot) -> Limited<ByteSet> {
        House::first_bytes(self, spot)
    }

    fn after(&mut self, spot: &Spot, byte: u8) -> Limited<Option<Spot>> {
        let (mut known, is_trusting) = (std::mem::take(&mut self.can_end), self.is_trusting);
        let next = self.step_hopefully(spot, byte, |guest, solver, place| {
            let key = (guest, place.clone());
            let answer =
                known.get(&key).copied().map_or_else(|| can_end(solver, place, is_trusting), Ok)?;
            Ok(*known.entry(key).or_insert(answer))
        });
        self.can_end = known;
        next
    }

    fn accepts(&self, spot: &Spot) -> bool {
        self.host.terms.is_accepting(spot.host)
    }

    fn distance(&self, _: &Spot) -> Option<u32> {
        None
    }

    fn ending(&mut self, spot: &Spot) -> Limited<Option<Vec<u8>>> {
        let mut endings = Vec::new();
        for visit in &spot.visits {
            let text = self.with_guest(visit.guest, |solver| visit.ending(solver))?;
            endings.extend(text.map(|text| (text, visit.tail)));
        }
        endings.extend(spot.host.is_live().then(|| (Vec::new(), spot.host)));
        let length =
            |(text, tail): &(Vec<u8>, Term)| text.len() + self.host.terms.shortest(*tail) as usize;
        let Some((text, tail)) = endings.into_iter().min_by_key(length) else { return Ok(None) };
        Ok(Some([text, self.with_host(|host| host.completion_text(tail))?].concat()))
    }
}
