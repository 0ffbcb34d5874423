//! `noopgate freeze`.

use std::process::ExitCode;
use std::time::Duration;

use super::approve::SharedFlags;
use crate::admin::approvals::{DirectiveRequest, Length};
use crate::policy::duration;

#[derive(clap::Args)]
pub struct Args {
    /// A cluster's name, or a pattern such as 'prod-*'. Left out: list the freezes
    cluster: Option<String>,

    /// For how long
    #[arg(long = "for", env = "NOOPGATE_FOR", value_name = "DURATION")]
    #[arg(default_value = "1h", value_parser = duration::parse)]
    length: Duration,

    /// End the freeze now
    #[arg(long, env = "NOOPGATE_LIFT", requires = "cluster")]
    lift: bool,

    #[command(flatten)]
    flags: SharedFlags,
}

pub async fn run(Args { cluster, length, lift, flags }: Args) -> anyhow::Result<ExitCode> {
    const FREEZES: &str = "/api/v1/freezes";
    match cluster {
        Some(cluster) if lift => flags.withdraw(FREEZES, &cluster, "Lifted").await,
        Some(_) => {
            let request =
                DirectiveRequest { cluster, length: Some(Length(length)), ..Default::default() };
            flags.give(FREEZES, request, "Frozen").await
        }
        None => flags.list(FREEZES).await,
    }
}
