//! What the user wants.

pub mod access;
mod checks;
pub mod duration;
mod entries;
mod files;
pub mod guards;
mod layers;
mod limits;
mod loops;
mod matcher;
mod mistake;
pub mod notify;
mod overrides;
mod scalar;
mod schema;
mod source;
mod teams;
mod warnings;

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use access::AccessPolicy;
pub use files::{Watch, follow};
pub use guards::GuardPolicy;
pub use limits::{
    Dimension, EnforceQuotas, Limit, QueuePolicy, QuotaPolicy, SteadyPolicy, StormPolicy,
    published_quotas,
};
pub use loops::{BackoffPolicy, LoopPolicy, OnIgnored, OnUnproven, PacePolicy, ProbePolicy};
pub use matcher::{Glob, Matcher};
pub use notify::NotifyPolicy;
pub use scalar::{Percent, Rate};
pub use schema::schema;
pub use teams::TeamPolicy;
pub use warnings::warnings;

use self::files::Files;
use self::overrides::Overrides;
use crate::model::{Call, Client};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Suppress, throttle and hold
    Enforce,
    /// Forward everything at once, and report what would have been done
    Observe,
    /// Tunnel everything unread
    Bypass,
}

impl Mode {
    pub fn as_str(self) -> &'static str {
        match self {
            Mode::Enforce => "enforce",
            Mode::Observe => "observe",
            Mode::Bypass => "bypass",
        }
    }
}

/// A noopgate policy. It is laid over the one that it extends, key by key.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub mode: Mode,
    /// When a repeated write is suppressed or backed off.
    pub loops: LoopPolicy,
    /// A different `mode` or `loops` for some calls.
    overrides: Overrides,
    /// Your budgets. The first that matches a call applies.
    pub limits: Vec<Limit>,
    /// The clouds' own quotas.
    pub quotas: QuotaPolicy,
    /// Calls that wait for a budget.
    pub queue: QueuePolicy,
    /// When heavy traffic is an incident.
    pub storms: StormPolicy,
    /// Which destructive changes are held or flagged.
    pub guards: GuardPolicy,
    /// Names or patterns: the clusters in which every guard holds, and the data that is not deleted.
    protect: Vec<Glob>,
    /// Which hosts are inspected, beyond the built-in choice.
    hosts: Hosts,
    /// Your own catalog entries, or the names of files that hold them.
    pub catalog: Vec<Value>,
    /// Who may use the proxy, and where it may connect.
    pub access: AccessPolicy,
    /// Where incidents are sent.
    pub notify: NotifyPolicy,
    /// Whose a resource is, for reports and notifications.
    pub teams: TeamPolicy,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Hosts {
    intercept: Vec<Glob>,
    /// Never inspected, even if `intercept` matches too.
    tunnel: Vec<Glob>,
}

impl Default for Policy {
    fn default() -> Self {
        Self::parse("").expect("the built-in policy is tested")
    }
}

impl Policy {
    /// Files that the text names are looked for in the working directory.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let files = &mut Files::default();
        layers::parse("policy", text.as_bytes(), PathBuf::new(), files)?.build(files)
    }

    pub fn load(path: &Path) -> anyhow::Result<Self> {
        Ok(Watch::load(path)?.0)
    }

    /// Takes the place of the file's `mode`. Overrides still apply.
    pub fn force_mode(&mut self, mode: Mode) {
        self.mode = mode;
    }

    pub fn for_call(&self, call: &Call) -> (Mode, &LoopPolicy) {
        let (mode, loops) = self.overrides.for_call(call);
        (mode.unwrap_or(self.mode), loops.unwrap_or(&self.loops))
    }

    /// Whether all of a client's calls are bypassed, which is known before it makes one.
    pub fn bypasses(&self, client: &Client) -> bool {
        self.overrides.bypasses(&client.name).unwrap_or(self.mode == Mode::Bypass)
    }

    /// `None` leaves the choice to the catalog.
    pub fn intercepts(&self, host: &str) -> Option<bool> {
        let lists = |globs: &[Glob]| globs.iter().any(|glob| glob.matches(host));
        match lists(&self.hosts.tunnel) {
            true => Some(false),
            false => lists(&self.hosts.intercept).then_some(true),
        }
    }

    pub fn protects(&self, cluster: &str) -> bool {
        self.protecting(cluster).is_some()
    }

    /// The first `protect` pattern that matches.
    pub fn protecting(&self, name: &str) -> Option<&str> {
        self.protect.iter().find(|pattern| pattern.matches(name)).map(Glob::as_str)
    }

    pub fn protects_any(&self) -> bool {
        !self.protect.is_empty()
    }
}
