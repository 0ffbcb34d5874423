//! Each cloud's calls about pools and machines, as its API reference gives them.

use bytes::Bytes;
use http::{Request, Response};
use serde_json::{Value, json};

use crate::support::{Reply, Rig, answer, ok, request, with_header};

pub const GKE: &str = "https://container.googleapis.com/v1/projects/p/locations/r/clusters/prod";
pub const COMPUTE: &str = "https://compute.googleapis.com/compute/v1/projects/p/zones";
pub const EKS: &str = "https://eks.eu-west-1.amazonaws.com/clusters/prod/node-groups";
pub const AKS: &str = "https://management.azure.com/subscriptions/s/resourceGroups/g/providers/\
                       Microsoft.ContainerService/managedClusters/prod/agentPools";
pub const DROPLETS: &str = "https://api.digitalocean.com/v2/droplets";
const SERVERS: &str = "https://api.hetzner.cloud/v1/servers";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pools {
    Gke,
    Eks,
    Aks,
}

pub const ALL_POOLS: [Pools; 3] = [Pools::Gke, Pools::Eks, Pools::Aks];

#[derive(Clone, Copy)]
pub enum Status {
    Starting,
    Running,
    Upgrading,
    Failed,
}

#[derive(Clone, Copy)]
pub struct Pool {
    pub status: Status,
    pub nodes: u64,
    /// 2 or 8.
    pub vcpus: u64,
    pub minor: u64,
}

pub fn running(nodes: u64) -> Pool {
    Pool { status: Status::Running, nodes, vcpus: 2, minor: 33 }
}

pub fn signed(service: &str, request: Request<Bytes>) -> Request<Bytes> {
    let credential = format!("AKIARTX3GSDSQAAAAAAA/20270101/eu-west-1/{service}/aws4_request");
    let header =
        format!("AWS4-HMAC-SHA256 Credential={credential}, SignedHeaders=host, Signature=0");
    with_header(request, "authorization", &header)
}

impl Pools {
    pub fn request(self, method: &str, path: &str, body: impl ToString) -> Request<Bytes> {
        match self {
            Self::Gke => request(&format!("{method} {GKE}/nodePools{path}"), body),
            Self::Eks => signed("eks", request(&format!("{method} {EKS}{path}"), body)),
            Self::Aks => request(&format!("{method} {AKS}{path}?api-version=2025-05-01"), body),
        }
    }

    pub fn accepted(self) -> Response<Bytes> {
        ok(match self {
            Self::Gke => json!({"name": "operation-1", "status": "RUNNING"}),
            Self::Eks => json!({"update": {"id": "1", "status": "InProgress"}}),
            Self::Aks => json!({"properties": {"provisioningState": "Updating"}}),
        })
    }

    pub fn body(self, name: &str, Pool { status, nodes, vcpus, minor }: Pool) -> Value {
        let word = |words: [&'static str; 4]| words[status as usize];
        match self {
            Self::Gke => json!({
                "name": name, "initialNodeCount": nodes, "locations": ["r-a"],
                "status": word(["PROVISIONING", "RUNNING", "RECONCILING", "ERROR"]),
                "version": format!("1.{minor}.1-gke.100"),
                "config": {"machineType": format!("n2-standard-{vcpus}"), "imageType": "COS_CONTAINERD"},
            }),
            Self::Eks => json!({"nodegroup": {
                "nodegroupName": name, "clusterName": "prod", "version": format!("1.{minor}"),
                "status": word(["CREATING", "ACTIVE", "UPDATING", "CREATE_FAILED"]),
                "scalingConfig": {"minSize": 0, "maxSize": 20, "desiredSize": nodes},
                "instanceTypes": [if vcpus == 2 { "m5.large" } else { "m5.2xlarge" }],
            }}),
            Self::Aks => json!({"name": name, "properties": {
                "count": nodes, "vmSize": format!("Standard_D{vcpus}s_v5"),
                "provisioningState": word(["Creating", "Succeeded", "Upgrading", "Failed"]),
                "orchestratorVersion": format!("1.{minor}.1"), "powerState": {"code": "Running"},
            }}),
        }
    }

    pub async fn read(self, rig: &Rig, name: &str, pool: Pool) {
        self.show(rig, name, self.body(name, pool)).await;
    }

    pub async fn show(self, rig: &Rig, name: &str, body: Value) {
        rig.exchange(self.request("GET", &format!("/{name}"), ""), ok(body)).await;
    }

    pub async fn miss(self, rig: &Rig, name: &str) {
        let error = match self {
            Self::Gke => json!({"error": {"code": 404, "status": "NOT_FOUND"}}),
            Self::Eks => json!({"__type": "ResourceNotFoundException"}),
            Self::Aks => json!({"error": {"code": "NotFound"}}),
        };
        rig.exchange(self.request("GET", &format!("/{name}"), ""), answer(404, error)).await;
    }

    pub fn creation(self, name: &str) -> Request<Bytes> {
        match self {
            Self::Gke => self.request("POST", "", json!({"nodePool": {"name": name}})),
            Self::Eks => self.request("POST", "", json!({"nodegroupName": name})),
            Self::Aks => self.request("PUT", &format!("/{name}"), json!({"properties": {}})),
        }
    }

    /// Creates the pool, and reads it.
    pub async fn create(self, rig: &Rig, name: &str, pool: Pool) {
        crate::assert_forwarded(&rig.exchange(self.creation(name), self.accepted()).await);
        self.read(rig, name, pool).await;
    }

    pub fn deletion(self, name: &str) -> Request<Bytes> {
        self.request("DELETE", &format!("/{name}"), "")
    }

    pub async fn delete(self, rig: &Rig, name: &str) -> Reply {
        rig.exchange(self.deletion(name), self.accepted()).await
    }

    pub fn upgrading(self, name: &str, minor: u64) -> Request<Bytes> {
        let (path, version) = (format!("/{name}"), format!("1.{minor}"));
        match self {
            Self::Gke => {
                let body =
                    json!({"nodeVersion": version + ".1-gke.100", "imageType": "cos_containerd"});
                self.request("PUT", &path, body)
            }
            Self::Eks => {
                self.request("POST", &(path + "/update-version"), json!({"version": version}))
            }
            Self::Aks => self.request("PUT", &path, self.body(name, Pool { minor, ..running(3) })),
        }
    }

    pub async fn upgrade(self, rig: &Rig, name: &str, minor: u64) -> Reply {
        rig.exchange(self.upgrading(name, minor), self.accepted()).await
    }

    pub async fn scale(self, rig: &Rig, name: &str, nodes: u64) -> Reply {
        let request = match self {
            // Go leaves out a zero.
            Self::Gke if nodes == 0 => self.request("POST", &format!("/{name}:setSize"), "{}"),
            Self::Gke => {
                self.request("POST", &format!("/{name}:setSize"), json!({"nodeCount": nodes}))
            }
            Self::Eks => {
                let body = json!({"scalingConfig": {"desiredSize": nodes}});
                self.request("POST", &format!("/{name}/update-config"), body)
            }
            Self::Aks => self.request("PUT", &format!("/{name}"), self.body(name, running(nodes))),
        };
        rig.exchange(request, self.accepted()).await
    }

    /// A gate that has seen a pool `old` of ten nodes, and then a pool `new` being made.
    pub async fn replacing(self, policy: &str, new: Pool) -> Rig {
        let rig = Rig::new(policy).await;
        self.read(&rig, "old", running(10)).await;
        self.create(&rig, "new", new).await;
        rig
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Machines {
    Ec2,
    Compute,
    DigitalOcean,
    Hetzner,
}

pub const ALL_MACHINES: [Machines; 4] =
    [Machines::Ec2, Machines::Compute, Machines::DigitalOcean, Machines::Hetzner];

#[derive(Clone, Copy)]
pub struct Machine {
    pub number: u32,
    /// Its name is this and its number.
    pub prefix: &'static str,
    /// By the cloud's usual tag.
    pub cluster: Option<&'static str>,
    pub off: bool,
}

pub fn node(number: u32) -> Machine {
    Machine { number, prefix: "node", cluster: Some("prod"), off: false }
}

pub fn query(service: &str, form: &str) -> Request<Bytes> {
    let request = request(&format!("POST https://{service}.eu-west-1.amazonaws.com/"), form);
    signed(service, with_header(request, "content-type", "application/x-www-form-urlencoded"))
}

pub fn xml(body: &str) -> Response<Bytes> {
    let response = Response::builder().header("content-type", "text/xml");
    response.body(body.to_owned().into()).unwrap()
}

impl Machines {
    pub async fn list(self, rig: &Rig, machines: impl IntoIterator<Item = Machine>) {
        let items: Vec<_> = machines.into_iter().map(|machine| self.item(machine)).collect();
        let listed = |url: &str, key: &str| {
            (
                request(&format!("GET {url}"), ""),
                ok(format!(r#"{{"{key}":[{}]}}"#, items.join(","))),
            )
        };
        let (request, answer) = match self {
            Self::Ec2 => (
                query("ec2", "Action=DescribeInstances&Version=2016-11-15"),
                xml(&format!(
                    "<DescribeInstancesResponse><reservationSet><item><instancesSet>{}\
                     </instancesSet></item></reservationSet></DescribeInstancesResponse>",
                    items.concat()
                )),
            ),
            Self::Compute => listed(&format!("{COMPUTE}/r-a/instances"), "items"),
            Self::DigitalOcean => listed(DROPLETS, "droplets"),
            Self::Hetzner => listed(SERVERS, "servers"),
        };
        rig.exchange(request, answer).await;
    }

    fn item(self, Machine { number, prefix, cluster, off }: Machine) -> String {
        let name = format!("{prefix}-{number}");
        let status = |on, stopped| if off { stopped } else { on };
        let item = match self {
            Self::Ec2 => {
                let tag = |key: &str, value: &str| {
                    format!("<item><key>{key}</key><value>{value}</value></item>")
                };
                let cluster =
                    cluster.map(|it| tag(&format!("kubernetes.io/cluster/{it}"), "owned"));
                return format!(
                    "<item><instanceId>i-{number}</instanceId><instanceState><name>{}</name>\
                     </instanceState><tagSet>{}{}{}</tagSet></item>",
                    status("running", "stopped"),
                    tag("Name", &name),
                    tag("join-token", "s3cret"),
                    cluster.unwrap_or_default(),
                );
            }
            Self::Compute => json!({
                "name": name, "status": status("RUNNING", "TERMINATED"), "zone": format!("{COMPUTE}/r-a"),
                "labels": {"goog-k8s-cluster-name": cluster, "join-token": "s3cret"},
            }),
            Self::DigitalOcean => {
                let cluster = cluster.map(|it| format!("cluster:{it}"));
                let tags = Vec::from_iter(cluster.into_iter().chain([prefix.into()]));
                json!({"id": number, "name": name, "status": status("active", "off"), "tags": tags})
            }
            Self::Hetzner => json!({
                "id": number, "name": name, "status": status("running", "off"),
                "labels": {"cluster": cluster, "join-token": "s3cret"},
            }),
        };
        item.to_string()
    }

    pub fn deletion(self, Machine { number, prefix, .. }: Machine) -> Request<Bytes> {
        let delete = |url: String| request(&format!("DELETE {url}"), "");
        match self {
            Self::Ec2 => query(
                "ec2",
                &format!("Action=TerminateInstances&Version=2016-11-15&InstanceId.1=i-{number}"),
            ),
            Self::Compute => delete(format!("{COMPUTE}/r-a/instances/{prefix}-{number}")),
            Self::DigitalOcean => delete(format!("{DROPLETS}/{number}")),
            Self::Hetzner => delete(format!("{SERVERS}/{number}")),
        }
    }

    pub fn accepted(self) -> Response<Bytes> {
        match self {
            Self::Ec2 => xml("<TerminateInstancesResponse/>"),
            Self::Compute => {
                ok(json!({"kind": "compute#operation", "name": "o", "status": "RUNNING"}))
            }
            Self::DigitalOcean => answer(204, ""),
            Self::Hetzner => ok(json!({"action": {"id": 1, "status": "running"}})),
        }
    }

    pub async fn delete(self, rig: &Rig, machine: Machine) -> Reply {
        rig.exchange(self.deletion(machine), self.accepted()).await
    }

    /// A gate that has seen this many running machines of the cluster `prod`, numbered from 1.
    pub async fn running(self, policy: &str, count: u32) -> Rig {
        let rig = Rig::new(policy).await;
        self.list(&rig, (1..=count).map(node)).await;
        rig
    }
}
