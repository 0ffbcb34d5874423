"""A controller on crossplane-runtime's managed reconciler, behind the real binary."""

import re

import pytest

from rig.cloud import Cloud, Request, Response
from rig.gke import FakeGke, Json
from rig.go_controller import (
    BACKGROUND,
    DROPPED_DISK_TYPE,
    KINDS,
    REORDERED_SCOPES,
    SORTED_SCOPES,
    GoController,
    Kind,
)
from rig.noopgate import QUICK_LOOPS, Noopgate, Server

each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)


class WatchedGke(FakeGke):
    """An empty cluster whose operations have to be polled. It notes the image that each read saw."""

    def __init__(self) -> None:
        super().__init__()
        self.operation_status = "RUNNING"
        self.images_read: list[str] = []

    def get_pool(self, request: Request, name: str) -> Json | Response:
        self.images_read.append(self.pool(name)["config"]["imageType"])
        return super().get_pool(request, name)


@pytest.fixture
def gke() -> WatchedGke:
    return WatchedGke()


def wait_for_suppressions(controller: GoController, server: Server, count: int) -> None:
    wanted = server.calls(kind="update", verdict="suppressed") + count
    controller.wait_until(
        lambda: server.calls(kind="update", verdict="suppressed") >= wanted, "suppressed updates"
    )


@each_kind
def test_a_suppressed_loop_stays_healthy_and_drift_and_an_edit_arrive(
    go_controller: GoController, noopgate: Noopgate, gke: WatchedGke, gke_cloud: Cloud, kind: Kind
) -> None:
    server = noopgate.serve(gke_cloud, QUICK_LOOPS)
    go_controller.start(server.client_env())
    pool = go_controller.create(kind, "web", REORDERED_SCOPES)

    wait_for_suppressions(go_controller, server, 1)
    forwarded = gke_cloud.count("PUT")
    wait_for_suppressions(go_controller, server, 5)
    assert gke_cloud.count("PUT") == forwarded
    assert pool.is_healthy(), pool.conditions()
    [incident] = server.incidents("noop_loop")
    assert incident["resource"].endswith("/nodePools/web")

    config = gke.pools["web"]["config"]
    config["imageType"] = "UBUNTU_CONTAINERD"
    go_controller.wait_until(lambda: config["imageType"] == "COS_CONTAINERD", "the repair")
    # The first pass that saw the drift repaired it. The background kind also reads after a write.
    assert gke.images_read.count("UBUNTU_CONTAINERD") <= (2 if kind == BACKGROUND else 1)

    wait_for_suppressions(go_controller, server, 1)
    pool.configure(labels={"team": "shop"})
    go_controller.wait_until(lambda: config.get("labels") == {"team": "shop"}, "the edit")

    assert pool.is_healthy(), pool.conditions()
    assert {event["type"] for event in pool.events()} == {"Normal"}
    assert go_controller.failures() == []


@each_kind
def test_a_held_delete_shows_on_the_object_and_finishes_after_approval(
    go_controller: GoController, noopgate: Noopgate, gke: FakeGke, gke_cloud: Cloud, kind: Kind
) -> None:
    server = noopgate.serve(gke_cloud, 'protect: ["c1"]')
    go_controller.start(server.client_env())
    # The reconciler would not believe for 30 s that a pool which it had just created is gone.
    gke.add_pool("web")
    pool = go_controller.create(kind, "web", {"imageType": "COS_CONTAINERD"})
    go_controller.wait_until(pool.is_healthy, "the pool to be ready")

    def advised_ids() -> list[str]:
        return re.findall(r"noopgate approve (\w+)", pool.conditions()["Synced"].get("message", ""))

    def warnings() -> list[str]:
        return [it["message"] for it in pool.events() if it["type"] == "Warning"]

    pool.delete()
    go_controller.wait_until(advised_ids, "the hold to show in a condition")
    go_controller.wait_until(warnings, "the hold to show in an Event")
    assert all("noopgate held this delete" in warning for warning in warnings())
    assert "web" in gke.pools and gke_cloud.count("DELETE") == 0

    [hold] = advised_ids()
    server.cli("approve", hold)
    go_controller.wait_until(lambda: pool.get() is None, "the object to go")
    assert not gke.pools and gke_cloud.count("DELETE") == 1


@pytest.mark.parametrize(
    ("looping", "fix"),
    [(REORDERED_SCOPES, {"oauthScopes": SORTED_SCOPES}), (DROPPED_DISK_TYPE, {"diskType": None})],
    ids=["reordered", "dropped"],
)
def test_an_edit_of_the_manifest_ends_a_loop(
    go_controller: GoController,
    noopgate: Noopgate,
    gke: FakeGke,
    gke_cloud: Cloud,
    looping: dict[str, object],
    fix: dict[str, object],
) -> None:
    gke.dropped_config = {"diskType"}
    server = noopgate.serve(gke_cloud, QUICK_LOOPS)
    go_controller.start(server.client_env())
    pool = go_controller.create(BACKGROUND, "web", looping)
    go_controller.wait_until(lambda: server.incidents("noop_loop"), "the loop to be reported")

    with pytest.raises(AssertionError, match="unknown field"):
        pool.configure(oauthScope=[])
    pool.configure(**fix)

    def reads_without_a_write() -> bool:
        writes, reads = server.calls(kind="update"), server.calls(kind="read")
        go_controller.wait_until(lambda: server.calls(kind="read") >= reads + 5, "further passes")
        return server.calls(kind="update") == writes

    go_controller.wait_until(reads_without_a_write, "the loop to end")
    assert pool.is_healthy(), pool.conditions()
    assert go_controller.failures() == []
