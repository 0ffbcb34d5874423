//! The domains in which only a cloud assigns names.

/// By provider. Each of these services can be reached through a private endpoint.
const DOMAINS: [(&str, &str); 5] = [
    (
        "aws",
        "amazonaws.com amazonaws.com.cn amazonaws.eu amazonwebservices.com.cn api.aws on.aws \
         aws.amazon.com",
    ),
    (
        "gcp",
        "googleapis.com accounts.google.com gcr.io pkg.dev run.app cloudfunctions.net gke.goog",
    ),
    (
        "azure",
        "azure.com azure.net azure.us azure.cn windows.net usgovcloudapi.net chinacloudapi.cn \
         microsoftonline.com microsoftonline.us azurecr.io azurecr.us azurecr.cn azmk8s.io \
         azconfig.io azure-api.net azure-automation.net azure-devices.net azurecontainerapps.io \
         azuredatabricks.net azuresynapse.net azurewebsites.net azureml.ms",
    ),
    ("digitalocean", "digitalocean.com digitaloceanspaces.com ondigitalocean.com"),
    ("hetzner", "hetzner.cloud hetzner.com your-objectstorage.com"),
];

/// A name with one of these labels is that of a customer's own machine or load balancer.
const CUSTOMERS_LABELS: [&str; 4] = ["compute", "compute-1", "elb", "cloudapp"];

/// The provider that runs the service at this host.
pub fn provider_of(host: &str) -> Option<&'static str> {
    let is_within = |domain: &str| {
        host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    let (provider, _) = DOMAINS.iter().find(|(_, domains)| domains.split(' ').any(is_within))?;
    // Google's own services have such labels, and so may the name of a bucket.
    let is_customers = *provider != "gcp"
        && !host.split('.').any(|label| label == "s3")
        && host.split('.').skip(1).any(|label| CUSTOMERS_LABELS.contains(&label));
    (!is_customers).then_some(provider)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clouds_services_are_told_from_its_customers_machines() {
        for (provider, hosts) in [
            (
                Some("aws"),
                "b.s3.eu-west-1.amazonaws.com kms.us-east-1.api.aws ssm.cn-north-1.amazonaws.com.cn",
            ),
            (
                Some("aws"),
                "my.compute.s3.amazonaws.com bucket.vpce-1a.s3.us-east-1.vpce.amazonaws.com",
            ),
            (Some("gcp"), "storage.googleapis.com compute.googleapis.com europe-docker.pkg.dev"),
            (Some("azure"), "v.vault.azure.net compute.blob.core.windows.net r.azurecr.io"),
            (
                None,
                "internal-a-1.eu-west-1.elb.amazonaws.com ec2-192-0-2-1.compute-1.amazonaws.com",
            ),
            (None, "vm.westeurope.cloudapp.azure.com notamazonaws.com azure.com.example.org"),
        ] {
            for host in hosts.split(' ') {
                assert_eq!(provider_of(host), provider, "{host}");
            }
        }
    }
}
