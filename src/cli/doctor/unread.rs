//! Says which services pass through noopgate unread.

use super::checks::{Checks, Grade};
use crate::proxy::Routes;

/// A service's name and one of its hosts.
type Service = (&'static str, &'static str);

/// For one API host of each cloud, the services that controllers often use beside it.
const SERVICES: [(&str, &str, &[Service]); 3] = [
    (
        "ec2.us-east-1.amazonaws.com",
        "AWS",
        &[
            ("S3", "s3.us-east-1.amazonaws.com"),
            ("DynamoDB", "dynamodb.us-east-1.amazonaws.com"),
            ("KMS", "kms.us-east-1.amazonaws.com"),
            ("Secrets Manager", "secretsmanager.us-east-1.amazonaws.com"),
            ("SSM", "ssm.us-east-1.amazonaws.com"),
            ("Cognito", "cognito-idp.us-east-1.amazonaws.com"),
            ("Kinesis", "kinesis.us-east-1.amazonaws.com"),
            ("IAM", "iam.amazonaws.com"),
            ("EKS", "eks.us-east-1.amazonaws.com"),
            ("RDS", "rds.us-east-1.amazonaws.com"),
        ],
    ),
    (
        "container.googleapis.com",
        "Google Cloud",
        &[
            ("Cloud Storage", "storage.googleapis.com"),
            ("BigQuery", "bigquery.googleapis.com"),
            ("Cloud KMS", "cloudkms.googleapis.com"),
            ("Secret Manager", "secretmanager.googleapis.com"),
            ("Logging", "logging.googleapis.com"),
            ("Compute Engine", "compute.googleapis.com"),
            ("Cloud SQL", "sqladmin.googleapis.com"),
        ],
    ),
    (
        "management.azure.com",
        "Azure",
        &[
            ("Key Vault's contents", "example.vault.azure.net"),
            ("Storage's contents", "example.blob.core.windows.net"),
            ("Microsoft Graph", "graph.microsoft.com"),
        ],
    ),
];

pub fn hosts() -> impl Iterator<Item = &'static str> {
    SERVICES.iter().flat_map(|(_, _, services)| services.iter().map(|(_, host)| *host))
}

/// `inspected` are the API hosts that were reached and read.
pub fn report(routes: &Routes, inspected: &[&str], checks: &mut Checks) {
    const ADVICE: &str = "To have one read, list its host under hosts.intercept in the policy";
    for (_, cloud, services) in SERVICES.iter().filter(|(host, ..)| inspected.contains(host)) {
        let unread = services.iter().filter(|(_, host)| routes.would_tunnel.contains(*host));
        let names = Vec::from_iter(unread.map(|(name, _)| *name)).join(", ");
        if !names.is_empty() {
            checks.add(Grade::Warning, cloud, format!("these pass unread: {names}. {ADVICE}"));
        }
    }
    if !routes.tunnelled.is_empty() {
        let hosts = Vec::from_iter(routes.tunnelled.iter().map(|host| host.as_str())).join(", ");
        let detail = format!("has lately called these hosts unread: {hosts}. {ADVICE}");
        checks.add(Grade::Warning, "this client", detail);
    }
}
