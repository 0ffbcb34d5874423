//! Finds the dialect and the service of a host.

use smol_str::{SmolStr, format_smolstr};

use super::{Dialect, HostKind, aws, google, rest};
use crate::catalog::{Catalog, PLAIN_SERVICES};
use crate::model::words;

/// REST is first, so that a host that a user lists is theirs.
const DIALECTS: [&dyn Dialect; 3] = [&rest::Rest, &google::Google, &aws::Aws];

/// The dialect that a host speaks. One that nobody knows is private, and plain REST if a policy
/// has it intercepted all the same.
pub fn of_host(host: &str, catalog: &Catalog) -> (&'static dyn Dialect, HostKind) {
    let claim = |dialect: &'static dyn Dialect| Some((dialect, dialect.host(host, catalog)?));
    DIALECTS.into_iter().find_map(claim).unwrap_or((&rest::Rest, HostKind::Private))
}

/// The names under which a policy may list the host's service, shortest first: `aws/s3`, or
/// `github` and `github/api`.
pub fn names_of_host(host: &str, catalog: &Catalog) -> Vec<SmolStr> {
    let service = of_host(host, catalog).0.service(host).filter(|name| catalog.knows(name));
    let provider = service.as_deref().and_then(sole_service_of).map(SmolStr::new);
    provider.into_iter().chain(service).collect()
}

/// The provider, if this is its only service.
fn sole_service_of(service: &str) -> Option<&str> {
    let is_plain = PLAIN_SERVICES.iter().any(|(name, _)| *name == service);
    service.split('/').next().filter(|_| is_plain)
}

/// What to add to `hosts.intercept` so that calls to this host are read. `None` if they are read by
/// default, or if the host hands out credentials.
pub fn intercept_entry_for_host(host: &str, catalog: &Catalog) -> Option<SmolStr> {
    let entry = || names_of_host(host, catalog).into_iter().next().unwrap_or_else(|| host.into());
    (of_host(host, catalog).1 == HostKind::Private).then(entry)
}

/// The same for a controller's API group or package, such as `s3.aws.upbound.io` or
/// `provider-upjet-github`. `None` also if its hosts are not known. For `keycloak` and `grafana`,
/// a host with another first label has to be listed itself.
pub fn intercept_entry_for_provider(name: &str, catalog: &Catalog) -> Option<SmolStr> {
    let has = |wanted: &str| words(name).any(|word| word == wanted);
    let mut plain = PLAIN_SERVICES.iter().filter_map(|(service, _)| sole_service_of(service));
    if let Some(provider) = plain.find(|provider| has(provider)) {
        return Some(provider.into());
    }
    // A group begins with its service, and a package ends in it.
    let service = name.split_once('.').map_or_else(|| name.rsplit('-').next(), |it| Some(it.0))?;
    let host = match service {
        _ if has("aws") || name.ends_with(".k8s.aws") => {
            format_smolstr!("{}.amazonaws.com", service.replace("cognitoidp", "cognito-idp"))
        }
        _ if !has("gcp") && !has("cnrm") => return None,
        "kms" => "cloudkms.googleapis.com".into(),
        _ => format_smolstr!("{service}.googleapis.com"),
    };
    intercept_entry_for_host(&host, catalog).filter(|entry| *entry != host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_tunnelled_has_an_intercept_entry() {
        let catalog = Catalog::new(&[]).unwrap();
        for (host, entry) in [
            ("assets.s3.eu-west-1.amazonaws.com", Some("aws/s3")),
            ("storage.googleapis.com", Some("gcp/storage")),
            ("api.github.com", Some("github")),
            ("dns.acme.internal", Some("dns.acme.internal")),
            ("ec2.us-east-1.amazonaws.com", None),
            ("sts.amazonaws.com", None),
        ] {
            assert_eq!(intercept_entry_for_host(host, &catalog).as_deref(), entry, "{host}");
        }
        for (provider, entry) in [
            ("kms.aws.m.upbound.io", Some("aws/kms")),
            ("s3.services.k8s.aws", Some("aws/s3")),
            ("provider-gcp-kms", Some("gcp/cloudkms")),
            ("repo.github.upbound.io", Some("github")),
            ("ec2.aws.upbound.io", None),
            ("helm.crossplane.io", None),
        ] {
            let found = intercept_entry_for_provider(provider, &catalog);
            assert_eq!(found.as_deref(), entry, "{provider}");
        }
    }
}
