//! `noopgate policy`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::catalog::Catalog;
use crate::dialect::{self, HostKind};
use crate::policy::{self, Policy};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Load policy files as `serve` would; exit with 1 if one has a mistake, and warn of
    /// rules that can never match
    Check {
        #[arg(required = true, value_name = "FILE", env = "NOOPGATE_POLICY")]
        files: Vec<PathBuf>,
    },
    /// Print the JSON Schema of a policy file
    Schema,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut out = std::io::stdout();
    let mut code = ExitCode::SUCCESS;
    match args.command {
        Command::Schema => writeln!(out, "{:#}", policy::schema())?,
        Command::Check { files } => {
            for file in files {
                match Policy::load(&file) {
                    Ok(policy) => {
                        for warning in warnings(&file, &policy) {
                            eprintln!("noopgate: warning: {warning}");
                        }
                        writeln!(out, "{}: ok, in {} mode", file.display(), policy.mode.as_str())?;
                    }
                    Err(error) => {
                        eprintln!("noopgate: {error:#}");
                        code = ExitCode::FAILURE;
                    }
                }
            }
        }
    }
    Ok(code)
}

pub fn warnings(file: &Path, policy: &Policy) -> Vec<String> {
    let is_read = |catalog: &Catalog, host: &str| {
        let (_, kind) = dialect::of_host(host, catalog);
        policy.intercepts(host).unwrap_or(kind == HostKind::ControlPlane)
    };
    policy::warnings(file, policy, &is_read)
}
