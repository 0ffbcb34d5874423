//! What `doctor` found, and how it is printed.

use std::io::{self, Write};

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Ok,
    /// Calls work, but noopgate does not see them all.
    Warning,
    /// Calls would fail, or none would reach noopgate.
    Failed,
}

#[derive(Serialize)]
struct Check {
    grade: Grade,
    subject: String,
    detail: String,
}

#[derive(Default)]
pub struct Checks(Vec<Check>);

impl Checks {
    pub fn add(&mut self, grade: Grade, subject: &str, detail: impl ToString) {
        self.0.push(Check { grade, subject: subject.into(), detail: detail.to_string() });
    }

    pub fn passed(&self) -> bool {
        self.0.iter().all(|check| check.grade != Grade::Failed)
    }

    pub fn print(&self, as_json: bool) -> io::Result<()> {
        let mut out = io::stdout().lock();
        if as_json {
            let json = serde_json::json!({ "passed": self.passed(), "checks": self.0 });
            return writeln!(out, "{json:#}");
        }
        for Check { grade, subject, detail } in &self.0 {
            let mark = match grade {
                Grade::Ok => "ok  ",
                Grade::Warning => "warn",
                Grade::Failed => "FAIL",
            };
            writeln!(out, "{mark}  {subject}: {}", detail.replace(char::is_control, " "))?;
        }
        match self.passed() {
            true => writeln!(out, "\nThis client's calls work through noopgate."),
            false => writeln!(out, "\nThis client's calls do not work through noopgate."),
        }
    }
}
