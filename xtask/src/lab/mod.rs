//! `cargo xtask lab`: the tests that need outside programs.

mod go;
mod install;

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Context;
use install::{PROGRAMS, Program};

const TESTS: &str = "tests/lab/";

/// Runs the rest of its arguments with no network but loopback, and with mounts of its own.
const ISOLATE: [&str; 8] = [
    "unshare",
    "--net",
    "--mount",
    "--map-root-user",
    "sh",
    "-c",
    r#"ip link set lo up && exec "$@""#,
    "sh",
];

#[derive(clap::Args)]
pub struct Args {
    /// Install every program, and run nothing
    #[arg(long)]
    install: bool,

    /// Test the release build
    #[arg(long)]
    release: bool,

    /// Passed to pytest. With none, all its tests run, and then the ignored Rust tests
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pytest: Vec<String>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let lab = std::path::absolute(crate::lab_folder())?;
    let selection: Vec<_> = args.pytest.iter().map(|arg| arg.trim_start_matches(TESTS)).collect();
    install::python_packages(&lab)?;
    install::programs(&lab, &missing_programs(&lab, &selection)?)?;
    if args.install {
        return Ok(());
    }

    let binary = build(args.release)?;
    let isolated = can_isolate();
    let command = |program: &OsStr| {
        let mut command = Command::new(if isolated { ISOLATE[0].as_ref() } else { program });
        if isolated {
            command.args(&ISOLATE[1..]).arg(program);
        }
        command.env("NOOPGATE_LAB", &lab).env("NOOPGATE_LAB_BINARY", &binary);
        command
    };
    let mut pytest = command(lab.join("venv/bin/pytest").as_ref());
    let python = finish(pytest.args(&selection).current_dir(crate::project_root().join(TESTS)));
    if selection.is_empty() {
        let ignored = ["test", "--workspace", "--tests", "--no-fail-fast", "--", "--ignored"];
        finish(cargo(&mut Command::new(env!("CARGO"))).args(&ignored[..3]).arg("--no-run"))?;
        finish(cargo(&mut command(env!("CARGO").as_ref())).args(ignored))?;
    }
    python
}

fn missing_programs(lab: &Path, selection: &[&str]) -> anyhow::Result<Vec<&'static Program>> {
    let mut missing: Vec<_> = PROGRAMS.iter().filter(|program| !program.is_in(lab)).collect();
    if !missing.is_empty() && !selection.is_empty() {
        let list = lab.join(format!("fixtures-{}", std::process::id()));
        finish(
            Command::new(lab.join("venv/bin/pytest"))
                .args(["--collect-only", "-qq", &format!("--list-fixtures-in={}", list.display())])
                .args(selection)
                .current_dir(crate::project_root().join(TESTS)),
        )?;
        let fixtures = fs::read_to_string(&list).unwrap_or_default();
        fs::remove_file(list).ok();
        missing.retain(|program| fixtures.lines().any(|name| program.fixtures.contains(&name)));
    }
    Ok(missing)
}

/// Returns the path of the binary, wherever cargo's settings put it.
pub(crate) fn build(release: bool) -> anyhow::Result<String> {
    let output = cargo(&mut Command::new(env!("CARGO")))
        .args(["build", "--bin=noopgate", "--message-format=json-render-diagnostics"])
        .args(release.then_some("--release"))
        .stderr(Stdio::inherit())
        .output()?;
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<serde_json::Value>()
        .find_map(|message| Some(message.ok()?["executable"].as_str()?.to_owned()))
        .context("noopgate does not build")
}

/// Drops what `cargo run` set for this task: build scripts that watch those variables would rerun.
pub(crate) fn cargo(command: &mut Command) -> &mut Command {
    let inherited = std::env::vars_os().map(|(name, _)| name);
    for name in inherited.filter(|name| {
        let name = name.to_string_lossy();
        name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
    }) {
        command.env_remove(name);
    }
    command.current_dir(crate::project_root())
}

fn can_isolate() -> bool {
    let probe = Command::new(ISOLATE[0]).args(&ISOLATE[1..]).arg("true").output();
    let isolated = probe.is_ok_and(|probe| probe.status.success());
    if !isolated {
        eprintln!(
            "note: `unshare` and `ip` gave no network namespace, so the tests run without one"
        );
    }
    isolated
}

pub(crate) fn finish(command: &mut Command) -> anyhow::Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    anyhow::ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}
