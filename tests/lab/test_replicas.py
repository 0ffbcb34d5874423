"""Three replicas of the real binary on one real Valkey."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
import requests

from rig.authority import Authority
from rig.cloud import Cloud
from rig.controller import POOL, POOL_URL, load, loop_until_suppressed, reconcile, verdict
from rig.gke import CLUSTER, FakeGke
from rig.noopgate import QUICK_LOOPS, Noopgate, Server
from rig.programs import eventually
from rig.relay import Relay
from rig.valkey import Valkey

Start = Callable[[str], list[Server]]


class Secret:
    """The files that replicas share. The CA's are swapped at once, as a kubelet does."""

    def __init__(self, folder: Path) -> None:
        self._link = folder / "ca"
        self.old, self.new = Authority(folder, "old root"), Authority(folder, "new root")
        self.both_roots = folder / "roots.crt"
        self.both_roots.write_text(
            self.old.certificate.read_text() + self.new.certificate.read_text()
        )
        self.sign_with(self.old)
        (folder / "key").write_text("one fingerprint key for all")
        self.flags = [
            f"--ca-cert={self._link / self.old.certificate.name}",
            f"--ca-key={self._link / self.old.key.name}",
            f"--fingerprint-key={folder / 'key'}",
        ]

    def sign_with(self, root: Authority) -> None:
        draft = self._link.with_suffix(".draft")
        draft.symlink_to(root.certificate.parent)
        draft.replace(self._link)


@pytest.fixture
def relay(valkey: Valkey) -> Iterator[Relay]:
    with Relay(valkey.port) as relay:
        yield relay


@pytest.fixture
def secret(tmp_path: Path) -> Secret:
    return Secret(tmp_path)


@pytest.fixture
def start_replicas(
    noopgate: Noopgate, gke_cloud: Cloud, valkey: Valkey, relay: Relay, secret: Secret
) -> Start:
    """The last one reaches Valkey through `relay`."""
    urls = [valkey.url, valkey.url, f"redis://127.0.0.1:{relay.port}"]
    return lambda policy: [
        noopgate.serve(gke_cloud, policy, [f"--store={url}", "--drain-delay=2s", *secret.flags])
        for url in urls
    ]


def test_a_read_on_one_replica_proves_a_write_on_another(
    start_replicas: Start, gke: FakeGke
) -> None:
    replicas = start_replicas(QUICK_LOOPS)
    first, second, third = (replica.session() for replica in replicas)
    loop_until_suppressed(first, second)
    assert reconcile(second, third) == "suppressed"
    assert reconcile(third, first) == "suppressed"
    eventually(lambda: all(one.incidents("noop_loop") for one in replicas), "a shared incident")

    gke.pools[POOL]["config"]["imageType"] = "UBUNTU_CONTAINERD"
    assert reconcile(third, first) == "forwarded"
    assert gke.pools[POOL]["config"]["imageType"] == "COS_CONTAINERD"


@pytest.mark.parametrize("busy", [(0, 1, 2), (0, 0, 0), (0, 0, 0, 1)], ids=["even", "one", "skew"])
def test_a_budget_holds_across_replicas(
    start_replicas: Start, gke_cloud: Cloud, busy: tuple[int, ...]
) -> None:
    rate = 20
    replicas = start_replicas(f"limits: [{{ rate: {rate}/s, burst: 6, max_wait: 200ms }}]")
    sessions = [replicas[index].session() for index in busy * 3]
    with load(*(lambda _, s=session: s.get(POOL_URL) for session in sessions), pause=0.05):
        time.sleep(6)
        began, before = time.monotonic(), len(gke_cloud.calls)
        time.sleep(8)
        reached = (len(gke_cloud.calls) - before) / (time.monotonic() - began)
    print(f"{reached:.1f} calls a second reached the cloud, on a budget of {rate}")
    assert reached == pytest.approx(rate, rel=0.1)


def test_a_rolling_restart_and_a_ca_rotation_under_load_fail_no_call(
    start_replicas: Start, secret: Secret
) -> None:
    replicas = start_replicas(QUICK_LOOPS)
    ready, verdicts = list(replicas), Counter[str]()

    def session(replica: Server, roots: Path) -> requests.Session:
        trusting = replica.session()
        trusting.verify = str(roots)
        return trusting

    def one_pass(count: int) -> None:
        endpoints = ready
        with session(endpoints[count % len(endpoints)], secret.both_roots) as client:
            verdicts[reconcile(client)] += 1

    def after_more_passes() -> None:
        target = verdicts["suppressed"] + 20
        eventually(lambda: verdicts["suppressed"] >= target, "more writes to be suppressed")

    def signs_with_new_root(replica: Server) -> bool:
        try:
            return session(replica, secret.new.certificate).get(POOL_URL).ok
        except requests.exceptions.SSLError:
            return False

    with load(one_pass, one_pass, one_pass):
        after_more_passes()
        secret.sign_with(secret.new)
        eventually(lambda: all(map(signs_with_new_root, replicas)), "the new CA to be loaded")
        for replica in replicas:
            # A Service takes a terminating pod out of its endpoints a moment after SIGTERM.
            replica.process.terminate()
            ready = [other for other in replicas if other is not replica]
            assert replica.process.wait(60) == 0
            replica.start()
            ready = list(replicas)
            after_more_passes()
    print(dict(verdicts))
    assert not any("suppression is paused" in replica.log() for replica in replicas)


@pytest.mark.parametrize("fault", ["killed", "cut off"])
def test_losing_valkey_fails_no_call_lifts_no_hold_and_suppresses_no_change(
    start_replicas: Start, gke: FakeGke, valkey: Valkey, relay: Relay, fault: str
) -> None:
    replicas = start_replicas(QUICK_LOOPS)
    sessions = [replica.session() for replica in replicas]
    first, _, third = sessions
    gke.add_pool("frozen")
    frozen_url = POOL_URL.replace(POOL, "frozen")
    loop_until_suppressed(first)

    def check_holds() -> None:
        assert [verdict(session.delete(frozen_url)) for session in sessions] == ["held"] * 3

    # The first replica's read is fresh and its loop proven when the third changes the pool.
    first.get(POOL_URL).raise_for_status()
    valkey.kill() if fault == "killed" else relay.cut()
    third.put(POOL_URL, json={"imageType": "ubuntu_containerd"}).raise_for_status()
    assert verdict(first.put(POOL_URL, json={"imageType": "cos_containerd"})) == "forwarded"
    assert [reconcile(session) for session in sessions * 3] == ["forwarded"] * 9
    valkey.start() if fault == "killed" else relay.mend()
    loop_until_suppressed(third, first)

    replicas[1].cli("freeze", CLUSTER, "--for=1h", "--reason=upgrade")
    check_holds()
    valkey.kill() if fault == "killed" else relay.cut()
    check_holds()
    valkey.start() if fault == "killed" else relay.mend()
    check_holds()
