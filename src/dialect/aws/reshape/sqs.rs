//! SQS, which older SDKs still call in the query protocol.

use serde_json::Value;

use super::{Members, list};
use crate::model::FieldPath;

/// Gives a request or an answer of the query protocol the members that JSON has.
pub fn from_query(members: &mut Members) -> Option<()> {
    for (name, key) in [("Attribute", "Name"), ("Tag", "Key")] {
        let Some(entries) = members.remove(name) else { continue };
        let mut map = Members::new();
        for mut entry in list(entries) {
            let entry = entry.as_object_mut()?;
            let Value::String(key) = entry.remove(key)? else { return None };
            (map.insert(key, entry.remove("Value")?).is_none() && entry.is_empty()).then_some(())?;
        }
        members.insert(format!("{name}s"), map.into()).is_none().then_some(())?;
    }
    for name in ["AttributeName", "TagKey"] {
        let Some(items) = members.remove(name) else { continue };
        members.insert(format!("{name}s"), list(items).into()).is_none().then_some(())?;
    }
    Some(())
}

/// The attributes that a read asks for, unless it asks for all.
pub fn take_mask(body: &mut Members) -> Option<Option<Vec<FieldPath>>> {
    let names = list(body.remove("AttributeNames").unwrap_or_default());
    if names.iter().any(|name| name == "All") {
        return Some(None);
    }
    let field = |name: &Value| Some(FieldPath::from("Attributes").child(name.as_str()?));
    names.iter().map(field).collect::<Option<_>>().map(Some)
}
