//! `noopgate analyze`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use askama::Template;
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::remote::{print, print_json};
use crate::analyze::{Analysis, Analyzer, Repeat};
use crate::catalog::Catalog;
use crate::report::text::columns;
use crate::report::words::{inert, number, several};

#[derive(clap::Args)]
pub struct Args {
    /// CloudTrail, Google audit or Azure activity logs, folders of them, or - for standard input
    #[arg(required = true, value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,

    /// Print JSON
    #[arg(long, env = "NOOPGATE_JSON")]
    json: bool,

    /// Also write one HTML page
    #[arg(long, env = "NOOPGATE_HTML", value_name = "FILE")]
    html: Option<PathBuf>,

    /// How many loops to list [default: 20 in the table, 1000 in the page, all in JSON]
    #[arg(long, env = "NOOPGATE_TOP", value_name = "N")]
    top: Option<usize>,

    /// How many identical writes make a suspected loop
    #[arg(long, env = "NOOPGATE_MIN_CALLS", value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u64).range(2..))]
    min_calls: u64,
}

#[derive(Template)]
#[template(path = "analysis.html")]
struct Page<'a> {
    summary: String,
    analysis: &'a Analysis,
    loops: &'a [Repeat],
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let logs = find_logs(&args.paths)?;
    if let Some(page) = args.html.as_ref().and_then(|page| page.canonicalize().ok()) {
        let is_log = logs.iter().any(|(log, _)| log.canonicalize().is_ok_and(|log| log == page));
        ensure!(!is_log, "{} is one of the logs; give --html another name", page.display());
    }
    let mut analysis = analyze(logs, args.min_calls)?;
    for damage in &analysis.damaged {
        eprintln!("noopgate: {}", inert(&format!("{}: {}", damage.file.display(), damage.problem)));
    }
    ensure!(analysis.records > 0 || analysis.damaged.is_empty(), "no audit record could be read");

    let top = |usual| {
        &analysis.suspected_loops[..analysis.suspected_loops.len().min(args.top.unwrap_or(usual))]
    };
    if let Some(path) = &args.html {
        let page = Page { summary: summary(&analysis), analysis: &analysis, loops: top(1000) };
        std::fs::write(path, page.render()?)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    if args.json {
        analysis.suspected_loops.truncate(args.top.unwrap_or(usize::MAX));
        print_json(&analysis)?;
    } else {
        print(&format!(
            "{}\n{}",
            summary(&analysis),
            table(top(20), analysis.suspected_loops.len())
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Each log with its size. A path that is named is always read; in a folder, only what looks like a log.
fn find_logs(paths: &[PathBuf]) -> anyhow::Result<Vec<(PathBuf, u64)>> {
    let is_log = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let endings = [".json", ".jsonl", ".ndjson", ".gz", ".log"];
        endings.iter().any(|ending| name.ends_with(ending))
            && !name.starts_with('.')
            && !name.contains("cloudtrail-digest")
    };
    let mut logs = Vec::new();
    for path in paths {
        if path == "-" {
            logs.push((path.clone(), 0));
            continue;
        }
        std::fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
            match entry {
                Ok(entry)
                    if entry.file_type().is_dir()
                        || (entry.depth() > 0 && !is_log(entry.path())) => {}
                Ok(entry) => logs
                    .push((entry.path().into(), entry.metadata().map_or(0, |about| about.len()))),
                // Opening it fails too, and so it is named among the damaged.
                Err(error) => logs.extend(error.path().map(|path| (path.into(), 0))),
            }
        }
    }
    let mut named = std::collections::HashSet::new();
    logs.retain(|(log, _)| named.insert(log.clone()));
    ensure!(!logs.is_empty(), "found no .json, .jsonl, .ndjson, .log or .gz file");
    Ok(logs)
}

fn analyze(logs: Vec<(PathBuf, u64)>, min_calls: u64) -> anyhow::Result<Analysis> {
    const MOST_THREADS: usize = 8;
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta} left")?;
    let progress = ProgressBar::new(logs.iter().map(|(_, size)| size).sum()).with_style(style);
    let analyzer = Analyzer::new(Catalog::new(&[])?);
    let threads = std::thread::available_parallelism()?.get().min(MOST_THREADS);
    let waiting = Mutex::new(logs.into_iter());
    let open = |path: &Path| -> io::Result<Box<dyn Read>> {
        Ok(if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
    };
    let work = || {
        for (path, _) in std::iter::from_fn(|| waiting.lock().next()) {
            let log = open(&path).map(|log| progress.wrap_read(log));
            analyzer.add(path, log);
        }
    };
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    progress.finish_and_clear();
    Ok(analyzer.finish(min_calls))
}

fn summary(analysis: &Analysis) -> String {
    let read = format!(
        "{} in {} hold {}.",
        several(analysis.records, "record"),
        several(analysis.files as u64, "file"),
        several(analysis.writes, "write"),
    );
    if analysis.suspected_loops.is_empty() {
        return format!("{read} None repeats.");
    }
    format!(
        "{read} {}{} of them ({}%) repeat an earlier one, in {}; noopgate could suppress up to {}.\n\
         Logs show no state, so each loop is only suspected.\n",
        if analysis.approximate { "At least " } else { "" },
        number(analysis.repeated_writes),
        analysis.repeated_writes * 100 / analysis.writes,
        several(analysis.suspected_loops.len() as u64, "suspected loop"),
        number(analysis.suppressible_writes),
    )
}

fn table(shown: &[Repeat], all: usize) -> String {
    if shown.is_empty() {
        return String::new();
    }
    let row = |one: &Repeat| {
        let verdict = format!("{}: {}", if one.suppressible { "yes" } else { "no" }, one.reason);
        [
            number(one.calls),
            one.every(),
            one.principal.to_string(),
            one.operation.to_string(),
            one.resource.clone(),
            verdict,
        ]
    };
    let table = columns(
        ["CALLS", "EVERY", "PRINCIPAL", "OPERATION", "RESOURCE", "SUPPRESSIBLE"],
        shown.iter().map(row),
    );
    match all - shown.len() {
        0 => table,
        more => format!("{table}\n{} more: see --top, --json or --html.\n", number(more as u64)),
    }
}
