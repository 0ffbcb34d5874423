//! An object that stands for a cloud resource, whichever controller it belongs to.

use serde_json::Value;
use smol_str::{SmolStr, StrExt};

use super::json::{at, items, text, time, whole_number};
use crate::model::{Controller, FieldPath, Owner, Time};

pub(super) const ACK_GROUPS: &str = "services.k8s.aws";
const CONFIG_CONNECTOR_GROUPS: &str = "cnrm.cloud.google.com";

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ObjectId {
    pub group: SmolStr,
    /// This is in lower case, because some logs give it no other way.
    pub kind: SmolStr,
    pub namespace: Option<SmolStr>,
    pub name: SmolStr,
}

/// How an Event, a log line or another object refers to an object.
#[derive(Clone, Debug, Default)]
pub(super) struct Reference {
    pub id: ObjectId,
    pub kind: SmolStr,
    pub version: SmolStr,
    pub uid: Option<SmolStr>,
}

#[derive(Clone, Debug)]
pub(super) struct Object {
    pub reference: Reference,
    /// This is null for an object that could not be read.
    pub json: Value,
}

impl Reference {
    pub fn new(api_version: &str, kind: &str, namespace: Option<SmolStr>, name: SmolStr) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let id =
            ObjectId { group: group.into(), kind: kind.to_lowercase_smolstr(), namespace, name };
        Self { id, kind: kind.into(), version: version.into(), uid: None }
    }

    /// Reads an `involvedObject`, an owner reference or a `claimRef`.
    pub fn parse(reference: &Value) -> Option<Self> {
        Self::from_parts(reference, reference)
    }

    fn from_parts(types: &Value, names: &Value) -> Option<Self> {
        let (api_version, kind) = (text(types, "/apiVersion"), text(types, "/kind")?);
        let (namespace, name) = (text(names, "/namespace"), text(names, "/name")?);
        let reference = Self::new(&api_version.unwrap_or_default(), &kind, namespace, name);
        Some(Self { uid: text(names, "/uid"), ..reference })
    }

    pub fn api_version(&self) -> String {
        format!("{}/{}", self.id.group, self.version)
    }

    pub fn owner(&self) -> Owner {
        Owner {
            kind: self.kind.to_string(),
            name: self.id.name.to_string(),
            namespace: self.id.namespace.as_deref().map(String::from),
            composite: None,
        }
    }
}

/// Crossplane's providers may use any API group, so it is the default.
pub(super) fn controller_of(group: &str) -> Controller {
    match group {
        _ if group.ends_with(CONFIG_CONNECTOR_GROUPS) => Controller::ConfigConnector,
        _ if group.ends_with(ACK_GROUPS) => Controller::Ack,
        _ => Controller::Crossplane,
    }
}

/// Returns the provider that an API group names, if it is one of the three large clouds.
pub(super) fn cloud_of(group: &str) -> Option<&'static str> {
    let is_named = |cloud: &&str| group.split('.').any(|label| label == *cloud);
    let is_google = group.ends_with(CONFIG_CONNECTOR_GROUPS);
    ["aws", "azure", "gcp"].into_iter().find(is_named).or(is_google.then_some("gcp"))
}

impl Object {
    pub fn new(json: Value) -> Option<Self> {
        Some(Self { reference: Reference::from_parts(&json, &json["metadata"])?, json })
    }

    pub fn unread(reference: Reference) -> Self {
        Self { reference, json: Value::Null }
    }

    pub fn is_read(&self) -> bool {
        !self.json.is_null()
    }

    pub fn controller(&self) -> Controller {
        controller_of(&self.reference.id.group)
    }

    /// Upjet compares with Terraform's rules, which overlook many differences in spelling.
    pub fn is_upjet(&self) -> bool {
        self.reference.id.group.ends_with("upbound.io")
            || self.json["spec"]["initProvider"].is_object()
    }

    /// Returns the paths of the wanted settings and of the observed ones.
    pub fn roots(&self) -> (FieldPath, FieldPath) {
        match self.controller() {
            Controller::Crossplane => ("spec.forProvider".into(), "status.atProvider".into()),
            _ => ("spec".into(), "status.observedState".into()),
        }
    }

    pub fn desired(&self) -> &Value {
        self.roots().0.find(&self.json).unwrap_or(&Value::Null)
    }

    pub fn observed(&self) -> &Value {
        self.roots().1.find(&self.json).unwrap_or(&Value::Null)
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.json["metadata"]["annotations"][name].as_str()
    }

    pub fn generation(&self) -> Option<u64> {
        whole_number(&self.json["metadata"]["generation"])
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Value> {
        items(&self.json, "/status/conditions")
    }

    /// Returns the message of the condition that says that the last attempt failed.
    pub fn failure(&self) -> Option<&str> {
        let reports_failure = |condition: &&Value| match condition["type"].as_str() {
            Some("Synced" | "LastAsyncOperation") => condition["status"] == "False",
            Some("Ready") => condition["reason"].as_str().is_some_and(|it| it.ends_with("Failed")),
            Some("ACK.Recoverable") => condition["status"] == "True",
            _ => false,
        };
        let condition = self.conditions().find(reports_failure)?;
        Some(condition["message"].as_str().unwrap_or_default())
    }

    pub fn is_paused(&self) -> bool {
        self.annotation("crossplane.io/paused") == Some("true")
    }

    /// Returns `None` for a provider that has no management policies.
    pub fn management_policies(&self) -> Option<Vec<&str>> {
        let policies = self.json["spec"]["managementPolicies"].as_array()?;
        Some(policies.iter().filter_map(Value::as_str).collect())
    }

    pub fn allows(&self, action: &str) -> bool {
        self.management_policies().is_none_or(|it| it.contains(&"*") || it.contains(&action))
    }

    /// Says whether the spec was edited after the controller last reported on it.
    pub fn has_outdated_status(&self) -> bool {
        let observed =
            self.conditions().filter_map(|it| whole_number(&it["observedGeneration"])).max();
        observed.is_some() && observed < self.generation()
    }

    /// Returns the entries of `managedFields` that own a part of the spec.
    pub fn spec_managers(&self) -> impl Iterator<Item = &Value> {
        items(&self.json, "/metadata/managedFields")
            .filter(|it| it["fieldsV1"]["f:spec"].is_object())
    }

    /// An edit that only removes a field leaves no time in `managedFields`.
    pub fn last_edit(&self) -> Option<Time> {
        let edits = self.spec_managers().filter(|entry| !is_controllers_entry(entry));
        edits.filter_map(|entry| time(&entry["time"])).max()
    }

    /// Every edit renews `Synced`, but so does a pass that fails once.
    pub fn synced_since(&self) -> Option<Time> {
        time(&self.conditions().find(|it| it["type"] == "Synced")?["lastTransitionTime"])
    }

    /// Returns the version that the manifest is written in, which may not be the controller's.
    pub fn manifest_version(&self) -> Option<&str> {
        let entry = self.spec_managers().find(|entry| !is_controllers_entry(entry))?;
        Some(entry["apiVersion"].as_str()?.split_once('/')?.1)
    }

    /// Returns the composite that made this object or, for a composite, its claim.
    pub fn parent(&self) -> Option<Reference> {
        let mut owners = items(&self.json, "/metadata/ownerReferences");
        let Some(owner) = owners.find(|owner| owner["controller"] == true) else {
            return Reference::parse(at(&self.json, "/spec/claimRef"));
        };
        let mut parent = Reference::parse(owner)?;
        parent.id.namespace.clone_from(&self.reference.id.namespace);
        Some(parent)
    }

    /// Crossplane labels all that a claim leads to, but does not give the claim's kind.
    pub fn labelled_claim(&self) -> Option<Reference> {
        let namespace = text(&self.json, "/metadata/labels/crossplane.io~1claim-namespace")?;
        let name = text(&self.json, "/metadata/labels/crossplane.io~1claim-name")?;
        Some(Reference::new("", "claim", Some(namespace), name))
    }
}

/// Says whether an entry of `managedFields` is the work of the object's own controller.
pub(super) fn is_controllers_entry(entry: &Value) -> bool {
    let manager = entry["manager"].as_str().unwrap_or_default();
    ["provider", "crossplane-provider", "managed.crossplane.io/", "cnrm-controller-manager"]
        .iter()
        .any(|start| manager.starts_with(start))
}
