//! Takes the guests out of an expression, and leaves a door in the place of each.

use std::any::Any;
use std::sync::Arc;

use super::{Expr, ExprId, Exprs};

/// What a later layer knows of a guest. Expressions only carry it along.
pub(crate) type Luggage = Arc<dyn Any + Send + Sync>;

/// The texts of `body`, which came from a constraint that can be run apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Guest {
    pub body: ExprId,
    /// That of the constraint.
    pub id: u64,
    /// It stands in a JSON string, so `body` has escapes that the constraint lacks.
    pub is_quoted: bool,
}

impl Exprs {
    /// Copies `root` out of `source`, with what `replace` gives in place of each guest. A guest stays
    /// where it gives nothing, and inside an intersection or an exclusion.
    pub fn import_replacing(
        &mut self,
        source: &Exprs,
        root: ExprId,
        mut replace: impl FnMut(&mut Exprs, Guest) -> Option<ExprId>,
    ) -> ExprId {
        let is_closed =
            |id: &ExprId| matches!(source[*id], Expr::Guest(_) | Expr::And(_) | Expr::Minus(_));
        let (closed, open): (Vec<_>, Vec<_>) =
            source.reachable_until(&[root], is_closed).into_iter().partition(is_closed);
        let (mut copies, mut kept) = (vec![ExprId::NOTHING; source.len()], Vec::new());
        for id in closed {
            let replaced =
                if let Expr::Guest(guest) = source[id] { replace(self, guest) } else { None };
            match replaced {
                Some(replaced) => copies[id.index()] = replaced,
                None => kept.push(id),
            }
        }
        let mut intact = vec![ExprId::NOTHING; source.len()];
        self.copy(source, &source.reachable_until(&kept, |_| false), &mut intact, |_, _| None);
        kept.into_iter().for_each(|id| copies[id.index()] = intact[id.index()]);
        self.copy(source, &open, &mut copies, |_, _| None);
        copies[root.index()]
    }
}
