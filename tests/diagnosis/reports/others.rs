//! Reports about Azure, Google Cloud and smaller APIs.

use noopgate::model::IncidentKind::{FailingLoop, Fight, NoopLoop};
use serde_json::json;

use super::Expected::{Named, NoField, Suspected};
use super::check;
use crate::support::{answer, ok, request};

fn azure(method: &str, path: &str) -> String {
    let group = "https://management.azure.com/subscriptions/s/resourceGroups/g";
    format!("{method} {group}/providers/{path}?api-version=2024-01-01")
}

/// hashicorp/terraform-provider-azurerm 30649
#[tokio::test(start_paused = true)]
async fn azure_accepts_an_extension_and_leaves_it_off() {
    let path = "Microsoft.Security/pricings/VirtualMachines";
    let pricing = |plan, enabled| json!({"properties": {"subPlan": plan, "extensions": [{"name": "Scan", "isEnabled": enabled}]}});
    let field = "properties.extensions[Scan].isEnabled";
    check("Terraform/1.12", NoopLoop, Named(field), |pass| {
        let mut state = pricing("P1", "False");
        state["properties"]["freeTrialRemainingTime"] = json!("PT0S");
        let read = (request(&azure("GET", path), ""), ok(&state));
        let write = request(&azure("PUT", path), pricing(pass.pick("P1", "P2"), "True"));
        vec![read.clone(), (write, ok(&state)), read]
    })
    .await;
}

/// Azure/azure-service-operator 2644
#[tokio::test(start_paused = true)]
async fn a_put_is_retried_while_the_cluster_is_busy() {
    check("aso-controller/v2", FailingLoop, NoField, |pass| {
        let body = json!({"location": "eastus", "properties": {"dnsPrefix": pass.pick("a", "b")}});
        let busy =
            json!({"code": "OperationNotAllowed", "message": "Another operation is in progress."});
        let put = request(&azure("PUT", "Microsoft.ContainerService/managedClusters/c"), body);
        vec![(put, answer(409, busy))]
    })
    .await;
}

/// crossplane-contrib/provider-gcp 361
#[tokio::test(start_paused = true)]
async fn gke_returns_an_image_type_in_capitals() {
    let url =
        "https://container.googleapis.com/v1beta1/projects/p/locations/l/clusters/c/nodePools/web";
    let pool = json!({
        "name": "web", "status": "RUNNING", "version": "1.30.5-gke.100", "locations": ["l-a"],
        "config": {"imageType": "UBUNTU_CONTAINERD", "diskSizeGb": 50, "machineType": "e2-small"},
    });
    check("google-api-go-client/0.5", NoopLoop, Named("config.imageType"), |pass| {
        let image = pass.pick("ubuntu_containerd", "cos_containerd");
        let update =
            json!({"imageType": image, "locations": ["l-a"], "nodeVersion": pool["version"]});
        let read = (request(&format!("GET {url}"), ""), ok(&pool));
        let started = json!({"name": format!("operation-{}", pass.number), "status": "RUNNING"});
        vec![read.clone(), read, (request(&format!("PUT {url}"), update), ok(started))]
    })
    .await;
}

/// GoogleCloudPlatform/k8s-config-connector 436
#[tokio::test(start_paused = true)]
async fn compute_drops_an_enum_value_that_it_does_not_know() {
    let url = "https://compute.googleapis.com/compute/beta/projects/p/global/healthChecks/up";
    let field = "httpHealthCheck.portSpecification";
    check("kcc/1.128.0", NoopLoop, Named(field), |pass| {
        let state = json!({"name": "up", "type": "HTTP", "httpHealthCheck": {"port": 80}});
        let mut sent = state.clone();
        sent["httpHealthCheck"] = json!({"port": pass.pick(80, 81), "portSpecification": "USE_ANY"});
        let done = json!({"kind": "compute#operation", "name": format!("operation-{}", pass.number), "status": "DONE"});
        let read = (request(&format!("GET {url}"), ""), ok(state));
        vec![read.clone(), (request(&format!("PUT {url}"), sent), ok(done)), read]
    })
    .await;
}

/// crossplane-contrib/provider-keycloak 458
#[tokio::test(start_paused = true)]
async fn lists_are_written_as_names_and_read_elsewhere_as_ids() {
    let base = "https://sso.acme.test/admin/realms/r/clients/c/authz/resource-server";
    check("Terraform Plugin SDK/2", NoopLoop, Suspected("policies"), |pass| {
        let get = |path: &str, body| (request(&format!("GET {base}/{path}"), ""), ok(body));
        let sent = json!({
            "name": "exchange", "description": "", "type": "resource", "logic": "POSITIVE",
            "decisionStrategy": pass.pick("UNANIMOUS", "AFFIRMATIVE"), "policies": ["partners"],
        });
        vec![
            get("permission/1", json!({"id": "1", "name": "exchange"})),
            get("policy/1/associatedPolicies", json!([{"id": "7", "name": "partners"}])),
            (request(&format!("PUT {base}/permission/resource/1"), sent), answer(201, "")),
        ]
    })
    .await;
}

/// crossplane-contrib/provider-terraform 59
#[tokio::test(start_paused = true)]
async fn a_deploy_key_is_replaced_on_every_pass() {
    let keys = "https://git.acme.test/api/v4/projects/1/deploy_keys";
    check("Terraform/1.1", Fight, Suspected("key"), |pass| {
        let stored = |id| json!({"id": id, "title": "ci", "key": "ssh-ed25519 AAAA Bot"});
        let sent = json!({"title": pass.pick("ci", "cd"), "key": "ssh-ed25519 AAAA ci@host"});
        vec![
            (request(&format!("GET {keys}/{}", pass.number), ""), ok(stored(pass.number))),
            (request(&format!("DELETE {keys}/{}", pass.number), ""), answer(204, "")),
            (request(&format!("POST {keys}"), sent), answer(201, stored(pass.number + 1))),
        ]
    })
    .await;
}
