//! Why an identical write may still have an effect.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use smol_str::SmolStr;

use super::{FieldPath, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hazard {
    Secret,
    WriteOnly,
    Alias,
    Pointer,
    Force,
    SideEffect,
    /// A field that the catalog does not list.
    UnknownField,
    /// A create, delete or action, or an update that no read is paired with.
    NotDeclarative,
    SetsNothing,
    Undecoded,
}

impl Hazard {
    /// Completes "the write ...".
    pub fn describe(self) -> &'static str {
        match self {
            Self::Secret => "carries a secret, which no read can show",
            Self::WriteOnly => "sets a field that no read shows",
            Self::Alias => "names a moving alias, which may resolve to something new",
            Self::Pointer => "points to content that may have changed",
            Self::Force => "carries a flag that forces work",
            Self::SideEffect => "is sent for its side effect",
            Self::UnknownField => "carries a field that the catalog does not know",
            Self::NotDeclarative => "is not an update that the catalog can check against a read",
            Self::SetsNothing => "sets no field",
            Self::Undecoded => "could not be decoded",
        }
    }

    /// A force flag that is false forces nothing.
    pub fn is_raised_by(self, value: &Value) -> bool {
        self != Self::Force || !(*value == false || *value == "false")
    }

    /// Whether such a write may change more than the fields that it names.
    pub fn is_wide(self) -> bool {
        !matches!(self, Self::Secret | Self::WriteOnly | Self::Alias | Self::Pointer)
    }

    /// The first hazard in a written value, with its path from there.
    ///
    /// The API models leave some secrets and aliases unmarked, so names and values that look like
    /// one count too.
    pub fn find(place: Place<'_>, name: &str, value: &Value) -> Option<(Hazard, FieldPath)> {
        let here = |hazard| Some((hazard, FieldPath::default()));
        if let Some(hazard) = place.rules().find_map(|rule| rule.never) {
            return here(hazard).filter(|_| hazard.is_raised_by(value));
        }
        match value {
            Value::Object(members) => members.iter().find_map(|(name, member)| {
                let place = place.member(name);
                if place.ignored().is_some() {
                    return None;
                }
                let (hazard, mut path) = Self::find(place, name, member)?;
                path.0.insert(0, SmolStr::new(name));
                Some((hazard, path))
            }),
            Value::Array(items) => {
                items.iter().find_map(|item| Self::find(place.item(), name, item))
            }
            Value::String(text) if !text.is_empty() => {
                match place.rules().find_map(|rule| rule.only_if.as_ref()) {
                    Some(fixed) if fixed.0.is_match(text) => None,
                    Some(_) => here(Hazard::Alias),
                    None if place.is_verbatim() => None,
                    None if looks_like_alias(text) => here(Hazard::Alias),
                    None if !place.is_shown() && looks_secret(name) => here(Hazard::Secret),
                    None => None,
                }
            }
            _ => None,
        }
    }
}

fn looks_like_alias(text: &str) -> bool {
    let last = text.rsplit(['/', ':', '@']).next().unwrap_or(text);
    ["latest", "$latest", "$default"].iter().any(|alias| last.eq_ignore_ascii_case(alias))
        || text == "-"
        || text.contains("/family/")
        || text.starts_with("resolve:ssm:")
}

pub(super) fn looks_secret(name: &str) -> bool {
    const SECRETS: [&str; 12] = [
        "password",
        "passphrase",
        "secret",
        "token",
        "credential",
        "privatekey",
        "apikey",
        "accesskey",
        "sharedkey",
        "accountkey",
        "authkey",
        "connectionstring",
    ];
    const REFERENCES: [&str; 9] =
        ["arn", "id", "name", "type", "mode", "policy", "url", "uri", "endpoint"];
    let name: String =
        name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    SECRETS.iter().any(|word| name.contains(word))
        && !REFERENCES.iter().any(|ending| name.ends_with(ending))
        // Instance metadata's `HttpTokens` is an enum.
        && name != "httptokens"
}
