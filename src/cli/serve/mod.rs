//! `noopgate serve`.

mod args;
mod files;
mod listen;
mod roots;
mod server;
mod state;

pub use self::args::StoreFlags;

use std::process::ExitCode;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

pub use args::Args;
pub use roots::{Roots, read_if_any};
pub use server::Server;
pub use state::StateDir;

pub async fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    log_to_stderr("info")?;
    raise_descriptor_limit();
    args.listen.get_or_insert_with(|| "127.0.0.1:3128".into());
    args.admin_listen.get_or_insert_with(|| "127.0.0.1:9128".into());

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let server = Server::start(args).await?;
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tokio::select! {
        () = server.stop() => Ok(ExitCode::SUCCESS),
        _ = interrupt.recv() => anyhow::bail!("interrupted while draining"),
    }
}

/// One JSON object a line. `NOOPGATE_LOG` replaces `level`, and takes `RUST_LOG`'s syntax.
pub fn log_to_stderr(level: &str) -> anyhow::Result<()> {
    let wanted = std::env::var("NOOPGATE_LOG").ok().filter(|wanted| !wanted.is_empty());
    let mut filter = EnvFilter::try_new(wanted.as_deref().unwrap_or(level))
        .map_err(|error| anyhow::anyhow!("NOOPGATE_LOG: {error}"))?;
    // Below this level these crates print frames, and so credentials.
    for directive in ["h2=warn", "hyper=warn"] {
        filter = filter.add_directive(directive.parse()?);
    }
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        // Reporting a full or closed stderr on stderr would panic.
        .log_internal_errors(false)
        .try_init()
        .map_err(anyhow::Error::from_boxed)
}

/// The usual soft limit of 1,024 exists for `select`, which nothing here uses.
fn raise_descriptor_limit() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
}
