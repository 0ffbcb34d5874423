//! `noopgate approve`.

use std::process::ExitCode;
use std::time::Duration;

use clap::ArgGroup;

use super::remote::{Remote, print, print_json};
use crate::admin::approvals::{DirectiveRequest, DirectiveView, Length};
use crate::guards::rules::Guard;
use crate::policy::duration;
use crate::report::text;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("subject").args(["id", "cluster", "client"]))]
#[command(group = ArgGroup::new("in_advance").args(["cluster", "client"]))]
pub struct Args {
    /// The held change, as its refusal names it. With no id, cluster or client: list approvals
    id: Option<String>,

    /// Approve a cluster's changes in advance: a name, or a pattern such as 'prod-*'
    #[arg(long, env = "NOOPGATE_CLUSTER")]
    cluster: Option<String>,

    /// Approve a client's changes in advance: its proxy user name, or a pattern
    #[arg(long)]
    client: Option<String>,

    /// Only those to this pool or machine
    #[arg(long, env = "NOOPGATE_RESOURCE", requires = "in_advance")]
    resource: Option<String>,

    /// Only as far as this guard objects
    #[arg(long, env = "NOOPGATE_GUARD", requires = "in_advance")]
    guard: Option<Guard>,

    /// For how long [default: 24h for a held change, 1h for a cluster or a client]
    #[arg(long = "for", env = "NOOPGATE_FOR", value_name = "DURATION")]
    #[arg(value_parser = duration::parse)]
    length: Option<Duration>,

    /// End the held change's approval now, or all of the cluster's or the client's
    #[arg(long, env = "NOOPGATE_REVOKE", requires = "subject")]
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
    let Args { id, cluster, client, resource, guard, length, revoke, flags } = args;
    match id {
        _ if revoke => flags.end(APPROVALS, id.or(cluster), client, "Revoked").await,
        Some(id) => {
            let path = format!("/api/v1/incidents/{}/approve", encoded(&id));
            let request = DirectiveRequest { length: length.map(Length), ..Default::default() };
            flags.give(&path, request, "Approved").await
        }
        None if cluster.is_none() && client.is_none() => flags.list(APPROVALS).await,
        None => {
            let length = Some(Length(length.unwrap_or(Duration::from_hours(1))));
            let request =
                DirectiveRequest { cluster, client, resource, guard, length, reason: None };
            flags.give(APPROVALS, request, "Approved").await
        }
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

    pub async fn end(
        self,
        path: &str,
        name: Option<String>,
        client: Option<String>,
        done: &str,
    ) -> anyhow::Result<ExitCode> {
        let path = match name {
            Some(name) => format!("{path}/{}", encoded(&name)),
            None => format!("{path}?client={}", encoded(&client.unwrap_or_default())),
        };
        self.show(done, self.remote.delete(&path).await?)
    }

    pub async fn list(self, path: &str) -> anyhow::Result<ExitCode> {
        self.show("In force", self.remote.get(path).await?)
    }

    fn show(&self, heading: &str, directives: Vec<DirectiveView>) -> anyhow::Result<ExitCode> {
        let row = |it: DirectiveView| {
            let or_dash = |text: Option<String>| text.unwrap_or("-".into());
            let (guard, until) = (it.guard.map_or("*", Guard::as_str).into(), it.until.to_string());
            let (cluster, client, reason) =
                (or_dash(it.cluster), or_dash(it.client), or_dash(it.reason));
            let incident = or_dash(it.incident.map(|id| id.to_string()));
            [
                cluster,
                client,
                incident,
                guard,
                until,
                it.by,
                reason,
                it.resource.unwrap_or("*".into()),
            ]
        };
        if self.json {
            print_json(&directives)?;
        } else if directives.is_empty() {
            print("None is in force.\n")?;
        } else {
            let headers =
                ["CLUSTER", "CLIENT", "INCIDENT", "GUARD", "UNTIL", "BY", "REASON", "RESOURCE"];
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
