//! Checks the services and operations that a rule names against the catalog.

use std::collections::HashMap;

use super::suggestion;
use crate::catalog::Catalog;
use crate::policy::mistake::Mistake;
use crate::policy::{Glob, Matcher, Policy};

/// Products whose API has another name.
const PRODUCTS: [(&str, &str); 20] = [
    ("aks", "arm"),
    ("cloudsql", "sqladmin"),
    ("cloudwatch", "monitoring"),
    ("cloudwatchevents", "events"),
    ("cloudwatchlogs", "logs"),
    ("efs", "elasticfilesystem"),
    ("elb", "elasticloadbalancing"),
    ("elbv2", "elasticloadbalancing"),
    ("emr", "elasticmapreduce"),
    ("eventbridge", "events"),
    ("gce", "compute"),
    ("gcs", "storage"),
    ("gke", "container"),
    ("msk", "kafka"),
    ("opensearch", "es"),
    ("ses", "email"),
    ("sfn", "states"),
    ("sql", "sqladmin"),
    ("stepfunctions", "states"),
    ("vpc", "ec2"),
];

/// What calls are named when the catalog does not know their service or operation.
const UNKNOWN: [&str; 2] = ["unknown", "other"];

pub(super) struct Services<'a> {
    catalog: &'a Catalog,
    policy: &'a Policy,
    is_read: &'a dyn Fn(&Catalog, &str) -> bool,
    /// As `provider/service`.
    names: Vec<&'a str>,
    /// By service. They are loaded only as far as a rule needs them.
    operations: HashMap<&'a str, Vec<String>>,
}

fn short(name: &str) -> &str {
    name.split_once('/').map_or(name, |(_, service)| service)
}

impl<'a> Services<'a> {
    pub fn new(
        catalog: &'a Catalog,
        policy: &'a Policy,
        is_read: &'a dyn Fn(&Catalog, &str) -> bool,
    ) -> Self {
        let (names, operations) = (catalog.service_names(), HashMap::new());
        Self { catalog, policy, is_read, names, operations }
    }

    pub fn check(&mut self, matcher: &Matcher) -> Vec<Mistake> {
        let mut found = Vec::new();
        let is_token_host_read = || !self.policy.hosts.intercept.is_empty();
        if matcher.is_only_about_tokens() && !is_token_host_read() {
            let message = "`token` never matches, because token hosts are tunnelled unread. List \
                           them under hosts.intercept, as in \"sts.*.amazonaws.com\"";
            found.push(Mistake::new("kind", message));
        }
        if matcher.services().is_empty() && matcher.operations().is_empty() {
            return found;
        }
        let mut services = self.names.clone();
        services
            .retain(|name| name.split('/').next().is_some_and(|it| matcher.allows_provider(it)));
        let problems = matcher.services().iter().filter_map(|it| self.check_service(it, &services));
        found.extend(problems.map(|message| Mistake::new("service", message)));

        let patterns = matcher.services();
        services.retain(|name| {
            patterns.is_empty() || patterns.iter().any(|it| it.matches(short(name)))
        });
        for operation in matcher.operations().iter().filter(|_| !services.is_empty()) {
            let problem = self.check_operation(operation, &services);
            found.extend(problem.map(|message| Mistake::new("operation", message)));
        }
        found
    }

    fn check_service(&self, pattern: &Glob, among: &[&str]) -> Option<String> {
        let is_named = |name: &&str| pattern.matches(short(name));
        let named = Vec::from_iter(among.iter().copied().filter(is_named));
        if UNKNOWN.iter().any(is_named) || named.iter().any(|name| self.may_be_read(name)) {
            return None;
        }
        if let Some(name) = named.first() {
            return Some(format!(
                "`{pattern}` never matches, because its hosts are tunnelled unread. List them under \
                 hosts.intercept, as in \"{}\", and not under hosts.tunnel",
                self.host_pattern(name)
            ));
        }
        let known = Vec::from_iter(among.iter().map(|name| short(name)));
        let product = pattern.as_str().replace(['-', '_'], "").to_ascii_lowercase();
        let api = PRODUCTS.iter().find(|(name, api)| *name == product && known.contains(api));
        Some(match (api, self.names.iter().copied().find(is_named), &known[..]) {
            (Some((_, api)), ..) | (_, _, [api]) => {
                format!("no service is named `{pattern}`; did you mean `{api}`?")
            }
            (_, Some(other), _) => {
                format!("`{pattern}` belongs to another provider: it is {other}")
            }
            _ => format!("no service is named `{pattern}`{}", suggestion(pattern, &known)),
        })
    }

    fn check_operation(&mut self, pattern: &Glob, services: &[&'a str]) -> Option<String> {
        let mut has_it =
            |name: &&'a str| self.operations_of(name).iter().any(|it| pattern.matches(it));
        if pattern.matches(UNKNOWN[0]) || services.iter().any(&mut has_it) {
            return None;
        }
        let known = services.iter().flat_map(|name| &self.operations[name]).map(String::as_str);
        let place = if let [only] = services { format!(" of {only}") } else { String::new() };
        let advice = suggestion(pattern, &Vec::from_iter(known));
        Some(format!("no operation{place} is named `{pattern}`{advice}"))
    }

    /// It reads the entry's source, which unlike the built service is not kept in memory.
    fn operations_of(&mut self, service: &'a str) -> &[String] {
        self.operations.entry(service).or_insert_with(|| {
            let source = self.catalog.source(service).unwrap_or_default();
            let operations = source["operations"].as_object().into_iter().flatten();
            operations.map(|(key, it)| it["name"].as_str().unwrap_or(key).to_owned()).collect()
        })
    }

    /// The services that have something to protect and are not read.
    pub fn guarded_but_unread(&self) -> Vec<&'a str> {
        let is_guarded =
            |name: &str| Catalog::file(&format!("reviewed/{name}.guards.yaml")).is_some();
        let mut names = self.names.clone();
        names.retain(|name| is_guarded(name) && !self.may_be_read(name));
        names
    }

    /// Some hosts of the service. A policy that treats them all alike treats the service so.
    fn hosts(&self, name: &str) -> Vec<String> {
        match name.split_once('/').unwrap_or_default() {
            ("aws", service) => ["us-east-1", "eu-west-1"]
                .map(|region| format!("{service}.{region}.amazonaws.com"))
                .into(),
            ("gcp", service) => vec![format!("{service}.googleapis.com")],
            ("azure", _) => vec!["management.azure.com".into()],
            ("digitalocean", _) => vec!["api.digitalocean.com".into()],
            ("hetzner", _) => vec!["api.hetzner.cloud".into()],
            _ => self.catalog.service(name).map(|it| it.hosts.clone()).unwrap_or_default(),
        }
    }

    pub fn host_pattern(&self, name: &str) -> String {
        match name.split_once('/') {
            Some(("aws", "s3")) => "*s3.*amazonaws.com".into(),
            Some(("aws", service)) => format!("{service}.*.amazonaws.com"),
            _ => self.hosts(name).pop().unwrap_or_default(),
        }
    }

    fn may_be_read(&self, name: &str) -> bool {
        let mut hosts = self.hosts(name);
        // A pattern may name one region or one bucket, and so match none of those hosts.
        let intercepted = self.policy.hosts.intercept.iter().map(Glob::as_str);
        let mentions = |pattern: &&str| pattern.split(['.', '*']).any(|label| label == short(name));
        hosts.extend(intercepted.filter(mentions).map(String::from));
        let is_read = |host: &String| (self.is_read)(self.catalog, host);
        hosts.is_empty() || hosts.iter().any(is_read)
    }
}
