"""A controller that loops with one of Google's own clients, and then makes a real change.

Usage: google_loop.py SCENARIO TRANSPORT PASSES. It knows nothing of noopgate: the proxy and its
authority come from the environment.
"""

import importlib
import sys
import time
from collections.abc import Callable

from google.oauth2.credentials import Credentials

CREDENTIALS = Credentials(token="fake")
LOCATION = "projects/lab/locations/us-central1-a"
POOL = f"{LOCATION}/clusters/c1/nodePools/web"

Reconcile = Callable[[bool], None]
"""Reads, then writes the same as ever or, if told to, something new."""


def discovery_pool(_: str) -> Reconcile:
    build = importlib.import_module("googleapiclient.discovery").build
    locations = build("container", "v1", credentials=CREDENTIALS).projects().locations()
    pools = locations.clusters().nodePools()

    def reconcile(change: bool) -> None:
        pools.get(name=POOL).execute()
        body = {"imageType": "ubuntu_containerd" if change else "cos_containerd"}
        operation = pools.update(name=POOL, body=body).execute()
        while operation["status"] != "DONE":
            name = f"{LOCATION}/operations/{operation['name']}"
            operation = locations.operations().get(name=name).execute()
            time.sleep(0.02)

    return reconcile


def pool(transport: str) -> Reconcile:
    container = importlib.import_module("google.cloud.container_v1")
    client = container.ClusterManagerClient(credentials=CREDENTIALS, transport=transport)

    def reconcile(change: bool) -> None:
        etag = client.get_node_pool(name=POOL).etag
        update = {
            "name": POOL,
            "etag": etag,
            "image_type": "ubuntu_containerd" if change else "cos_containerd",
            "workload_metadata_config": {"mode": "GKE_METADATA"},
        }
        operation = client.update_node_pool(update)
        while operation.status != container.Operation.Status.DONE:
            operation = client.get_operation(name=f"{LOCATION}/operations/{operation.name}")
            time.sleep(0.02)

    return reconcile


def org_policy(transport: str) -> Reconcile:
    orgpolicy = importlib.import_module("google.cloud.orgpolicy_v2")
    client = orgpolicy.OrgPolicyClient(credentials=CREDENTIALS, transport=transport)
    name = "organizations/1/policies/compute.disableSerialPortAccess"

    def reconcile(change: bool) -> None:
        client.get_policy(name=name)
        policy = {"name": name, "spec": {"rules": [{"enforce": not change}]}}
        answer = client.update_policy({"policy": policy, "update_mask": {"paths": ["policy.spec"]}})
        assert answer.spec.rules[0].enforce != change

    return reconcile


def topic(transport: str) -> Reconcile:
    pubsub = importlib.import_module("google.pubsub_v1")
    client = pubsub.PublisherClient(credentials=CREDENTIALS, transport=transport)
    name = "projects/lab/topics/events"

    def reconcile(change: bool) -> None:
        client.get_topic(topic=name)
        # Messages keep flowing, and end no proof.
        assert client.publish(topic=name, messages=[{"data": b"hello"}]).message_ids == ["1"]
        labels = {"cost_center": "b" if change else "a"}
        update = {"topic": {"name": name, "labels": labels}, "update_mask": {"paths": ["labels"]}}
        assert dict(client.update_topic(update).labels) == labels

    return reconcile


def main(scenario: str, transport: str, passes: str) -> None:
    scenarios = [discovery_pool, pool, org_policy, topic]
    reconcile = next(each for each in scenarios if each.__name__ == scenario)(transport)
    for _ in range(int(passes)):
        reconcile(False)
        time.sleep(0.15)
    reconcile(True)


if __name__ == "__main__":
    main(*sys.argv[1:])
