//! Decides which values of a manifest may be shown. A CRD does not say what is secret, so a value
//! is hidden unless both its field's name and its own form say that it is harmless.

use serde_json::Value;

use super::field::{Field, has_user_map_name, names};
use crate::kubernetes::names::singular_words;
use crate::model::{Key, Reader, Shape, is_sensitive_name};

/// These hold secrets too, though their names do not say so.
const SECRET_IN_EFFECT: [&str; 2] = ["externalid", "webhook"];
/// How the names of fields end that hold free text or a key.
const FREE_TEXT: [&str; 16] = [
    "description",
    "comment",
    "content",
    "body",
    "script",
    "string",
    "text",
    "message",
    "note",
    "key",
    "expression",
    "command",
    "arg",
    "pin",
    "code",
    "auth",
];
/// How the names of fields end that hold an enum, a name, an id, an address or a link.
const HARMLESS: &str = "type mode class tier edition version engine algorithm protocol format \
    level state status action effect direction strategy method policy purpose scheme sku size \
    family runtime visibility tenancy channel kind name id sid identifier arn link image group \
    role scope member principal aws service federated resource account project cluster network \
    subnetwork subnet zone region location address cidr block range ip domain host hostname fqdn \
    window period duration timeout interval time schedule port topic bucket definition export \
    component permission";
const MAX_SHOWN_LENGTH: usize = 300;

pub(super) struct Redactor(pub Key);

impl Redactor {
    /// Returns what people may see of a field's value, as a suspect holds it.
    pub fn display(&self, field: &Field<'_>, value: &Value) -> String {
        match self.redact(field.name(), is_hidden(field), value) {
            Value::String(text) if text.starts_with("digest:") => text,
            shown => shown.to_string(),
        }
    }

    pub fn shows_whole(&self, field: &Field<'_>, value: &Value) -> bool {
        self.redact(field.name(), is_hidden(field), value) == *value
    }

    /// With the proxy's key, this is the digest that the value has on the wire.
    pub fn digest(&self, value: &Value) -> String {
        let node = Reader::new(&self.0, &[]).node(Shape::unknown().root(), value);
        format!("digest:{}", node.spelling.short())
    }

    fn redact(&self, name: &str, is_hidden: bool, value: &Value) -> Value {
        let is_hidden = is_hidden || is_private_name(name);
        match value {
            Value::Null | Value::Bool(_) => value.clone(),
            Value::Array(items) => {
                items.iter().map(|it| self.redact(name, is_hidden, it)).collect()
            }
            Value::Object(members) => {
                let member = |(name, value): (&String, _)| {
                    // A name with punctuation is a user's key, not a field.
                    let is_key = !name.bytes().all(|byte| byte.is_ascii_alphanumeric());
                    (name.clone(), self.redact(name, is_hidden || is_key, value))
                };
                members.iter().map(member).collect()
            }
            _ if *value == "" => value.clone(),
            _ if is_hidden => self.digest(value).into(),
            Value::Number(_) => value.clone(),
            Value::String(text) if is_harmless(name, text) => value.clone(),
            Value::String(text) => self.policy(text).unwrap_or_else(|| self.digest(value).into()),
        }
    }

    /// Returns a policy document as it is if all of it may be shown, and else its skeleton.
    fn policy(&self, text: &str) -> Option<Value> {
        let document = serde_json::from_str::<Value>(text).ok()?;
        document.get("Statement")?;
        let skeleton = self.redact("", false, &document);
        Some(if skeleton == document { text.into() } else { skeleton })
    }
}

fn is_hidden(field: &Field<'_>) -> bool {
    let is_key = |name: &str| !name.bytes().all(|byte| byte.is_ascii_alphanumeric());
    field.is_in_user_map
        || field.is_user_map()
        || names(&field.path).any(|name| is_private_name(name) || is_key(name))
}

fn is_private_name(name: &str) -> bool {
    let words = singular_words(name);
    is_sensitive_name(name)
        || SECRET_IN_EFFECT.iter().any(|it| words.concat().contains(it))
        || has_user_map_name(name)
        || words.last().is_some_and(|word| FREE_TEXT.contains(&word.as_str()))
}

fn is_harmless(name: &str, text: &str) -> bool {
    let is_enum = text.len() <= 40
        && text.starts_with(|c: char| c.is_ascii_uppercase())
        && text.split('_').all(|word| {
            let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
            word.len() - letters.len() <= 2 && letters.bytes().all(|it| it.is_ascii_uppercase())
        });
    let is_amount = text.len() <= 6 && text.parse::<f64>().is_ok()
        || text.parse::<jiff::SignedDuration>().is_ok();
    let is_address =
        text.parse::<ipnet::IpNet>().is_ok() || text.parse::<std::net::IpAddr>().is_ok();
    let is_word = text.len() <= MAX_SHOWN_LENGTH
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:*@()".contains(&byte));
    // A URL may hold a password before its host, or a token in its path.
    let has_password =
        text.split_once('@').is_some_and(|(user, _)| user.contains(':') && !is_member(user));
    let is_safe_link = text.split_once("://").is_none_or(|(_, rest)| {
        let host = rest.split('/').next().unwrap_or_default();
        host.ends_with(".googleapis.com") && !host.contains('@')
    });
    let has_harmless_name =
        singular_words(name).last().is_some_and(|it| HARMLESS.split(' ').any(|word| word == it));
    is_amount
        || is_address
        || matches!(text, "true" | "false")
        || (is_enum && !is_sensitive_name(text))
        || (has_harmless_name && is_word && is_safe_link && !has_password)
}

/// Google's IAM writes a member as `user:ana@example.org`.
fn is_member(text: &str) -> bool {
    ["user:", "group:", "serviceAccount:"].iter().any(|kind| text.starts_with(kind))
}
