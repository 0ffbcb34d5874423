//! `noopgate scan`.

mod output;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::remote::{print, print_json};
use crate::kubernetes::scan::{Logs, Scan};
use crate::report::words::{inert, several};
use crate::report::{View, Views};

#[derive(clap::Args)]
#[command(
    after_help = "It only reads. Exits 0 if nothing loops, 1 if something does, and 2 on an error."
)]
pub struct Args {
    /// The cluster to scan [default: $KUBECONFIG, ~/.kube/config or the pod's service account]
    #[arg(long, env = "NOOPGATE_KUBECONFIG", value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Scan only this namespace's objects, and those of its claims
    #[arg(short, long, env = "NOOPGATE_NAMESPACE")]
    namespace: Option<String>,
    /// Read saved objects, Events and CRDs instead of a cluster: a file, a folder, or - for standard input
    #[arg(short = 'f', long = "file", env = "NOOPGATE_FILE", value_name = "FILE", num_args = 1..)]
    files: Vec<PathBuf>,
    /// Also read the diffs in a log of Upjet, ACK or Config Connector; - is standard input
    #[arg(long, env = "NOOPGATE_LOGS", value_name = "FILE")]
    logs: Vec<PathBuf>,
    /// Print JSON, as the API gives incidents
    #[arg(long, env = "NOOPGATE_JSON")]
    json: bool,
    /// Also write one HTML page
    #[arg(long, env = "NOOPGATE_HTML", value_name = "FILE")]
    html: Option<PathBuf>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let inputs = || args.files.iter().chain(&args.logs);
    ensure!(
        inputs().filter(|path| *path == "-").count() < 2,
        "standard input can be read only once"
    );
    if let Some(page) = args.html.as_ref().and_then(|page| page.canonicalize().ok()) {
        let is_input = inputs()
            .chain(&args.kubeconfig)
            .any(|path| path.canonicalize().is_ok_and(|it| it == page));
        ensure!(!is_input, "{} is one of the inputs; give --html another name", page.display());
    }
    let scan = scan(&args).await?;
    for note in &scan.notes {
        eprintln!("noopgate: {}", inert(note));
    }
    if let Some(path) = &args.html {
        std::fs::write(path, output::page(&scan)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    if args.json {
        let views = scan
            .loops
            .iter()
            .map(|it| View::of_finding(it.finding.clone(), it.calls, it.last_seen));
        print_json(&Views { incidents: views.collect() })?;
    } else {
        print(&output::text(&scan.loops))?;
    }
    Ok(ExitCode::from(u8::from(!scan.loops.is_empty())))
}

async fn scan(args: &Args) -> anyhow::Result<Scan> {
    let mut logs = Logs::default();
    for path in &args.logs {
        read_log(&mut logs, path).with_context(|| format!("cannot read {}", path.display()))?;
    }
    let (kubeconfig, namespace) = (args.kubeconfig.as_deref(), args.namespace.as_deref());
    let mut scan = match &args.files[..] {
        [] => match Scan::of_cluster(kubeconfig, namespace, &logs).await {
            Err(error) if !logs.is_empty() && kubeconfig.is_none() => {
                let mut scan = Scan::of_files(&[], namespace, &logs)?;
                scan.notes.push(format!("only the log was scanned: {error:#}"));
                scan
            }
            scan => scan?,
        },
        files => Scan::of_files(files, namespace, &logs)?,
    };
    if logs.unreadable_lines > 0 {
        let lines = several(logs.unreadable_lines, "line");
        scan.notes
            .push(format!("the log's fields are not valid JSON in {lines}, which were skipped"));
    } else if !args.logs.is_empty() && logs.is_empty() {
        scan.notes.push(
            "the log holds no diff; a Crossplane provider logs them only with --debug".into(),
        );
    }
    Ok(scan)
}

fn read_log(logs: &mut Logs, path: &Path) -> std::io::Result<()> {
    if path == "-" { logs.read(std::io::stdin().lock()) } else { logs.read(File::open(path)?) }
}
