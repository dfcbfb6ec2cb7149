//! Objects whose members come in any order, and arrays whose items are each used once.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::super::Outcome;
use super::super::shape::{Count, Shape};
use super::objects::{Choices, Layout, Need, Region, Rest};
use super::{Marks, Writer};
use crate::expr::{Chart, End, ExprId, Step};

impl<'a> Writer<'a> {
    /// The paths through `layers`, which end in `needs`, tell which sets of members are complete.
    pub(super) fn in_any_order(
        &mut self,
        layout: &Layout<'a, '_>,
        layers: &[impl AsRef<[Choices]>],
        needs: &[Need],
    ) -> Outcome<Rest> {
        let Marks { space, comma, close, .. } = layout.marks;
        let any_extra = self.extra(layout, Region::ANY)?;
        let mut parts = vec![comma, any_extra];
        let mut chart = Chart { keys: vec![None; parts.len()], ..Chart::default() };
        let mut nodes = IndexSet::<(u32, Need), FxBuildHasher>::default();
        let mut node = |key: u32, need: Need| nodes.insert_full((key, need)).0 as u32;
        let mut if_all_absent = Some(layers[0].as_ref()[0].need);
        for (key, (property, layer)) in (0..).zip(layout.objects.properties.iter().zip(layers)) {
            let (mut members, so_far) =
                (IndexSet::<_, FxBuildHasher>::default(), if_all_absent.take());
            for Choices { need, if_absent, if_present } in layer.as_ref() {
                let from = node(key, *need);
                let mut step = |next, part| {
                    chart.steps.push(Step { from, to: node(key + 1, next), key, part })
                };
                if_absent.inspect(|&next| step(next, None));
                for &(schema, next) in if_present {
                    step(next, Some((parts.len() + members.insert_full(schema).0) as u32));
                }
                if so_far == Some(*need) {
                    if_all_absent = *if_absent;
                }
            }
            for schema in members {
                let mut member = self.member(layout, property.name, schema)?;
                member.push(space);
                parts.push(self.exprs.seq(member));
                chart.keys.push(Some(key));
            }
        }

        // An extra member of a wanted kind comes last, so it stands outside the shuffle.
        let mut ends = IndexMap::<Option<Region>, Vec<End>, FxBuildHasher>::default();
        for &need in needs {
            let wanted = self.wanted_extra(layout, need)?;
            let size = need.size.meet(Count::at_least((need.witnesses != 0).into()));
            let size = size.less(wanted.is_some().into()).filter(|_| size.min <= 1);
            let node = node(layers.len() as u32, need);
            let end = |size: Count| End { node, least_extras: size.min, most_extras: size.max };
            ends.entry(wanted).or_default().extend(size.filter(|size| !size.is_empty()).map(end));
        }
        chart.node_count = nodes.len();
        let mut options = Vec::new();
        for (wanted, ends) in ends {
            self.schemas.spend(chart.steps.len())?;
            let mut members =
                vec![self.exprs.shuffle(parts.clone(), Arc::new(Chart { ends, ..chart.clone() }))];
            if let Some(wanted) = wanted {
                members.extend([comma, self.extra(layout, wanted)?]);
            }
            members.push(close);
            options.push(self.exprs.seq(members));
        }
        if let Some(need) = if_all_absent.filter(|need| need.witnesses != 0) {
            options.push(self.extras(layout, need)?);
        }
        Ok(Rest {
            may_close: if_all_absent.is_some_and(Need::is_met),
            members: self.exprs.alt(options),
        })
    }

    /// One or more of `values`, none twice, and the closing bracket.
    pub(super) fn distinct_items(
        &mut self,
        values: &[Shape<'a>],
        length: Count,
        marks: Marks,
    ) -> Outcome<ExprId> {
        let count = values.len() as u32;
        let most = length.max.filter(|&max| max < count);
        // A node is a value's index and a count, which stops where it no longer matters.
        let highest = most.unwrap_or(length.min.min(count));
        let node = |key: u32, taken: u32| key * (highest + 1) + taken.min(highest);
        let mut parts = vec![marks.comma, ExprId::NOTHING];
        let mut chart = Chart {
            node_count: node(count + 1, 0) as usize,
            keys: vec![None; parts.len()],
            ..Chart::default()
        };
        self.schemas.spend(chart.node_count)?;
        for (key, value) in (0..).zip(values) {
            for taken in 0..=highest.min(key) {
                let (from, part) = (node(key, taken), Some(parts.len() as u32));
                chart.steps.push(Step { from, to: node(key + 1, taken), key, part: None });
                let step = Step { from, to: node(key + 1, taken + 1), key, part };
                chart.steps.extend((most != Some(taken)).then_some(step));
            }
            let value = self.any_of(std::slice::from_ref(value))?;
            let item = self.as_item(value);
            parts.push(self.exprs.seq([item, marks.space]));
            chart.keys.push(Some(key));
        }
        let end = |taken| End { node: node(count, taken), least_extras: 0, most_extras: None };
        chart.ends.extend((length.min..=highest).map(end));
        let items = self.exprs.shuffle(parts, chart.into());
        Ok(self.exprs.seq([items, marks.close]))
    }
}
