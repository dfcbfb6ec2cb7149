//! Orders expressions so that parts come before wholes, and finds those that contain each other.

use super::{ExprId, Exprs};

const UNSEEN: u32 = 0;
const DONE: u32 = u32::MAX;

/// Calls `visit` with each strongly connected component below `roots`, innermost first.
/// This is Tarjan's algorithm, with its stack on the heap.
pub(crate) fn for_each_component<E>(
    exprs: &Exprs,
    roots: &[ExprId],
    mut visit: impl FnMut(&mut [ExprId]) -> Result<(), E>,
) -> Result<(), E> {
    struct Frame<'a> {
        id: ExprId,
        parts: std::slice::Iter<'a, ExprId>,
        lowest: u32,
    }
    // An open expression's number is its position in `open`, counted from 1.
    let mut numbers = vec![UNSEEN; exprs.len()];
    let mut open = Vec::new();
    let mut path: Vec<Frame> = Vec::new();
    let mut roots = roots.iter();
    loop {
        let next = path.last_mut().map_or_else(|| roots.next(), |frame| frame.parts.next());
        let lowest = match next {
            Some(&id) if numbers[id.index()] == UNSEEN => {
                open.push(id);
                numbers[id.index()] = open.len() as u32;
                path.push(Frame { id, parts: exprs.parts(id).iter(), lowest: open.len() as u32 });
                continue;
            }
            Some(&id) => numbers[id.index()],
            None => {
                let Some(Frame { id, lowest, .. }) = path.pop() else { return Ok(()) };
                if lowest == numbers[id.index()] {
                    let start = lowest as usize - 1;
                    visit(&mut open[start..])?;
                    open.drain(start..).for_each(|member| numbers[member.index()] = DONE);
                }
                lowest
            }
        };
        if let Some(parent) = path.last_mut() {
            parent.lowest = parent.lowest.min(lowest);
        }
    }
}
