//! Route 53's records, each named by its name, its type and any set identifier.

use serde_json::Value;

use super::{Members, for_each_object, list};

/// Leaves the batch's changes in `Changes`, each with the keys of its record.
pub fn changes(body: &mut Members) -> Option<()> {
    for wrapper in ["ChangeResourceRecordSetsRequest", "ChangeBatch"] {
        if let Some(inner) = body.remove(wrapper) {
            let Value::Object(inner) = inner else { return None };
            for (name, value) in inner {
                body.insert(name, value).is_none().then_some(())?;
            }
        }
    }
    let mut changes = list(body.remove("Changes").or_else(|| body.remove("Change"))?);
    for change in &mut changes {
        let change = change.as_object_mut()?;
        let record = change.get_mut("ResourceRecordSet")?.as_object_mut()?;
        let kind = normalize(record)?;
        let name = record.get("Name")?.clone();
        change.extend([("RecordName".into(), name), ("RecordKind".into(), kind.into())]);
    }
    body.insert("Changes".into(), changes.into());
    Some(())
}

pub fn records(members: &mut Members) -> Option<()> {
    for_each_object(members, &["ResourceRecordSets"], &mut |record| {
        let kind = normalize(record)?;
        record.insert("RecordKind".into(), kind.into());
        Some(())
    })
}

/// A list of one that starts at a record is how that record is read by name.
pub fn name_record(parameters: &mut Members) {
    let text = |name| parameters.get(name).and_then(Value::as_str);
    if let (Some("1"), Some(name), Some(kind)) = (text("maxitems"), text("name"), text("type")) {
        let keys =
            [("record-name", unescape(name)), ("record-kind", kind_of(kind, text("identifier")))];
        parameters.extend(keys.map(|(key, value)| (key.into(), value.into())));
    }
}

/// Respells the record's name, and returns its kind.
fn normalize(record: &mut Members) -> Option<String> {
    let name = record.get_mut("Name")?;
    *name = unescape(name.as_str()?).into();
    let set = record.get("SetIdentifier").and_then(Value::as_str);
    Some(kind_of(record.get("Type")?.as_str()?, set))
}

fn kind_of(record_type: &str, set: Option<&str>) -> String {
    set.map_or_else(|| record_type.to_owned(), |set| format!("{record_type}:{set}"))
}

/// Route 53 shows a wildcard in octal.
fn unescape(name: &str) -> String {
    name.replace("\\052", "*")
}
