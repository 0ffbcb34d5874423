"""What happens to the proxy itself, and what bad clients do to it."""

import contextlib
import random
import socket
import ssl
import time
from collections.abc import Callable
from pathlib import Path

import requests

from rig.disk import Disk
from rig.gke import CLUSTER_URL
from rig.noopgate import Server
from soak.cloud import HOST, FlakyCloud

POLICY = """
loops: { settle: 500ms, linger: 1s, fresh_read: %ds, pace: { max_delay: 10ms } }
quotas: { enforce: never }
"""


class FakeClock:
    """Shifts the wall clock of a process that is started with `env`."""

    def __init__(self, folder: Path, libfaketime: Path) -> None:
        self._file = folder / "clock"
        self.shift(0)
        self.env = {
            "LD_PRELOAD": str(libfaketime),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
        }

    def shift(self, seconds: int) -> None:
        replace(self._file, f"{seconds:+}\n")


class Faults:
    def __init__(
        self, server: Server, disk: Disk, cloud: FlakyCloud, clock: FakeClock, dice: random.Random
    ) -> None:
        self._server, self._disk, self._cloud = server, disk, cloud
        self._clock, self._dice = clock, dice

    def survivable(self) -> list[Callable[[], None]]:
        faults = [self.full_disk, self.failing_disk]
        faults += [self.policy_reload, self.broken_policy, self.clock_jump]
        faults += [self.stalled_client, self.client_gone_in_mid_body, self.other_protocol]
        # With no route out, the lookup reaches no one's resolver.
        is_isolated = len(Path("/proc/net/route").read_text().splitlines()) <= 1
        return faults + [self.dns_failure] * is_isolated

    def kill_9(self) -> None:
        self._server.kill()
        self._server.start()

    def restart(self) -> None:
        assert self._server.stop() == 0
        self._server.start()

    def kill_9_with_a_full_disk(self) -> None:
        with self._disk.full():
            time.sleep(self._dice.uniform(0, 2))
            self._server.kill()
        self._server.start()

    def full_disk(self) -> None:
        with self._disk.full():
            time.sleep(self._dice.uniform(0, 4))

    def failing_disk(self) -> None:
        with self._server.failing_disk():
            time.sleep(self._dice.uniform(0, 4))

    def policy_reload(self) -> None:
        replace(self._server.policy_file, POLICY % self._dice.randint(30, 90))

    def broken_policy(self) -> None:
        replace(self._server.policy_file, "loops: { setle: [")
        time.sleep(1.5)
        self.policy_reload()

    def clock_jump(self) -> None:
        self._clock.shift(self._dice.randint(-600, 600))

    def other_protocol(self) -> None:
        self._cloud.offer(self._dice.choice(["h2", "http/1.1"]))

    def dns_failure(self) -> None:
        with contextlib.suppress(requests.ConnectionError):
            answer = self._server.session().get("https://compute.googleapis.com/", timeout=30)
            assert answer.status_code >= 500

    def stalled_client(self) -> None:
        with self._half_a_write():
            time.sleep(2)

    def client_gone_in_mid_body(self) -> None:
        self._half_a_write().close()

    def _half_a_write(self) -> ssl.SSLSocket:
        tunnel = socket.create_connection(("127.0.0.1", self._server.port), timeout=30)
        tunnel.sendall(f"CONNECT {HOST}:443 HTTP/1.1\r\nhost: {HOST}:443\r\n\r\n".encode())
        assert b" 200 " in tunnel.recv(4096)
        trust = ssl.create_default_context(cafile=self._server.ca)
        connection = trust.wrap_socket(tunnel, server_hostname=HOST)
        path = CLUSTER_URL.partition(HOST)[2] + "/nodePools/abandoned"
        head = f"PUT {path} HTTP/1.1\r\nhost: {HOST}\r\ncontent-length: 100\r\n\r\n"
        connection.sendall(head.encode() + b'{"labels":')
        return connection


def replace(path: Path, text: str) -> None:
    """Atomic, so that no reader sees an empty file."""
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(path)
