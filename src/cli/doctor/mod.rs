//! `noopgate doctor`.

mod checks;
mod environment;
mod probe;
mod unread;

use std::process::ExitCode;

use futures_util::future::join_all;

use super::run::environment::{
    BUNDLE_VARIABLES, CLOUD_HOSTS, NO_PROXY_VARIABLES, NODE_VARIABLE, PROXY_VARIABLES,
};
use crate::proxy::tls::{Verifier, pem};
use crate::proxy::{Destination, ParentProxy};
use checks::{Checks, Grade};
use environment::Environment;
use probe::{Probe, Problem};

/// Never intercepted, so its certificate is the cloud's own.
const TOKEN_HOST: &str = "sts.amazonaws.com";
const SYSTEM_ROOTS: &str = "the system's roots (SSL_CERT_FILE, SSL_CERT_DIR)";

#[derive(clap::Args)]
pub struct Args {
    /// The API hosts that must be reached; each gets one `GET /` without credentials
    /// [default: one host of each cloud, of which any one must be reached]
    #[arg(value_name = "HOST", value_parser = destination)]
    hosts: Vec<Destination>,
    /// Check this process's variables and files, such as a controller's in the same pod
    #[arg(long, env = "NOOPGATE_PID")]
    pid: Option<u32>,
    /// Print the checks as JSON
    #[arg(long, env = "NOOPGATE_JSON")]
    json: bool,
}

fn destination(text: &str) -> Result<Destination, &'static str> {
    let url = format!("https://{}", text.trim_start_matches("https://"));
    url.parse().ok().as_ref().and_then(Destination::of).ok_or("expected HOST or HOST:PORT")
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut checks = Checks::default();
    examine(&Environment::of(args.pid)?, args.hosts, &mut checks).await?;
    checks.print(args.json)?;
    Ok(if checks.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Follows the way of a call, and stops where nothing further could be learned.
async fn examine(
    environment: &Environment,
    named: Vec<Destination>,
    checks: &mut Checks,
) -> anyhow::Result<()> {
    let Some(proxy) = proxy_of(environment, checks) else { return Ok(()) };
    let probe = Probe { proxy, system: Verifier::new(&environment.system_roots())? };
    // This comes first, because the tunnels of the other checks would count as the client's.
    let routes = match probe.routes(unread::hosts()).await {
        Ok(routes) => routes,
        Err(problem) => {
            checks.add(Grade::Failed, "HTTPS_PROXY", problem);
            return Ok(());
        }
    };
    checks.add(
        Grade::Ok,
        "HTTPS_PROXY",
        format!("noopgate is listening at {}", probe.proxy.address),
    );
    check_exceptions(environment, &probe, checks).await;

    // Few controllers use every cloud, and the others are often out of reach on purpose.
    let (hosts, if_missed) = if named.is_empty() {
        (Vec::from_iter(CLOUD_HOSTS.into_iter().flat_map(destination)), Grade::Warning)
    } else {
        (named, Grade::Failed)
    };
    let connections = join_all(hosts.iter().map(|host| probe.inspected(host))).await;
    let (mut inspected, mut is_any_tunnelled) = (Vec::new(), false);
    for (host, connection) in hosts.iter().zip(connections) {
        is_any_tunnelled |= matches!(connection, Err(Problem::Tunnelled));
        match connection {
            Ok(_) => inspected.push(host),
            Err(unread @ (Problem::Excepted | Problem::Tunnelled)) => {
                checks.add(Grade::Warning, &host.host, unread);
            }
            Err(problem) => checks.add(if_missed, &host.host, problem),
        }
    }
    let mut reached = Vec::new();
    if let Some(first) = inspected.first() {
        let Some(verifier) = check_trust(environment, &probe, first, checks).await? else {
            return Ok(());
        };
        let answers = join_all(inspected.iter().map(|host| probe.call(host, &verifier))).await;
        for (Destination { host, .. }, answer) in inspected.iter().zip(answers) {
            match answer {
                Ok(status) => {
                    reached.push(host.as_str());
                    let detail = format!("noopgate read the call, and the cloud answered {status}");
                    checks.add(Grade::Ok, host, detail);
                }
                Err(problem) => checks.add(if_missed, host, problem),
            }
        }
    }
    unread::report(&routes, &reached, checks);
    if reached.is_empty() && !is_any_tunnelled {
        checks.add(Grade::Failed, "clouds", "none was reached through noopgate");
    }
    Ok(())
}

fn proxy_of(environment: &Environment, checks: &mut Checks) -> Option<ParentProxy> {
    for [upper, lower] in [PROXY_VARIABLES, NO_PROXY_VARIABLES] {
        let values = environment.first_set(&[upper]).zip(environment.first_set(&[lower]));
        if values.is_some_and(|(one, other)| one != other) {
            let detail = format!("differs from {lower}, which Python and curl prefer");
            checks.add(Grade::Warning, upper, detail);
        }
    }
    let Some(url) = environment.first_set(&PROXY_VARIABLES) else {
        checks.add(Grade::Failed, "HTTPS_PROXY", "is not set, so calls go straight to the cloud");
        return None;
    };
    let proxy = ParentProxy::new(url, environment.first_set(&NO_PROXY_VARIABLES).unwrap_or(""));
    proxy.map_err(|error| checks.add(Grade::Failed, "HTTPS_PROXY", error)).ok()
}

/// Checks what should not go through a proxy. It does not connect to a metadata service.
async fn check_exceptions(environment: &Environment, probe: &Probe, checks: &mut Checks) {
    let port = environment.first_set(&["KUBERNETES_SERVICE_PORT"]).and_then(|it| it.parse().ok());
    let api = (environment.first_set(&["KUBERNETES_SERVICE_HOST"]))
        .map(|host| Destination { host: host.into(), port: port.unwrap_or(443) });
    if let Some(api) = api.filter(|api| probe.proxy.serves(api)) {
        let (grade, effect) = match probe.tunnel(&api).await {
            Ok(_) => (Grade::Warning, "so it depends on noopgate to reach it"),
            Err(_) => (Grade::Failed, "which noopgate does not reach"),
        };
        checks.add(grade, "NO_PROXY", format!("lacks the Kubernetes API, {}, {effect}", api.host));
    }
    if environment.first_set(&["HTTP_PROXY", "http_proxy"]).is_some() {
        for host in ["169.254.169.254", "169.254.170.23", "metadata.google.internal"] {
            if probe.proxy.serves(&Destination { host: host.into(), port: 80 }) {
                checks.add(
                    Grade::Warning,
                    "NO_PROXY",
                    format!("lacks the metadata service {host}"),
                );
            }
        }
    }
}

/// Tries each set of roots that some client would use, and returns one that trusts the proxy.
async fn check_trust(
    environment: &Environment,
    probe: &Probe,
    host: &Destination,
    checks: &mut Checks,
) -> anyhow::Result<Option<Verifier>> {
    let token_host = Destination { host: TOKEN_HOST.into(), port: 443 };
    let mut trusting = None;
    for name in BUNDLE_VARIABLES.into_iter().chain([NODE_VARIABLE]) {
        let Some(file) = environment.first_set(&[name]) else { continue };
        let verifier = match pem::read_certificates(&environment.path(file)) {
            Ok(roots) => Verifier::new(&roots)?,
            Err(error) => {
                checks.add(Grade::Failed, name, format!("{error:#}"));
                continue;
            }
        };
        // Go reads SSL_CERT_DIR beside SSL_CERT_FILE, and Node adds its variable to its own roots.
        let stands_alone = name != "SSL_CERT_FILE" && name != NODE_VARIABLE;
        match probe.handshake(host, &verifier).await {
            Err(_) if name == "SSL_CERT_FILE" => continue,
            Err(problem) => {
                checks.add(Grade::Failed, name, problem);
                continue;
            }
            Ok(_) if stands_alone && probe.distrusts(&token_host, &verifier).await => {
                let detail =
                    format!("lacks the public roots, so {TOKEN_HOST} fails: use bundle.crt");
                checks.add(Grade::Failed, name, detail);
            }
            Ok(_) => checks.add(Grade::Ok, name, "trusts noopgate's CA"),
        }
        trusting = Some(verifier);
    }
    match probe.handshake(host, &probe.system).await {
        Ok(_) => {
            checks.add(Grade::Ok, SYSTEM_ROOTS, "trust noopgate's CA");
            trusting = Some(probe.system.clone());
        }
        Err(problem) if trusting.is_some() => checks.add(Grade::Warning, SYSTEM_ROOTS, problem),
        Err(problem) => checks.add(Grade::Failed, SYSTEM_ROOTS, problem),
    }
    Ok(trusting)
}
