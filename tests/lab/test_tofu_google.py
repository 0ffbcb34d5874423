"""OpenTofu with the Google provider, unmodified, through `noopgate run`."""

from collections.abc import Callable

from rig.cloud import Cloud, Handler
from rig.gke import FakeGke
from rig.noopgate import Noopgate
from rig.tofu import GKE_NODE_POOL, Tofu


def test_a_perpetual_diff_is_suppressed_across_runs_and_a_real_change_is_not(
    noopgate: Noopgate, start_cloud: Callable[[Handler], Cloud], tofu: Tofu
) -> None:
    gke = FakeGke()
    gke.dropped_config = {"labels"}
    cloud = start_cloud(gke)
    policy = "loops: { ignored: suppress, settle: 100ms, linger: 300ms, pace: { max_delay: 1s } }"
    through = noopgate.run_prefix(cloud, policy)
    tofu.configure(GKE_NODE_POOL)
    tofu.apply(through)

    for _ in range(5):
        assert "1 changed" in tofu.apply(through).stdout
    assert 2 <= cloud.count("PUT") <= 3

    tofu.apply(through, machine_type="e2-medium")
    (pool,) = gke.pools.values()
    assert pool["config"]["machineType"] == "e2-medium"


def test_the_provider_retries_a_made_up_throttle_and_finishes(
    noopgate: Noopgate, start_cloud: Callable[[Handler], Cloud], tofu: Tofu
) -> None:
    gke = FakeGke()
    policy = "limits: [{ match: { service: container }, rate: 1/s, burst: 1, max_wait: 0s }]"
    cloud = start_cloud(gke)
    server = noopgate.serve(cloud, policy)
    tofu.configure(GKE_NODE_POOL)

    assert "1 added" in tofu.apply(server.client_env()).stdout
    assert server.calls(verdict="throttled") > 0
    assert (len(gke.pools), cloud.count("POST")) == (1, 1)
