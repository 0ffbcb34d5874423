"""A GKE cluster on which a loop, a hold and a storm can each be caused with one call."""

from collections.abc import Callable

import requests

from rig.cloud import Cloud, Handler
from rig.controller import POOL
from rig.gke import CLUSTER_URL, FakeGke
from rig.noopgate import QUICK_LOOPS

TROUBLE = (
    QUICK_LOOPS
    + """
protect: [c1]
limits: [{ match: { client: stormy }, rate: 1/s, burst: 1, max_wait: 0s }]
storms: { after: 1s }
"""
)
"""The policy that goes with it."""

HELD_URL = f"{CLUSTER_URL}/nodePools/batch"


def start_cluster(start_cloud: Callable[[Handler], Cloud]) -> Cloud:
    gke = FakeGke()
    gke.add_pool(POOL)
    gke.add_pool("batch")
    return start_cloud(gke)


def cause_hold(client: requests.Session) -> str:
    """Tries to delete a pool that has no replacement. Returns the incident's id."""
    client.get(HELD_URL).raise_for_status()
    refusal = client.delete(HELD_URL)
    assert refusal.headers["x-noopgate"] == "held"
    return refusal.headers["x-noopgate-incident"]
