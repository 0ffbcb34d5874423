//! A listener's actions and conditions have a short form and a long one. A write may use either and
//! a read gives both, so each side gets the form that it lacks.

use serde_json::{Value, json};

use super::{Members, for_each_object};
use crate::model::FieldPath;

/// The conditions that have a short form, with the member of their long one.
const CONDITIONS: [(&str, &str); 2] =
    [("host-header", "HostHeaderConfig"), ("path-pattern", "PathPatternConfig")];

/// For an answer that lists listeners or rules.
pub fn complete_each(answer: &mut Members) -> Option<()> {
    for_each_object(answer, &["Listeners"], &mut complete)?;
    for_each_object(answer, &["Rules"], &mut complete)
}

/// For a request. Gives the members that it added, since a controller may loop for lack of them.
pub fn complete_request(rule: &mut Members) -> Option<Vec<FieldPath>> {
    let sent = Value::Object(rule.clone());
    complete(rule)?;
    let mut added = Vec::new();
    for (list, items) in rule.iter() {
        for (index, item) in items.as_array().into_iter().flatten().enumerate() {
            let names = item.as_object().into_iter().flat_map(Members::keys);
            let path = |name: &String| {
                FieldPath(vec![list.into(), format!("[{index}]").into(), name.into()])
            };
            added.extend(names.filter(|name| sent[list][index].get(name).is_none()).map(path));
        }
    }
    Some(added)
}

fn complete(rule: &mut Members) -> Option<()> {
    for_each_object(rule, &["DefaultActions"], &mut complete_action)?;
    for_each_object(rule, &["Actions"], &mut complete_action)?;
    for_each_object(rule, &["Conditions"], &mut complete_condition)
}

fn complete_action(action: &mut Members) -> Option<()> {
    if let Some(group) = action.get("TargetGroupArn").cloned() {
        let long = || json!({"TargetGroups": [{"TargetGroupArn": group}]});
        action.entry("ForwardConfig").or_insert_with(long);
    } else if let Some(Value::Array(groups)) =
        action.get("ForwardConfig").map(|config| &config["TargetGroups"])
        && let [only] = &groups[..]
    {
        let group = only["TargetGroupArn"].clone();
        action.insert("TargetGroupArn".into(), group);
    }
    Some(())
}

fn complete_condition(condition: &mut Members) -> Option<()> {
    let field = condition.get("Field").and_then(Value::as_str);
    let Some(&(_, long)) = CONDITIONS.iter().find(|(name, _)| field == Some(name)) else {
        return Some(());
    };
    if let Some(values) = condition.get("Values").cloned() {
        condition.entry(long).or_insert_with(|| json!({"Values": values}));
    } else if let Some(values) = condition.get(long).and_then(|long| long.get("Values")).cloned() {
        condition.insert("Values".into(), values);
    }
    Some(())
}
