//! Objects: their properties in order, then the extra members.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::super::schemas::SchemaId;
use super::super::shape::{Count, Objects, Property, Rule, Shape, Strings};
use super::super::style::{Framing, Quotes};
use super::super::{Outcome, Refusal};
use super::escapes::Quote;
use super::{Marks, Writer};
use crate::constraint::lower_plainly;
use crate::expr::ExprId;

/// What the members that are still to come must do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Need {
    pub size: Count,
    /// A bit for each witness that has not been seen.
    pub witnesses: u32,
    /// A bit for each property that a dependency has bound to be there, or not to be.
    present: u64,
    absent: u64,
}

impl Need {
    pub fn is_met(self) -> bool {
        self.size.min == 0 && self.witnesses == 0
    }
}

/// A property's part in the dependencies. Of each pair, the earlier one binds the later.
#[derive(Debug, Clone, Copy, Default)]
struct Ties {
    own_bit: u64,
    /// Those that must be present if it is, and those that must be absent if it is.
    needs: u64,
    is_needed_by: u64,
}

/// What one property can do about a `Need`.
pub(super) struct Choices {
    pub need: Need,
    pub if_absent: Option<Need>,
    pub if_present: SmallVec<[Way; 1]>,
}

/// The ways to finish an object from some point on.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rest {
    pub may_close: bool,
    /// One member or more, and the closing brace.
    pub members: ExprId,
}

/// A schema for a property's value, and what is needed after such a value.
type Way = (SchemaId, Need);

/// Extra members: a schema for their keys, and one for their values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Region(SchemaId, SchemaId);

impl Region {
    pub const ANY: Region = Region(SchemaId::ANY, SchemaId::ANY);
}

/// The objects in hand, and how they are written.
pub(super) struct Layout<'a, 'o> {
    pub objects: &'o Objects<'a>,
    regions: Vec<Region>,
    framing: Option<&'a Framing>,
    pub marks: Marks,
}

impl<'a> Writer<'a> {
    pub(super) fn objects(
        &mut self,
        objects: &Objects<'a>,
        framing: Option<&'a Framing>,
    ) -> Outcome<ExprId> {
        if objects.size.is_empty() {
            return Ok(ExprId::NOTHING);
        }
        if objects.witnesses.len() >= u32::BITS as usize {
            return Err(Refusal::over_limit("negates too many conditions on extra properties"));
        }
        let objects = &*objects.without_undeclared_keys();
        // No automaton can write a key twice that it doesn't know.
        let repeats_keys = framing.is_some_and(|framing| framing.after_repeated_key.is_some());
        let regions = if repeats_keys { Vec::new() } else { self.regions(objects)? };
        let start = Need {
            size: self.enforced_size(objects, &regions)?,
            witnesses: (1 << objects.witnesses.len()) - 1,
            present: 0,
            absent: 0,
        };
        let mut layers = Vec::with_capacity(objects.properties.len());
        let mut needs: SmallVec<[Need; 2]> = smallvec![start];
        for (property, ties) in objects.properties.iter().zip(ties(objects)?) {
            let mut layer = SmallVec::<[Choices; 1]>::new();
            for need in std::mem::take(&mut needs) {
                let choices = self.choices(objects, property, ties, need)?;
                needs.extend(choices.if_present.iter().map(|way| way.1).chain(choices.if_absent));
                layer.push(choices);
            }
            needs.sort_unstable();
            needs.dedup();
            layers.push(layer);
        }

        let marks = match framing {
            Some(framing) => self.framed_marks(framing, &framing.opening),
            None => self.bracket_marks('{', '}'),
        };
        let has_orders = layers.len() + usize::from(!regions.is_empty()) > 1;
        let layout = Layout { objects, regions, framing, marks };
        let Rest { may_close, members } = if self.schemas.options.any_order && has_orders {
            self.in_any_order(&layout, &layers, &needs)?
        } else {
            self.in_order(&layout, layers, &needs)?
        };
        Ok(self.container(marks, may_close, members))
    }

    /// Each `Rest` is written once, from the last property to the first, and shared by all that
    /// lead to it. So optional properties cost no more than required ones.
    fn in_order(
        &mut self,
        layout: &Layout<'a, '_>,
        layers: Vec<SmallVec<[Choices; 1]>>,
        needs: &[Need],
    ) -> Outcome<Rest> {
        let mut rests = SmallVec::<[(Need, Rest); 2]>::new();
        for &need in needs {
            rests.push((
                need,
                Rest { may_close: need.is_met(), members: self.extras(layout, need)? },
            ));
        }
        for (property, layer) in layout.objects.properties.iter().zip(layers).rev() {
            let later = std::mem::take(&mut rests);
            let rest_for = |need: Need| later[later.partition_point(|rest| rest.0 < need)].1;
            for Choices { need, if_absent, if_present } in layer {
                let mut rest =
                    if_absent.map_or(Rest { may_close: false, members: ExprId::NOTHING }, rest_for);
                for (schema, next) in if_present {
                    let (mut parts, next) =
                        (self.member(layout, property.name, schema)?, rest_for(next));
                    parts.push(self.close_or_go_on(layout.marks, next.may_close, next.members));
                    let member = self.exprs.seq(parts);
                    rest.members = self.exprs.alt([member, rest.members]);
                }
                rests.push((need, rest));
            }
        }
        Ok(rests[0].1)
    }

    /// The bounds on the size that need counting. No automaton can tell whether two extra keys
    /// are the same, so only one of them counts towards the minimum.
    fn enforced_size(&mut self, objects: &Objects, regions: &[Region]) -> Outcome<Count> {
        let possible =
            objects.properties.iter().filter(|property| property.schema != SchemaId::NONE).count()
                as u32;
        let required =
            objects.properties.iter().filter(|property| property.is_required).count() as u32;
        let Count { mut min, max } = objects.size;
        if let Some(keyword) = objects.size_keyword
            && !regions.is_empty()
            && min > possible + 1
        {
            self.schemas.give_up(
                keyword,
                "needs two or more undeclared properties, which can't be kept distinct",
            )?;
            min = 0;
        }
        Ok(Count {
            min: if min > required { min } else { 0 },
            max: max.filter(|&max| !regions.is_empty() || max < possible),
        })
    }

    fn choices(
        &mut self,
        objects: &Objects,
        property: &Property,
        ties: Ties,
        need: Need,
    ) -> Outcome<Choices> {
        self.schemas.spend(8)?;
        let (present, absent) = (need.present & !ties.own_bit, need.absent & !ties.own_bit);
        let may_be_absent = !property.is_required && present == need.present;
        let if_absent =
            may_be_absent.then_some(Need { present, absent: absent | ties.is_needed_by, ..need });
        let if_present = match need.size.less(1) {
            Some(size) if property.schema != SchemaId::NONE && absent == need.absent => {
                self.ways(objects, property, Need { size, present: present | ties.needs, ..need })?
            }
            _ => SmallVec::new(),
        };
        Ok(Choices { need, if_absent, if_present })
    }

    /// The ways in which `property` can be present: as each witness, or not.
    fn ways(
        &mut self,
        objects: &Objects,
        property: &Property,
        need: Need,
    ) -> Outcome<SmallVec<[Way; 1]>> {
        let mut ways: SmallVec<[Way; 1]> = smallvec![(property.schema, need)];
        for (index, witness) in objects.witnesses.iter().enumerate() {
            if need.witnesses >> index & 1 == 0
                || !self.schemas.may_be_witness(property.name, witness)?
            {
                continue;
            }
            self.schemas.spend(8 * ways.len())?;
            for (schema, need) in std::mem::take(&mut ways) {
                let as_witness = self.schemas.both(schema, witness.member.values);
                ways.push((as_witness, Need { witnesses: need.witnesses & !(1 << index), ..need }));
                ways.extend((as_witness != schema).then_some((schema, need)));
            }
        }
        Ok(ways)
    }

    fn key_quotes(&self, layout: &Layout) -> &'static [Quote] {
        match self.style.quotes {
            _ if layout.framing.is_some() => &[Quote::None],
            Quotes::Json => &[Quote::Double],
            Quotes::Python => &[Quote::Single],
            Quotes::Mixed => &[Quote::Double, Quote::Single],
            Quotes::Marker(_) => &[Quote::None],
        }
    }

    /// The parts of the text of one member.
    pub(super) fn member(
        &mut self,
        layout: &Layout<'a, '_>,
        name: &str,
        schema: SchemaId,
    ) -> Outcome<Vec<ExprId>> {
        let quotes = self.key_quotes(layout);
        let mut key = |quote: Quote| {
            let mut parts = self.speller.closed(&mut self.exprs, name, quote);
            parts.insert(0, quote.write(&mut self.exprs));
            parts
        };
        let mut parts = match *quotes {
            [only] => key(only),
            _ => {
                let keys = quotes.iter().copied().map(key).collect();
                vec![self.exprs.prefix_tree(keys)]
            }
        };
        parts.extend(self.after_key(layout, schema)?);
        if let Some(closing) =
            layout.framing.and_then(|framing| framing.after_repeated_key.as_ref())
        {
            parts.extend([self.exprs.literal(name), self.exprs.marker(closing)]);
        }
        Ok(parts)
    }

    fn after_key(
        &mut self,
        layout: &Layout<'a, '_>,
        schema: SchemaId,
    ) -> Outcome<SmallVec<[ExprId; 4]>> {
        Ok(match layout.framing {
            Some(framing) => smallvec![self.after_framed_key(schema, framing)?],
            None => smallvec![self.space, self.exprs.char(':'), self.space, self.value(schema)?],
        })
    }

    /// Divides the extra keys by the rules that apply to them, and drops those that are forbidden.
    fn regions(&mut self, objects: &Objects) -> Outcome<Vec<Region>> {
        let mut regions = vec![Region::ANY];
        if objects.is_closed() {
            return Ok(Vec::new());
        }
        for rule in &objects.rules {
            let unmatched = self.schemas.not(rule.keys);
            for Region(keys, values) in std::mem::take(&mut regions) {
                let (inside, outside) =
                    (self.schemas.both(keys, rule.keys), self.schemas.both(keys, unmatched));
                let ruled = self.schemas.both(values, rule.values);
                if ruled == values || (keys != SchemaId::ANY && !self.has_keys(inside)?) {
                    regions.push(Region(keys, values));
                } else if self.has_keys(outside)? {
                    regions.extend([Region(inside, ruled), Region(outside, values)]);
                } else {
                    regions.push(Region(keys, ruled));
                }
            }
            regions.retain(|region| region.1 != SchemaId::NONE);
        }
        Ok(regions)
    }

    /// Only the automaton can tell whether patterns overlap. Without asking it, each pattern would
    /// double the regions.
    fn has_keys(&mut self, keys: SchemaId) -> Outcome<bool> {
        let shapes = self.schemas.shapes(keys)?;
        let strings = shapes.iter().filter_map(|shape| {
            if let Shape::String(strings) = shape { Some(strings) } else { None }
        });
        match Vec::from_iter(strings)[..] {
            [] => return Ok(false),
            [only] if only.matched.len() + only.unmatched.len() <= 1 => return Ok(true),
            _ => {}
        }
        let kept = (std::mem::take(&mut self.exprs), std::mem::take(&mut self.speller));
        let root = self.keys(keys, &[], Quote::Double);
        let exprs = std::mem::replace(&mut self.exprs, kept.0);
        self.speller = kept.1;
        self.schemas.spend(8 * exprs.len())?;
        Ok(lower_plainly(&exprs, &[root?])?.roots[0].is_live())
    }

    /// The keys that satisfy `keys` and name none of `properties`.
    fn keys(
        &mut self,
        keys: SchemaId,
        properties: &[Property<'a>],
        quote: Quote,
    ) -> Outcome<ExprId> {
        let mut except = Vec::from_iter(properties.iter().map(|property| property.name));
        except.sort_unstable();
        let undeclared = Shape::from(Strings { except, ..Strings::default() });
        let shapes = self.schemas.shapes(keys)?;
        let shapes = self.schemas.intersection(&shapes, &[undeclared].into())?;
        let mut options = Vec::new();
        for shape in shapes.iter() {
            if let Shape::String(strings) = shape {
                options.push(self.key(strings, quote)?);
            }
        }
        Ok(self.exprs.alt(options))
    }

    /// One extra member that is also in `within`, and the space after it.
    pub(super) fn extra(&mut self, layout: &Layout<'a, '_>, within: Region) -> Outcome<ExprId> {
        let mut options = Vec::new();
        for &Region(keys, values) in &layout.regions {
            let (keys, values) =
                (self.schemas.both(keys, within.0), self.schemas.both(values, within.1));
            let quotes = self.key_quotes(layout).iter();
            let keys = quotes.map(|&quote| self.keys(keys, &layout.objects.properties, quote));
            let keys = keys.collect::<Outcome<Vec<_>>>()?;
            let mut parts = vec![self.exprs.alt(keys)];
            parts.extend(self.after_key(layout, values)?);
            parts.push(layout.marks.space);
            options.push(self.exprs.seq(parts));
        }
        Ok(self.exprs.alt(options))
    }

    /// The kind of extra member that `need` asks for, unless any would do.
    pub(super) fn wanted_extra(&mut self, layout: &Layout, need: Need) -> Outcome<Option<Region>> {
        let witnesses = layout.objects.witnesses.iter().enumerate();
        let unseen = witnesses.filter(|(index, _)| need.witnesses >> index & 1 == 1);
        let mut wanted = Vec::from_iter(unseen.map(|(_, witness)| witness.member));
        let region = |member: &Rule| Region(member.keys, member.values);
        wanted.retain(|member| region(member) != Region::ANY && !layout.regions.is_empty());
        wanted.dedup_by_key(|member| region(member));
        for member in wanted.iter().skip(1) {
            self.schemas.give_up(
                member.keyword,
                "is negated together with another rule on extra properties",
            )?;
        }
        Ok(wanted.first().map(region))
    }

    /// One extra member or more, and the closing brace.
    pub(super) fn extras(&mut self, layout: &Layout<'a, '_>, need: Need) -> Outcome<ExprId> {
        let Some(more) =
            need.size.less(1).filter(|more| more.min == 0 && !layout.regions.is_empty())
        else {
            return Ok(ExprId::NOTHING);
        };
        let (extra, Marks { comma, close, .. }) = (self.extra(layout, Region::ANY)?, layout.marks);
        let parts = match self.wanted_extra(layout, need)? {
            None => {
                let another = self.exprs.seq([comma, extra]);
                [extra, self.exprs.repeat(another, 0, more.max), close]
            }
            // It comes last, as a later member with the same key would replace it.
            Some(wanted) => {
                let earlier = self.exprs.seq([extra, comma]);
                [self.exprs.repeat(earlier, 0, more.max), self.extra(layout, wanted)?, close]
            }
        };
        Ok(self.exprs.seq(parts))
    }
}

fn ties(objects: &Objects) -> Outcome<Vec<Ties>> {
    let mut ties = vec![Ties::default(); objects.properties.len()];
    if objects.dependencies.is_empty() {
        return Ok(ties);
    }
    let places: FxHashMap<_, _> =
        objects.properties.iter().map(|property| property.name).zip(0..).collect();
    let mut bits = (0..u64::BITS).map(|bit| 1 << bit);
    for pair in &objects.dependencies {
        let [dependent, needed]: [usize; 2] = pair.map(|name| places[name]);
        let later = &mut ties[dependent.max(needed)];
        if later.own_bit == 0 {
            let too_many = || {
                Refusal::over_limit(format!(
                    "has dependencies on over {} properties, the limit",
                    u64::BITS
                ))
            };
            later.own_bit = bits.next().ok_or_else(too_many)?;
        }
        let bit = later.own_bit;
        if dependent < needed {
            ties[dependent].needs |= bit;
        } else {
            ties[needed].is_needed_by |= bit;
        }
    }
    Ok(ties)
}
