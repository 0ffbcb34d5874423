"""Google's own Python clients, unmodified, over REST and gRPC."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grpc

from rig.cloud import Cloud, Handler, Request, Response
from rig.gke import FakeGke
from rig.grpc_cloud import StartGrpc, unary
from rig.noopgate import QUICK_LOOPS, Noopgate, Server
from rig.programs import run

container = importlib.import_module("google.cloud.container_v1")
orgpolicy = importlib.import_module("google.cloud.orgpolicy_v2")
pubsub = importlib.import_module("google.pubsub_v1")

CLIENT = Path(__file__).parent / "clients/google_loop.py"
PASSES = 10


def loop_and_change(server: Server, scenario: str, transport: str) -> None:
    run([sys.executable, CLIENT, scenario, transport, str(PASSES)], env=server.client_env())
    assert server.calls(kind="update", verdict="suppressed") >= PASSES - 4
    assert server.calls(kind="update", verdict="forwarded") <= 5


def looping_gke() -> FakeGke:
    gke = FakeGke()
    gke.add_pool("web")["config"]["workloadMetadataConfig"] = {"mode": "GKE_METADATA"}
    gke.operation_status = "RUNNING"
    return gke


def test_the_discovery_client_accepts_suppressed_updates(
    noopgate: Noopgate, start_cloud: Callable[[Handler], Cloud]
) -> None:
    gke = looping_gke()
    loop_and_change(noopgate.serve(start_cloud(gke), QUICK_LOOPS), "discovery_pool", "rest")
    assert gke.pools["web"]["config"]["imageType"] == "UBUNTU_CONTAINERD"


def test_the_rest_client_with_numbered_enums_accepts_suppressed_updates(
    noopgate: Noopgate, start_cloud: Callable[[Handler], Cloud]
) -> None:
    gke = looping_gke()

    def numbered(request: Request) -> Response:
        assert request.query["$alt"] == "json;enum-encoding=int"
        if request.method == "PUT":
            update = container.UpdateNodePoolRequest.from_json(request.body)
            request.body = to_json(update, numbered=False)
        is_pool = request.method == "GET" and "/nodePools/" in request.path
        answer = container.NodePool if is_pool else container.Operation
        return Response(200, to_json(answer.from_json(gke(request).body), numbered=True))

    loop_and_change(noopgate.serve(start_cloud(numbered), QUICK_LOOPS), "pool", "rest")
    assert gke.pools["web"]["config"]["imageType"] == "UBUNTU_CONTAINERD"


def to_json(message: Any, numbered: bool) -> bytes:
    text: str = type(message).to_json(
        message, use_integers_for_enums=numbered, always_print_fields_with_no_presence=False
    )
    return text.encode()


def test_the_grpc_client_accepts_suppressed_updates(
    noopgate: Noopgate, start_grpc: StartGrpc
) -> None:
    gke = looping_gke()

    def as_rest(method: str, asks: Any, answers: Any) -> grpc.RpcMethodHandler:
        def handle(request: Any) -> Any:
            call = Request(method, f"/v1/{request.name}", {}, to_json(request, numbered=False))
            return answers.from_json(gke(call).body)

        return unary(asks, answers, handle)

    handlers = {
        "GetNodePool": as_rest("GET", container.GetNodePoolRequest, container.NodePool),
        "UpdateNodePool": as_rest("PUT", container.UpdateNodePoolRequest, container.Operation),
        "GetOperation": as_rest("GET", container.GetOperationRequest, container.Operation),
    }
    server = noopgate.serve(start_grpc("google.container.v1.ClusterManager", handlers), QUICK_LOOPS)
    loop_and_change(server, "pool", "grpc")
    assert gke.pools["web"]["config"]["imageType"] == "UBUNTU_CONTAINERD"


def test_an_org_policy_loop_over_grpc_is_suppressed_and_names_the_etag(
    noopgate: Noopgate, start_grpc: StartGrpc
) -> None:
    versions = [orgpolicy.Policy(spec={"rules": [{"enforce": True}], "etag": "0"})]

    def update(request: Any) -> Any:
        request.policy.spec.etag = str(len(versions))
        versions.append(request.policy)
        return request.policy

    handlers = {
        "GetPolicy": unary(orgpolicy.GetPolicyRequest, orgpolicy.Policy, lambda _: versions[-1]),
        "UpdatePolicy": unary(orgpolicy.UpdatePolicyRequest, orgpolicy.Policy, update),
    }
    route = start_grpc("google.cloud.orgpolicy.v2.OrgPolicy", handlers)
    server = noopgate.serve(route, QUICK_LOOPS)
    loop_and_change(server, "org_policy", "grpc")
    assert not versions[-1].spec.rules[0].enforce
    # The change has ended the loop, so its incident is resolved.
    assert "spec.etag" in server.api("GET", "/api/v1/incidents?status=all").text


def test_a_topic_loop_over_grpc_is_suppressed_while_messages_flow(
    noopgate: Noopgate, start_grpc: StartGrpc
) -> None:
    versions = [pubsub.Topic(name="projects/lab/topics/events", labels={"cost_center": "a"})]

    def update(request: Any) -> Any:
        versions.append(request.topic)
        return request.topic

    published = pubsub.PublishResponse(message_ids=["1"])
    handlers = {
        "GetTopic": unary(pubsub.GetTopicRequest, pubsub.Topic, lambda _: versions[-1]),
        "UpdateTopic": unary(pubsub.UpdateTopicRequest, pubsub.Topic, update),
        "Publish": unary(pubsub.PublishRequest, pubsub.PublishResponse, lambda _: published),
    }
    server = noopgate.serve(start_grpc("google.pubsub.v1.Publisher", handlers), QUICK_LOOPS)
    loop_and_change(server, "topic", "grpc")
    assert versions[-1].labels["cost_center"] == "b"
