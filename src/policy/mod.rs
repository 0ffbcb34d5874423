//! What the user wants.

pub mod access;
pub mod duration;
pub mod guards;
mod limits;
mod loops;
mod matcher;
pub mod notify;
mod scalar;

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use access::AccessPolicy;
pub use guards::GuardPolicy;
pub use limits::{
    Dimension, EnforceQuotas, Limit, QueuePolicy, QuotaPolicy, SteadyPolicy, StormPolicy,
};
pub use loops::{BackoffPolicy, LoopPolicy, OnIgnored, OnUnproven, PacePolicy, ProbePolicy};
pub use matcher::{Glob, Matcher};
pub use notify::NotifyPolicy;
pub use scalar::{Percent, Rate};

use crate::catalog::overlay;
use crate::model::{Call, Client};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Enforce,
    Observe,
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

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub mode: Mode,
    pub loops: LoopPolicy,
    overrides: Vec<Override>,
    pub limits: Vec<Limit>,
    pub quotas: QuotaPolicy,
    pub queue: QueuePolicy,
    pub storms: StormPolicy,
    pub guards: GuardPolicy,
    pub protect: Vec<String>,
    hosts: Hosts,
    pub catalog: Vec<Value>,
    pub access: AccessPolicy,
    pub notify: NotifyPolicy,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Override {
    #[serde(rename = "match")]
    calls: Matcher,
    mode: Option<Mode>,
    loops: Option<LoopPolicy>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Hosts {
    intercept: Vec<Glob>,
    tunnel: Vec<Glob>,
}

impl Default for Policy {
    fn default() -> Self {
        Self::parse("{}").expect("the built-in policy is tested")
    }
}

impl Policy {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let mut merged: Value =
            serde_saphyr::from_str(include_str!("../../policies/default.yaml"))?;
        if let Some(layer) = serde_saphyr::from_str(text)? {
            overlay(&mut merged, layer);
        }
        let base = merged["loops"].clone();
        for entry in merged["overrides"].as_array_mut().into_iter().flatten() {
            if let Some(loops) = entry.get_mut("loops") {
                let upper = std::mem::replace(loops, base.clone());
                overlay(loops, upper);
            }
        }
        Ok(Self::deserialize(merged)?)
    }

    pub fn load(path: &Path) -> anyhow::Result<Self> {
        Self::parse(&std::fs::read_to_string(path)?)
    }

    pub fn force_mode(&mut self, mode: Mode) {
        self.mode = mode;
    }

    pub fn for_call(&self, call: &Call) -> (Mode, &LoopPolicy) {
        let matching = || self.overrides.iter().filter(|entry| entry.calls.matches(call));
        let mode = matching().find_map(|entry| entry.mode).unwrap_or(self.mode);
        (mode, matching().find_map(|entry| entry.loops.as_ref()).unwrap_or(&self.loops))
    }

    pub fn bypasses(&self, client: &Client) -> bool {
        for entry in self.overrides.iter().filter(|it| it.calls.matches_client(&client.name)) {
            match entry.mode {
                Some(Mode::Bypass) if entry.calls.is_only_about_clients() => return true,
                Some(Mode::Enforce | Mode::Observe) => return false,
                _ => {}
            }
        }
        self.mode == Mode::Bypass
    }

    pub fn intercepts(&self, host: &str) -> Option<bool> {
        let lists = |globs: &[Glob]| globs.iter().any(|glob| glob.matches(host));
        match lists(&self.hosts.tunnel) {
            true => Some(false),
            false => lists(&self.hosts.intercept).then_some(true),
        }
    }

    pub fn protects(&self, cluster: &str) -> bool {
        self.protect.iter().any(|pattern| wildmatch::WildMatch::new(pattern).matches(cluster))
    }
}

/// Calls `on_change` whenever the file's contents change. Never returns.
pub async fn watch(path: impl Into<PathBuf>, mut on_change: impl FnMut(anyhow::Result<Policy>)) {
    let path = path.into();
    let mut seen = std::fs::read(&path).ok();
    loop {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        let now = std::fs::read(&path).ok();
        if std::mem::replace(&mut seen, now) != seen {
            on_change(Policy::load(&path));
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_defaults_load() {
        assert_eq!(super::Policy::default().loops.confirmations, 2);
    }
}
