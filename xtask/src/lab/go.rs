//! Builds the lab's Go programs, the controller and `sdk-call`, into `go/bin` of its folder.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{TESTS, finish};

const DIGEST_FILE: &str = "go/sources.digest";

fn module() -> PathBuf {
    crate::project_root().join(TESTS).join("controller")
}

/// Whether the programs in the lab were built from today's sources.
pub fn is_built(lab: &Path) -> bool {
    let built = fs::read_to_string(lab.join(DIGEST_FILE));
    matches!((built, sources_digest()), (Ok(built), Ok(sources)) if built == sources)
}

/// Whether this `go` exists, and is new enough for the module.
pub fn can_build(go: &Path) -> bool {
    let probe = Command::new(go).args(["list", "-m"]).current_dir(module()).output();
    probe.is_ok_and(|probe| probe.status.success())
}

pub fn build(go: &Path, lab: &Path) -> anyhow::Result<()> {
    eprintln!("building the Go programs, which takes some minutes the first time");
    let (digest, programs) = (sources_digest()?, lab.join("go/bin"));
    fs::create_dir_all(&programs)?;
    // Linking is much quicker without debug information.
    let flags = ["build", "-buildvcs=false", "-ldflags=-s -w", "-o"];
    finish(Command::new(go).args(flags).arg(programs).arg("./...").current_dir(module()))?;
    Ok(fs::write(lab.join(DIGEST_FILE), digest)?)
}

fn sources_digest() -> std::io::Result<String> {
    let mut files = vec![module().join("go.mod")];
    for program in fs::read_dir(module().join("cmd"))? {
        for source in fs::read_dir(program?.path())? {
            files.push(source?.path());
        }
    }
    files.sort();
    let mut hasher = DefaultHasher::new();
    for file in files {
        fs::read(file)?.hash(&mut hasher);
    }
    Ok(format!("{:x}", hasher.finish()))
}
