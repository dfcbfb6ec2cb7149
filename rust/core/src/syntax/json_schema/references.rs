//! Finds what a `$ref` points to, within the document alone.

use iri_string::types::{UriAbsoluteStr, UriReferenceStr};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use rustc_hash::FxHashMap;

use super::Draft;
use crate::syntax::document::{At, Document, Json, printable};

/// The address of a document that gives none.
const UNNAMED: &str = "unnamed:/";
/// Keywords whose values are data, where `$id` means nothing.
const DATA: [&str; 4] = ["enum", "const", "default", "examples"];
/// Keywords whose members' names are the user's own.
const NAMED_SCHEMAS: [&str; 6] =
    ["properties", "patternProperties", "$defs", "definitions", "dependencies", "dependentSchemas"];
/// Keywords whose values are schemas, or lists of them.
const SCHEMAS: [&str; 16] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "contentSchema",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// An object with more members than this is indexed rather than searched.
const FEW_MEMBERS: usize = 32;

pub(super) struct References<'a> {
    document: &'a Document<'a>,
    draft: Draft,
    members: FxHashMap<At, FxHashMap<&'a str, At>>,
    /// Built on first need, as most references are plain pointers.
    identified: Option<Identified>,
}

#[derive(Default)]
struct Identified {
    by_uri: FxHashMap<String, At>,
    uris: FxHashMap<At, String>,
}

impl<'a> References<'a> {
    pub fn new(document: &'a Document<'a>, draft: Draft) -> Self {
        References { document, draft, members: FxHashMap::default(), identified: None }
    }

    /// The target of `reference`, which stands in the schema `from`.
    pub fn resolve(&mut self, from: At, reference: &str) -> Result<At, String> {
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let document = self.document;
        let mut resource =
            document.ancestry(from).find(|&at| self.address(at).is_some()).unwrap_or(At::ROOT);
        if !address.is_empty() {
            let known = self.identified();
            let uri = joined(known.uris.get(&resource).map_or(UNNAMED, String::as_str), address);
            resource = *known.by_uri.get(&uri).ok_or_else(|| {
                format!(
                    "points to {}, outside this schema; remote references are never fetched",
                    printable(reference)
                )
            })?;
        }
        let target = if fragment.is_empty() || fragment.starts_with('/') {
            // Many schemas give their parts ids, yet write pointers from the root.
            self.follow(resource, &fragment)
                .or_else(|| self.follow(At::ROOT, &fragment).filter(|_| address.is_empty()))
        } else {
            let known = self.identified();
            known
                .uris
                .get(&resource)
                .and_then(|uri| known.by_uri.get(&format!("{uri}#{fragment}")))
                .copied()
        };
        target.ok_or_else(|| format!("points to {}, which does not exist", printable(reference)))
    }

    fn member(&mut self, object: At, key: &str) -> Option<At> {
        let document = self.document;
        let members = document.children(object);
        if members.len() <= FEW_MEMBERS {
            return document.member(object, key);
        }
        let index = || members.iter().map(|&member| (document.key(member), member)).collect();
        self.members.entry(object).or_insert_with(index).get(key).copied()
    }

    fn id(&mut self, schema: At) -> Option<&'a str> {
        let Json::Object(_) = self.document[schema] else { return None };
        let id = self.member(schema, if self.draft == Draft::Four { "id" } else { "$id" })?;
        // Older drafts ignore all that is beside `$ref`. The root's id still names the document.
        let is_ignored =
            self.draft.is_old() && schema != At::ROOT && self.member(schema, "$ref").is_some();
        self.document.text(id).filter(|_| !is_ignored)
    }

    /// The id of `schema` without its fragment, if that starts a resource of its own.
    fn address(&mut self, schema: At) -> Option<&'a str> {
        self.id(schema)?.split('#').next().filter(|address| !address.is_empty())
    }

    fn follow(&mut self, start: At, pointer: &str) -> Option<At> {
        pointer.split('/').skip(1).try_fold(start, |at, step| match &self.document[at] {
            Json::Array(items) => items.get(step.parse::<usize>().ok()?).copied(),
            _ if step.contains('~') => self.member(at, &step.replace("~1", "/").replace("~0", "~")),
            _ => self.member(at, step),
        })
    }

    fn identified(&mut self) -> &Identified {
        let known = self.identified.take().unwrap_or_else(|| self.find_ids());
        self.identified.insert(known)
    }

    fn find_ids(&mut self) -> Identified {
        let document = self.document;
        let mut known = Identified::default();
        let mut pending = vec![(At::ROOT, At::ROOT)];
        // Schemas are often kept under a key of the user's own. An id there never outranks a real one.
        let mut under_unknown_keys = Vec::new();
        while let Some((at, mut resource)) = pending.pop().or_else(|| under_unknown_keys.pop()) {
            if let Some(address) = self.address(at).or((at == At::ROOT).then_some("")) {
                let uri =
                    joined(known.uris.get(&resource).map_or(UNNAMED, String::as_str), address);
                known.by_uri.entry(uri.clone()).or_insert(at);
                known.uris.insert(at, uri);
                resource = at;
            }
            let anchors =
                ["$anchor", "$dynamicAnchor"].map(|key| document.text(document.member(at, key)?));
            let old_anchor = self.id(at).and_then(|id| Some(id.split_once('#')?.1));
            for anchor in anchors.into_iter().chain([old_anchor]).flatten() {
                known.by_uri.entry(format!("{}#{anchor}", known.uris[&resource])).or_insert(at);
            }
            for &child in document.children(at) {
                let key = document.key(child);
                if NAMED_SCHEMAS.contains(&key) {
                    pending.extend(document.children(child).iter().map(|&named| (named, resource)));
                } else if SCHEMAS.contains(&key) || matches!(document[at], Json::Array(_)) {
                    pending.push((child, resource));
                } else if !DATA.contains(&key) {
                    under_unknown_keys.push((child, resource));
                }
            }
        }
        known
    }
}

/// `reference` read relative to `base`, as in RFC 3986. What is no URI even once it is escaped
/// stands for itself.
fn joined(base: &str, reference: &str) -> String {
    const UNSAFE: &AsciiSet = &CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'<')
        .add(b'>')
        .add(b'\\')
        .add(b'^')
        .add(b'`')
        .add(b'{')
        .add(b'|')
        .add(b'}');
    let escaped = utf8_percent_encode(reference, UNSAFE).to_string();
    match (UriAbsoluteStr::new(base), UriReferenceStr::new(&escaped)) {
        (Ok(base), Ok(reference)) => reference.resolve_against(base).to_string(),
        _ => escaped,
    }
}
