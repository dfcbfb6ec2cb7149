//! Copies expressions from one arena into another.

use super::{CharSet, Expr, ExprId, Exprs, Guest, Markers};

impl Exprs {
    pub fn import(&mut self, source: &Exprs, root: ExprId) -> ExprId {
        self.import_changing(source, root, |_, _| None)
    }

    /// Copies `root` with `spell(class)` in place of each class. Its guests become plain parts, unless
    /// the spelling `is_json`: that of a JSON string.
    pub fn import_with(
        &mut self,
        source: &Exprs,
        root: ExprId,
        is_json: bool,
        mut spell: impl FnMut(&mut Exprs, &CharSet) -> ExprId,
    ) -> ExprId {
        self.import_changing(source, root, |exprs, expr| match *expr {
            Expr::Class(ref set) => Some(spell(exprs, set)),
            Expr::Guest(guest) if is_json && !guest.is_quoted => {
                Some(exprs.guest(Guest { is_quoted: true, ..guest }, source.luggage(guest).clone()))
            }
            Expr::Guest(guest) => Some(guest.body),
            _ => None,
        })
    }

    fn import_changing(
        &mut self,
        source: &Exprs,
        root: ExprId,
        change: impl FnMut(&mut Exprs, &Expr) -> Option<ExprId>,
    ) -> ExprId {
        let mut copies = vec![ExprId::NOTHING; source.len()];
        self.copy(source, &source.reachable(root), &mut copies, change);
        copies[root.index()]
    }

    /// Fills in the `copies` of `ids`, which ascend. `change` may give another for a class, or for a
    /// guest, whose body it sees already copied.
    pub(super) fn copy(
        &mut self,
        source: &Exprs,
        ids: &[ExprId],
        copies: &mut [ExprId],
        mut change: impl FnMut(&mut Exprs, &Expr) -> Option<ExprId>,
    ) {
        for &id in ids {
            let parts = || source.parts(id).iter().map(|part| copies[part.index()]);
            copies[id.index()] = match &source[id] {
                class @ Expr::Class(set) => {
                    change(self, class).unwrap_or_else(|| self.class(set.clone()))
                }
                Expr::Seq(_) => self.seq(Vec::from_iter(parts())),
                Expr::Alt(_) => self.alt(Vec::from_iter(parts())),
                Expr::And(_) => self.and(Vec::from_iter(parts())),
                Expr::Minus([a, b]) => self.minus(copies[a.index()], copies[b.index()]),
                &Expr::Repeat { body, min, max } => self.repeat(copies[body.index()], min, max),
                Expr::Rule(_) => self.rule(),
                Expr::Shuffle(shuffle) => self.shuffle(parts().collect(), shuffle.chart.clone()),
                Expr::Markers(markers) => {
                    let copy = Markers { parts: parts().collect(), ..(**markers).clone() };
                    self.intern(Expr::Markers(copy.into()))
                }
                &Expr::Guest(guest) => {
                    let copy = Guest { body: copies[guest.body.index()], ..guest };
                    change(self, &Expr::Guest(copy))
                        .unwrap_or_else(|| self.guest(copy, source.luggage(guest).clone()))
                }
                &Expr::Door { guest, stand_in } => self.door(guest, copies[stand_in.index()]),
                leaf @ (Expr::Token(_) | Expr::Passage(_)) => self.intern(leaf.clone()),
            };
        }
        for &id in ids.iter().filter(|&&id| matches!(source[id], Expr::Rule(_))) {
            self.define(copies[id.index()], copies[source.parts(id)[0].index()]);
        }
    }

    /// Everything that `root` is made of, itself included, in increasing order.
    pub fn reachable(&self, root: ExprId) -> Vec<ExprId> {
        self.reachable_until(&[root], |_| false)
    }

    /// The same, without looking inside what `is_closed`.
    pub(super) fn reachable_until(
        &self,
        roots: &[ExprId],
        is_closed: impl Fn(&ExprId) -> bool,
    ) -> Vec<ExprId> {
        let (mut seen, mut pending) = (vec![false; self.len()], roots.to_vec());
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut seen[id.index()], true) && !is_closed(&id) {
                pending.extend(self.parts(id));
            }
        }
        (0..self.len()).filter(|&index| seen[index]).map(ExprId::at).collect()
    }
}
