"""Controllers work through the proxy while everything around it fails. See `--soak-minutes`."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import pytest

from rig.authority import Authority
from rig.cloud import Cloud, Handler
from rig.controller import load
from rig.disk import Disk
from rig.noopgate import Noopgate
from rig.programs import Footprint, eventually
from soak.cloud import HOST, FlakyCloud, LaggingGke
from soak.controller import Controller
from soak.faults import POLICY, FakeClock, Faults

Fault = Callable[[], None]

CACHES_FILL_WITHIN = 300
"""Seconds. Memory rises until then, so a shorter soak can only check that it stays low."""
MOST_MIB = 80


def strike(faults: list[Fault], seconds: float, dice: random.Random) -> Iterator[str]:
    """Deals the faults in shuffled rounds, so that even a short soak has each of them."""
    deadline = time.monotonic() + seconds
    while True:
        for fault in dice.sample(faults, len(faults)):
            time.sleep(dice.uniform(0, 1.5))
            fault()
            yield fault.__name__.replace("_", " ")
        if time.monotonic() > deadline:
            return


@pytest.mark.timeout(0)
def test_no_write_is_lost_doubled_or_wrongly_suppressed(
    request: pytest.FixtureRequest,
    noopgate: Noopgate,
    authority: Authority,
    libfaketime: Path,
    disk: Disk,
    tmp_path: Path,
) -> None:
    half = request.config.getoption("--soak-minutes") * 30
    dice = random.Random(request.config.getoption("--soak-seed"))
    gke, clock = LaggingGke(), FakeClock(tmp_path, libfaketime)
    cloud = FlakyCloud(authority, gke, random.Random(dice.random()))
    request.addfinalizer(cloud.stop)
    server = noopgate.serve(
        {HOST: cloud.address}, POLICY % 60, state_dir=disk.folder / "state", env=clock.env
    )
    faults = Faults(server, disk, cloud, clock, dice)
    controllers = [
        Controller(name, server.session(name), gke, dice.getrandbits(32)) for name in "abcd"
    ]

    # A leak shows only in a process that lives, so the second half has no restarts.
    restarts: list[Fault] = [faults.kill_9, faults.kill_9_with_a_full_disk, faults.restart]
    struck, footprints = Counter[str](), []
    with load(*controllers, pause=0.04):
        struck.update(strike(faults.survivable() + restarts, half, dice))
        for fault in strike(faults.survivable(), half, dice):
            struck[fault] += 1
            footprints.append(server.footprint())

    outcomes = sum((controller.outcomes for controller in controllers), Counter[str]())
    outcomes["doubled"] = sum(times > 1 for times in gke.writes.values())
    quarter = len(footprints) // 4
    early, late = (
        Footprint(*map(median, zip(*samples, strict=True)))
        for samples in (footprints[quarter : 2 * quarter], footprints[-quarter:])
    )
    print(f"writes: {dict(outcomes)}\nfaults: {dict(struck + cloud.faults)}")
    print(f"early: {early}\nlate: {late}")
    assert outcomes["lost"] == outcomes["doubled"] == outcomes["wrongly suppressed"] == 0
    assert outcomes["suppressed"] > 0 and outcomes["forwarded"] > 0
    assert late.descriptors < early.descriptors + 10
    assert late.mebibytes < (early.mebibytes + 4 if half >= CACHES_FILL_WITHIN else MOST_MIB)
    assert not list(server.state_dir.glob("*.damaged-*"))


def test_the_controllers_notice_a_wrong_suppression(
    noopgate: Noopgate, start_cloud: Callable[[Handler], Cloud]
) -> None:
    """Drift that reads hide is past what the wire can show, so it makes one for certain."""
    gke = LaggingGke()
    server = noopgate.serve(start_cloud(gke), POLICY % 60)
    controller = Controller("a", server.session(), gke, seed=1)
    with load(controller, pause=0.04):
        eventually(lambda: controller.outcomes["suppressed"] > 9, "the loops to be proven")
        for pool in list(gke.pools):
            gke.drift(pool, hidden_for=60)
        eventually(lambda: controller.outcomes["wrongly suppressed"], "an objection")
