"""Loops that cannot be proven are slowed, and real changes are not held up.

The policy's times are scaled down. With `--real-waits`, these tests run the default policy.
"""

import itertools
import time
from collections.abc import Mapping
from dataclasses import dataclass

import pytest

from rig.authority import Authority
from rig.cloud import Cloud, Request, Response
from rig.gke import FakeGke
from rig.go_controller import (
    BACKGROUND,
    DROPPED_DISK_TYPE,
    KINDS,
    GoController,
    Kind,
    ManagedPool,
)
from rig.noopgate import Noopgate

pytestmark = pytest.mark.timeout(1200)


@dataclass(frozen=True)
class Pacing:
    """A policy, with its times in seconds."""

    after: float
    min_period: float
    max_delay: float
    policy: str

    @classmethod
    def scaled(cls, min_period: int) -> "Pacing":
        """The delay keeps its default share of the period. Pacing starts early, to save time."""
        delay = min_period * 2000 // 3
        pace = f"{{ min_period: {min_period}s, max_delay: {delay}ms }}"
        policy = f"loops: {{ settle: 100ms, backoff: {{ after: 3s }}, pace: {pace} }}"
        return cls(3, min_period, delay / 1000, policy)


DEFAULT_PACING = Pacing(after=300, min_period=30, max_delay=20, policy="extends: default")


@dataclass(frozen=True)
class Call:
    at: float
    request: Request


class TimedGke(FakeGke):
    """Drops `diskType` without saying so, and notes when each call came."""

    def __init__(self) -> None:
        super().__init__()
        self.dropped_config = {"diskType"}
        self.calls: list[Call] = []

    def __call__(self, request: Request) -> Response:
        self.calls.append(Call(time.monotonic(), request))
        return super().__call__(request)

    def writes(self, pool: str, since: float) -> list[Call]:
        wanted = ("PUT", pool)
        return [
            call
            for call in self.calls
            if call.at > since
            and (call.request.method, call.request.path.rpartition("/")[2]) == wanted
        ]


@pytest.fixture
def gke() -> TimedGke:
    return TimedGke()


@pytest.fixture
def real_waits(pytestconfig: pytest.Config) -> bool:
    return bool(pytestconfig.getoption("--real-waits"))


@pytest.fixture
def straight_to_the_cloud(
    noopgate: Noopgate, gke_cloud: Cloud, authority: Authority
) -> Mapping[str, str]:
    """A client's variables for a plain tunnel, which only leads the real host name to the fake."""
    tunnel = noopgate.serve(gke_cloud, "mode: bypass")
    return tunnel.client_env() | {"SSL_CERT_FILE": str(authority.certificate)}


def next_writes(controller: GoController, gke: TimedGke, pool: str, count: int) -> list[Call]:
    start = time.monotonic()

    def have_come() -> bool:
        # Searching a long log without a pause would slow the fake, which shares this process.
        time.sleep(0.2)
        return len(gke.writes(pool, start)) >= count

    controller.wait_until(have_come, f"{count} writes to {pool}", timeout=180)
    return gke.writes(pool, start)[:count]


def calls_a_second(gke: TimedGke, writes: list[Call]) -> float:
    """Counts reads and writes alike, over whole passes."""
    start, end = writes[0].at, writes[-1].at
    return sum(start < call.at <= end for call in gke.calls) / (end - start)


def edit(controller: GoController, gke: TimedGke, pool: ManagedPool, team: str) -> float:
    """Changes a label, and gives the seconds until the cloud has it."""
    config = gke.pools[pool.name]["config"]
    pool.configure(labels={"team": team})
    start = time.monotonic()
    controller.wait_until(lambda: config.get("labels") == {"team": team}, "the edit", timeout=180)
    return time.monotonic() - start


def test_an_unprovable_hot_loop_loses_nine_tenths_of_its_calls(
    go_controller: GoController,
    noopgate: Noopgate,
    gke: TimedGke,
    gke_cloud: Cloud,
    straight_to_the_cloud: Mapping[str, str],
    real_waits: bool,
) -> None:
    gke.add_pool("web")
    pool = go_controller.create(BACKGROUND, "web", DROPPED_DISK_TYPE)
    go_controller.start(straight_to_the_cloud, poll="10m")
    # The controller's own rate limit lets its first hundred passes through faster.
    next_writes(go_controller, gke, "web", 150)
    passes = next_writes(go_controller, gke, "web", 21)
    unpaced = calls_a_second(gke, passes)

    # The default period is thirty passes of the slowest loop that has to lose nine tenths.
    period = max(3, round(30 * (passes[-1].at - passes[0].at) / 20))
    pacing = DEFAULT_PACING if real_waits else Pacing.scaled(period)
    server = noopgate.serve(gke_cloud, pacing.policy)
    go_controller.start(server.client_env(), poll="10m")
    next_writes(go_controller, gke, "web", 3)
    time.sleep(pacing.after + 1)
    paced = calls_a_second(gke, next_writes(go_controller, gke, "web", 4))
    print(f"calls a second: {unpaced:.2f} without noopgate, and {paced:.2f} with it")
    assert paced <= unpaced / 10
    assert server.calls(verdict="suppressed") == 0 and server.incidents("noop_loop")

    # The controller sends nothing while its last write waits, so the edit is its next write.
    pool.configure(labels={"team": "shop"})
    edited = time.monotonic()
    writes = next_writes(go_controller, gke, "web", 3)
    change, *_ = (call for call in gke.writes("web", 0) if b"shop" in call.request.body)
    assert change.at <= writes[1].at and change.at - edited < pacing.min_period
    following = next(call for call in gke.calls if call.at > change.at)
    print(f"an edit arrived after {change.at - edited:.1f} s")
    assert following.at - change.at < pacing.max_delay / 2, "the change's answer was delayed"

    assert pool.is_healthy(), pool.conditions()
    assert go_controller.failures() == []


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_a_hundred_loops_hold_one_worker_up_by_one_period_at_most(
    go_controller: GoController,
    noopgate: Noopgate,
    gke: TimedGke,
    gke_cloud: Cloud,
    straight_to_the_cloud: Mapping[str, str],
    real_waits: bool,
    kind: Kind,
) -> None:
    configs = {f"loop-{number}": DROPPED_DISK_TYPE for number in range(100)}
    configs["healthy"] = {"imageType": "COS_CONTAINERD"}
    for name in configs:
        gke.add_pool(name)
    *_, healthy = go_controller.create_all(kind, configs)
    teams = map(str, itertools.count())

    def start(env: Mapping[str, str]) -> None:
        go_controller.start(env, flags=["--workers=1", "--max-reconcile-rate=1000"])
        next_writes(go_controller, gke, "loop-0", 2)

    def longest_wait() -> float:
        # An edit that follows the object's last pass has the whole queue before it.
        return max(edit(go_controller, gke, healthy, next(teams)) for _ in range(4))

    start(straight_to_the_cloud)
    unpaced = longest_wait()

    # On a slow machine the period grows, or the loops would be too slow to be paced at all.
    pacing = DEFAULT_PACING if real_waits else Pacing.scaled(max(6, round(3 * unpaced)))
    start(noopgate.serve(gke_cloud, pacing.policy).client_env())
    since = time.monotonic()
    paced = longest_wait()
    # The edits go on while the pacing sets in, and for two periods more.
    while time.monotonic() < since + pacing.after + 2 * pacing.min_period:
        paced = max(paced, edit(go_controller, gke, healthy, next(teams)))
    print(f"the longest wait: {unpaced:.1f} s without noopgate, and {paced:.1f} s with it")
    assert paced <= unpaced + pacing.min_period

    *_, earlier, later = gke.writes("loop-0", since)
    assert later.at - earlier.at >= 0.9 * pacing.max_delay, "the loops were not slowed"
    assert go_controller.failures() == []
