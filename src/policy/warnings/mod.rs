//! Rules that are valid and can never match. The catalog may lag behind a cloud, so these are only
//! warnings.

mod regions;
mod services;

use std::path::Path;

use super::files::Files;
use super::mistake::{Mistake, closest};
use super::{Glob, Limit, Matcher, Policy, layers};
use crate::catalog::Catalog;
use services::Services;

const MOST_WARNINGS: usize = 50;

/// Each warning starts with its file and line. `is_read` says whether a host is intercepted.
pub fn warnings(
    path: &Path,
    policy: &Policy,
    is_read: &dyn Fn(&Catalog, &str) -> bool,
) -> Vec<String> {
    let Ok(catalog) = Catalog::new(&policy.catalog) else { return Vec::new() };
    let mut services = Services::new(&catalog, policy, is_read);
    let regions = ["aws", "gcp"].map(|provider| (provider, regions::possible(provider)));
    let mut found = Vec::from_iter(unprotected(policy, &services));
    let sections = [("limits", &policy.limits), ("quotas.custom", &policy.quotas.custom)];
    let mut matchers = vec![("overrides", Vec::from_iter(policy.overrides.matchers()))];
    for (section, limits) in sections {
        found.extend(shadowed(section, limits).take(MOST_WARNINGS));
        matchers.push((section, limits.iter().map(|limit| &limit.calls).collect()));
    }
    for (section, matchers) in matchers {
        for (position, matcher) in matchers.into_iter().enumerate() {
            if found.len() < MOST_WARNINGS {
                let own =
                    services.check(matcher).into_iter().chain(check_regions(matcher, &regions));
                found.extend(own.map(|it| it.under(&format!("{section}.{position}.match"))));
            }
        }
    }
    if found.is_empty() {
        return Vec::new();
    }
    // A loaded policy does not keep its lines.
    let layers = layers::read(path, &mut Files::default()).unwrap_or_default();
    found.into_iter().map(|mistake| layers.error_at(mistake).to_string()).collect()
}

fn shadowed<'a>(section: &'a str, limits: &'a [Limit]) -> impl Iterator<Item = Mistake> + 'a {
    limits.iter().enumerate().filter_map(move |(position, limit)| {
        let earlier = limits[..position].iter().position(|it| it.calls.covers(&limit.calls))?;
        let message = format!(
            "this never applies, because {section}[{earlier}] matches the same calls first. \
             Move it above that entry"
        );
        Some(Mistake::new(&format!("{section}.{position}"), message))
    })
}

fn check_regions(matcher: &Matcher, regions: &[(&str, Vec<String>)]) -> Vec<Mistake> {
    let of_providers = regions.iter().filter(|(provider, _)| matcher.allows_provider(provider));
    let possible = || of_providers.clone().flat_map(|(_, names)| names).map(String::as_str);
    let unmatched = matcher.regions().iter().filter(|it| !possible().any(|name| it.matches(name)));
    let explain = |region: &Glob| match Vec::from_iter(possible()) {
        none if none.is_empty() => format!(
            "`{region}` never matches, because only calls to aws and gcp name a region. \
             Match on `account` or `resource` instead"
        ),
        names => format!("no region is named `{region}`{}", suggestion(region, &names)),
    };
    unmatched.map(|region| Mistake::new("region", explain(region))).collect()
}

fn unprotected(policy: &Policy, services: &Services<'_>) -> Option<Mistake> {
    if !policy.protects_any() {
        return None;
    }
    let unread = services.guarded_but_unread();
    let message = format!(
        "nothing in {} is protected, because those hosts are tunnelled unread. To protect it, list \
         the hosts under hosts.intercept, as in \"{}\"",
        unread.join(", "),
        services.host_pattern(unread.first()?),
    );
    Some(Mistake::new("protect", message))
}

fn suggestion(word: &Glob, known: &[&str]) -> String {
    closest(word.as_str(), known).map(|it| format!("; did you mean `{it}`?")).unwrap_or_default()
}
