//! `cargo xtask bench`: runs a named benchmark, or the load generator in `xtask/bench` beside its peers.

use std::path::Path;
use std::process::Command;

use anyhow::Context;

use crate::lab::{cargo, finish};

/// Unpacks the packages, and those of their dependencies that the system lacks. Nothing is
/// installed, so no root is needed and no service starts.
const UNPACK: &str = r#"
    set -e
    lacking=$(apt-get install --simulate --no-install-recommends "$@" | awk '/^Inst / { print $2 }')
    apt-get download "$@" $lacking
    for package in *.deb; do dpkg -x "$package" . && rm "$package"; done
    printf %s "$*" > unpacked
"#;

/// Squid's data files are read from the unpacked tree, so they are needed even if the system has them.
const PEERS: [&str; 5] = ["squid-openssl", "squid-common", "squid-langpack", "haproxy", "nginx"];

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// The name of a file in `benches` or `xtask/bench/scenarios`, or else the load generator's
    /// options, which `--help` lists
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    options: Vec<String>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let (root, name) = (crate::project_root(), args.options.first().map_or("", String::as_str));
    let scenario = root.join(format!("xtask/bench/scenarios/{name}.py"));
    if root.join(format!("benches/{name}.rs")).exists() {
        finish(cargo(&mut Command::new(env!("CARGO"))).args(["bench", "--bench", name]))
    } else if scenario.exists() {
        // A scenario uses the lab's programs and fixtures.
        let mut lab = Command::new(std::env::current_exe()?);
        lab.args(["lab", "--release", "--config-file=pyproject.toml", "-p", "conftest", "-s"]);
        finish(lab.arg(scenario).args(&args.options[1..]))
    } else {
        finish(command()?.args(args.options))
    }
}

/// Builds noopgate and the load generator, and gives the command that runs them.
pub fn command() -> anyhow::Result<Command> {
    let peers = std::path::absolute(crate::lab_folder().join("peers"))?;
    if let Err(error) = unpack_peers(&peers) {
        eprintln!(
            "note: cannot fetch the peers from Debian, so only installed ones run: {error:#}"
        );
    }
    let build = ["build", "--profile=dist", "--package=noopgate", "--package=noopgate-bench"];
    finish(cargo(&mut Command::new(env!("CARGO"))).args(build))?;

    let this = std::env::current_exe()?;
    let dist = this.ancestors().nth(2).context("cannot find the target folder")?.join("dist");
    let mut bench = Command::new(dist.join("noopgate-bench"));
    bench.arg("--noopgate").arg(dist.join("noopgate")).arg("--peers").arg(peers);
    Ok(bench)
}

pub fn has_peers(folder: &Path) -> bool {
    std::fs::read_to_string(folder.join("unpacked")).is_ok_and(|names| names == PEERS.join(" "))
}

pub fn unpack_peers(folder: &Path) -> anyhow::Result<()> {
    if has_peers(folder) {
        return Ok(());
    }
    std::fs::create_dir_all(folder)?;
    finish(Command::new("sh").args(["-c", UNPACK, "sh"]).args(PEERS).current_dir(folder))
}
