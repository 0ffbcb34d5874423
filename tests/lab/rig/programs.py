"""Finds, starts and stops outside programs."""

import os
import re
import resource
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import pytest

T = TypeVar("T")

PROJECT = Path(__file__).resolve().parents[3]
LAB = Path(os.environ.get("NOOPGATE_LAB", PROJECT / "target/lab"))
BINARY = Path(os.environ.get("NOOPGATE_LAB_BINARY", PROJECT / "target/debug/noopgate"))

Command = Sequence[str | Path]

_ports = iter(range(20_000, 32_768))
"""Below the range from which Linux gives ports to outgoing connections, which could take one first."""


def installed(path: str) -> Path:
    """A file below the lab folder. A missing one fails the test."""
    if not (LAB / path).exists():
        pytest.fail(f"{LAB / path} is missing: `cargo xtask lab` installs it", pytrace=False)
    return LAB / path


def on_path(name: str) -> Path:
    """A program of the system. A missing one fails the test."""
    found = shutil.which(name)
    if found is None:
        pytest.fail(f"{name} is missing: install it from your system's packages", pytrace=False)
    return Path(found)


def free_port() -> int:
    """A loopback port that is free now, and that no other test of this run was given."""
    for port in _ports:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    pytest.fail("no port is free")


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(condition: Callable[[], T | None], what: str, timeout: float = 30) -> T:
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.02)
    return result


def run(
    command: Command,
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: str = "",
    check: bool = True,
) -> subprocess.CompletedProcess[str]:
    """Runs a command to its end. `env` adds to the environment."""
    environment = {**os.environ, **(env or {})}
    done = subprocess.run(
        command, env=environment, cwd=cwd, input=stdin, capture_output=True, text=True, check=False
    )
    assert not check or done.returncode == 0, f"{command}:\n{done.stdout}\n{done.stderr}"
    return done


class Footprint(NamedTuple):
    mebibytes: float
    """The process's own memory, without the pages of its binary."""
    descriptors: float


class Daemon:
    """A program in the background, with its output in a file."""

    def __init__(self, command: Command, log: Path, env: Mapping[str, str] | None = None) -> None:
        self.command, self.log_file, self.env = command, log, {**os.environ, **(env or {})}
        self.start()

    def start(self) -> None:
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                restore_signals=False,  # SIGXFSZ stays ignored, for `failing_disk`
            )

    @contextmanager
    def failing_disk(self) -> Iterator[None]:
        """Fails each of its writes to any file, its log included."""
        limits = resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        yield
        if self.process.poll() is None:
            resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, limits)

    def footprint(self) -> Footprint:
        process = Path(f"/proc/{self.process.pid}")
        (kibibytes,) = re.findall(r"RssAnon:\s+(\d+)", (process / "status").read_text())
        return Footprint(int(kibibytes) / 1024, len(list((process / "fd").iterdir())))

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def wait_until(self, ready: Callable[[], bool], timeout: float = 60) -> None:
        def is_ready() -> bool:
            assert self.process.poll() is None, f"{self.command[0]} exited:\n{self.log()}"
            return ready()

        try:
            eventually(is_ready, f"{self.command[0]} to be ready", timeout)
        except BaseException:
            self.kill()
            raise

    def stop(self) -> int:
        """Sends SIGTERM, and returns the exit code."""
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
