//! The files that the operator keeps: the policy, the fingerprint key and the admin tokens.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;

use crate::admin;
use crate::model::{Key, read_bytes, read_text};
use crate::policy::{Mode, Policy, Watch};
use crate::proxy::Proxy;
use crate::report::Reporter;

const MIN_KEY_BYTES: usize = 16;

pub fn reload_policy(
    reporter: &Reporter,
    proxy: Arc<Proxy>,
    watch: Option<Watch>,
    file: Option<PathBuf>,
    mode: Option<Mode>,
) -> impl Future<Output = ()> + use<> {
    let (failures, stale): (Counter, Gauge) = Default::default();
    let metrics = reporter.metrics();
    metrics.register(
        "policy_reload_failures",
        "Edits of the policy that were refused",
        failures.clone(),
    );
    metrics.register(
        "policy_stale",
        "1 while the policy file is not the one in force",
        stale.clone(),
    );
    warn_of_dead_rules(file.clone(), proxy.policy());
    let on_change = move |loaded: anyhow::Result<Policy>| {
        let outcome = loaded.and_then(|policy| proxy.set_policy(with_mode(policy, mode)));
        stale.set(outcome.is_err().into());
        match outcome {
            Ok(()) => {
                tracing::info!("reloaded the policy");
                warn_of_dead_rules(file.clone(), proxy.policy());
            }
            Err(error) => {
                failures.inc();
                tracing::error!(error = format!("{error:#}"), "kept the running policy");
            }
        }
    };
    let watching = watch.map(|watch| watch.run(on_change));
    async {
        if let Some(watching) = watching {
            watching.await;
        }
    }
}

/// It may have to read much of the catalog, so nothing waits for it.
fn warn_of_dead_rules(file: Option<PathBuf>, policy: Arc<Policy>) {
    let Some(file) = file else { return };
    tokio::task::spawn_blocking(move || {
        for warning in crate::cli::policy::warnings(&file, &policy) {
            tracing::warn!(warning, "a rule of the policy can never match");
        }
    });
}

pub fn with_mode(mut policy: Policy, mode: Option<Mode>) -> Policy {
    if let Some(mode) = mode {
        policy.force_mode(mode);
    }
    policy
}

pub fn read_key(file: &Path) -> anyhow::Result<Key> {
    let secret = read_bytes(file).with_context(|| format!("cannot read {}", file.display()))?;
    // Replicas must agree whether or not an editor ended the line.
    let secret = secret.trim_ascii();
    ensure!(
        secret.len() >= MIN_KEY_BYTES,
        "the fingerprint key in {} is shorter than {MIN_KEY_BYTES} bytes",
        file.display()
    );
    Ok(Key::derive(secret))
}

/// At a reload, a file that is gone holds no token. At the start it is a mistake.
pub fn read_tokens(file: &Path, is_reload: bool) -> anyhow::Result<admin::Tokens> {
    let tokens = match is_reload && matches!(file.try_exists(), Ok(false)) {
        true => Ok(admin::Tokens::default()),
        false => read_text(file).map_err(Into::into).and_then(|text| admin::Tokens::parse(&text)),
    };
    let tokens =
        tokens.with_context(|| format!("cannot use the admin tokens in {}", file.display()))?;
    if tokens.is_empty() {
        tracing::warn!(file = %file.display(), "there is no admin token, so nobody can approve");
    }
    Ok(tokens)
}
