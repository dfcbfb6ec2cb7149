//! The drafts, as far as they differ on a keyword.

use crate::syntax::document::{At, Document};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Draft {
    Three,
    Four,
    Six,
    Seven,
    Of2019,
    Of2020,
    /// It is read as the latest, but with the keywords of all.
    Unnamed,
}

impl Draft {
    pub fn of(document: &Document) -> Self {
        let uri = document.member(At::ROOT, "$schema").and_then(|at| document.text(at));
        let named = |segment| match segment {
            "draft-03" => Some(Draft::Three),
            "draft-04" => Some(Draft::Four),
            "draft-06" => Some(Draft::Six),
            "draft-07" => Some(Draft::Seven),
            "2019-09" => Some(Draft::Of2019),
            "2020-12" => Some(Draft::Of2020),
            _ => None,
        };
        uri.unwrap_or_default().split('/').find_map(named).unwrap_or(Draft::Unnamed)
    }

    /// Whether `$ref` hides the keywords beside it.
    pub fn is_old(self) -> bool {
        self <= Draft::Seven
    }

    /// Whether `keyword` belongs only to other drafts.
    pub fn lacks(self, keyword: &str) -> bool {
        let drafts = match keyword {
            _ if self == Draft::Unnamed => return false,
            "const" | "contains" | "propertyNames" => Draft::Six..=Draft::Of2020,
            "if" | "then" | "else" => Draft::Seven..=Draft::Of2020,
            "minContains"
            | "maxContains"
            | "dependentRequired"
            | "dependentSchemas"
            | "unevaluatedItems"
            | "unevaluatedProperties" => Draft::Of2019..=Draft::Of2020,
            "prefixItems" => Draft::Of2020..=Draft::Of2020,
            "dependencies" => Draft::Three..=Draft::Seven,
            _ => return false,
        };
        !drafts.contains(&self)
    }
}
