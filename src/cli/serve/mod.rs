//! `noopgate serve`.

mod args;
mod files;
mod listen;
mod log;
mod roots;
mod server;
mod state;

pub use self::args::StoreFlags;

use std::process::ExitCode;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

pub use args::Args;
pub use log::Log;
pub use roots::{Roots, read_if_any};
pub use server::Server;
pub use state::{StateDir, random_secret};

pub async fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    let log = Log::start("info")?;
    disable_core_dumps();
    raise_descriptor_limit();
    args.listen.get_or_insert_with(|| "127.0.0.1:3128".into());
    args.admin_listen.get_or_insert_with(|| "127.0.0.1:9128".into());

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let server = Server::start(args).await?;
    log.register(server.gate.services.reporter.metrics());
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tokio::select! {
        () = server.stop() => Ok(ExitCode::SUCCESS),
        _ = interrupt.recv() => anyhow::bail!("interrupted while draining"),
    }
}

/// A core dump would put the clients' credentials and the CA's key on disk.
pub fn disable_core_dumps() {
    let disabled = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    // Linux ignores that limit when it pipes core dumps to a program.
    #[cfg(target_os = "linux")]
    let disabled = {
        use rustix::process::{DumpableBehavior, set_dumpable_behavior};
        disabled.and(set_dumpable_behavior(DumpableBehavior::NotDumpable))
    };
    if let Err(error) = disabled {
        tracing::warn!(%error, "cannot turn off core dumps");
    }
}

/// The usual soft limit of 1,024 exists for `select`, which nothing here uses.
fn raise_descriptor_limit() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
}
