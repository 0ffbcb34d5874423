//! The docs' commands, policies and links, checked against the real program.

mod commands;
mod links;
mod page;
mod policies;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file())
}

/// A reader's working folder, with the files that the docs' examples name.
struct Workspace(TempDir);

impl Workspace {
    fn new() -> Self {
        let (folder, examples) = (tempfile::tempdir().unwrap(), project().join("tests/docs/files"));
        for file in files_under(&examples) {
            let copy = folder.path().join(file.strip_prefix(&examples).unwrap());
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(file, copy).unwrap();
        }
        Self(folder)
    }

    fn save_policy(&self, text: &str) {
        fs::write(self.0.path().join("policy.yaml"), text).unwrap();
    }

    fn noopgate(&self, arguments: &[impl AsRef<std::ffi::OsStr>]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_noopgate"));
        command.env_clear().env("HOME", self.0.path()).env("PATH", "/usr/bin:/bin");
        command.current_dir(self.0.path()).args(arguments).output().unwrap()
    }
}

/// Fails with every fault at once. `checked` shows that the docs were really read.
#[track_caller]
fn assert_no_faults(checked: usize, faults: &[String]) {
    assert!(checked >= 10, "only {checked} were found to check");
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}
