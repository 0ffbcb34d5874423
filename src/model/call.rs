//! One request, in terms that no provider owns.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Controller, Digest};

/// Who sent a call: the proxy user name, else the source address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Client {
    pub name: SmolStr,
    /// It gave a password that the policy lists. Otherwise the name is only a label.
    pub signed_in: bool,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub client: Client,
    pub credential: Digest,
    pub controller: Controller,
    /// `aws`, `gcp`, `azure`, `digitalocean`, `hetzner`, or the name that a user gave.
    pub provider: SmolStr,
    pub account: SmolStr,
    pub region: SmolStr,
    /// Without the provider: `ec2`, `container`.
    pub service: SmolStr,
    /// Never holds a resource's name.
    pub operation: SmolStr,
    pub kind: Kind,
    /// The first target, or the scope of a list.
    pub resource: Option<ResourceId>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Read,
    Poll,
    Token,
    Create,
    Update,
    Delete,
    Action,
    #[default]
    Unknown,
}

impl Kind {
    /// Whether the call may change a resource. An unknown one may.
    pub fn is_write(self) -> bool {
        !matches!(self, Kind::Read | Kind::Poll | Kind::Token)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Kind::Read => "read",
            Kind::Poll => "poll",
            Kind::Token => "token",
            Kind::Create => "create",
            Kind::Update => "update",
            Kind::Delete => "delete",
            Kind::Action => "action",
            Kind::Unknown => "unknown",
        }
    }
}

/// A canonical id that includes the account, such as
/// `gcp/container/projects/p/locations/l/clusters/c/nodePools/web`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ResourceId(pub Arc<str>);

impl ResourceId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The last segment.
    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }
}

impl From<&str> for ResourceId {
    fn from(id: &str) -> Self {
        ResourceId(id.into())
    }
}

impl fmt::Display for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What a resource is to the guards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Pool,
    Machine,
    /// Shows a pool's live size, as an instance group does.
    Capacity,
    /// Lists its machines, as an Auto Scaling group does.
    MachineGroup,
    Cluster,
    /// Keeps data that its delete destroys.
    Data,
}

/// A resource, with the relatives through which another call can reach it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub id: ResourceId,
    /// Outermost first.
    pub ancestors: Vec<ResourceId>,
    /// The whole service in this account. A write whose targets are unknown has this as its `id`.
    pub root: ResourceId,
    /// The scope of each list that could show the resource. A parent's read counts as a list.
    pub lists: Vec<ResourceId>,
    pub role: Option<Role>,
    /// The guards need its reads, even if it is never written.
    pub always_watched: bool,
}

impl Target {
    pub fn whole_service(root: ResourceId) -> Self {
        let (ancestors, lists) = Default::default();
        Self { id: root.clone(), ancestors, root, lists, role: None, always_watched: false }
    }

    pub fn is_whole_service(&self) -> bool {
        self.id == self.root
    }

    /// What its owners call it: `jobs` of `queue/jobs/attribute`. A whole service has no name.
    pub fn name(&self) -> Option<&str> {
        // The last list's scope shows where the id's last variable begins. If fixed parts follow
        // that variable, it ends an ancestor's id.
        let start = self.lists.last().and_then(|scope| scope.as_str().rfind('*')).unwrap_or(0);
        let parent = self.ancestors.last().map(ResourceId::as_str);
        let collection = self.id.as_str().get(..start).unwrap_or_default();
        let is_setting = ["/attribute/", "/tag/"].iter().any(|it| collection.ends_with(it))
            || self.id.name() == "default" && collection.starts_with("azure/");
        let id = parent.filter(|parent| is_setting || start > 0 && parent.len() > start);
        (!self.is_whole_service()).then(|| short_name(id.unwrap_or(self.id.as_str())))
    }
}

/// The name at the end of an id, a URL or an ARN. A load balancer's ARN has a hash after its name.
fn short_name(id: &str) -> &str {
    let Some((_, arn)) = id.split_once("arn:") else { return id.rsplit('/').next().unwrap_or(id) };
    let is_hash = |part: &&str| part.len() == 16 && part.bytes().all(|b| b.is_ascii_hexdigit());
    arn.rsplit(['/', ':']).find(|part| !is_hash(part) && *part != "*").unwrap_or(arn)
}

/// Where a call's span is, so that another span can link to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TraceRef {
    pub trace: [u8; 16],
    pub span: [u8; 8],
}
