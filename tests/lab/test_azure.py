"""Azure's own SDK through the real proxy, against a Resource Manager that follows the docs."""

import uuid
from collections.abc import Callable
from typing import Any

import pytest
from azure.core.credentials import AccessToken
from azure.mgmt.containerservice import ContainerServiceClient
from azure.mgmt.network import NetworkManagementClient

from rig.cloud import Cloud, Handler, Request, Response
from rig.noopgate import QUICK_LOOPS, Noopgate, Server
from rig.programs import eventually

OPERATIONS = "https://management.azure.com/subscriptions/s/providers/Microsoft.Lab/operations"


class FixedToken:
    def get_token(self, *scopes: str, **options: Any) -> AccessToken:
        return AccessToken("lab-token", 2**32)


class FakeArm:
    """A PUT replaces the resource, fills in defaults, renews the etag and runs as an operation."""

    def __init__(self) -> None:
        self.resources: dict[str, Any] = {}

    def __call__(self, request: Request) -> Response:
        if "/operations/" in request.path:
            return Response.json({"status": "Succeeded"})
        if request.method == "GET":
            return Response.json(self.resources[request.path.lower()])
        resource = request.json() | {"id": request.path, "name": request.path.rsplit("/", 1)[1]}
        resource["etag"] = f'W/"{uuid.uuid4()}"'
        properties = resource["properties"]
        for rule in properties.get("loadBalancingRules", []):
            rule["id"] = f"{request.path}/loadBalancingRules/{rule['name']}"
            rule["properties"].setdefault("idleTimeoutInMinutes", 4)
        properties["provisioningState"] = "Succeeded"
        self.resources[request.path.lower()] = resource
        updating = resource | {"properties": properties | {"provisioningState": "Updating"}}
        return Response.json(updating, azure_asyncoperation=f"{OPERATIONS}/{uuid.uuid4()}")


@pytest.fixture
def arm(start_cloud: Callable[[Handler], Cloud]) -> Cloud:
    return start_cloud(FakeArm())


def connect(client: Callable[..., Any], server: Server) -> Any:
    through = {"proxies": {"https": server.proxy_url}, "connection_verify": str(server.bundle)}
    return client(FixedToken(), "s", polling_interval=0, **through)


def show_suppression(server: Server, arm: Cloud, reconcile: Callable[[int], int]) -> None:
    """`reconcile` reads, writes a number, and gives the number that the SDK was told."""

    def is_suppressed() -> bool:
        assert reconcile(1) == 1
        return server.calls(verdict="suppressed") > 0

    eventually(is_suppressed, "the loop to be suppressed")
    reached = arm.count("PUT")
    assert (reconcile(1), arm.count("PUT")) == (1, reached)
    assert (reconcile(2), arm.count("PUT")) == (2, reached + 1)


def test_a_load_balancer_loop_is_suppressed_and_a_change_arrives(
    noopgate: Noopgate, arm: Cloud
) -> None:
    server = noopgate.serve(arm, QUICK_LOOPS)
    balancers = connect(NetworkManagementClient, server).load_balancers

    def write(port: int) -> int:
        rule = {"name": "r", "properties": {"protocol": "Tcp", "frontendPort": port}}
        wanted = {"location": "eastus", "properties": {"loadBalancingRules": [rule]}}
        done = balancers.begin_create_or_update("rg", "lb", wanted).result(timeout=20)
        return int(done.load_balancing_rules[0].frontend_port)

    write(1)
    show_suppression(server, arm, lambda port: balancers.get("rg", "lb") and write(port))
    # The change has ended the loop, so its incident is resolved.
    incidents = server.api("GET", "/api/v1/incidents?status=all").json()["incidents"]
    causes = [incident["cause"]["field"] for incident in incidents]
    assert causes == ["properties.loadBalancingRules[r].properties.idleTimeoutInMinutes"]


def test_an_agent_pool_that_is_written_back_as_it_was_read_is_suppressed(
    noopgate: Noopgate, arm: Cloud
) -> None:
    server = noopgate.serve(arm, QUICK_LOOPS)
    pools = connect(ContainerServiceClient, server).agent_pools
    first = {"properties": {"count": 1, "vmSize": "Standard_D2s_v5", "orchestratorVersion": "1.33"}}
    pools.begin_create_or_update("rg", "shop", "web", first).result(timeout=20)

    def reconcile(count: int) -> int:
        pool = pools.get("rg", "shop", "web")
        pool.count = count
        return int(pools.begin_create_or_update("rg", "shop", "web", pool).result(timeout=20).count)

    show_suppression(server, arm, reconcile)
