"""Prints what calls cost: `cargo xtask bench calls`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import grpc
import pytest
import requests
from google.cloud import container_v1

from rig.authority import Authority
from rig.cloud import Cloud, Handler, Response
from rig.grpc_cloud import StartGrpc, unary
from rig.kubernetes import Kubernetes
from rig.noopgate import Noopgate, Server
from rig.programs import free_port

Tags = dict[str, str]
SIZES = {"small": (5, 300), "large": (2000, 30)}
"""How many tags a body has, and how many passes are timed."""

POOL = "projects/p/locations/l/clusters/c/nodePools/n"
GROUP = "https://eks.us-east-1.amazonaws.com/clusters/c/node-groups/n"
ZONE = "https://route53.amazonaws.com/2013-04-01/tags/hostedzone/Z1"
ALARMS = (
    "https://monitoring.us-east-1.amazonaws.com/service/GraniteServiceVersion20100801/operation"
)
ALARM = "arn:aws:cloudwatch:us-east-1:111122223333:alarm:a"
DISK = "https://management.azure.com/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/d"
SERVER = "https://api.hetzner.cloud/v1/servers/1"
SIGNED = {
    "authorization": "AWS4-HMAC-SHA256 Credential=AKIARTX3GSDSQAAAAAAA/20270101/us-east-1/x/aws4_request, Signature=0"
}


class Pass(NamedTuple):
    read: requests.Request
    state: bytes
    write: requests.Request


def as_json(value: object) -> bytes:
    return Response.json(value).body


def cbor(value: Any) -> bytes:
    major = 3 if isinstance(value, str) else 4 if isinstance(value, list) else 5
    head = bytes([major << 5 | 25]) + len(value).to_bytes(2)
    if isinstance(value, str):
        return head + value.encode()
    items = [part for pair in value.items() for part in pair] if major == 5 else value
    return head + b"".join(map(cbor, items))


def post(url: str, body: bytes | str, **headers: str) -> requests.Request:
    named = {name.replace("_", "-"): text for name, text in headers.items()}
    return requests.Request("POST", url, SIGNED | named, data=body)


def numbered(prefix: str, tags: Tags) -> str:
    pairs = enumerate(tags.items(), 1)
    return "&".join(
        urlencode({f"{prefix}.{n}.Key": k, f"{prefix}.{n}.Value": v}) for n, (k, v) in pairs
    )


def elements(item: str, key: str, value: str, tags: Tags) -> str:
    return "".join(
        f"<{item}><{key}>{k}</{key}><{value}>{v}</{value}></{item}>" for k, v in tags.items()
    )


def ec2(tags: Tags) -> Pass:
    url = "https://ec2.us-east-1.amazonaws.com/"
    instance = (
        f"<instanceId>i-1</instanceId><tagSet>{elements('item', 'key', 'value', tags)}</tagSet>"
    )
    state = f"<R><reservationSet><item><instancesSet><item>{instance}</item></instancesSet></item></reservationSet></R>"
    write = post(url, f"Action=CreateTags&ResourceId.1=i-1&{numbered('Tag', tags)}")
    return Pass(post(url, "Action=DescribeInstances&InstanceId.1=i-1"), state.encode(), write)


def query(tags: Tags) -> Pass:
    url = "https://iam.amazonaws.com/"
    state = f"<R><ListRoleTagsResult><Tags>{elements('member', 'Key', 'Value', tags)}</Tags></ListRoleTagsResult></R>"
    write = post(url, f"Action=TagRole&RoleName=r&{numbered('Tags.member', tags)}")
    return Pass(post(url, "Action=ListRoleTags&RoleName=r"), state.encode(), write)


def aws_json(tags: Tags) -> Pass:
    url = "https://sqs.us-east-1.amazonaws.com/"
    queue = {"QueueUrl": f"{url}111122223333/q"}
    read = post(url, as_json(queue), x_amz_target="AmazonSQS.ListQueueTags")
    write = post(url, as_json(queue | {"Tags": tags}), x_amz_target="AmazonSQS.TagQueue")
    return Pass(read, as_json({"Tags": tags}), write)


def json_pairs(tags: Tags) -> Pass:
    url, api = "https://states.us-east-1.amazonaws.com/", "AWSStepFunctions"
    machine = {"resourceArn": "arn:aws:states:us-east-1:111122223333:stateMachine:m"}
    listed = {"tags": [{"key": k, "value": v} for k, v in tags.items()]}
    read = post(url, as_json(machine), x_amz_target=f"{api}.ListTagsForResource")
    write = post(url, as_json(machine | listed), x_amz_target=f"{api}.TagResource")
    return Pass(read, as_json(listed), write)


def rest_json(tags: Tags) -> Pass:
    write = post(f"{GROUP}/update-config", as_json({"labels": {"addOrUpdateLabels": tags}}))
    state = as_json({"nodegroup": {"status": "ACTIVE", "labels": tags}})
    return Pass(requests.Request("GET", GROUP, SIGNED), state, write)


def rest_xml(tags: Tags) -> Pass:
    listed = elements("Tag", "Key", "Value", tags)
    state = f"<R><ResourceTagSet><Tags>{listed}</Tags></ResourceTagSet></R>".encode()
    return Pass(
        requests.Request("GET", ZONE, SIGNED),
        state,
        post(ZONE, f"<R><AddTags>{listed}</AddTags></R>"),
    )


def rpc_cbor(tags: Tags) -> Pass:
    alarm, listed = (
        {"ResourceARN": ALARM},
        {"Tags": [{"Key": k, "Value": v} for k, v in tags.items()]},
    )
    read = post(f"{ALARMS}/ListTagsForResource", cbor(alarm), smithy_protocol="rpc-v2-cbor")
    write = post(f"{ALARMS}/TagResource", cbor(alarm | listed), smithy_protocol="rpc-v2-cbor")
    return Pass(read, cbor(listed), write)


def plain(url: str, state: object, update: Any) -> Pass:
    return Pass(
        requests.Request("GET", url), as_json(state), requests.Request("PUT", url, json=update)
    )


def google(tags: Tags) -> Pass:
    state = {"status": "RUNNING", "config": {"labels": tags}}
    return plain(f"https://container.googleapis.com/v1/{POOL}", state, {"labels": {"labels": tags}})


def azure(tags: Tags) -> Pass:
    return plain(DISK, {"tags": tags}, {"tags": tags})


def hetzner(tags: Tags) -> Pass:
    return plain(SERVER, {"server": {"id": 1, "labels": tags}}, {"labels": tags})


def cpu_seconds(server: Server) -> float:
    threads = Path(f"/proc/{server.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def report(name: str, server: Server, calls: int, run_pass: Callable[[Tags], object]) -> None:
    """Prints the CPU per call where each pass repeats the last, and where each is new."""
    cells = []
    for tags, passes in SIZES.values():
        for is_new in (False, True):
            began = 0.0
            for number in range(-3, passes):
                began = cpu_seconds(server) if number == 0 else began
                run_pass(
                    {f"key-{n:04}": f"value-{number if is_new else 0:024}" for n in range(tags)}
                )
            cells.append(f"{(cpu_seconds(server) - began) / passes / calls * 1e6:,.0f}")
    print(f"\n| {name} | {' | '.join(cells)} |")
    assert server.metric("noopgate_uninspected_calls_total") == 0


FORWARD_ALL = "mode: observe"


@pytest.mark.parametrize(
    "dialect",
    [ec2, query, aws_json, json_pairs, rest_json, rest_xml, rpc_cbor, google, azure, hetzner],
)
def test_dialect(
    noopgate: Noopgate, start_cloud: Callable[[Handler], Cloud], dialect: Callable[[Tags], Pass]
) -> None:
    answer = Response()
    server = noopgate.serve(start_cloud(lambda _: answer), FORWARD_ALL)
    session = server.session()

    def run_pass(tags: Tags) -> None:
        one = dialect(tags)
        for request, answer.body in [(one.write, b"{}"), (one.read, one.state)]:
            session.send(session.prepare_request(request)).raise_for_status()

    report(dialect.__name__, server, 2, run_pass)
    assert server.metric("noopgate_suppressible_writes_total") > 0


def test_grpc(noopgate: Noopgate, start_grpc: StartGrpc) -> None:
    pool, done = container_v1.NodePool(status="RUNNING"), container_v1.Operation(status="DONE")
    update, get = container_v1.UpdateNodePoolRequest, container_v1.GetNodePoolRequest
    service = "google.container.v1.ClusterManager"
    handlers = {
        "UpdateNodePool": unary(update, container_v1.Operation, lambda _: done),
        "GetNodePool": unary(get, container_v1.NodePool, lambda _: pool),
    }
    server = noopgate.serve(start_grpc(service, handlers), FORWARD_ALL)
    trust = grpc.ssl_channel_credentials(server.bundle.read_bytes())
    channel = grpc.secure_channel(
        "container.googleapis.com", trust, [("grpc.http_proxy", server.proxy_url)]
    )

    def run_pass(tags: Tags) -> None:
        pool.config = container_v1.NodeConfig(labels=tags)
        channel.unary_unary(f"/{service}/UpdateNodePool", update.serialize)(
            update(name=POOL, labels={"labels": tags})
        )
        channel.unary_unary(f"/{service}/GetNodePool", get.serialize)(get(name=POOL))

    report("grpc", server, 2, run_pass)


def test_webhook(noopgate: Noopgate, kubernetes: Kubernetes, authority: Authority) -> None:
    (certificate, key), port = authority.issue("localhost"), free_port()
    flags = [
        f"--webhook-listen=127.0.0.1:{port}",
        f"--webhook-cert={certificate}",
        f"--webhook-key={key}",
        f"--kubeconfig={kubernetes.kubeconfig}",
    ]
    server, session = noopgate.serve(flags=flags), requests.Session()
    kind = {"group": "core.gardener.cloud", "version": "v1beta1"}

    def run_pass(tags: Tags) -> None:
        shoot = {
            "apiVersion": "core.gardener.cloud/v1beta1",
            "kind": "Shoot",
            "metadata": {"name": "s", "namespace": "n", "labels": tags},
            "spec": {"provider": {"workers": [{"name": "a"}]}},
        }
        request = {
            "uid": "1",
            "name": "s",
            "operation": "UPDATE",
            "userInfo": {},
            "object": shoot,
            "oldObject": shoot,
        }
        request |= {"kind": kind | {"kind": "Shoot"}, "resource": kind | {"resource": "shoots"}}
        review: Any = {
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "request": request,
        }
        answer = session.post(
            f"https://localhost:{port}/validate", json=review, verify=str(authority.certificate)
        )
        assert answer.json()["response"]["allowed"]

    report("webhook", server, 1, run_pass)


def test_start_up(noopgate: Noopgate, start_cloud: Callable[[Handler], Cloud]) -> None:
    server = noopgate.serve(start_cloud(lambda _: Response.json({})))
    server.stop()
    began = time.perf_counter()
    server.start()
    print(f"\nlistening after {(time.perf_counter() - began) * 1000:.0f} ms")
    session = server.session()
    for url in ["https://compute.googleapis.com/", "https://ec2.us-east-1.amazonaws.com/"]:
        began = cpu_seconds(server)
        session.get(url).raise_for_status()
        print(f"the first call to {url} takes {(cpu_seconds(server) - began) * 1000:.0f} ms of CPU")
