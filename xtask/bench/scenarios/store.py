"""Prints the store's figures: `cargo xtask bench store`."""

import os
from collections.abc import Callable
from pathlib import Path

import pytest

from rig.cloud import Cloud, Handler, Request, Response
from rig.noopgate import Noopgate, Server
from rig.valkey import Valkey

ZONE = "https://compute.googleapis.com/compute/v1/projects/lab/zones/us-central1-a"
PAGES, PAGE_SIZE = 200, 500


def machines(request: Request) -> Response:
    """A read of a machine is always recorded, so listing them fills the store."""
    names = [f"node-{request.query['pageToken']}-{n}" for n in range(PAGE_SIZE)]
    machine = {"status": "RUNNING", "machineType": "e2-small", "labels": {"cluster": "c1"}}
    return Response.json({"items": [machine | {"name": name} for name in names]})


def cpu_to_start(server: Server, end: Callable[[], object]) -> float:
    """Seconds of CPU, which other work on the machine disturbs less than it does the clock."""
    end()
    server.start()
    user, system = Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@pytest.mark.timeout(900)
@pytest.mark.parametrize("store", ["journal", "Valkey"])
def test_start_up_with_a_full_store(
    noopgate: Noopgate, start_cloud: Callable[[Handler], Cloud], valkey: Valkey, store: str
) -> None:
    flags = ["--store-memory=128", f"--store={valkey.url}"] if store == "Valkey" else []
    server = noopgate.serve(start_cloud(machines), "quotas: { enforce: never }", flags)

    empty = cpu_to_start(server, server.stop)
    with server.session() as session:
        for page in range(PAGES):
            session.get(f"{ZONE}/instances", params={"pageToken": page}).raise_for_status()
    records, counted = (
        server.metric("noopgate_store_records"),
        server.metric("noopgate_store_bytes"),
    )
    print(f"\n{store}: {records:.0f} records, counted as {counted / 2**20:.0f} MiB")
    print(
        f"process: {server.footprint().mebibytes:.0f} MiB; Valkey: {valkey.footprint().mebibytes:.0f} MiB"
    )

    clean, killed = cpu_to_start(server, server.stop), cpu_to_start(server, server.kill)
    on_disk = sum(file.stat().st_size for file in server.state_dir.glob("state.db*")) / 2**20
    print(f"restarted: {server.footprint().mebibytes:.0f} MiB, and {on_disk:.0f} MiB on disk")
    print(f"CPU to start: {empty:.2f} s empty, {clean:.2f} s full, {killed:.2f} s after a kill")
    assert server.metric("noopgate_store_records") >= records * 0.99 > PAGES * PAGE_SIZE / 2
