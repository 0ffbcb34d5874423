"""What the real binary keeps through restarts, a full disk and a damaged file."""

import json
from collections.abc import Callable
from pathlib import Path

import pytest

from rig.authority import Authority
from rig.cloud import Cloud
from rig.controller import POOL, POOL_URL, loop_until_suppressed, reconcile, verdict
from rig.disk import Disk
from rig.gke import CLUSTER, FakeGke
from rig.noopgate import QUICK_LOOPS, Noopgate, Server
from rig.programs import Daemon, free_port, run
from rig.valkey import Valkey


def test_a_proof_outlives_a_restart_and_a_crash_forwards_again(
    noopgate: Noopgate, gke_cloud: Cloud
) -> None:
    server = noopgate.serve(gke_cloud, QUICK_LOOPS)
    loop_until_suppressed(server.session())
    assert server.stop() == 0
    server.start()
    assert reconcile(server.session()) == "suppressed"

    server.kill()
    server.start()
    assert reconcile(server.session()) == "forwarded"
    loop_until_suppressed(server.session())


def test_a_freeze_outlives_a_crash(noopgate: Noopgate, gke_cloud: Cloud) -> None:
    server = noopgate.serve(gke_cloud)
    server.cli("freeze", CLUSTER, "--for=1h", "--reason=upgrade")
    server.kill()
    server.start()
    assert verdict(server.session().delete(POOL_URL)) == "held"


def test_an_approval_by_id_outlives_a_crash_and_can_be_listed_and_revoked(
    noopgate: Noopgate, gke_cloud: Cloud
) -> None:
    server = noopgate.serve(gke_cloud)
    server.cli("freeze", CLUSTER)
    held = server.session().delete(POOL_URL).headers["x-noopgate-incident"]
    for _ in range(2):
        server.cli("approve", held)
    server.kill()
    server.start()
    assert [one["incident"] for one in json.loads(server.cli("approve", "--json").stdout)] == [held]
    assert server.incidents("held_change") == []

    server.cli("approve", held, "--revoke")
    assert [one["id"] for one in server.incidents("held_change")] == [held]
    assert verdict(server.session().delete(POOL_URL)) == "held"


def test_a_clients_freeze_outlives_a_crash_and_ends_apart_from_a_clusters(
    noopgate: Noopgate, gke_cloud: Cloud
) -> None:
    server = noopgate.serve(gke_cloud)
    server.cli("freeze", "--client=provider")
    server.cli("freeze", "provider")
    server.kill()
    server.start()
    assert verdict(server.session("provider").put(POOL_URL, json={})) == "held"
    assert reconcile(server.session("another")) == "forwarded"

    server.cli("freeze", "--client=provider", "--lift")
    assert reconcile(server.session("provider")) == "forwarded"
    [left] = server.api("GET", "/api/v1/freezes").json()
    assert (left["cluster"], left["client"]) == ("provider", None)
    assert server.api("DELETE", f"/api/v1/freezes/{left['id']}").ok


def test_a_full_disk_fails_no_call_and_lifts_no_hold(
    noopgate: Noopgate, gke: FakeGke, gke_cloud: Cloud, disk: Disk
) -> None:
    server = noopgate.serve(gke_cloud, QUICK_LOOPS, state_dir=disk.folder / "state")
    with disk.full():
        loop_until_suppressed(server.session())
        server.cli("freeze", CLUSTER, "--for=1h", "--reason=upgrade")
        assert verdict(server.session().delete(POOL_URL)) == "held"
        assert "disk is full" in server.log()
    assert server.stop() == 0

    server.start()
    assert verdict(server.session().delete(POOL_URL)) == "held"
    assert POOL in gke.pools


@pytest.mark.parametrize("end", [Server.stop, Server.kill])
def test_it_starts_on_a_full_disk_with_its_holds(
    noopgate: Noopgate, gke_cloud: Cloud, disk: Disk, end: Callable[[Server], object]
) -> None:
    server = noopgate.serve(gke_cloud, state_dir=disk.folder / "state")
    server.cli("freeze", CLUSTER, "--for=1h", "--reason=upgrade")
    end(server)
    with disk.full():
        Daemon.start(server)
        server.wait_until(lambda: server.log().count('"listening"') == 2)
        assert verdict(server.session().delete(POOL_URL)) == "held"


def test_a_run_that_could_not_save_does_not_pass_for_a_clean_one(
    noopgate: Noopgate, gke_cloud: Cloud
) -> None:
    server = noopgate.serve(gke_cloud, QUICK_LOOPS)
    loop_until_suppressed(server.session())
    server.stop()
    server.start()
    with server.failing_disk():
        assert reconcile(server.session()) == "suppressed"
        server.stop()
    server.start()
    assert reconcile(server.session()) == "forwarded"


def test_a_damaged_store_is_set_aside_and_reported(noopgate: Noopgate, gke_cloud: Cloud) -> None:
    server = noopgate.serve(gke_cloud)
    server.stop()
    (server.state_dir / "state.db").write_text("what a bad disk left")
    server.start()

    (aside,) = server.state_dir.glob("state.db.damaged-*")
    assert aside.read_text() == "what a bad disk left"
    assert aside.name in server.log()
    assert reconcile(server.session()) == "forwarded"


@pytest.mark.usefixtures("valkey")
def test_valkey_with_tls_and_a_password(
    noopgate: Noopgate, gke_cloud: Cloud, authority: Authority, tmp_path: Path
) -> None:
    port, password = free_port(), tmp_path / "password"
    certificate, key = authority.issue("127.0.0.1")
    tls = [f"--tls-port {port}", f"--tls-cert-file {certificate}", f"--tls-key-file {key}"]
    settings = [*tls, "--tls-auth-clients no", "--requirepass p@ss/word"]
    secured = Valkey(tmp_path, flags=[word for line in settings for word in line.split(" ", 1)])
    store = [f"--store=rediss://127.0.0.1:{port}", f"--store-password-file={password}"]
    trust = f"--store-ca={authority.certificate}"

    def refusal(*flags: str) -> str:
        done = run([*noopgate.run_prefix(gke_cloud, flags=flags), "true"], check=False)
        assert done.returncode == 2 and "p@ss" not in done.stderr
        return done.stderr

    try:
        password.write_text("p@ss/wrong")
        assert "password" in refusal(*store, trust).lower()
        password.write_bytes(b"p@ss/word\r\n")
        assert "certificate" in refusal(*store)
        loop_until_suppressed(noopgate.serve(gke_cloud, QUICK_LOOPS, [*store, trust]).session())
    finally:
        secured.kill()
