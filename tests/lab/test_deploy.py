"""The Helm chart and the Crossplane configs: what they render, and that it runs."""

import json
import re
import shlex
import socket
from collections.abc import Callable, Iterator, Mapping
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pytest
import requests
import yaml

from rig.authority import Authority
from rig.cloud import Cloud, Handler, Response
from rig.kubernetes import Kubernetes
from rig.programs import BINARY, PROJECT, Daemon, eventually, listens, run
from rig.stand_ins import install_kind
from rig.valkey import Valkey

CHART = PROJECT / "deploy/helm/noopgate"
CLUSTERS = "https://container.googleapis.com/v1/projects/p/locations/l/clusters"

Manifest = dict[str, Any]
Files = Mapping[str, str]

EVERYTHING: Manifest = {
    "replicas": 3,
    "policy": {
        "extends": "base.yaml",
        "loops": {"probe": False},
        "access": {"clients": {"ack": {"password_file": "/etc/noopgate/clients/ack"}}},
    },
    "policyFiles": {"base.yaml": "extends: production\n"},
    "ca": {"certManager": {"enabled": True}},
    "keys": {"secretName": "keys"},
    "store": {"secretName": "store"},
    "clientPasswords": {"secretName": "clients"},
    "tls": {"adminSecretName": "admin-tls"},
    "webhook": {"enabled": True, "clientCaConfigMapName": "lab", "sources": ["10.0.0.0/28"]},
    "nodeWatch": {"enabled": True},
    "owners": {"apiGroups": ["container.gcp.upbound.io"], "postEvents": True},
    "networkPolicy": {"egress": [{"ports": [{"port": 443}]}]},
    "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
    "prometheusRule": {"enabled": True},
    "nodeSelector": {"pool": "system"},
    "podLabels": {"team": "platform"},
}


def template(helm: Path, values: Manifest, check: bool = True) -> str:
    command = [str(helm), "template", "noopgate", str(CHART), "--namespace=noopgate", "--values=-"]
    done = run(command, stdin=json.dumps(values), check=check)
    return done.stdout if done.returncode == 0 else done.stderr


def by_kind(text: str) -> dict[str, Manifest]:
    return {manifest["kind"]: manifest for manifest in yaml.safe_load_all(text) if manifest}


@pytest.fixture(scope="module")
def cluster(kubernetes: Kubernetes) -> Kubernetes:
    """With namespaces that warn of any pod below the `restricted` security standard."""
    for kind in ["Certificate", "Issuer"]:
        install_kind(kubernetes, "cert-manager.io", kind, ["v1"])
    for kind in ["ServiceMonitor", "PrometheusRule"]:
        install_kind(kubernetes, "monitoring.coreos.com", kind, ["v1"])
    install_kind(kubernetes, "pkg.crossplane.io", "DeploymentRuntimeConfig", ["v1beta1"], "Cluster")
    for name in ["noopgate", "crossplane-system"]:
        kubernetes.kubectl("create", "namespace", name)
        kubernetes.kubectl("label", "namespace", name, "pod-security.kubernetes.io/warn=restricted")
    return kubernetes


class Pod(Daemon):
    """Runs a container's own arguments and variables, on a read-only root with its mounts."""

    def __init__(
        self, root: Path, spec: Manifest, objects: Mapping[str, Files], env: Mapping[str, str]
    ) -> None:
        self.root = root
        container = (spec.get("initContainers") or spec["containers"])[0]
        volumes = {volume["name"]: volume for volume in spec["volumes"]}
        steps = [f"mount --bind {shlex.quote(str(root))} {shlex.quote(str(root))}"]
        steps.append(f"cd {shlex.quote(str(root))}")
        for mount in container["volumeMounts"]:
            volume, folder = volumes[mount["name"]], mount["mountPath"].lstrip("/")
            source = volume.get("secret", volume.get("configMap"))
            self.write(
                folder, objects[source.get("secretName", source.get("name"))] if source else {}
            )
            if not mount.get("readOnly"):
                steps.append(f"mount --bind {folder} {folder}")
        for folder in ["usr", "lib", "lib64", "dev", "proc", "etc/ssl"]:
            if Path("/", folder).exists():
                self.write(folder, {})
                steps.append(f"mount --rbind /{folder} {folder}")
        self.write(".", {"noopgate": ""})
        steps.append(f"mount --bind {shlex.quote(str(BINARY))} noopgate")
        steps += ["mount -o remount,bind,ro .", 'exec chroot . /noopgate "$@"']
        variables = dict(env)
        for variable in container.get("env", []):
            reference = variable["valueFrom"]["secretKeyRef"]
            variables[variable["name"]] = objects[reference["name"]][reference["key"]]
        own_mounts = ["unshare", "--map-root-user", "--mount", "sh", "-ec", "\n".join(steps), "sh"]
        super().__init__([*own_mounts, *container["args"]], root.with_suffix(".log"), variables)

    def write(self, folder: str, files: Files) -> None:
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (self.root / folder / name).write_text(text)


StartPod = Callable[[Manifest, Mapping[str, Files], Mapping[str, str]], Pod]


@pytest.fixture
def start_pod(tmp_path: Path) -> Iterator[StartPod]:
    pods: list[Pod] = []

    def start(spec: Manifest, objects: Mapping[str, Files], env: Mapping[str, str]) -> Pod:
        pods.append(Pod(tmp_path / "root", spec, objects, env))
        pods[-1].wait_until(lambda: listens(3128) and listens(9128))
        return pods[-1]

    yield start
    for pod in pods:
        pod.kill()
        print(pod.log())


@pytest.fixture
def cloud(start_cloud: Callable[[Handler], Cloud]) -> Cloud:
    return start_cloud(lambda _: Response.json({"clusters": []}))


def tls_secret(certificate: Path, key: Path) -> Files:
    return {"tls.crt": certificate.read_text(), "tls.key": key.read_text()}


def towards(cloud: Cloud) -> Manifest:
    """Values that send every call to the fake cloud."""
    return {
        "upstream": {"caConfigMapName": "lab"},
        "extraArgs": [f"--connect-to=*={cloud.address}"],
    }


def list_clusters(proxy: str, trusting: Path) -> Any:
    return requests.get(CLUSTERS, proxies={"https": proxy}, verify=str(trusting), timeout=30).json()


def probe(container: Manifest, name: str, authority: Authority) -> int:
    target = container[name]["httpGet"]
    port = next(port for port in container["ports"] if port["name"] == target["port"])
    url = f"{target.get('scheme', 'HTTP')}://127.0.0.1:{port['containerPort']}{target['path']}"
    return requests.get(url, verify=str(authority.certificate), timeout=30).status_code


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["defaults", "everything"])
def test_the_chart_renders_the_same_twice_and_the_api_server_accepts_it(
    helm: Path, cluster: Kubernetes, values: Manifest
) -> None:
    rendered = template(helm, values)
    assert rendered == template(helm, values)
    assert "Secret" not in by_kind(rendered)
    strictly = ["--dry-run=server", "--validate=strict", "--warnings-as-errors"]
    cluster.kubectl("apply", *strictly, "--filename=-", stdin=rendered)


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"replicas": 2}, "need store.secretName"),
        ({"store": {"secretName": "store"}}, "needs keys.secretName"),
        ({"webhook": {"enabled": True, "secretName": "own"}}, "go together"),
        ({"webhook": {"enabled": True}}, "forge a review"),
        ({"webhook": EVERYTHING["webhook"] | {"url": "https://a/validate"}}, "url needs"),
        ({"owners": {"apiGroups": [""]}}, "apiGroups"),
        ({"owners": {"postEvents": True}}, "needs owners.apiGroups"),
        ({"replicaCount": 2}, "replicaCount"),
        ({"policy": {"mode": "observ"}}, "mode"),
        ({"policy": {"extends": "prod"}}, "policy.extends"),
        ({"policy": {"loops": {"setle": "5s"}}}, "setle"),
        ({"policy": {"loops": {"settle": 5}}}, "settle"),
        ({"policy": {"guards": {"replacement": {"action": "block"}}}}, "action"),
        ({"policy": {"limits": [{"match": {"servce": "ec2"}, "rate": "1/s"}]}}, "servce"),
        ({"policy": {"limits": [{"rate": "fast"}]}}, "rate"),
    ],
)
def test_the_chart_refuses_values_that_cannot_work(
    helm: Path, values: Manifest, complaint: str
) -> None:
    assert re.search(f"Error: .*{complaint}", template(helm, values, check=False), re.DOTALL)


def test_the_chart_accepts_every_spelling_that_a_policy_may_have(
    helm: Path, tmp_path: Path
) -> None:
    odd: Manifest = {
        "x-anchors": {"slow": 1},
        "loops": {"probe": False, "confirmations": "3", "linger": "1h 30m", "settle": 0},
        "guards": {"rollouts": {"action": False}, "replacement": {"min_capacity": "62.5%"}},
        "limits": [{"match": {"account": 111122223333, "kind": ["action"]}, "rate": "30 / min"}],
        "overrides": None,
        "catalog": [{"service": "acme/dns"}],
    }
    for policy in [odd, yaml.safe_load((PROJECT / "tests/policy/example.yaml").read_text())]:
        files = by_kind(template(helm, {"policy": policy}))["ConfigMap"]["data"]
        (tmp_path / "policy.yaml").write_text(files["policy.yaml"])
        run([BINARY, "policy", "check", tmp_path / "policy.yaml"])


def test_pods_of_any_range_are_admitted_but_public_ones_only_behind_a_network_policy(
    helm: Path,
) -> None:
    def admits(address: str, values: Manifest) -> bool:
        policy = by_kind(template(helm, values))["ConfigMap"]["data"]["policy.yaml"]
        sources = yaml.safe_load(policy)["access"]["sources"]
        return any(ip_address(address) in ip_network(source) for source in sources)

    for address in ["10.1.2.3", "240.10.0.7", "fd00:10::5", "2001:db8::5"]:
        assert admits(address, {})
        is_public = address.startswith("2001")
        assert admits(address, {"networkPolicy": {"enabled": False}}) != is_public


def test_the_move_to_a_store_keeps_the_volume_for_one_pod(helm: Path) -> None:
    moving = {"store": {"secretName": "s"}, "keys": {"secretName": "k"}}
    release = by_kind(template(helm, moving | {"persistence": {"moveToStore": True}}))
    spec = release["Deployment"]["spec"]
    assert "PersistentVolumeClaim" in release and spec["strategy"] == {"type": "Recreate"}
    assert "persistentVolumeClaim" in spec["template"]["spec"]["volumes"][0]


def test_the_chart_carries_the_alert_rules(helm: Path) -> None:
    rules = yaml.safe_load((PROJECT / "deploy/monitoring/alerts.yaml").read_text())
    assert by_kind(template(helm, EVERYTHING))["PrometheusRule"]["spec"] == rules


def test_the_default_pod_serves_reloads_its_policy_and_drains(
    helm: Path, start_pod: StartPod, cloud: Cloud, authority: Authority, tmp_path: Path
) -> None:
    release = by_kind(template(helm, towards(cloud)))
    spec, ca = release["Deployment"]["spec"]["template"]["spec"], Authority(tmp_path, "own")
    objects = {
        "noopgate": release["ConfigMap"]["data"],
        "noopgate-ca": tls_secret(ca.certificate, ca.key),
        "lab": {"ca.crt": authority.certificate.read_text()},
    }
    pod, container = start_pod(spec, objects, {}), spec["containers"][0]
    for name in ["startupProbe", "readinessProbe", "livenessProbe"]:
        assert probe(container, name, authority) == 200
    assert list_clusters("http://127.0.0.1:3128", ca.certificate) == {"clusters": []}

    bypass = by_kind(template(helm, towards(cloud) | {"policy": {"mode": "bypass"}}))
    assert bypass["Deployment"] == release["Deployment"]
    pod.write("etc/noopgate/policy", bypass["ConfigMap"]["data"])

    def is_tunnelled() -> bool:
        try:
            return bool(list_clusters("http://127.0.0.1:3128", authority.certificate))
        except requests.exceptions.SSLError:
            return False

    eventually(is_tunnelled, "the new policy")
    pod.process.terminate()
    eventually(lambda: probe(container, "readinessProbe", authority) == 503, "readiness to end")
    assert is_tunnelled()
    assert pod.process.wait(spec["terminationGracePeriodSeconds"]) == 0


@pytest.fixture
def private_endpoint(authority: Authority) -> Iterator[str]:
    """A private address of this network namespace's loopback device, with a cloud on port 443."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this needs the lab's namespace"
    address = "10.99.0.5"
    run(["ip", "address", "add", f"{address}/32", "dev", "lo"])
    cloud = Cloud(authority, lambda _: Response.json({}), (address, 443))
    yield address
    cloud.stop()
    run(["ip", "address", "delete", f"{address}/32", "dev", "lo"])


@pytest.mark.parametrize("mode", ["enforce", "observe", "bypass"])
def test_the_default_pod_reaches_the_clouds_private_endpoints_and_no_other_private_host(
    helm: Path,
    start_pod: StartPod,
    private_endpoint: str,
    authority: Authority,
    tmp_path: Path,
    mode: str,
) -> None:
    services = [
        "bucket.s3.eu-west-1.amazonaws.com",
        "kms.eu-west-1.amazonaws.com",
        "secretsmanager.eu-west-1.amazonaws.com",
        "ssm.eu-west-1.amazonaws.com",
        "team.vault.azure.net",
        "state.blob.core.windows.net",
        "storage.googleapis.com",
    ]
    others = ["wiki.corp.example", "internal-app-1.eu-west-1.elb.amazonaws.com"]
    (tmp_path / "root/etc").mkdir(parents=True)
    (tmp_path / "root/etc/hosts").write_text(f"{private_endpoint} {' '.join(services + others)}\n")
    release, ca = by_kind(template(helm, {"policy": {"mode": mode}})), Authority(tmp_path, "own")
    objects = {
        "noopgate": release["ConfigMap"]["data"],
        "noopgate-ca": tls_secret(ca.certificate, ca.key),
    }
    start_pod(release["Deployment"]["spec"]["template"]["spec"], objects, {})

    def call(host: str) -> int:
        proxies, trusted = {"https": "http://127.0.0.1:3128"}, str(authority.certificate)
        return requests.get(f"https://{host}", proxies=proxies, verify=trusted).status_code

    assert [call(host) for host in services] == [200] * len(services)
    for host in others:
        with pytest.raises(requests.exceptions.ProxyError, match="403"):
            call(host)


def test_a_pod_with_everything_on_serves_within_its_role(
    helm: Path,
    start_pod: StartPod,
    cloud: Cloud,
    authority: Authority,
    cluster: Kubernetes,
    valkey: Valkey,
    tmp_path: Path,
) -> None:
    rendered = template(helm, EVERYTHING | towards(cloud))
    cluster.apply(rendered)
    release, ca = by_kind(rendered), Authority(tmp_path, "own")
    spec = release["Deployment"]["spec"]["template"]["spec"]
    token, password = "t" * 32, "p" * 32
    objects = {
        "noopgate": release["ConfigMap"]["data"],
        "noopgate-ca": tls_secret(ca.certificate, ca.key),
        "noopgate-webhook": tls_secret(*authority.issue("127.0.0.1")),
        "admin-tls": tls_secret(*authority.issue("127.0.0.1")),
        "keys": {"fingerprint.key": "k" * 64, "admin.tokens": f"ops approve {token}\n"},
        "clients": {"ack": password},
        "store": {"url": valkey.url},
        "lab": {"ca.crt": authority.certificate.read_text()},
    }
    account = tmp_path / "root/var/run/secrets/kubernetes.io/serviceaccount"
    account.mkdir(parents=True)
    issued = cluster.kubectl("create", "token", spec["serviceAccountName"], "--namespace=noopgate")
    (account / "token").write_text(issued.stdout.strip())
    (account / "namespace").write_text("noopgate")
    (account / "ca.crt").write_text(authority.certificate.read_text())
    api = urlsplit(cluster.url)
    env = {"KUBERNETES_SERVICE_HOST": str(api.hostname), "KUBERNETES_SERVICE_PORT": str(api.port)}
    pod = start_pod(spec, objects, env | {"KUBECONFIG": ""})

    assert probe(spec["containers"][0], "readinessProbe", authority) == 200
    assert list_clusters(f"http://ack:{password}@127.0.0.1:3128", ca.certificate)
    with pytest.raises(requests.exceptions.ProxyError, match="407"):
        list_clusters("http://ack:wrong@127.0.0.1:3128", ca.certificate)
    with requests.Session() as admin:
        admin.verify, admin.headers["authorization"] = str(authority.certificate), f"Bearer {token}"
        assert admin.get("https://127.0.0.1:9128/api/v1/incidents").json()["incidents"] == []
    assert listens(9443)
    assert "forbidden" not in pod.log().lower()

    def may(*request: str) -> bool:
        identity = "--as=system:serviceaccount:noopgate:noopgate"
        return cluster.kubectl("auth", "can-i", identity, *request, check=False).returncode == 0

    assert may("watch", "nodes")
    assert not any(may(*it) for it in [("get", "secrets"), ("patch", "nodes"), ("list", "pods")])


@pytest.mark.parametrize("name", ["shared", "sidecar"])
def test_a_crossplane_config_makes_a_valid_deployment(cluster: Kubernetes, name: str) -> None:
    text = (PROJECT / f"deploy/crossplane/{name}.yaml").read_text()
    cluster.apply(text)
    spec = by_kind(text)["DeploymentRuntimeConfig"]["spec"]["deploymentTemplate"]["spec"]
    # What Crossplane fills in.
    spec["selector"] = {"matchLabels": {"pkg.crossplane.io/provider": "provider-gcp"}}
    spec["template"]["metadata"] = {"labels": spec["selector"]["matchLabels"]}
    spec["template"]["spec"]["containers"][0]["image"] = "localhost/provider-gcp"
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}}
    cluster.apply(json.dumps(deployment | {"spec": spec}))


def test_the_sidecar_serves_its_provider_with_the_certificate_that_it_mounts(
    start_pod: StartPod, cloud: Cloud, authority: Authority, tmp_path: Path
) -> None:
    config = by_kind((PROJECT / "deploy/crossplane/sidecar.yaml").read_text())
    spec = config["DeploymentRuntimeConfig"]["spec"]["deploymentTemplate"]["spec"]["template"][
        "spec"
    ]
    (tmp_path / "root").mkdir()
    (tmp_path / "root/lab.crt").write_text(authority.certificate.read_text())
    env = {"NOOPGATE_CONNECT_TO": f"*={cloud.address}", "NOOPGATE_UPSTREAM_CA": "/lab.crt"}
    pod = start_pod(spec, {"noopgate-policy": config["ConfigMap"]["data"]}, env)
    assert probe(spec["initContainers"][0], "startupProbe", authority) == 200

    provider = spec["containers"][0]
    proxy = next(it["value"] for it in provider["env"] if it["name"] == "HTTPS_PROXY")
    mounted = pod.root / "var/lib/noopgate" / provider["volumeMounts"][0]["subPath"]
    assert list_clusters(proxy.replace("$(PROXY_USER)", "provider-gcp"), mounted)
    assert 'client="provider-gcp"' in requests.get("http://127.0.0.1:9128/metrics", timeout=30).text
