//! `cargo xtask link-order`: lists the functions that `serve` runs, for `build.rs` to place together.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Context;

use crate::lab::finish;

const HEADING: &str =
    "# Written by `cargo xtask link-order`. docs/performance.md says what it is for.";
const CALLGRIND: &str =
    "valgrind --tool=callgrind --demangle=no --compress-strings=no --separate-recs=1";
/// In about 20,000 requests, and beyond what start-up makes.
const CALLS_OF_A_HOT_FUNCTION: u64 = 3000;
/// Longer prefixes would hardly tell more functions apart.
const LONGEST_PREFIX: usize = 50;

/// How often each function of the program was called, by a pattern for its symbol.
type Calls = BTreeMap<String, u64>;

pub fn run() -> anyhow::Result<()> {
    let mut bench = crate::bench::command()?;
    let folder = std::path::absolute(crate::lab_folder().join("link-order"))?;
    fs::remove_dir_all(&folder).ok();
    fs::create_dir_all(&folder)?;
    let under = |name| format!("{CALLGRIND} --callgrind-out-file={}", folder.join(name).display());

    idle(&crate::lab::build(true)?, &under("idle"), &folder)?;
    bench.args(["keepalive", "--only=noopgate", "--rounds=1", "--seconds=10", "--under"]);
    finish(bench.arg(under("busy")))?;

    let (idle, busy) = (calls(&folder.join("idle"))?, calls(&folder.join("busy"))?);
    let is_hot =
        |name: &&String| busy[*name] >= idle.get(*name).unwrap_or(&0) + CALLS_OF_A_HOT_FUNCTION;
    let groups: [(_, Vec<_>); 3] = [
        ("Every call", busy.keys().filter(is_hot).collect()),
        ("Start-up and rest", idle.keys().collect()),
        ("A first call", busy.keys().collect()),
    ];
    let (mut text, mut placed) = (format!("{HEADING}\n"), BTreeSet::new());
    for (title, names) in groups {
        text += &format!("\n# {title}\n");
        text.extend(
            names.into_iter().filter(|name| placed.insert(*name)).map(|it| format!("{it}\n")),
        );
    }
    Ok(fs::write(crate::project_root().join("link-order.txt"), text)?)
}

/// Starts in a new state directory, answers a health check and a scrape, rests, and stops.
fn idle(noopgate: &str, under: &str, folder: &Path) -> anyhow::Result<()> {
    let mut words = under.split_whitespace();
    let mut server = Command::new(words.next().unwrap_or_default())
        .args(words)
        .args([noopgate, "serve", "--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0"])
        .arg("--state-dir=state")
        .current_dir(folder)
        .stderr(Stdio::null())
        .spawn()
        .context("cannot run valgrind")?;
    // Long enough to start, and for each timer to fire.
    std::thread::sleep(Duration::from_secs(30));
    let probed = probe(folder);
    finish(Command::new("sh").args(["-c", "kill $0", &server.id().to_string()]))?;
    server.wait()?;
    probed
}

fn probe(folder: &Path) -> anyhow::Result<()> {
    let url = fs::read_to_string(folder.join("state/admin.url")).context("it did not start")?;
    let address = url.trim().trim_start_matches("http://");
    for path in ["/healthz", "/readyz", "/metrics"] {
        let mut stream = TcpStream::connect(address)?;
        write!(stream, "GET {path} HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\n\r\n")?;
        stream.read_to_end(&mut Vec::new())?;
    }
    Ok(())
}

fn calls(profile: &Path) -> anyhow::Result<Calls> {
    let (mut calls, mut own) = (Calls::new(), BTreeSet::new());
    let (mut is_own, mut callee) = (false, String::new());
    for (key, value) in fs::read_to_string(profile)?.lines().filter_map(|it| it.split_once('=')) {
        match key {
            // valgrind names no object for code outside the section `.text`.
            "ob" => is_own = !value.contains(".so"),
            "fn" if is_own => own.extend(pattern(value)),
            "cfn" => callee = pattern(value).unwrap_or_default(),
            "calls" => {
                let count = value.split(' ').next().unwrap_or_default().parse::<u64>()?;
                *calls.entry(callee.clone()).or_default() += count;
            }
            _ => {}
        }
    }
    calls.retain(|name, _| own.contains(name));
    Ok(calls)
}

/// The start of a symbol, and `*` and its hash if it has one. `None` for code without a symbol.
fn pattern(symbol: &str) -> Option<String> {
    let is_symbol = !symbol.starts_with("0x")
        && symbol.chars().all(|it| it.is_ascii_alphanumeric() || "_$.".contains(it));
    let (name, hash) = symbol.rsplit_once("17h").unwrap_or((symbol, ""));
    let start = name.get(..LONGEST_PREFIX).unwrap_or(name);
    is_symbol.then(|| hash.get(..6).map_or(start.into(), |hash| format!("{start}*17h{hash}")))
}
