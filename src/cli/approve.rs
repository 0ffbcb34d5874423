//! `noopgate approve`.

use std::process::ExitCode;
use std::time::Duration;

use super::remote::{Remote, print, print_json};
use crate::admin::approvals::{DirectiveRequest, DirectiveView, Length};
use crate::guards::rules::Guard;
use crate::policy::duration;
use crate::report::text;

#[derive(clap::Args)]
pub struct Args {
    /// The held change, as its refusal names it. With neither this nor --cluster: list approvals
    #[arg(conflicts_with = "cluster")]
    id: Option<String>,

    /// Approve a cluster's changes in advance: a name, or a pattern such as 'prod-*'
    #[arg(long, env = "NOOPGATE_CLUSTER")]
    cluster: Option<String>,

    /// Only those to this pool or machine
    #[arg(long, env = "NOOPGATE_RESOURCE", requires = "cluster")]
    resource: Option<String>,

    /// Only as far as this guard objects
    #[arg(long, env = "NOOPGATE_GUARD", requires = "cluster")]
    guard: Option<Guard>,

    /// For how long [default: 24h for a held change, 1h for a cluster]
    #[arg(long = "for", env = "NOOPGATE_FOR", value_name = "DURATION")]
    #[arg(value_parser = duration::parse)]
    length: Option<Duration>,

    /// End all of the cluster's approvals now
    #[arg(long, env = "NOOPGATE_REVOKE", requires = "cluster")]
    #[arg(conflicts_with_all = ["resource", "guard"])]
    revoke: bool,

    #[command(flatten)]
    flags: SharedFlags,
}

/// What `approve` and `freeze` share.
#[derive(clap::Args)]
pub(super) struct SharedFlags {
    /// Why, for the audit log
    #[arg(long, env = "NOOPGATE_REASON")]
    reason: Option<String>,

    /// Print JSON
    #[arg(long, env = "NOOPGATE_JSON")]
    json: bool,

    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    const APPROVALS: &str = "/api/v1/approvals";
    let Args { id, cluster, resource, guard, length, revoke, flags } = args;
    match (id, cluster) {
        (Some(id), _) => {
            let path = format!("/api/v1/incidents/{}/approve", encoded(&id));
            let request = DirectiveRequest { length: length.map(Length), ..Default::default() };
            flags.give(&path, request, "Approved").await
        }
        (None, Some(cluster)) if revoke => flags.withdraw(APPROVALS, &cluster, "Revoked").await,
        (None, cluster @ Some(_)) => {
            let length = Some(Length(length.unwrap_or(Duration::from_hours(1))));
            let request = DirectiveRequest { cluster, resource, guard, length, reason: None };
            flags.give(APPROVALS, request, "Approved").await
        }
        (None, None) => flags.list(APPROVALS).await,
    }
}

impl SharedFlags {
    pub async fn give(
        self,
        path: &str,
        request: DirectiveRequest,
        done: &str,
    ) -> anyhow::Result<ExitCode> {
        let request = DirectiveRequest { reason: self.reason.clone(), ..request };
        self.show(done, vec![self.remote.post(path, &request).await?])
    }

    pub async fn withdraw(self, path: &str, cluster: &str, done: &str) -> anyhow::Result<ExitCode> {
        self.show(done, self.remote.delete(&format!("{path}/{}", encoded(cluster))).await?)
    }

    pub async fn list(self, path: &str) -> anyhow::Result<ExitCode> {
        self.show("In force", self.remote.get(path).await?)
    }

    fn show(&self, heading: &str, directives: Vec<DirectiveView>) -> anyhow::Result<ExitCode> {
        let row = |directive: DirectiveView| {
            let (guard, until) =
                (directive.guard.map_or("*", Guard::as_str), directive.until.to_string());
            let (resource, reason) =
                (directive.resource.unwrap_or("*".into()), directive.reason.unwrap_or("-".into()));
            [directive.cluster, guard.into(), until, directive.by, reason, resource]
        };
        if self.json {
            print_json(&directives)?;
        } else if directives.is_empty() {
            print("None is in force.\n")?;
        } else {
            let headers = ["CLUSTER", "GUARD", "UNTIL", "BY", "REASON", "RESOURCE"];
            print(&format!(
                "{heading}:\n{}",
                text::columns(headers, directives.into_iter().map(row))
            ))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn encoded(segment: &str) -> impl std::fmt::Display {
    percent_encoding::utf8_percent_encode(segment, percent_encoding::NON_ALPHANUMERIC)
}
