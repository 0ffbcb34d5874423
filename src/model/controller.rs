//! The program behind a call, so that a fix can be worded in its terms.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Controller {
    Crossplane,
    Pulumi,
    ConfigConnector,
    Ack,
    AzureServiceOperator,
    ClusterApi,
    Rancher,
    Gardener,
    ExternalDns,
    AwsLoadBalancerController,
    Terraform,
    #[default]
    Unknown,
}

/// Text in a `User-Agent` or in a client's name. Terraform is last, since others embed it.
const MARKS: [(&str, Controller); 22] = [
    ("crossplane", Controller::Crossplane),
    ("upjet", Controller::Crossplane),
    ("upbound-provider", Controller::Crossplane),
    ("pulumi", Controller::Pulumi),
    ("kcc/", Controller::ConfigConnector),
    ("config-connector", Controller::ConfigConnector),
    ("aws-controllers-k8s", Controller::Ack),
    ("aso-controller", Controller::AzureServiceOperator),
    ("azure-service-operator", Controller::AzureServiceOperator),
    ("azureserviceoperator", Controller::AzureServiceOperator),
    ("cluster-api", Controller::ClusterApi),
    ("cluster.x-k8s.io", Controller::ClusterApi),
    ("rancher", Controller::Rancher),
    ("docker-machine", Controller::Rancher),
    ("gardener", Controller::Gardener),
    ("machine-controller-manager", Controller::Gardener),
    ("externaldns", Controller::ExternalDns),
    ("external-dns", Controller::ExternalDns),
    ("elbv2.k8s.aws", Controller::AwsLoadBalancerController),
    ("aws-load-balancer-controller", Controller::AwsLoadBalancerController),
    ("terraform", Controller::Terraform),
    ("opentofu", Controller::Terraform),
];

/// How the usual names of the controllers' deployments begin.
const FIRST_WORDS: [(&str, Controller); 10] = [
    ("provider", Controller::Crossplane),
    ("cnrm", Controller::ConfigConnector),
    ("kcc", Controller::ConfigConnector),
    ("ack", Controller::Ack),
    ("aso", Controller::AzureServiceOperator),
    ("capi", Controller::ClusterApi),
    ("capa", Controller::ClusterApi),
    ("capg", Controller::ClusterApi),
    ("capz", Controller::ClusterApi),
    ("tofu", Controller::Terraform),
];

impl Controller {
    pub fn from_user_agent(agent: &str) -> Self {
        let agent = agent.to_ascii_lowercase();
        MARKS.iter().find(|(mark, _)| agent.contains(mark)).map_or(Self::Unknown, |found| found.1)
    }

    /// From the proxy user name.
    pub fn from_client_name(name: &str) -> Self {
        let first = name.split(['-', '_', '.']).next().unwrap_or(name);
        let usual = FIRST_WORDS.iter().find(|(word, _)| word.eq_ignore_ascii_case(first));
        Self::from_user_agent(name).or(usual.map_or(Self::Unknown, |found| found.1))
    }

    /// Takes weaker evidence where this says nothing. Terraform gives way too, since some
    /// controllers embed its providers and add no mark of their own.
    pub fn or(self, weaker: Self) -> Self {
        match (self, weaker) {
            (_, Self::Unknown) => self,
            (Self::Unknown | Self::Terraform, _) => weaker,
            _ => self,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Controller::{self, *};

    #[test]
    fn the_agent_names_the_controller_and_else_the_user_name_does() {
        let embedded = "Terraform/1.5.5 Terraform-Plugin-SDK/2.33.0 terraform-provider-google/dev";
        for (agent, name, expected) in [
            (&*format!("{embedded} upbound-provider-gcp/v2.0.0"), "10.0.0.7", Crossplane),
            ("HashiCorp Terraform/ crossplane-provider-upjet-azure/v2.0.0", "", Crossplane),
            ("aws-sdk-go-v2/1.36.3 crossplane-provider-aws/v0.54.0", "ack-iam", Crossplane),
            ("google-api-go-client/0.5", "provider-gcp", Crossplane),
            (embedded, "provider-keycloak", Crossplane),
            (
                "crossplane-kubernetes-provider/v0.0.0 (linux/amd64) kubernetes/$Format",
                "",
                Crossplane,
            ),
            (&format!("{embedded} kcc/1.130.0"), "", ConfigConnector),
            ("aws-sdk-go-v2/1.36.3 aws-controllers-k8s/iam.services.k8s.aws-1.4.0", "", Ack),
            ("aso-controller/v2.13.0 azsdk-go-generic/v2.13.0", "", AzureServiceOperator),
            ("aws.cluster.x-k8s.io/v2.8.1", "", ClusterApi),
            ("aws-sdk-go/1.55.5", "capa-controller-manager", ClusterApi),
            ("docker-machine/v0.15.0-rancher126 godo/1.99.0", "", Rancher),
            ("Gardener Extension for GCP provider", "", Gardener),
            ("ExternalDNS/v0.18.0", "", ExternalDns),
            ("aws-sdk-go-v2/1.36.3 api/route53#1.51.1", "external-dns", ExternalDns),
            ("aws-sdk-go-v2/1.36.3 elbv2.k8s.aws/v2.13.0", "", AwsLoadBalancerController),
            (embedded, "terraform-provider-tests", Terraform),
            (embedded, "backup", Terraform),
            ("google-api-go-client/0.5", "capacity-planner", Unknown),
        ] {
            let found = Controller::from_user_agent(agent).or(Controller::from_client_name(name));
            assert_eq!(found, expected, "{agent} as {name}");
        }
    }
}
