//! Values that are well formed and still make no sense.

use super::mistake::{Mistake, require, unknown};
use super::{Limit, LoopPolicy, Matcher, Policy, duration};
use crate::catalog::Catalog;

const NOT_ZERO: &str = "it must be above zero";

pub(super) fn check(policy: &Policy) -> Result<(), Mistake> {
    loops(&policy.loops).map_err(|mistake| mistake.under("loops"))?;

    let built_in = Catalog::new(&[]).expect("the built-in catalog is tested");
    let users_services = policy.catalog.iter().filter_map(|entry| entry["service"].as_str());
    let services = built_in.service_names().into_iter().chain(users_services);
    let mut providers: Vec<_> = services.filter_map(|name| name.split('/').next()).collect();
    providers.dedup();
    matchers("overrides", policy.overrides.matchers(), &providers)?;
    matchers("limits", policy.limits.iter().map(|limit| &limit.calls), &providers)?;
    matchers("quotas.custom", policy.quotas.custom.iter().map(|quota| &quota.calls), &providers)?;
    limits("limits", &policy.limits)?;
    limits("quotas.custom", &policy.quotas.custom)?;

    let storms = &policy.storms;
    require(storms.after.as_secs() > 0, "storms.after", "it must be 1s or more")?;
    require(storms.quota_share.0 > 0.0, "storms.quota_share", NOT_ZERO)?;
    require(storms.steady.after.as_secs() > 0, "storms.steady.after", "it must be 1s or more")?;

    let hosts = &policy.hosts;
    for (list, patterns) in [("intercept", &hosts.intercept), ("tunnel", &hosts.tunnel)] {
        for (position, pattern) in patterns.iter().enumerate() {
            if pattern.as_str().contains('/')
                && built_in.service_names().iter().any(|name| pattern.matches(name))
            {
                continue;
            }
            let is_host = !pattern.as_str().contains(['/', ':', ' ', ',']);
            let is_host = is_host && !pattern.as_str().starts_with('.');
            let advice = "expected one host, as in api.example.com or \"*.example.com\", or a service, as in aws/s3";
            require(is_host, &format!("hosts.{list}.{position}"), advice)?;
        }
    }
    Ok(())
}

pub(super) fn loops(loops: &LoopPolicy) -> Result<(), Mistake> {
    require(loops.confirmations > 0, "confirmations", "it must be 1 or more")?;
    require(!loops.fresh_read.is_zero(), "fresh_read", NOT_ZERO)?;
    require(!loops.backoff.max.is_zero(), "backoff.max", NOT_ZERO)?;
    let Some(probe) = loops.probe else { return Ok(()) };
    let advice = "it must be above zero; for no probes, write probe: off";
    require(!probe.first.is_zero(), "probe.first", advice)?;
    require(!probe.max_if_ignored.is_zero(), "probe.max_if_ignored", advice)?;
    let [first, max] = [probe.first, probe.max].map(duration::format);
    let advice = format!("`first` ({first}) is longer than `max` ({max}); set both");
    require(probe.first <= probe.max, "probe", &advice)
}

fn matchers<'a>(
    section: &str,
    matchers: impl Iterator<Item = &'a Matcher>,
    providers: &[&str],
) -> Result<(), Mistake> {
    for (position, matcher) in matchers.enumerate() {
        let place = |key| format!("{section}.{position}.match.{key}");
        for pattern in matcher.providers() {
            if !providers.iter().any(|provider| pattern.matches(provider)) {
                let message = unknown("provider", pattern.as_str(), providers);
                return Err(Mistake::new(&place("provider"), message));
            }
        }
        for pattern in matcher.services() {
            if let Some((provider, service)) = pattern.as_str().split_once('/') {
                let advice = format!("write provider: {provider} and service: {service}");
                require(!providers.contains(&provider), &place("service"), &advice)?;
            }
        }
    }
    Ok(())
}

fn limits(section: &str, limits: &[Limit]) -> Result<(), Mistake> {
    for (position, limit) in limits.iter().enumerate() {
        let shadows = |earlier: &Limit| earlier.calls == limit.calls || earlier.calls.is_open();
        let advice = "it can never apply: an earlier entry matches the same calls";
        require(!limits[..position].iter().any(shadows), &format!("{section}.{position}"), advice)?;
    }
    Ok(())
}
