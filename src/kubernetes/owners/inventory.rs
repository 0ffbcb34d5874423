//! The cluster's managed resources, by external name.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use serde_json::Value;
use smol_str::SmolStr;

use super::matching::{last_part, letters};
use crate::kubernetes::api::{KubeApi, METADATA_ONLY, collection};
use crate::kubernetes::json::{items, text};
use crate::model::Owner;

/// Every kind in one answer, with its categories.
const DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
const LISTS_AT_ONCE: usize = 4;

#[derive(Default)]
pub(super) struct Inventory {
    kinds: Vec<Arc<ObjectKind>>,
    /// By the last part of the external name, in lower case.
    managed: HashMap<String, Vec<Managed>>,
}

pub(super) struct ObjectKind {
    pub group: SmolStr,
    pub name: SmolStr,
    pub namespaced: bool,
    version: SmolStr,
    plural: SmolStr,
    is_managed: bool,
}

pub(super) struct Managed {
    pub kind: Arc<ObjectKind>,
    pub namespace: Option<SmolStr>,
    pub name: SmolStr,
    pub external_name: SmolStr,
}

impl ObjectKind {
    fn collection(&self, namespace: Option<&str>) -> String {
        collection(&format!("{}/{}", self.group, self.version), namespace, &self.plural)
    }

    pub fn path_of(&self, namespace: Option<&str>, name: &str) -> String {
        format!("{}/{name}", self.collection(namespace))
    }
}

impl Inventory {
    /// Kinds that noopgate may not list are left out.
    pub async fn load(api: &KubeApi) -> Self {
        let groups = api.get("/apis", DISCOVERY).await.unwrap_or_else(|error| {
            tracing::warn!("cannot look for owners: {error:#}");
            Value::Null
        });
        let kinds: Vec<_> = items(&groups, "/items").flat_map(kinds_of).map(Arc::new).collect();
        let lists: Vec<_> =
            kinds.iter().filter(|it| it.is_managed).map(|it| list(api, it)).collect();
        let mut managed = HashMap::<_, Vec<_>>::new();
        for object in stream::iter(lists).buffer_unordered(LISTS_AT_ONCE).concat().await {
            let key = last_part(&object.external_name).to_ascii_lowercase();
            managed.entry(key).or_default().push(object);
        }
        Self { kinds, managed }
    }

    pub fn externally_named(&self, name: &str) -> &[Managed] {
        self.managed.get(&name.to_ascii_lowercase()).map_or(&[], Vec::as_slice)
    }

    /// A tag has the kind and its group, in whatever characters the cloud allows.
    pub fn tagged_as(&self, owner: &Owner) -> Vec<&Managed> {
        let is_named = |object: &&Managed| {
            let kind = || letters(&format!("{}{}", object.kind.name, object.kind.group));
            object.name == owner.name
                && owner.namespace.iter().all(|it| object.namespace.as_deref() == Some(it))
                && kind().starts_with(&letters(&owner.kind))
        };
        self.managed.values().flatten().filter(is_named).collect()
    }

    /// The kind that an owner reference names.
    pub fn kind_of(&self, reference: &Value) -> Option<&ObjectKind> {
        let (group, _) = reference["apiVersion"].as_str()?.split_once('/')?;
        let named =
            |kind: &&Arc<ObjectKind>| kind.group == group && reference["kind"] == *kind.name;
        self.kinds.iter().find(named).map(|kind| &**kind)
    }
}

/// Returns each kind in the first version that has it, which is the preferred one.
fn kinds_of(group: &Value) -> Vec<ObjectKind> {
    let mut kinds = Vec::<ObjectKind>::new();
    for version in items(group, "/versions") {
        for resource in items(version, "/resources") {
            let field = |object, pointer| text(object, pointer).unwrap_or_default();
            let name = field(resource, "/responseKind/kind");
            if kinds.iter().all(|kind| kind.name != name) {
                kinds.push(ObjectKind {
                    group: field(group, "/metadata/name"),
                    name,
                    namespaced: resource["scope"] == "Namespaced",
                    version: field(version, "/version"),
                    plural: field(resource, "/resource"),
                    is_managed: items(resource, "/categories").any(|it| it == "managed"),
                });
            }
        }
    }
    kinds
}

async fn list(api: &KubeApi, kind: &Arc<ObjectKind>) -> Vec<Managed> {
    let managed = |object: Value| {
        let name = text(&object, "/metadata/name")?;
        let external_name = text(&object, "/metadata/annotations/crossplane.io~1external-name");
        Some(Managed {
            kind: Arc::clone(kind),
            namespace: text(&object, "/metadata/namespace"),
            external_name: external_name.unwrap_or_else(|| name.clone()),
            name,
        })
    };
    api.list(&kind.collection(None), "", METADATA_ONLY, managed).await.unwrap_or_else(|error| {
        tracing::debug!(kind = %kind.name, "cannot list managed resources: {error:#}");
        Vec::new()
    })
}
