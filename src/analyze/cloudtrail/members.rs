//! Turns a request as CloudTrail spells it back into the members that the catalog knows.

use serde_json::{Map, Value};

use crate::catalog::{Operation, Variables};

/// The least likeness between a path's variable and the member that gives its value.
const LEAST_LIKENESS: f64 = 0.7;

/// S3's lists, each with the element that XML wraps its items in.
const S3_LISTS: [(&str, &str); 4] = [
    ("TagSet", "Tag"),
    ("AccessControlList", "Grant"),
    ("TargetGrants", "Grant"),
    ("RoutingRules", "RoutingRule"),
];

/// A logged request's members, by where the catalog expects them.
#[derive(Default)]
pub(super) struct Members {
    pub body: Map<String, Value>,
    pub parameters: Map<String, Value>,
    /// The catalog does not list these. The variables of a REST path are among them.
    pub unlisted: Map<String, Value>,
}

impl Members {
    pub fn sort(service: &str, operation: &Operation, mut request: Value) -> Self {
        let is_ec2 = service == "ec2";
        // Some of EC2's records wrap the request.
        if let Some(inner) = request.get_mut(format!("{}Request", operation.name)) {
            request = inner.take();
        }
        let mut logged = request.as_object_mut().map(std::mem::take).unwrap_or_default();
        logged.retain(|name, _| !name.eq_ignore_ascii_case("host"));
        if service == "s3" {
            logged = as_sent_to_s3(logged);
        }
        let paths = operation.members().chain(&operation.each);
        let known: Vec<_> = paths.filter_map(|path| Some(path.steps().first()?.as_str())).collect();
        let plain = |name: &str| name.trim_start_matches('?').trim_end_matches('s').to_lowercase();
        let mut members = Self::default();
        for (name, value) in logged {
            let (name, value) = without_ec2_wrappers(name, value);
            // S3 has both `Policy` and `?policy`, so the exact name comes first.
            let exact = known.iter().find(|known| **known == name);
            match exact.or_else(|| known.iter().find(|known| plain(known) == plain(&name))) {
                Some(known) if known.starts_with('?') => {
                    members.parameters.insert(known[1..].into(), value)
                }
                Some(known) if known.starts_with(char::is_uppercase) => {
                    members.body.insert((*known).into(), capitalized(value, is_ec2))
                }
                Some(known) => members.body.insert((*known).into(), value),
                // The dialect may reshape these, as it does SNS's `AttributeName` and Route 53's
                // `ChangeBatch`.
                None if operation.routes.is_empty()
                    || (operation.each.is_some() && value.is_object()) =>
                {
                    members.body.insert(capital(&name), capitalized(value, is_ec2))
                }
                None => members.unlisted.insert(name, value),
            };
        }
        members
    }

    /// Takes the variables of a REST operation's path. The best match is made first, so that EKS's
    /// `nodegroupName` leaves `name` for the cluster.
    pub fn take_path_variables(&mut self, operation: &Operation) -> Variables {
        let route = operation.routes.first().map_or("", |route| &route.text);
        let names = route.split('{').skip(1).filter_map(|rest| rest.split(['}', '=']).next());
        let texts = self.unlisted.iter().filter(|(_, value)| value.is_string());
        let mut matches = Vec::new();
        for variable in names.map(|name| name.trim_start_matches(['+', '_'])) {
            let pairs =
                texts.clone().map(|(name, _)| (likeness(variable, name), variable, name.clone()));
            matches.extend(pairs.filter(|(likeness, ..)| *likeness >= LEAST_LIKENESS));
        }
        matches.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut variables = Variables::new();
        for (_, variable, member) in matches {
            if variables.iter().all(|(taken, _)| taken != variable)
                && let Some(Value::String(value)) = self.unlisted.remove(&member)
            {
                variables.push((variable.into(), value.into()));
            }
        }
        variables
    }
}

fn likeness(variable: &str, member: &str) -> f64 {
    let (variable, member) = (variable.replace('-', "").to_lowercase(), member.to_lowercase());
    let contains = variable.contains(&member) || member.contains(&variable);
    strsim::jaro_winkler(&variable, &member) + f64::from(u8::from(contains))
}

/// S3 logs its XML with the root element, and the query that picks the setting as an empty member.
fn as_sent_to_s3(logged: Map<String, Value>) -> Map<String, Value> {
    let mut members = Map::new();
    for (name, mut value) in logged {
        // Older records have each header and query parameter in a list.
        if let Some([only]) = value.as_array_mut().map(Vec::as_mut_slice) {
            value = only.take();
        }
        match value {
            _ if value == "" => {}
            _ if name == "bucketPolicy" => {
                drop(members.insert("Policy".into(), value.to_string().into()))
            }
            Value::Object(root) => {
                members.extend(root.into_iter().filter(|(name, _)| name != "xmlns"))
            }
            _ => drop(members.insert(name, value)),
        }
    }
    members.iter_mut().for_each(|(name, value)| unwrap_s3_lists(name, value));
    members
}

fn unwrap_s3_lists(name: &str, value: &mut Value) {
    let item = S3_LISTS.iter().find(|(list, _)| *list == name);
    match item.and_then(|(_, item)| value.get_mut(*item)).map(Value::take) {
        Some(items @ Value::Array(_)) => *value = items,
        Some(only) => *value = vec![only].into(),
        None => {
            let members = value.as_object_mut().into_iter().flatten();
            members.for_each(|(name, member)| unwrap_s3_lists(name, member));
        }
    }
}

/// `tagSet: {items: [...]}` is the list `tag`, and `instancesSet: {items: [{instanceId: "i"}]}` is
/// the list `instanceId`.
pub(super) fn without_ec2_wrappers(name: String, mut value: Value) -> (String, Value) {
    let Some(Value::Array(mut items)) = value.get_mut("items").map(Value::take) else {
        return (name, value);
    };
    let only = items.first().and_then(Value::as_object).filter(|item| item.len() == 1);
    match only.and_then(|item| item.keys().next()).filter(|member| member.ends_with("Id")).cloned()
    {
        Some(id) => {
            let ids =
                items.iter_mut().filter_map(|item| item.get_mut(&id).map(Value::take)).collect();
            (id, ids)
        }
        None => (name.trim_end_matches("Set").into(), items.into()),
    }
}

fn capital(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// The catalog has the items of EC2's lists as its answers spell them, which is how they are logged.
fn capitalized(value: Value, is_ec2: bool) -> Value {
    match value {
        Value::Object(members) => members
            .into_iter()
            .map(|(name, value)| (capital(&name), capitalized(value, is_ec2)))
            .collect(),
        Value::Array(items) if is_ec2 => items.into_iter().map(as_sent_to_ec2).collect(),
        Value::Array(items) => items.into_iter().map(|item| capitalized(item, false)).collect(),
        other => other,
    }
}

/// Within an item, EC2 logs a list as `{items: [...]}`, and an empty one as `{}`. On the wire,
/// every number is text.
fn as_sent_to_ec2(mut value: Value) -> Value {
    match (value.get_mut("items").map(Value::take), value) {
        (Some(Value::Array(items)), _) => items.into_iter().map(as_sent_to_ec2).collect(),
        (_, Value::Object(members)) => members
            .into_iter()
            .filter(|(_, member)| !member.as_object().is_some_and(Map::is_empty))
            .map(|(name, member)| (name, as_sent_to_ec2(member)))
            .collect(),
        (_, scalar @ (Value::Number(_) | Value::Bool(_))) => scalar.to_string().into(),
        (_, other) => other,
    }
}
