//! The `notify` section.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use http::Uri;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Glob;
use super::matcher::{AnyOf, names};
use crate::model::{Finding, IncidentId, IncidentKind};

/// Who hears of incidents, and where links lead.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NotifyPolicy {
    /// Each hears once when an incident opens, and once when it resolves.
    pub targets: Vec<Target>,
    /// Where people reach the dashboard, for the links in notifications.
    dashboard_url: Option<Url>,
    /// The page of a trace in your tracing system, with `{trace_id}` in place of the id.
    trace_url: Option<TraceUrl>,
}

impl NotifyPolicy {
    pub fn incident_link(&self, id: &IncidentId) -> Option<String> {
        let dashboard = self.dashboard_url.as_ref()?.0.to_string();
        Some(format!("{}/incidents/{id}", dashboard.trim_end_matches('/')))
    }

    pub fn trace_link(&self, trace_id: &str) -> Option<String> {
        Some(self.trace_url.as_ref()?.0.replace(TRACE_ID, trace_id))
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenTarget")]
#[schemars(with = "WrittenTarget")]
pub struct Target {
    pub format: Format,
    pub address: Address,
    pub token_file: Option<PathBuf>,
    pub kinds: Vec<IncidentKind>,
    pub matcher: IncidentMatcher,
}

/// The incidents for which every key that is given matches.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct IncidentMatcher {
    /// The first of `teams.tags` that the resource has, else its owner's namespace.
    team: AnyOf<Glob>,
    /// That of the Kubernetes object behind the resource.
    namespace: AnyOf<Glob>,
    client: AnyOf<Glob>,
    provider: AnyOf<Glob>,
    /// Without the provider: ec2, container.
    service: AnyOf<Glob>,
    operation: AnyOf<Glob>,
    /// A resource's name, its native path or its whole id.
    resource: AnyOf<Glob>,
    kind: AnyOf<IncidentKind>,
}

/// An incident, as a target's `match` sees it.
pub struct Subject<'a> {
    pub finding: &'a Finding,
    pub team: Option<&'a str>,
    pub namespace: Option<&'a str>,
    pub clients: Vec<&'a str>,
    pub resources: Vec<&'a str>,
}

impl Target {
    pub fn wants(&self, subject: &Subject<'_>) -> bool {
        let Subject { finding, team, namespace, clients, resources } = subject;
        let any = |globs: &AnyOf<Glob>, names: &[&str]| {
            globs.allows(|glob| names.iter().any(|name| glob.matches(name)))
        };
        let is_named = |glob: &Glob| resources.iter().any(|id| names(glob, &(*id).into()));
        let matcher = &self.matcher;
        (self.kinds.is_empty() || self.kinds.contains(&finding.kind))
            && matcher.kind.allows(|kind| *kind == finding.kind)
            && any(&matcher.team, team.as_slice())
            && any(&matcher.namespace, namespace.as_slice())
            && any(&matcher.client, clients)
            && any(&matcher.provider, &[&finding.provider])
            && any(&matcher.service, &[&finding.service])
            && any(&matcher.operation, &[&finding.operation])
            && matcher.resource.allows(|glob| glob.matches(&finding.name) || is_named(glob))
    }
}

/// Tells matchers apart in saved state, so it must stay the same. It is empty for an empty one.
impl fmt::Display for IncidentMatcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { team, namespace, client, provider, service, operation, resource, kind } = self;
        let keys = [team, namespace, client, provider, service, operation, resource];
        for (nth, globs) in keys.into_iter().enumerate() {
            globs.0.iter().try_for_each(|glob| write!(f, " {nth}={glob}"))?;
        }
        kind.0.iter().try_for_each(|kind| write!(f, " {}", kind.as_str()))
    }
}

#[derive(Clone, Debug)]
pub enum Address {
    Url(Url),
    File(PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Webhook,
    Slack,
    Alertmanager,
}

impl Format {
    pub const ALL: [Format; 3] = [Self::Webhook, Self::Slack, Self::Alertmanager];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Webhook => "webhook",
            Self::Slack => "slack",
            Self::Alertmanager => "alertmanager",
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "NotifyTarget")]
struct WrittenTarget {
    #[serde(rename = "type")]
    format: Format,
    url: Option<Url>,
    /// A file that holds the URL, for one that is a secret, as Slack's are.
    url_file: Option<PathBuf>,
    /// A file that holds a bearer token to send.
    token_file: Option<PathBuf>,
    /// The kinds of incident to send. Left out: all.
    #[serde(default)]
    kinds: Vec<IncidentKind>,
    /// The incidents to send. Left out: all.
    #[serde(default, rename = "match")]
    matcher: IncidentMatcher,
}

impl TryFrom<WrittenTarget> for Target {
    type Error = &'static str;

    fn try_from(written: WrittenTarget) -> Result<Self, Self::Error> {
        let WrittenTarget { format, url, url_file, token_file, kinds, matcher } = written;
        let address = match (url, url_file) {
            (Some(url), None) => Address::Url(url),
            (None, Some(path)) => Address::File(path),
            _ => return Err("a target needs either `url` or `url_file`"),
        };
        Ok(Target { format, address, token_file, kinds, matcher })
    }
}

/// An http or https URL.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
pub struct Url(pub Uri);

impl FromStr for Url {
    type Err = &'static str;

    /// The complaint leaves the text out, since a URL may be a secret.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let uri = text.trim().parse::<Uri>().ok();
        let uri = uri.filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        uri.map(Url).ok_or("expected a URL that starts with http:// or https://")
    }
}

impl TryFrom<String> for Url {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Url({}/..)", self.0.host().unwrap_or_default())
    }
}

const TRACE_ID: &str = "{trace_id}";

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
struct TraceUrl(String);

impl TryFrom<String> for TraceUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_web = text.starts_with("http://") || text.starts_with("https://");
        (is_web && text.contains(TRACE_ID))
            .then_some(TraceUrl(text))
            .ok_or("expected a URL such as https://jaeger.example.com/trace/{trace_id}")
    }
}
