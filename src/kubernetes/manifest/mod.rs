//! The objects that the webhook judges, and what a change to one does to its cluster's nodes.

mod machine_deployment;
mod quantity;
mod shoot;

use std::borrow::Cow;

use serde_json::{Value, json};
use smol_str::SmolStr;

use super::json::{at, text};
use crate::guards::rules::{CONFIRM_REMOVAL, Change, ClusterRef, Proposal, Subject};
use crate::model::{Call, Client, Controller, Digest, Key, Kind, scalar_text};
use crate::policy::{Mode, Policy};

/// `clusterctl move` sets this on the copy that it deletes, and the machines stay.
const DELETE_FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";

/// A Cluster sorts before its MachineDeployments, because it is deleted before them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ManifestKind {
    Shoot,
    Cluster,
    MachineDeployment,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub kind: ManifestKind,
    object: Value,
}

impl Manifest {
    /// Returns `None` for any other kind of object.
    pub fn new(object: Value) -> Option<Self> {
        let (group, version) = object["apiVersion"].as_str()?.split_once('/')?;
        // The version becomes part of a URL's path.
        version.bytes().all(|byte| byte.is_ascii_alphanumeric()).then_some(())?;
        let kind = match (group, object["kind"].as_str()?) {
            ("core.gardener.cloud", "Shoot") => ManifestKind::Shoot,
            ("cluster.x-k8s.io", "Cluster") => ManifestKind::Cluster,
            ("cluster.x-k8s.io", "MachineDeployment") => ManifestKind::MachineDeployment,
            _ => return None,
        };
        Some(Self { kind, object })
    }

    pub fn name(&self) -> SmolStr {
        text(&self.object, "/metadata/name").unwrap_or_default()
    }

    pub fn namespace(&self) -> Option<SmolStr> {
        text(&self.object, "/metadata/namespace")
    }

    pub fn annotation(&self, name: &str) -> Option<Cow<'_, str>> {
        at(&self.object, "/metadata/annotations").get(name).map(scalar_text)
    }

    pub fn api_version(&self) -> SmolStr {
        text(&self.object, "/apiVersion").unwrap_or_default()
    }

    pub fn cluster_name(&self) -> SmolStr {
        if self.kind != ManifestKind::MachineDeployment {
            return self.name();
        }
        text(&self.object, "/spec/clusterName")
            .or_else(|| text(&self.object, "/metadata/labels/cluster.x-k8s.io~1cluster-name"))
            .unwrap_or_else(|| self.name())
    }

    /// Says why the API server would refuse this manifest, if it would.
    pub fn validation_error(&self) -> Option<&'static str> {
        let workers = at(&self.object, "/spec/provider/workers");
        let named = |worker| text(worker, "/name").is_some();
        if self.name().is_empty() {
            Some("has no metadata.name")
        } else if !(workers.is_null() || workers.as_array().is_some_and(|it| it.iter().all(named)))
        {
            Some("needs a list in spec.provider.workers, with a name in each item")
        } else {
            None
        }
    }

    fn is_being_deleted(&self) -> bool {
        !at(&self.object, "/metadata/deletionTimestamp").is_null()
    }

    fn confirms_removal_of(&self, pool: &str) -> bool {
        let confirmed = self.annotation(CONFIRM_REMOVAL).unwrap_or_default();
        confirmed.split([',', ' ', '\n']).any(|listed| listed == pool)
    }

    /// Whether it was read from an API server, and so has every default filled in.
    fn is_export(&self) -> bool {
        ["/metadata/uid", "/metadata/resourceVersion", "/metadata/generation"]
            .iter()
            .any(|path| !at(&self.object, path).is_null())
    }

    /// Returns the object as it would be after `kubectl apply` of `new`. An export keeps what the
    /// manifest leaves out, while a field that was taken out of a manifest goes.
    pub fn after_applying(&self, new: &Manifest) -> Manifest {
        let mut applied = new.clone();
        if self.is_export() && !new.is_export() {
            fill_in(&mut applied.object, &self.object);
        }
        applied
    }

    /// Describes `user`'s update to `new`, or the delete, and gives the mode to judge it in.
    /// Returns `None` if no node is affected, or if the policy bypasses the change.
    pub fn propose(
        &self,
        new: Option<&Manifest>,
        user: &str,
        key: &Key,
        policy: &Policy,
    ) -> Option<(Proposal, Mode)> {
        if self.is_being_deleted() || (new.is_none() && self.annotation(DELETE_FOR_MOVE).is_some())
        {
            return None;
        }
        let (change, effect) = self.change(new, user)?;
        let namespace = self.namespace().or_else(|| new?.namespace()).unwrap_or("default".into());
        let (name, cluster) = (self.name(), self.cluster_name());
        let id = format!("kubernetes/{:?}/{namespace}/{name}", self.kind);
        let call = self.call(&id, &namespace, user, new.is_none());
        let proposal = Proposal {
            cluster: ClusterRef { id: format!("kubernetes/{namespace}/{cluster}"), name: cluster },
            subjects: vec![Subject { id, name }],
            change,
            fingerprint: key.digest(effect.to_string().as_bytes()),
            sender: (&call).into(),
            owner: None,
        };
        let (mode, _) = policy.for_call(&call);
        (mode != Mode::Bypass).then_some((proposal, mode))
    }

    /// Also returns what tells this change from another.
    fn change(&self, new: Option<&Manifest>, user: &str) -> Option<(Change, Value)> {
        let (edit, target) = match (self.kind, new) {
            (ManifestKind::Shoot | ManifestKind::Cluster, None) => {
                return Some((Change::DeleteResource, Value::Null));
            }
            (ManifestKind::Shoot, Some(new)) => shoot::edit(self, new, user),
            // Its topology reaches the nodes through the MachineDeployments.
            (ManifestKind::Cluster, Some(_)) => return None,
            (ManifestKind::MachineDeployment, Some(new)) => machine_deployment::edit(self, new),
            (ManifestKind::MachineDeployment, None) => {
                (machine_deployment::delete(self), Value::Null)
            }
        };
        let effect = json!([target, edit.removed, edit.emptied]);
        (!edit.is_empty()).then_some((Change::Edit(edit), effect))
    }

    /// Describes the request in the terms that a policy's `overrides` match.
    fn call(&self, id: &str, namespace: &str, user: &str, is_delete: bool) -> Call {
        Call {
            client: Client { name: user.into(), signed_in: false },
            credential: Digest::ABSENT,
            controller: Controller::Unknown,
            provider: super::PROVIDER.into(),
            account: namespace.into(),
            region: SmolStr::default(),
            service: self.api_version().split('/').next().unwrap_or_default().into(),
            operation: if is_delete { "DELETE" } else { "UPDATE" }.into(),
            kind: if is_delete { Kind::Delete } else { Kind::Update },
            resource: Some(id.into()),
        }
    }
}

/// Adds the members of `stored` that `wanted` lacks. The items of a list are paired by name.
fn fill_in(wanted: &mut Value, stored: &Value) {
    match (wanted, stored) {
        (Value::Object(wanted), Value::Object(stored)) => {
            for (name, value) in stored {
                wanted.entry(name).and_modify(|it| fill_in(it, value)).or_insert(value.clone());
            }
        }
        (Value::Array(wanted), Value::Array(stored)) => {
            for item in wanted {
                let Some(name) = text(item, "/name") else { continue };
                let same = stored.iter().find(|it| text(it, "/name").is_some_and(|it| it == name));
                fill_in(item, same.unwrap_or(&Value::Null));
            }
        }
        _ => {}
    }
}
