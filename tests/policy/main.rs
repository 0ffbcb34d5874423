//! Policy files: what they mean, how their mistakes are reported, and reloading.

mod chart;
mod files;
mod meaning;
mod mistakes;
mod warnings;

use std::path::PathBuf;

use noopgate::policy::Policy;
use tempfile::TempDir;

fn policy(text: &str) -> Policy {
    Policy::parse(text).unwrap()
}

/// A folder of files, of which `policy.yaml` is the policy.
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Folder(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn load(&self) -> Result<Policy, String> {
        let folder = format!("{}/", self.0.path().display());
        Policy::load(&self.path("policy.yaml")).map_err(|it| format!("{it:#}").replace(&folder, ""))
    }
}
