//! `noopgate report`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::ValueEnum;
use clap::builder::PossibleValue;

use super::remote::{Remote, print, print_json};
use crate::admin::report_file;
use crate::policy::duration;
use crate::report::{GroupBy, ReportQuery};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("format").args(["json", "csv", "html"]))]
pub struct Args {
    /// Only rows with all of these words, such as a resource's name or its ARN
    words: Vec<String>,

    /// How far back to look, up to 7d
    #[arg(long, env = "NOOPGATE_SINCE", value_name = "DURATION")]
    #[arg(default_value = "7d", value_parser = duration::parse)]
    since: Duration,

    /// What each row is about
    #[arg(long, env = "NOOPGATE_BY", default_value = "client")]
    by: GroupBy,

    /// Print JSON, as the API gives it
    #[arg(long, env = "NOOPGATE_JSON")]
    json: bool,

    /// Print CSV
    #[arg(long, env = "NOOPGATE_CSV")]
    csv: bool,

    /// Write a page with a plot to this file
    #[arg(long, env = "NOOPGATE_HTML", value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    remote: Remote,
}

impl ValueEnum for GroupBy {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.as_str().into())
    }
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Args { words, since, by, json, csv, html, remote } = args;
    let query = ReportQuery { since, by, q: words.join(" ") };
    let report = remote.source().await?.report(&query).await?;
    match html {
        Some(file) => std::fs::write(&file, report_file(&report)?)
            .with_context(|| format!("cannot write {}", file.display()))?,
        None if json => print_json(&report)?,
        None if csv => print(&report.csv())?,
        None => print(&report.text())?,
    }
    Ok(ExitCode::SUCCESS)
}
