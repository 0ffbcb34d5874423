//! What an AWS host name says: the service, the region and, for S3, the bucket.

use smol_str::{SmolStr, SmolStrBuilder};

use crate::catalog::Catalog;
use crate::dialect::HostKind;

const DOMAINS: [&str; 5] = [
    ".amazonaws.com",
    ".amazonaws.com.cn",
    ".amazonaws.eu",
    ".api.aws",
    ".api.amazonwebservices.com.cn",
];

/// Labels that choose a route to a service, not the service.
const VARIANTS: [&str; 5] = ["api", "dualstack", "fips", "global", "us-gov"];

const TOKEN_SERVICES: [&str; 8] = [
    "cognito-identity",
    "credentialbroker",
    "eks-auth",
    "oidc",
    "portal-sso",
    "rolesanywhere",
    "signin",
    "sts",
];

const PRIVATE_SERVICES: [&str; 14] = [
    "bedrock-agentcore",
    "cognito-idp",
    "dynamodb",
    "ebs",
    "execute-api",
    "firehose",
    "glacier",
    "kinesis",
    "kinesisvideo",
    "kms",
    "s3",
    "s3vectors",
    "secretsmanager",
    "ssm",
];

/// A service with one of these words in its name carries its users' data.
const DATA_WORDS: [&str; 6] = ["data", "dataplane", "ingest", "query", "runtime", "streams"];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Endpoint<'a> {
    /// `aws/` and the service's labels. For a customer's own endpoint, no catalog knows it.
    pub entry: SmolStr,
    pub region: Option<&'a str>,
    pub bucket: Option<&'a str>,
}

impl<'a> Endpoint<'a> {
    pub fn of(host: &'a str) -> Option<Self> {
        let name = DOMAINS.iter().find_map(|domain| host.strip_suffix(domain))?;
        // A VPC endpoint is `vpce-ID.SERVICE.REGION.vpce`.
        let name = name.strip_suffix(".vpce").and_then(|n| n.split_once('.')).map_or(name, |n| n.1);
        if let Some(endpoint) = Self::of_s3(name) {
            return Some(endpoint);
        }
        let mut entry = SmolStrBuilder::new();
        let (mut separator, mut region) = ("aws/", None);
        for label in name.split('.').filter(|label| !VARIANTS.contains(label)) {
            if is_region(label) {
                region = Some(label);
                continue;
            }
            entry.push_str(std::mem::replace(&mut separator, "-"));
            entry.push_str(match label.strip_suffix("-fips").unwrap_or(label) {
                "queue" => "sqs",
                label => label,
            });
        }
        Some(Self { entry: entry.finish(), region, bucket: None })
    }

    /// `[BUCKET.]s3[-VARIANT][.dualstack][.REGION]`, where the bucket's name may hold dots.
    fn of_s3(name: &'a str) -> Option<Self> {
        let (mut rest, mut region) = (name, None);
        loop {
            let (before, label) = rest.rsplit_once('.').unwrap_or(("", rest));
            if is_region(label) {
                region = Some(label);
            } else if label != "dualstack" {
                let variant = label.strip_prefix("s3")?;
                if variant.starts_with("-control") {
                    return Some(Self { entry: "aws/s3-control".into(), region, bucket: None });
                }
                let old_region = variant.strip_prefix('-').filter(|rest| is_region(rest));
                let is_s3 = old_region.is_some()
                    || matches!(variant, "" | "-fips" | "-accelerate" | "-external-1");
                let bucket = Some(before).filter(|bucket| !bucket.is_empty());
                let region = region.or(old_region);
                return is_s3.then(|| Self { entry: "aws/s3".into(), region, bucket });
            }
            rest = before;
        }
    }

    pub fn service(&self) -> &str {
        self.entry.strip_prefix("aws/").unwrap_or_default()
    }

    pub fn kind(&self, catalog: &Catalog) -> HostKind {
        let service = self.service();
        if TOKEN_SERVICES.contains(&service) {
            HostKind::Token
        } else if !catalog.knows(&self.entry)
            || PRIVATE_SERVICES.contains(&service)
            || service.split('-').any(|word| DATA_WORDS.contains(&word))
        {
            HostKind::Private
        } else {
            HostKind::ControlPlane
        }
    }
}

/// Such as `us-east-1` or `us-gov-west-1`.
pub fn is_region(label: &str) -> bool {
    let Some((area, rest)) = label.split_once('-') else { return false };
    let Some((place, number)) = rest.rsplit_once('-') else { return false };
    let letters = |text: &str| text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    (area.len() == 2 || area == "eusc")
        && label.len() <= 20
        && letters(area)
        && letters(place)
        && number.parse::<u8>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_host_names_its_service_region_and_bucket() {
        for (host, service, region, bucket) in [
            ("ec2.us-east-1.amazonaws.com", "ec2", Some("us-east-1"), None),
            ("ec2-fips.us-gov-west-1.api.aws", "ec2", Some("us-gov-west-1"), None),
            ("iam.amazonaws.com", "iam", None, None),
            ("api.ecr.cn-north-1.amazonaws.com.cn", "ecr", Some("cn-north-1"), None),
            ("vpce-1a-b2.eks.eu-west-1.vpce.amazonaws.com", "eks", Some("eu-west-1"), None),
            ("eu-west-1.queue.amazonaws.com", "sqs", Some("eu-west-1"), None),
            ("s3.amazonaws.com", "s3", None, None),
            (
                "a.s3.b.s3.dualstack.eu-west-1.amazonaws.com",
                "s3",
                Some("eu-west-1"),
                Some("a.s3.b"),
            ),
            ("ec2.s3-eu-west-1.amazonaws.com", "s3", Some("eu-west-1"), Some("ec2")),
            (
                "111122223333.s3-control.eu-west-1.amazonaws.com",
                "s3-control",
                Some("eu-west-1"),
                None,
            ),
        ] {
            let endpoint = Endpoint::of(host).unwrap();
            assert_eq!(
                (endpoint.service(), endpoint.region, endpoint.bucket),
                (service, region, bucket)
            );
        }
    }

    #[test]
    fn only_control_planes_are_intercepted() {
        let catalog = Catalog::new(&[]).unwrap();
        let kind = |host| Endpoint::of(host).map(|endpoint| endpoint.kind(&catalog));
        for host in
            ["eks.us-east-1.amazonaws.com", "route53.amazonaws.com", "sqs.eu-west-1.api.aws"]
        {
            assert_eq!(kind(host), Some(HostKind::ControlPlane), "{host}");
        }
        for host in ["sts.amazonaws.com", "portal.sso.us-east-1.amazonaws.com"] {
            assert_eq!(kind(host), Some(HostKind::Token), "{host}");
        }
        for host in [
            "b.s3.amazonaws.com",
            "kms-fips.us-east-1.amazonaws.com",
            "secretsmanager.us-east-1.amazonaws.com",
            "runtime.sagemaker.us-east-1.amazonaws.com",
            "0a1b.gr7.us-east-1.eks.amazonaws.com",
            "111122223333.dkr.ecr.us-east-1.amazonaws.com",
            "oidc.eks.us-east-1.amazonaws.com",
            "api.execute-api.us-east-1.amazonaws.com",
        ] {
            assert_eq!(kind(host), Some(HostKind::Private), "{host}");
        }
        assert_eq!(kind("ec2.amazonaws.com.example.org"), None);
    }
}
