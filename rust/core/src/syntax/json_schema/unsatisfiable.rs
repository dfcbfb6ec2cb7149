//! Says where a schema that no value satisfies goes wrong.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::schemas::Schemas;
use super::write::Writer;
use crate::constraint::lower_plainly;
use crate::error::{Fault, Kind};
use crate::syntax::document::At;

pub(super) fn explain(mut writer: Writer) -> Fault {
    let (at, is_endless) = innermost_cause(&mut writer).unwrap_or((At::ROOT, false));
    let cause = if is_endless { ": each would have to contain another, without end" } else { "" };
    let document = writer.schemas.document;
    let message = format!("no value satisfies the schema at {}{cause}", document.pointer(at));
    Fault { pointer: Some(document.exact_pointer(at)), ..Kind::Empty.fault(message) }
}

/// Follows the empty parts that a value can't do without, and tells whether they form a cycle.
fn innermost_cause(writer: &mut Writer) -> Option<(At, bool)> {
    let mut needs = IndexMap::<At, Vec<At>, FxBuildHasher>::from_iter([(At::ROOT, Vec::new())]);
    let mut texts = Vec::new();
    while let Some((&at, _)) = needs.get_index(texts.len()) {
        let schema = writer.schemas.source(at).ok()?;
        texts.push(writer.whole(schema).ok()?);
        needs[&at] = needed_parts(&mut writer.schemas, at);
        for part in needs[&at].clone() {
            needs.entry(part).or_default();
        }
    }
    let terms = lower_plainly(&writer.exprs, &texts).ok()?.roots;
    let is_empty =
        |part: &&At| needs.get_index_of(*part).is_some_and(|index| !terms[index].is_live());
    let (mut at, mut seen) = (At::ROOT, FxHashSet::default());
    while seen.insert(at) {
        match needs[&at].iter().find(is_empty) {
            Some(&part) => at = part,
            None => return Some((at, false)),
        }
    }
    Some((at, true))
}

fn needed_parts(schemas: &mut Schemas, schema: At) -> Vec<At> {
    let document = schemas.document;
    let mut parts = Vec::new();
    for &keyword in &*schemas.keywords(schema) {
        match document.key(keyword) {
            "$ref" => parts.extend(schemas.target(keyword)),
            "allOf" | "prefixItems" => parts.extend(document.children(keyword)),
            "minItems" => parts
                .extend(document.member(schema, "items").filter(|&at| schemas.source(at).is_ok())),
            "required" => {
                let required = schemas.names(keyword).unwrap_or_default();
                let properties = document
                    .member(schema, "properties")
                    .map_or(&[][..], |at| document.children(at));
                parts.extend(
                    properties
                        .iter()
                        .filter(|&&property| required.contains(document.key(property))),
                );
            }
            _ => {}
        }
    }
    parts
}
