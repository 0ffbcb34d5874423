//! The bodies of made-up successes.

use serde_json::{Map, Value, json};

use super::path::PathParts;
use super::protocol::GoogleProtocol;
use crate::catalog::OperationStyle::{self, Compute, Dns, DnsChange, Gke, Longrunning, Sql};
use crate::codec::json;
use crate::codec::xml::Collections;
use crate::dialect::{MadeUp, answered_resource};
use crate::model::Time;

impl GoogleProtocol {
    /// `real` gives the members of the cloud's last answer. Also says whether the result is an
    /// operation with a made-up id.
    pub(super) fn success(
        &self,
        real: impl FnOnce() -> Option<Value>,
        made_up: &MadeUp<'_>,
    ) -> Option<(Value, bool)> {
        let finished = made_up.real.finished.as_ref().and_then(|it| json::parse(it).ok());
        let mut answer = finished.or_else(real)?;
        let resource = match self.answers_with_operation().then(|| self.operation_style()) {
            None => Some(&mut answer),
            // Its result cannot be rebuilt from an id. Under its real name, the cloud answers its
            // polls, whichever replica they come through.
            Some(Longrunning) => answer.get_mut("response"),
            Some(style) => {
                self.rename_and_finish(answer.as_object_mut()?, style, made_up);
                return Some((answer, true));
            }
        };
        if let Some(resource) = resource {
            answered_resource::refresh(resource, &made_up.state(Collections(&Value::Null)))?;
        }
        Some((answer, false))
    }

    fn rename_and_finish(
        &self,
        operation: &mut Map<String, Value>,
        style: OperationStyle,
        made_up: &MadeUp<'_>,
    ) {
        let (member, id, done) = match style {
            Dns | DnsChange => ("id", made_up.id.uuid(), "done"),
            Sql => ("name", made_up.id.uuid(), "DONE"),
            _ => ("name", format!("operation-{}", made_up.id), "DONE"),
        };
        let now = made_up.now.timestamp().to_string();
        // Terraform takes any message on a finished operation for a failure.
        operation.retain(|name, _| name != "statusMessage" && name != "clientOperationId");
        for (name, value) in operation.iter_mut() {
            match name.as_str() {
                "insertTime" | "startTime" | "endTime" => *value = now.as_str().into(),
                "progress" if value.is_number() => *value = 100.into(),
                "selfLink" => {
                    let collection = value.as_str().and_then(|link| link.rsplit_once('/'));
                    let link = format!("{}/{id}", collection.unwrap_or_default().0);
                    // A poll on `www` would be tunnelled, and find no such operation.
                    *value = link.replace("//www.", &format!("//{}.", self.service_name())).into();
                }
                _ => {}
            }
        }
        operation.insert(member.into(), id.into());
        operation.insert("status".into(), done.into());
    }

    /// A finished operation of which only the path of its poll is known.
    pub(super) fn bare_operation(&self, now: Time) -> Option<Value> {
        let (id, now) = (self.polled.as_deref()?, now.timestamp().to_string());
        let PathParts { prefix, account, location_kind, location, .. } = PathParts::of(&self.path);
        let path = self.path.trim_end_matches("/wait").trim_end_matches(":wait");
        let dns = |kind| Some(json!({"kind": kind, "id": id, "status": "done", "startTime": now}));
        let mut operation = match self.operation_style() {
            Dns => return dns("dns#operation"),
            DnsChange => return dns("dns#change"),
            Longrunning => return None,
            Gke => json!({"zone": location, "location": location}),
            Sql => json!({"kind": "sql#operation", "targetProject": account}),
            Compute => json!({"kind": "compute#operation", "progress": 100}),
        };
        // Compute's clients choose where to poll by the operation's `zone` or `region`.
        if let (Compute, Some(member @ ("zone" | "region"))) =
            (self.operation_style(), location_kind.strip_suffix('s'))
        {
            let place = format!("projects/{account}/{location_kind}/{location}");
            operation[member] = format!("https://www.googleapis.com{prefix}/{place}").into();
        }
        let link = format!("https://{}.googleapis.com{path}", self.service_name());
        operation["selfLink"] = link.into();
        operation["name"] = id.into();
        operation["status"] = "DONE".into();
        operation["startTime"] = now.as_str().into();
        operation["endTime"] = now.into();
        Some(operation)
    }

    fn service_name(&self) -> &str {
        self.service.as_ref().map_or("www", |it| it.service.trim_start_matches("gcp/"))
    }
}
