//! `noopgate freeze`.

use std::process::ExitCode;
use std::time::Duration;

use super::approve::SharedFlags;
use crate::admin::approvals::{DirectiveRequest, Length};
use crate::policy::duration;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").args(["cluster", "client"]))]
pub struct Args {
    /// A cluster's name, or a pattern such as 'prod-*'. With neither this nor --client: list freezes
    cluster: Option<String>,

    /// Hold every write of this client, and list in an incident what each would have changed
    #[arg(long, value_name = "NAME")]
    client: Option<String>,

    /// For how long
    #[arg(long = "for", env = "NOOPGATE_FOR", value_name = "DURATION")]
    #[arg(default_value = "1h", value_parser = duration::parse)]
    length: Duration,

    /// End the freeze now
    #[arg(long, env = "NOOPGATE_LIFT", requires = "subject")]
    lift: bool,

    #[command(flatten)]
    flags: SharedFlags,
}

pub async fn run(Args { cluster, client, length, lift, flags }: Args) -> anyhow::Result<ExitCode> {
    const FREEZES: &str = "/api/v1/freezes";
    if lift {
        return flags.end(FREEZES, cluster, client, "Lifted").await;
    }
    if cluster.is_none() && client.is_none() {
        return flags.list(FREEZES).await;
    }
    let request =
        DirectiveRequest { cluster, client, length: Some(Length(length)), ..Default::default() };
    flags.give(FREEZES, request, "Frozen").await
}
