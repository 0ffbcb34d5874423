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
use crate::analyze::{Analysis, Analyzer, Remedy, Repeat, SuspectedLoop};
use crate::catalog::Catalog;
use crate::report::text::columns;
use crate::report::words::{inert, number, several};

const UNKNOWN_REPEATS: &str =
    "These calls repeat too, but the log does not show whether their requests are the same.";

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
    summary: &'a str,
    analysis: &'a Analysis,
    loops: &'a [SuspectedLoop],
    unknown_repeats: &'a [Repeat],
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let logs = find_logs(&args.paths)?;
    if let Some(page) = args.html.as_ref().and_then(|page| page.canonicalize().ok()) {
        let is_log = logs.iter().any(|(log, _)| log.canonicalize().is_ok_and(|log| log == page));
        ensure!(!is_log, "{} is one of the logs; give --html another name", page.display());
    }
    let mut analysis = analyze(logs, args.min_calls)?;
    for one in &analysis.problems {
        eprintln!("noopgate: {}", inert(&format!("{}: {}", one.file.display(), one.problem)));
    }
    ensure!(analysis.records > 0 || analysis.problems.is_empty(), "no audit record could be read");

    let summary = summary(&analysis, args.min_calls);
    if let Some(path) = &args.html {
        let top = args.top.unwrap_or(1000);
        let page = Page {
            summary: &summary,
            analysis: &analysis,
            loops: first(&analysis.suspected_loops, top),
            unknown_repeats: first(&analysis.unknown_repeats, top),
        };
        std::fs::write(path, page.render()?)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    if args.json {
        analysis.suspected_loops.truncate(args.top.unwrap_or(usize::MAX));
        analysis.unknown_repeats.truncate(args.top.unwrap_or(usize::MAX));
        print_json(&analysis)?;
    } else {
        let top = args.top.unwrap_or(20);
        let loops = analysis.suspected_loops.iter().map(|one| (&one.repeat, &*one.explanation));
        let mut text = format!("{summary}\n{}", table(loops, "NOOPGATE WOULD", top));
        if !analysis.unknown_repeats.is_empty() {
            let unknown = analysis.unknown_repeats.iter().map(|one| (one, &*one.reason));
            text += &format!("\n{UNKNOWN_REPEATS}\n{}", table(unknown, "UNKNOWN BECAUSE", top));
        }
        print(&text)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn first<T>(items: &[T], most: usize) -> &[T] {
    &items[..items.len().min(most)]
}

/// Lists each log with its size. In a folder, only the files that look like logs count.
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
                // Opening it fails too, and so it is named among the problems.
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
    let total: u64 = logs.iter().map(|(_, size)| size).sum();
    let progress = ProgressBar::new(total).with_style(style);
    let analyzer = Analyzer::new(Catalog::new(&[])?);
    let threads = std::thread::available_parallelism()?.get().min(MOST_THREADS);
    let waiting = Mutex::new(logs.into_iter());
    let open = |path: &Path| -> io::Result<Box<dyn Read + Send>> {
        Ok(if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
    };
    let work = || {
        for (path, size) in std::iter::from_fn(|| waiting.lock().next()) {
            let log = open(&path).map(|log| progress.wrap_read(log));
            // A file gets its share of the threads. The size of a pipe is not known.
            let share = if total == 0 { 1.0 } else { size as f64 / total as f64 };
            analyzer.add(path, log, (share * threads as f64).ceil() as usize);
        }
    };
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    progress.finish_and_clear();
    Ok(analyzer.finish(min_calls))
}

fn summary(analysis: &Analysis, min_calls: u64) -> String {
    let mut text = format!(
        "Read {} from {}, with {}.",
        several(analysis.records, "record"),
        several(analysis.files as u64, "file"),
        several(analysis.writes, "write"),
    );
    if analysis.unknown_writes > 0 {
        let unknown = number(analysis.unknown_writes);
        text += &format!(" The log leaves out or masks the request of {unknown}.");
    }
    let loops = &analysis.suspected_loops;
    if loops.is_empty() {
        return format!("{text}\nFound no loop of {min_calls} or more identical writes.");
    }
    let count = |remedy| number(loops.iter().filter(|one| one.remedy == remedy).count() as u64);
    format!(
        "{text}\nFound {} of {min_calls} or more identical writes, with {}{} ({}% of all writes).\n\
         noopgate could suppress {} of these loops, and would slow {} and flag {}.\n\
         Logs show no state, so each loop is only suspected.",
        several(loops.len() as u64, "suspected loop"),
        if analysis.approximate { "at least " } else { "" },
        several(analysis.repeated_writes, "repeat"),
        analysis.repeated_writes * 100 / analysis.writes,
        count(Remedy::Suppress),
        count(Remedy::Slow),
        count(Remedy::Flag),
    )
}

/// Has a row for each of the first repeats, and a line for each further resource of a batch.
fn table<'a>(
    repeats: impl ExactSizeIterator<Item = (&'a Repeat, &'a str)>,
    last_header: &str,
    top: usize,
) -> String {
    const MOST_RESOURCES: usize = 5;
    let all = repeats.len();
    if all == 0 {
        return String::new();
    }
    let rows = repeats.take(top).flat_map(|(one, remark)| {
        let first_row = [
            number(one.calls),
            one.every(),
            one.principal.to_string(),
            one.operation.to_string(),
            one.resource.clone(),
            remark.into(),
        ];
        let unlisted = one.resource_count.saturating_sub(MOST_RESOURCES);
        let others = one.resources.iter().take(MOST_RESOURCES).skip(1).cloned();
        let others = others.chain((unlisted > 0).then(|| format!("and {unlisted} more")));
        let row = |resource| {
            let empty = String::new;
            [empty(), empty(), empty(), empty(), resource, empty()]
        };
        std::iter::once(first_row).chain(others.map(row))
    });
    let table =
        columns(["CALLS", "EVERY", "PRINCIPAL", "OPERATION", "RESOURCE", last_header], rows);
    match all.saturating_sub(top) {
        0 => format!("\n{table}"),
        more => format!("\n{table}\n{} more: see --top, --json or --html.\n", number(more as u64)),
    }
}
