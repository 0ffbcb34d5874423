//! `noopgate check`.

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use super::remote::{print, print_json};
use crate::kubernetes::Manifests;
use crate::policy::Policy;

#[derive(clap::Args)]
#[command(after_help = "Exits 0 if the change would be admitted, 1 if not, and 2 on bad input.")]
pub struct Args {
    /// The manifests as they are: a YAML or JSON file, or a folder of them
    old: PathBuf,
    /// The manifests as they would be
    new: PathBuf,
    /// The policy to judge by [default: the built-in one]
    #[arg(long, env = "NOOPGATE_POLICY", value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Print JSON
    #[arg(long, env = "NOOPGATE_JSON")]
    json: bool,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let policy = args.policy.as_deref().map_or_else(|| Ok(Policy::default()), Policy::load)?;
    let (old, new) = (Manifests::read(&args.old)?, Manifests::read(&args.new)?);
    // An export that failed leaves an empty file, which must not pass for a safe change.
    let is_blank = args.new.is_file() && std::fs::read(&args.new)?.trim_ascii().is_empty();
    anyhow::ensure!(!is_blank, "{} is empty", args.new.display());
    let objections = old.objections(&new, &policy);
    let refused = objections.iter().filter(|objection| objection.refused).count();
    let compared = old.count();
    if args.json {
        print_json(&json!({"compared": compared, "refused": refused, "objections": objections}))?;
    } else if compared == 0 {
        print(
            "Nothing to compare: the old manifests hold no Shoot, Cluster or MachineDeployment.\n",
        )?;
    } else {
        for objection in &objections {
            let verdict = if objection.refused { "refused" } else { "warning" };
            print(&format!("{verdict}: {}: {}\n", objection.object, objection.message))?;
        }
        print(&format!("{compared} compared, {refused} refused.\n"))?;
    }
    Ok(ExitCode::from(u8::from(refused > 0)))
}
