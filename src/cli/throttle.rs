//! `noopgate throttle`.

use std::process::ExitCode;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::remote::{Remote, print, print_json};
use crate::admin::throttle::{ThrottleRequest, Throttles};
use crate::policy::{Rate, duration};
use crate::report::text;
use crate::report::words::inert;

const PATH: &str = "/api/v1/throttles";

#[derive(clap::Args)]
pub struct Args {
    /// The client's proxy user name or address. Left out: list the throttles
    #[arg(long, env = "NOOPGATE_CLIENT", value_name = "NAME")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    client: Option<String>,

    /// For how long
    #[arg(long = "for", env = "NOOPGATE_FOR", value_name = "DURATION", requires = "client")]
    #[arg(default_value = "1h", value_parser = duration::parse)]
    length: Duration,

    /// What the client may still send, over all clouds
    #[arg(long, env = "NOOPGATE_RATE", default_value_t = Rate::ONE_A_SECOND, requires = "client")]
    rate: Rate,

    /// Why, for the audit log
    #[arg(long, env = "NOOPGATE_REASON")]
    reason: Option<String>,

    /// End the client's throttle now
    #[arg(long, env = "NOOPGATE_LIFT", requires = "client")]
    lift: bool,

    /// Print the throttles as JSON
    #[arg(long, env = "NOOPGATE_JSON")]
    json: bool,

    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Args { client, length, rate, reason, lift, json, remote } = args;
    let list: Throttles = match client {
        None => remote.get(PATH).await?,
        Some(client) if lift => {
            let client = utf8_percent_encode(&client, NON_ALPHANUMERIC);
            remote.delete(&format!("{PATH}/{client}")).await?
        }
        Some(client) => {
            remote.post(PATH, &ThrottleRequest { client, length, rate, reason }).await?
        }
    };
    match list.throttles.is_empty() {
        _ if json => print_json(&list)?,
        true => print("No throttles.\n")?,
        false => print(&table(&list))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn table(list: &Throttles) -> String {
    let rows = list.throttles.iter().map(|it| {
        let reason = it.reason.clone().unwrap_or("-".into());
        [it.client.clone(), it.rate.to_string(), it.until.to_string(), it.by.clone(), reason]
    });
    let notes = list
        .throttles
        .iter()
        .filter_map(|it| Some(format!("note: {}: {}\n", inert(&it.client), it.warning.as_ref()?)));
    text::columns(["CLIENT", "RATE", "UNTIL", "BY", "REASON"], rows) + &notes.collect::<String>()
}
