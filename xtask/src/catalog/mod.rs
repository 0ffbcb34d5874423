//! `cargo xtask catalog`: writes `policies/catalog/generated/` from the published API models.

mod aws;
mod google;

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use flate2::{Compression, write::GzEncoder};
use serde_json::Value;

#[derive(clap::Args)]
pub struct Args {
    /// Only this provider's entries
    #[arg(value_parser = ["aws", "gcp"])]
    provider: Option<String>,
}

pub struct Job {
    /// The Python environment that has the models' packages.
    pub venv: PathBuf,
    /// The provider's folder below `generated/`.
    folder: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let generators = [("aws", aws::generate as fn(&Job) -> _), ("gcp", google::generate)];
    for (provider, generate) in generators {
        if args.provider.as_ref().is_none_or(|only| only == provider) {
            let folder = crate::project_root().join("policies/catalog/generated").join(provider);
            let job = Job { venv: crate::lab_folder().join("venv"), folder };
            if job.folder.exists() {
                fs::remove_dir_all(&job.folder)?;
            }
            fs::create_dir_all(&job.folder)?;
            generate(&job).with_context(|| format!("generating {provider}"))?;
        }
    }
    Ok(())
}

impl Job {
    /// The folder of an installed Python package.
    pub fn package(&self, name: &str) -> anyhow::Result<PathBuf> {
        let python = fs::read_dir(self.venv.join("lib"))?.next().context("an empty venv")??;
        let folder = python.path().join("site-packages").join(name);
        anyhow::ensure!(folder.is_dir(), "{name} is not installed in {}", self.venv.display());
        Ok(folder)
    }

    /// Writes the entry of one service, named without its provider.
    pub fn write_service(&self, name: &str, entry: &Value) -> anyhow::Result<()> {
        self.write_file(&format!("{name}.json"), &serde_json::to_vec(entry)?)
    }

    /// Writes `NAME.gz`. Only `.json` files are services, so give other data another ending.
    pub fn write_file(&self, name: &str, bytes: &[u8]) -> anyhow::Result<()> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
        encoder.write_all(bytes)?;
        Ok(fs::write(self.folder.join(format!("{name}.gz")), encoder.finish()?)?)
    }
}
