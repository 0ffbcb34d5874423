//! The kinds that a cluster serves, from one request. No CRD is listed.

use std::collections::HashMap;

use serde::Deserialize;
use smol_str::{SmolStr, StrExt};

use super::api::{KubeApi, collection, encode};
use super::object::ObjectId;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

/// The kinds, by group and by kind in lower case.
#[derive(Default)]
pub(super) struct Discovery(HashMap<(SmolStr, SmolStr), ObjectKind>);

pub(super) struct ObjectKind {
    pub group: SmolStr,
    pub name: SmolStr,
    pub plural: SmolStr,
    /// The preferred version is first.
    pub versions: Vec<SmolStr>,
    pub namespaced: bool,
    /// Crossplane puts its managed resources in the category `managed`.
    pub is_managed: bool,
}

#[derive(Deserialize)]
struct Groups {
    items: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    metadata: kube::core::ObjectMeta,
    #[serde(default)]
    versions: Vec<Version>,
}

#[derive(Deserialize)]
struct Version {
    version: SmolStr,
    #[serde(default)]
    resources: Vec<Resource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Resource {
    resource: SmolStr,
    response_kind: Option<ResponseKind>,
    scope: SmolStr,
    categories: Vec<SmolStr>,
}

#[derive(Deserialize)]
struct ResponseKind {
    kind: SmolStr,
}

impl Discovery {
    pub async fn load(api: &KubeApi) -> anyhow::Result<Self> {
        let mut kinds = HashMap::new();
        for group in api.get::<Groups>("/apis", AGGREGATED).await?.items {
            let name = SmolStr::from(group.metadata.name.unwrap_or_default());
            for Version { version, resources } in group.versions {
                for Resource { resource, response_kind, scope, categories } in resources {
                    let Some(ResponseKind { kind }) = response_kind else { continue };
                    let key = (name.clone(), kind.to_lowercase_smolstr());
                    let kind = kinds.entry(key).or_insert_with(|| ObjectKind {
                        group: name.clone(),
                        name: kind,
                        plural: resource,
                        versions: Vec::new(),
                        namespaced: scope == "Namespaced",
                        is_managed: categories.iter().any(|category| category == "managed"),
                    });
                    kind.versions.push(version.clone());
                }
            }
        }
        Ok(Self(kinds))
    }

    pub fn kinds(&self) -> impl Iterator<Item = &ObjectKind> {
        self.0.values()
    }

    pub fn kind_of(&self, id: &ObjectId) -> Option<&ObjectKind> {
        self.0.get(&(id.group.clone(), id.kind.clone()))
    }
}

impl ObjectKind {
    /// Uses the preferred version, unless `version` is one that is served.
    pub fn collection(&self, version: &str, namespace: Option<&str>) -> String {
        let version = self.versions.iter().find(|it| *it == version).unwrap_or(&self.versions[0]);
        let namespace = namespace.filter(|_| self.namespaced);
        collection(&format!("{}/{version}", self.group), namespace, &self.plural)
    }

    pub fn path_of(&self, version: &str, id: &ObjectId) -> String {
        let collection = self.collection(version, id.namespace.as_deref());
        format!("{collection}/{}", encode(&id.name))
    }
}
