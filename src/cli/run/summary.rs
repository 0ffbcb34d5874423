//! What a run came to: for the terminal, for a file, and as an exit code.

use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::Context;
use clap::ValueEnum;
use serde::Serialize;

use crate::model::IncidentKind;
use crate::report::{Counts, View, text, words};

/// A kind of incident, or with `None` any kind.
#[derive(Clone)]
pub struct FailOn(Option<IncidentKind>);

impl FromStr for FailOn {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            "any" => Ok(Self(None)),
            kind => {
                IncidentKind::from_str(&kind.replace('-', "_"), true).map(|kind| Self(Some(kind)))
            }
        }
        .map_err(|_| {
            let kinds = Vec::from_iter(IncidentKind::value_variants().iter().map(|it| it.as_str()));
            format!("expected any, {}", kinds.join(", "))
        })
    }
}

#[derive(Serialize)]
pub struct Summary {
    /// The command's own.
    pub exit_code: u8,
    pub calls: Counts,
    pub incidents: Vec<View>,
}

impl Summary {
    /// The first incident that fails the run. A silenced one is known, and fails nothing.
    pub fn failure(&self, kinds: &[FailOn]) -> Option<&View> {
        let is_listed =
            |kind| kinds.iter().any(|FailOn(listed)| listed.is_none_or(|it| it == kind));
        self.incidents
            .iter()
            .find(|incident| incident.silence.is_none() && is_listed(incident.kind))
    }

    pub fn brief(&self) -> String {
        let calls = words::calls(self.calls);
        if self.incidents.is_empty() {
            return format!("noopgate: calls: {calls}. No incidents.");
        }
        let table = text::table(&self.incidents);
        format!("noopgate: calls: {calls}.\n{table}For the cause and the fix: noopgate explain ID")
    }
}

pub struct Report(PathBuf);

impl Report {
    /// Also empties an earlier run's report, which must not pass for this one's.
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        let report = Self(path.into());
        report.save("")?;
        Ok(report)
    }

    pub fn write(&self, summary: &Summary) -> anyhow::Result<()> {
        self.save(&match self.0.extension().and_then(|extension| extension.to_str()) {
            Some("md") => text::markdown(&summary.incidents),
            Some("txt") => text::summary(&summary.incidents, summary.calls),
            _ => serde_json::to_string_pretty(summary)? + "\n",
        })
    }

    fn save(&self, text: &str) -> anyhow::Result<()> {
        fs::write(&self.0, text).with_context(|| format!("cannot write {}", self.0.display()))
    }
}
