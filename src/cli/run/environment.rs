//! The variables that send a command's calls through the proxy and make it trust the CA.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::cli::serve::{self, Roots, Server};
use crate::model::Client;
use crate::proxy::tls::pem;

/// Each of these replaces its client's roots, so it must name the public ones too.
pub const BUNDLE_VARIABLES: [&str; 7] = [
    "SSL_CERT_FILE",
    "AWS_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
];
pub const NODE_VARIABLE: &str = "NODE_EXTRA_CA_CERTS";
pub const PROXY_VARIABLES: [&str; 2] = ["HTTPS_PROXY", "https_proxy"];
pub const NO_PROXY_VARIABLES: [&str; 2] = ["NO_PROXY", "no_proxy"];

/// One control-plane host of each cloud.
pub const CLOUD_HOSTS: [&str; 5] = [
    "container.googleapis.com",
    "ec2.us-east-1.amazonaws.com",
    "management.azure.com",
    "api.digitalocean.com",
    "api.hetzner.cloud",
];

/// What a process must reach by itself: this machine, and the services that know it by its address.
const DIRECT: &str = "localhost,127.0.0.1,::1,169.254.169.254,169.254.170.2,169.254.170.23,\
                      metadata.google.internal,.svc,.cluster.local";

/// The first of these variables that is set to something.
pub fn first_set(names: &[&str]) -> Option<String> {
    names.iter().filter_map(|name| std::env::var(name).ok()).find(|value| !value.is_empty())
}

/// The proxy and the roots that the command would have used become noopgate's own way out.
pub fn inherit(args: &mut serve::Args) {
    let upstream = &mut args.upstream;
    if upstream.upstream_proxy.is_none() {
        upstream.upstream_proxy = first_set(&PROXY_VARIABLES);
        upstream.upstream_no_proxy.extend(first_set(&NO_PROXY_VARIABLES));
    }
    let names = BUNDLE_VARIABLES.iter().chain([&NODE_VARIABLE]);
    for file in names.filter_map(std::env::var_os).map(PathBuf::from) {
        if !upstream.upstream_ca.contains(&file) && pem::read_certificates(&file).is_ok() {
            upstream.upstream_ca.push(file);
        }
    }
}

pub fn of(server: &Server, password: &str) -> Vec<(&'static str, OsString)> {
    let roots = Roots::of(&server.state);
    // The user name is the address, which is what a client without one is called.
    let proxy = server.proxy_url.replacen("://", &format!("://127.0.0.1:{password}@"), 1);
    let direct = no_proxy(server);
    let mut variables = vec![
        ("SSL_CERT_DIR", roots.folder.into()),
        ("NODE_USE_ENV_PROXY", "1".into()),
        ("NOOPGATE_SERVER", server.admin_url.clone().into()),
        ("NOOPGATE_STATE_DIR", server.state.path().into()),
    ];
    let mut set = |names: &[&'static str], value: OsString| {
        variables.extend(names.iter().map(|name| (*name, value.clone())));
    };
    set(&BUNDLE_VARIABLES, roots.bundle.clone().into());
    set(&[NODE_VARIABLE], roots.bundle.into());
    set(&PROXY_VARIABLES, proxy.clone().into());
    set(&NO_PROXY_VARIABLES, direct.clone().into());
    // gRPC's C core prefers these.
    set(&["grpc_proxy"], proxy.into());
    set(&["no_grpc_proxy"], direct.into());
    variables
}

/// Keeps the user's exceptions, but none that would take a cloud's calls past the proxy.
fn no_proxy(server: &Server) -> String {
    let anyone = Client { name: "".into(), signed_in: false };
    let hides_cloud = |entry: &str| {
        let domain = entry.trim_start_matches(['*', '.']).to_ascii_lowercase();
        let domain = domain.split(':').next().unwrap_or_default();
        CLOUD_HOSTS.iter().any(|host| host.ends_with(domain))
            || [domain, &format!("ec2.{domain}")]
                .iter()
                .any(|host| server.gate.intercepts(&anyone, host))
    };
    let inherited = first_set(&NO_PROXY_VARIABLES).unwrap_or_default();
    let cluster = first_set(&["KUBERNETES_SERVICE_HOST"]);
    let mut entries: Vec<_> = DIRECT.split(',').chain(cluster.as_deref()).collect();
    for entry in inherited.split(',').map(str::trim) {
        if !entries.contains(&entry) && !hides_cloud(entry) {
            entries.push(entry);
        }
    }
    entries.join(",")
}
