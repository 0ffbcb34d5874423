//! `noopgate doctor`.

mod probe;

use std::io::Write;
use std::process::ExitCode;

use futures_util::future::join_all;
use serde::Serialize;

use super::run::environment::{
    BUNDLE_VARIABLES, CLOUD_HOSTS, NO_PROXY_VARIABLES, NODE_VARIABLE, PROXY_VARIABLES, first_set,
};
use crate::proxy::tls::{Verifier, pem};
use crate::proxy::{Destination, ParentProxy};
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
    /// Print the checks as JSON
    #[arg(long, env = "NOOPGATE_JSON")]
    json: bool,
}

fn destination(text: &str) -> Result<Destination, &'static str> {
    let url = format!("https://{}", text.trim_start_matches("https://"));
    url.parse().ok().as_ref().and_then(Destination::of).ok_or("expected HOST or HOST:PORT")
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Grade {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
struct Check {
    grade: Grade,
    subject: String,
    detail: String,
}

#[derive(Default)]
struct Checks(Vec<Check>);

impl Checks {
    fn add(&mut self, grade: Grade, subject: &str, detail: impl ToString) {
        self.0.push(Check { grade, subject: subject.into(), detail: detail.to_string() });
    }
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut checks = Checks::default();
    examine(args.hosts, &mut checks).await?;
    let passed = checks.0.iter().all(|check| check.grade != Grade::Failed);
    let mut out = std::io::stdout().lock();
    if args.json {
        writeln!(out, "{:#}", serde_json::json!({ "passed": passed, "checks": checks.0 }))?;
    } else {
        for Check { grade, subject, detail } in &checks.0 {
            let mark = match grade {
                Grade::Ok => "ok  ",
                Grade::Warning => "warn",
                Grade::Failed => "FAIL",
            };
            writeln!(out, "{mark}  {subject}: {}", detail.replace(char::is_control, " "))?;
        }
        let verdict = if passed { "pass through" } else { "do not all pass through" };
        writeln!(out, "\nThis environment's calls {verdict} noopgate.")?;
    }
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Follows the way of a call, and stops where nothing further could be learned.
async fn examine(named: Vec<Destination>, checks: &mut Checks) -> anyhow::Result<()> {
    let Some(proxy) = proxy_of_environment(checks) else { return Ok(()) };
    check_exceptions(&proxy, checks);
    let system = Verifier::new(&rustls_native_certs::load_native_certs().certs)?;
    let probe = Probe { proxy, system };
    if let Err(error) = probe.connect().await {
        checks.add(Grade::Failed, "HTTPS_PROXY", error);
        return Ok(());
    }
    checks.add(Grade::Ok, "HTTPS_PROXY", format!("{} is listening", probe.proxy.address));

    // Few controllers use every cloud, and the others are often out of reach on purpose.
    let (hosts, if_missed) = if named.is_empty() {
        (Vec::from_iter(CLOUD_HOSTS.into_iter().flat_map(destination)), Grade::Warning)
    } else {
        (named, Grade::Failed)
    };
    let routes = join_all(hosts.iter().map(|host| probe.inspected(host))).await;
    let mut inspected = Vec::new();
    for (host, route) in hosts.iter().zip(routes) {
        match route {
            Ok(_) => inspected.push(host),
            Err(problem @ Problem::Excepted) => checks.add(Grade::Failed, &host.host, problem),
            Err(problem) => checks.add(if_missed, &host.host, problem),
        }
    }
    let mut reached = false;
    if let Some(first) = inspected.first() {
        let Some(verifier) = check_trust(&probe, first, checks).await? else { return Ok(()) };
        let answers = join_all(inspected.iter().map(|host| probe.call(host, &verifier))).await;
        for (host, answer) in inspected.iter().zip(answers) {
            reached |= answer.is_ok();
            match answer {
                Ok(status) => {
                    let detail =
                        format!("inspected by noopgate, and the cloud answered ({status})");
                    checks.add(Grade::Ok, &host.host, detail);
                }
                Err(problem) => checks.add(if_missed, &host.host, problem),
            }
        }
    }
    if !reached {
        checks.add(Grade::Failed, "clouds", "none was reached through noopgate");
    }
    Ok(())
}

fn proxy_of_environment(checks: &mut Checks) -> Option<ParentProxy> {
    for [upper, lower] in [PROXY_VARIABLES, NO_PROXY_VARIABLES] {
        if first_set(&[upper]).zip(first_set(&[lower])).is_some_and(|(one, other)| one != other) {
            let detail = format!("differs from {lower}, which Python and curl prefer");
            checks.add(Grade::Failed, upper, detail);
        }
    }
    let Some(url) = first_set(&PROXY_VARIABLES) else {
        checks.add(Grade::Failed, "HTTPS_PROXY", "is not set, so calls go straight to the cloud");
        return None;
    };
    let proxy = ParentProxy::new(&url, &first_set(&NO_PROXY_VARIABLES).unwrap_or_default());
    proxy.map_err(|error| checks.add(Grade::Failed, "HTTPS_PROXY", error)).ok()
}

/// What must not go through a proxy. This reads the list, and connects to none of them.
fn check_exceptions(proxy: &ParentProxy, checks: &mut Checks) {
    let is_proxied = |host: &str| proxy.serves(&Destination { host: host.into(), port: 443 });
    if let Some(api) = first_set(&["KUBERNETES_SERVICE_HOST"]).filter(|api| is_proxied(api)) {
        checks.add(Grade::Failed, "NO_PROXY", format!("lacks the Kubernetes API, {api}"));
    }
    if first_set(&["HTTP_PROXY", "http_proxy"]).is_some() {
        let services = ["169.254.169.254", "169.254.170.23", "metadata.google.internal"];
        for service in services.into_iter().filter(|service| is_proxied(service)) {
            checks.add(Grade::Warning, "NO_PROXY", format!("lacks the metadata service {service}"));
        }
    }
}

/// Tries each set of roots that some client would use, and returns one that trusts the proxy.
async fn check_trust(
    probe: &Probe,
    host: &Destination,
    checks: &mut Checks,
) -> anyhow::Result<Option<Verifier>> {
    let token_host = Destination { host: TOKEN_HOST.into(), port: 443 };
    let mut trusting = None;
    for name in BUNDLE_VARIABLES.into_iter().chain([NODE_VARIABLE]) {
        let Some(file) = first_set(&[name]) else { continue };
        let verifier = match pem::read_certificates(file.as_ref()) {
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
