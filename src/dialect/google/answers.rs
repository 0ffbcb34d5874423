//! The bodies of made-up successes.

use serde_json::{Value, json};

use super::path::PathParts;
use super::protocol::GoogleProtocol;
use crate::codec::json;
use crate::dialect::MadeUp;

impl GoogleProtocol {
    /// `None` if the client might not accept what can be made up.
    pub(super) fn success(&self, made_up: &MadeUp<'_>) -> Option<Value> {
        match self.setting("answer") {
            _ if self.polled.is_some() => self.operation(made_up),
            "operation" => self.operation(made_up),
            "state" => match (json::parse(made_up.state?).ok()?, self.setting("within")) {
                (state, "") => Some(state),
                (state, member) => Some(json!({member: state})),
            },
            "empty" => Some(json!({})),
            _ => None,
        }
    }

    /// Whether a poll of this API's operations can be answered from the id alone.
    pub(super) fn has_plain_operations(&self) -> bool {
        (self.polled.is_some() || self.setting("answer") == "operation")
            && matches!(self.setting("operations"), "gke" | "compute" | "sql")
    }

    fn operation(&self, made_up: &MadeUp<'_>) -> Option<Value> {
        let address = PathParts::of(&self.path);
        let PathParts { prefix, scope, account, location_kind, location } = address;
        let style = self.setting("operations");
        let name = match &self.polled {
            Some(name) => name.to_string(),
            None if matches!(style, "sql" | "dns" | "dns_change") => made_up.id.uuid(),
            None => format!("operation-{}", made_up.id),
        };
        let parent = match (scope, location_kind) {
            ("", _) => String::new(),
            (_, "") if style == "compute" => format!("{scope}/{account}/global/"),
            (_, "") => format!("{scope}/{account}/"),
            _ => format!("{scope}/{account}/{location_kind}/{location}/"),
        };
        let (host, mut operation) = match style {
            "gke" => (
                "container",
                json!({"operationType": self.gke_type(), "zone": location, "location": location}),
            ),
            // The real link is on `www`, where a poll would be tunnelled and find no such operation.
            "compute" => ("compute", compute(address, made_up)),
            "sql" => (
                "sqladmin",
                json!({"kind": "sql#operation", "operationType": "UPDATE", "targetProject": account}),
            ),
            "dns" => return Some(dns("dns#operation", &name, made_up)),
            "dns_change" => return Some(dns("dns#change", &name, made_up)),
            _ => return self.long_running(format!("{parent}operations/{name}"), made_up),
        };
        let now = made_up.now.timestamp().to_string();
        let link = format!("https://{host}.googleapis.com{prefix}/{parent}operations/{name}");
        operation["selfLink"] = link.into();
        operation["name"] = name.into();
        operation["status"] = if made_up.running { "RUNNING" } else { "DONE" }.into();
        if !made_up.running {
            operation["endTime"] = now.as_str().into();
        }
        operation["startTime"] = now.into();
        Some(operation)
    }

    fn gke_type(&self) -> &'static str {
        if self.path.contains("/nodePools/") { "UPGRADE_NODES" } else { "UPDATE_CLUSTER" }
    }

    /// A `google.longrunning.Operation`, which holds the resource once it is done.
    fn long_running(&self, name: String, made_up: &MadeUp<'_>) -> Option<Value> {
        let mut response = json!({"@type": "type.googleapis.com/google.protobuf.Empty"});
        if self.polled.is_none() {
            response = json::parse(made_up.state?).ok().filter(Value::is_object)?;
            response["@type"] = self.result_type(made_up)?.into();
        }
        Some(json!({"name": name, "done": true, "response": response}))
    }

    /// Discovery documents name no protobuf package, so it is taken from the cloud's own answer.
    /// Without one it is guessed, but only for a client that does not check it.
    fn result_type(&self, made_up: &MadeUp<'_>) -> Option<String> {
        let last = made_up.last_answer.and_then(|it| json::parse(it).ok()).unwrap_or_default();
        if let Some(seen) = last["response"]["@type"].as_str() {
            return Some(seen.into());
        }
        let message = self.setting("result");
        let version = self.path.split('/').nth(1)?;
        let package = last["metadata"]["@type"].as_str().and_then(|url| url.rsplit_once('.'));
        match package {
            Some((package, _)) if package.ends_with(version) => {
                Some(format!("{package}.{message}"))
            }
            _ if self.checks_types => None,
            _ => {
                let service = self.service.as_ref()?.service.strip_prefix("gcp/")?;
                Some(format!("type.googleapis.com/google.cloud.{service}.{version}.{message}"))
            }
        }
    }
}

/// Clients choose where to poll by the operation's `zone` or `region`.
fn compute(address: PathParts<'_>, made_up: &MadeUp<'_>) -> Value {
    let PathParts { prefix, account, location_kind, location, .. } = address;
    let mut operation = json!({
        "kind": "compute#operation",
        "id": made_up.id.done_at().0.to_string(),
        "operationType": "update",
        "progress": if made_up.running { 0 } else { 100 },
    });
    if let Some(member @ ("zone" | "region")) = location_kind.strip_suffix('s') {
        let place = format!("projects/{account}/{location_kind}/{location}");
        operation[member] = format!("https://www.googleapis.com{prefix}/{place}").into();
    }
    operation
}

fn dns(kind: &str, id: &str, made_up: &MadeUp<'_>) -> Value {
    json!({
        "kind": kind,
        "id": id,
        "status": "done",
        "startTime": made_up.now.timestamp().to_string(),
    })
}
