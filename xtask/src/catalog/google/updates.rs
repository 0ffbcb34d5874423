//! Pairs an update with the read that shows what it sets.

use serde_json::{Map, Value, json};

use super::discovery::{Document, Schema};
use super::endpoint::{Endpoint, variable_name};
use super::family::Family;
use super::marks::mark;
use super::reads::{full_view, policy_path};

/// An update that is described so does more than store its fields.
const SIDE_EFFECTS: [&str; 14] = [
    "new revision",
    "new version",
    "redeploy",
    "re-deploy",
    "deploys ",
    "triggers ",
    "heartbeat",
    "lease",
    "appends",
    "will be appended",
    "sends ",
    "notifies",
    "rotates",
    "resets ",
];

pub struct Pairing<'d> {
    pub path: Vec<String>,
    /// The type that the read gives.
    pub state: &'d Schema,
    /// The members of the update's entry.
    pub entry: Value,
}

impl<'d> Family<'d> {
    pub fn pair(&self, update: &Endpoint<'d>) -> Option<Pairing<'d>> {
        // A document without descriptions says nothing of input-only fields or pointers.
        let is_described =
            !update.method.description.is_empty() || update.method.verb() == "setIamPolicy";
        if !update.document.is_cloud() || !is_described || update.method.supports_media_upload {
            return None;
        }
        let request = update.request()?;
        let verb = update.method.verb();
        let (path, state, mut entry) = if verb == "setIamPolicy" && !update.is("PUT") {
            let is_get = |get: &&Endpoint<'_>| {
                get.method.verb() == "getIamPolicy" && get.subject() == update.subject()
            };
            let policy = self
                .endpoints
                .iter()
                .filter(|get| get.is_beside(update))
                .find(is_get)?
                .response()?;
            (policy_path(update), policy, iam_policy(request, policy)?)
        } else {
            let mut path = if verb.starts_with("set") { update.subject() } else { &update.tail };
            let is_whole = update.custom_verb.is_none() && path == update.tail;
            // Compute's autoscalers are named in the query.
            let member = self.member_of(update, path).filter(|_| is_whole);
            let key = member.and_then(|get| get.tail.last()).map(|last| variable_name(last));
            let key = key.filter(|key| update.method.query(key).is_some());
            if let Some(get) = member.filter(|_| key.is_some()) {
                path = &get.tail;
            }
            let get = self.get(update, path).filter(|get| full_view(get).is_some())?;
            let state = get.response()?;
            let mut entry = match is_whole {
                true => whole(update, request, state)?,
                false => setter(update.document, verb.strip_prefix("set")?, request, state)?,
            };
            if let Some(key) = key {
                entry["keys"] = json!({key: [format!("?{key}"), "name"]});
            }
            (path.to_vec(), state, entry)
        };
        for (name, value) in answer(update, state)? {
            entry["wire"][name] = value;
        }
        let description = format!(" {}", update.method.description.to_lowercase());
        if SIDE_EFFECTS.iter().any(|words| description.contains(&format!(" {words}"))) {
            entry["never"] = "side_effect".into();
        }
        Some(Pairing { path, state, entry })
    }
}

/// A PATCH or PUT that carries the resource, bare or in a wrapper.
fn whole(update: &Endpoint<'_>, request: &Schema, state: &Schema) -> Option<Value> {
    let is_bare = request.id == state.id;
    let holder = if is_bare { "" } else { request.member_of_type(state)? };
    let option = |name: &str| match update.method.query(name) {
        Some(parameter) => Some((format!("?{name}"), parameter.description.to_lowercase())),
        None if is_bare => None,
        None => Some((name.to_owned(), request.properties.get(name)?.description.to_lowercase())),
    };
    let mut entry = json!({});
    let mut how = if update.is("PUT") { "replace" } else { "patch" };
    if let Some((source, description)) = option("updateMask") {
        how = "mask";
        entry["wire"]["mask"] = source.into();
        if update.is("PUT") || replaces_without_mask(&description) {
            entry["wire"]["default_mask"] = "*".into();
        }
    }
    // A replace also clears what no read shows. In two services, such fields are only options.
    let is_hidden = |(name, member): (&String, _)| {
        matches!(mark(update.document, name, member).never, Some("secret" | "write_only"))
    };
    if how == "replace"
        && !["compute", "sqladmin"].contains(&update.document.service())
        && state.properties.iter().any(is_hidden)
    {
        entry["never"] = "write_only".into();
    }
    entry["sets"] = json!({holder: {"to": "", "how": how}});
    for (setting, name) in [("noise", "requestId"), ("neutral", "allowMissing"), ("tokens", "etag")]
    {
        if let Some((path, _)) = option(name) {
            entry[setting] = json!([path]);
        }
    }
    Some(entry)
}

/// Whether a mask's description says that leaving it out sets even the fields that are not sent.
fn replaces_without_mask(description: &str) -> bool {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| description.contains(phrase));
    says(&[" all ", "entire", "full update", "whole"])
        && !says(&["present in", "populated", "non-empty", "non-default", "at least one"])
}

/// `setTags` carries the field `tags`, and `setLabels` carries fields under their own names.
fn setter(document: &Document, noun: &str, request: &Schema, state: &Schema) -> Option<Value> {
    if let Some(field) =
        state.member_of_type(request).filter(|field| field.eq_ignore_ascii_case(noun))
    {
        return Some(json!({"sets": {"": {"to": field}}, "noise": ["?requestId"]}));
    }
    let (mut sets, mut tokens, mut noise) = (Map::new(), Vec::new(), Vec::new());
    for (name, member) in &request.properties {
        let is_alike = |field: &Schema| {
            (&field.kind, &document.item(field).id) == (&member.kind, &document.item(member).id)
        };
        if name == "requestId" {
            noise.push(name.as_str());
        } else if mark(document, name, member).ignore == Some("token") || name == "labelFingerprint"
        {
            tokens.push(name);
        } else {
            // One request type may serve several fields: `setEdgeSecurityPolicy` sends `securityPolicy`.
            let is_named =
                |field: &&String| request.properties.len() == 1 && field.eq_ignore_ascii_case(noun);
            let field = state.properties.keys().find(is_named).unwrap_or(name);
            state.properties.get(field).filter(|found| field != "name" && is_alike(found))?;
            sets.insert(name.clone(), json!({"to": field, "always": true}));
        }
    }
    noise.push("?requestId");
    (!sets.is_empty()).then(|| json!({"sets": sets, "tokens": tokens, "noise": noise}))
}

fn iam_policy(request: &Schema, policy: &Schema) -> Option<Value> {
    let holder = request.member_of_type(policy)?;
    // Compute has no mask, and replaces the whole policy.
    let (mask, default) = match request.has("updateMask") {
        true => ("updateMask", "bindings"),
        false => (
            "?updateMask",
            if policy.has("auditConfigs") { "bindings,auditConfigs" } else { "bindings" },
        ),
    };
    Some(json!({
        "sets": {holder: {"to": "", "how": "mask"}},
        "tokens": [format!("{holder}.etag")],
        "wire": {"mask": mask, "default_mask": default},
    }))
}

/// Which family of operations a type is, if it is an operation.
pub fn operation_style(document: &Document, schema: &Schema) -> Option<&'static str> {
    match document.service() {
        _ if !schema.id.ends_with("Operation") => None,
        _ if schema.has("done") => Some("longrunning"),
        "sqladmin" => Some("sql"),
        "dns" => Some("dns"),
        _ => schema.has("httpErrorStatusCode").then_some("compute"),
    }
}

/// The `wire` settings of a made-up success. `None` if none can be made up.
fn answer(update: &Endpoint<'_>, state: &Schema) -> Option<Vec<(&'static str, Value)>> {
    let Some(response) = update.response().filter(|response| !response.properties.is_empty())
    else {
        return Some(vec![("answer", "empty".into())]);
    };
    Some(match operation_style(update.document, response) {
        Some("longrunning") => vec![("result", message_name(&state.id).into())],
        Some(_) => Vec::new(),
        None if response.id == state.id => vec![("answer", "state".into())],
        None => {
            vec![("answer", "state".into()), ("within", response.member_of_type(state)?.into())]
        }
    })
}

/// `GoogleCloudRunV2Service` is the protobuf message `Service`.
fn message_name(id: &str) -> &str {
    let is_version =
        |&(at, _): &(usize, &str)| id[at + 1..].starts_with(|c: char| c.is_ascii_digit());
    let Some((at, _)) = id.match_indices('V').find(is_version).filter(|_| id.starts_with("Google"))
    else {
        return id;
    };
    id[at + 1..].trim_start_matches(|c: char| !c.is_ascii_uppercase())
}
