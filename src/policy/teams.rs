//! The `teams` section.

use schemars::JsonSchema;
use serde::Deserialize;
use smol_str::{SmolStr, StrExt, format_smolstr};

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TeamPolicy {
    /// The tags or labels whose value is a resource's team. The first that it has counts.
    tags: Vec<String>,
}

impl TeamPolicy {
    /// Each tag as it is given, and as `team`, `Team` and `TEAM`.
    pub fn spellings(&self) -> Vec<SmolStr> {
        let spell = |tag: &String| {
            let (first, rest) = tag.split_at_checked(1).unwrap_or(("", tag));
            let capitalised = format_smolstr!("{}{rest}", first.to_uppercase());
            [tag.into(), tag.to_lowercase_smolstr(), capitalised, tag.to_uppercase_smolstr()]
        };
        let mut spellings: Vec<_> = self.tags.iter().flat_map(spell).collect();
        spellings.dedup();
        spellings
    }
}
