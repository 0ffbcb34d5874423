//! `noopgate demo`: a fake GKE and its controllers, on either side of the real proxy.

mod clients;
mod gke;
mod scenario;

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use self::gke::Gke;
use self::scenario::Scenario;
use super::remote::print;
use super::serve::{self, Server};
use crate::proxy::{Authority, ListenerTls, serve_router};

#[derive(clap::Args)]
pub struct Args {
    /// Go on serving the dashboard until interrupted [default: in a terminal]
    #[arg(long, env = "NOOPGATE_STAY", value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    stay: Option<bool>,

    /// Where the dashboard listens
    #[arg(
        long,
        env = "NOOPGATE_DEMO_LISTEN",
        value_name = "ADDR:PORT",
        default_value = "127.0.0.1:0"
    )]
    admin_listen: String,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let (folder, gke, shutdown) = (tempfile::tempdir()?, Gke::default(), CancellationToken::new());
    let server = start(folder.path(), &gke, &args.admin_listen, &shutdown).await?;
    let stay = args.stay.unwrap_or_else(|| std::io::stdout().is_terminal());
    let outcome = tokio::select! {
        outcome = show(&server, &gke, stay) => outcome,
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    };
    server.stop().await;
    shutdown.cancel();
    outcome.map(|()| ExitCode::SUCCESS)
}

async fn start(
    folder: &Path,
    gke: &Gke,
    admin_listen: &str,
    shutdown: &CancellationToken,
) -> anyhow::Result<Server> {
    let authority = Authority::generate("noopgate demo cloud")?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let cloud = listener.local_addr()?;
    let tls = ListenerTls::fixed(authority.server_config(&[gke::HOST])?);
    tokio::spawn(serve_router(listener, Some(tls), gke.router(), shutdown.clone()));

    let (roots, policy) = (folder.join("cloud.crt"), folder.join("policy.yaml"));
    std::fs::write(&roots, authority.certificate_pem())?;
    std::fs::write(&policy, include_str!("policy.yaml"))?;
    let flags = [
        "serve".to_owned(),
        format!("--admin-listen={admin_listen}"),
        format!("--connect-to=*={cloud}"),
        format!("--state-dir={}", folder.join("state").display()),
        format!("--upstream-ca={}", roots.display()),
        format!("--policy={}", policy.display()),
    ];
    // The environment is ignored, because it may name a real store.
    let matches =
        serve::Args::command().mut_args(|flag| flag.env(None)).try_get_matches_from(flags)?;
    Server::start(serve::Args::from_arg_matches(&matches)?).await
}

async fn show(server: &Server, gke: &Gke, stay: bool) -> anyhow::Result<()> {
    print(&format!(
        "noopgate is the HTTPS_PROXY ({}) in front of a fake GKE.\n",
        server.proxy_url
    ))?;
    let mut scenario = Scenario::new(server, gke)?;
    scenario.run().await?;
    if !stay {
        return print("\nTo look at these in the dashboard, run: noopgate demo --stay\n");
    }
    let token = std::fs::read_to_string(server.state.path().join("admin.token"))?;
    print(&format!(
        "\nThe dashboard is at {}/login#{}\nPress Ctrl-C to stop.\n",
        server.admin_url,
        token.trim()
    ))?;
    scenario.repeat_forever().await
}
