//! `rollouts`: few pools roll at once, none goes back a version, and none is scaled to zero.

use smol_str::SmolStr;

use super::pool::Pool;
use super::safe_text::listed;
use super::{Breach, Cluster, Guard};
use crate::model::{Description, Phase};
use crate::policy::guards::RolloutsPolicy;

/// Compares as far as both are numbered, so that neither `1.30` nor `latest` is below `1.30.4`.
pub fn is_downgrade(from: &str, to: &str) -> bool {
    fn numbers(version: &str) -> impl Iterator<Item = u64> {
        version.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok())
    }
    numbers(from).zip(numbers(to)).find(|(from, to)| from != to).is_some_and(|(from, to)| to < from)
}

pub(super) fn judge_update(
    cluster: &Cluster,
    name: &SmolStr,
    pool: &Pool,
    wanted: &Description,
    rolls: bool,
    policy: &RolloutsPolicy,
) -> Vec<Breach> {
    let mut breaches = Vec::new();
    // To roll a pool that is rolling or broken is to repair it.
    if rolls && !pool.is_rolling() && pool.phase() != Some(Phase::Failed) {
        let others = cluster.pools.iter().filter(|(_, other)| other.is_rolling());
        let others: Vec<SmolStr> = others.map(|(key, other)| other.name(key).into()).collect();
        breaches.extend(too_many_rolling(Guard::Rollouts, &Vec::from_iter(&others), policy));
        if let Some((from, to)) = pool.version().zip(wanted.version.as_ref())
            && is_downgrade(from, to)
        {
            let detail = format!("The pool is at {from}, and the request asks for {to}.");
            breaches.push(downgrade(std::slice::from_ref(name)).with_detail(detail));
        }
    }
    if wanted.empties() && pool.nodes() != Some(0) {
        let breach = scale_to_zero(std::slice::from_ref(name));
        breaches.push(Breach { unsure: pool.shown.is_none(), ..breach });
    }
    breaches
}

pub(super) fn unreadable() -> Breach {
    let reason = "the request cannot be decoded, so it may replace or remove the pool's nodes";
    Breach::new(Guard::Rollouts, reason, "Check the request").unsure()
}

pub(super) fn too_many_rolling(
    guard: Guard,
    rolling: &[&SmolStr],
    policy: &RolloutsPolicy,
) -> Option<Breach> {
    (rolling.len() >= policy.max.get()).then(|| {
        let others = listed(rolling.iter().map(|name| name.as_str()));
        let reason = format!("{others} is still rolling, and at most {} may at once", policy.max);
        let rolling: Vec<_> = rolling.iter().map(|name| name.as_str()).collect();
        Breach::new(guard, reason, "Wait for that rollout to finish")
            .with_detail(format!("Rolling: {}.", rolling.join(", ")))
    })
}

pub(super) fn downgrade(pools: &[SmolStr]) -> Breach {
    let reason = format!("it is a downgrade of {}", names(pools));
    Breach::new(Guard::Rollouts, reason, "Set the version to the one that is running")
}

pub(super) fn scale_to_zero(pools: &[SmolStr]) -> Breach {
    let reason = format!("it would scale {} to zero", names(pools));
    Breach::new(Guard::Rollouts, reason, "Keep at least one node")
}

pub(super) fn names(pools: &[SmolStr]) -> String {
    listed(pools.iter().map(SmolStr::as_str))
}

#[cfg(test)]
mod tests {
    use super::is_downgrade;

    #[test]
    fn versions_compare_by_number_and_an_alias_is_never_lower() {
        assert!(is_downgrade("1.30.10-gke.100", "1.30.9-gke.900"));
        assert!(is_downgrade("v1.31.2+rke2r1", "v1.30.8+rke2r1"));
        assert!(is_downgrade("1.31.2", "1.30"));
        assert!(!is_downgrade("1.9.0", "1.10.0"));
        for alias in ["1.30", "latest", "-"] {
            assert!(!is_downgrade("1.30.4-gke.1", alias));
        }
    }
}
