"""Prints the time and memory of a scan of a large cluster: `cargo xtask bench scan`."""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest
import requests

from rig.authority import Authority
from rig.kubernetes import Kubernetes
from rig.programs import BINARY, eventually
from rig.stand_ins import repeated_event, service_account

KINDS, OBJECTS, LOOPS, FIELDS = 300, 8000, 200, 60
Json = dict[str, Any]


def group(kind: int) -> str:
    return f"service{kind // 10}.aws.upbound.io"


def definition(kind: int) -> Json:
    """It has about 50 KB of schema, which is the mean of Upjet's CRDs."""
    field = {"type": "string", "description": "What this field does. " * 18}
    settings = {"type": "object", "properties": {f"field{n}Mode": field for n in range(FIELDS)}}
    spec, status = (
        {"type": "object", "properties": {name: settings}} for name in ["forProvider", "atProvider"]
    )
    schema = {"type": "object", "properties": {"spec": spec, "status": status}}
    version = {"name": "v1", "served": True, "storage": True}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"thing{kind}s.{group(kind)}"},
        "spec": {
            "group": group(kind),
            "scope": "Cluster",
            "names": {"kind": f"Thing{kind}", "plural": f"thing{kind}s", "categories": ["managed"]},
            "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


def fill(kubernetes: Kubernetes, authority: Authority) -> None:
    """Every object has an Event. The first few loop, and each of them has a kind of its own."""
    token = json.loads(kubernetes.kubeconfig.read_text())["users"][0]["user"]["token"]
    session = requests.Session()
    session.trust_env, session.verify = False, str(authority.certificate)
    session.headers["authorization"] = f"Bearer {token}"

    def post(path: str, body: Json) -> Json | None:
        answer = session.post(kubernetes.url + path, json=body)
        return answer.json() if answer.ok else None

    def create(number: int) -> None:
        kind, loops = number % KINDS, number < LOOPS
        settings = {f"field{n}Mode": "ON" for n in range(FIELDS)}
        manifest = {
            "apiVersion": f"{group(kind)}/v1",
            "kind": f"Thing{kind}",
            "metadata": {"name": f"thing-{number}"},
            "spec": {"forProvider": settings},
            "status": {"atProvider": settings | ({"field7Mode": "OFF"} if loops else {})},
        }
        path = f"/apis/{group(kind)}/v1/thing{kind}s"
        created = eventually(lambda: post(path, manifest), "the kind to be served", 120)
        event = repeated_event(created, "UpdatedExternalResource", 300 if loops else 1)
        # Filling the cluster takes minutes, and the loops must still be going on afterwards.
        event["lastTimestamp"] = "2100-01-01T00:00:00Z"
        assert post("/api/v1/namespaces/default/events", event)

    for kind in range(KINDS):
        assert post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition(kind))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(create, range(OBJECTS)))


@pytest.mark.timeout(3000)
def test_a_scan_of_a_large_cluster(
    kubernetes: Kubernetes, authority: Authority, tmp_path: Path
) -> None:
    fill(kubernetes, authority)
    rules = [
        {"apiGroups": [""], "resources": ["events"], "verbs": ["list"]},
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get"]},
    ]
    command = [str(BINARY), "scan", "--json", "--kubeconfig"]
    command.append(str(service_account(kubernetes, "scanner", rules)))
    for _ in range(3):
        with (tmp_path / "scan.json").open("w+") as output:
            start = time.monotonic()
            _, _, usage = os.wait4(subprocess.Popen(command, stdout=output).pid, 0)
            seconds = time.monotonic() - start
            output.seek(0)
            fields = [it["cause"]["field"] for it in json.load(output)["incidents"]]
        assert fields == ["spec.forProvider.field7Mode"] * LOOPS
        cpu = usage.ru_utime + usage.ru_stime
        print(f"\n{seconds:.1f} s, {cpu:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB at most")
