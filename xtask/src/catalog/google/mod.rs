//! The catalog's Google entries, from discovery documents and the client libraries' descriptors.

mod discovery;
mod endpoint;
mod family;
mod fields;
mod hazards;
mod kinds;
mod marks;
mod reads;
mod service;
mod updates;

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

use self::discovery::Document;
use super::Job;

/// GKE's entry is wholly in the reviewed layer.
const NOT_GENERATED: &str = "container";

/// The services whose gRPC is decoded, each with its client libraries.
const GRPC: [(&str, &[&str]); 3] = [
    ("container", &["google.cloud.container_v1", "google.cloud.container_v1beta1"]),
    ("orgpolicy", &["google.cloud.orgpolicy_v2"]),
    ("pubsub", &["google.pubsub_v1"]),
];

pub fn generate(job: &Job) -> anyhow::Result<()> {
    let folder = job.package("googleapiclient")?.join("discovery_cache/documents");
    let mut paths =
        fs::read_dir(folder)?.map(|file| Ok(file?.path())).collect::<anyhow::Result<Vec<_>>>()?;
    paths.sort();
    let mut services = BTreeMap::<String, Vec<Document>>::new();
    for path in paths.iter().filter(|path| !path.ends_with("index.json")) {
        let document: Document = serde_json::from_slice(&fs::read(path)?)
            .with_context(|| format!("reading {}", path.display()))?;
        services.entry(document.service().to_owned()).or_default().push(document);
    }
    services.remove(NOT_GENERATED);
    for (name, mut documents) in services {
        job.write_service(&name, &service::entry(&name, &mut documents))?;
    }
    for (name, libraries) in GRPC {
        for part in ["methods", "descriptors"] {
            job.write_file(&format!("{name}.{part}"), &describe_grpc(job, part, libraries)?)?;
        }
    }
    Ok(())
}

/// The libraries build their descriptors as they are imported, so only Python can read them.
fn describe_grpc(job: &Job, part: &str, libraries: &[&str]) -> anyhow::Result<Vec<u8>> {
    let output = Command::new(job.venv.join("bin/python"))
        .args(["-c", include_str!("describe_grpc.py"), part])
        .args(libraries)
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "could not describe {}", libraries.join(" and "));
    Ok(output.stdout)
}
