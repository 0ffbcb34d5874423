"""The real binary: `serve` in the background, and `run` around a command."""

import re
import socket
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from rig.authority import Authority
from rig.cloud import Cloud
from rig.programs import BINARY, Command, Daemon, free_port, run

QUICK_LOOPS = "loops: { settle: 100ms, linger: 300ms, pace: { max_delay: 100ms } }\n"
"""A policy under which a loop is proven within a second."""

Clouds = Cloud | Mapping[str, str] | None
"""One server for every host, or addresses by host glob."""


class _NoDelay(HTTPAdapter):
    """urllib3 turns Nagle's algorithm on for proxies, which holds each body back for 40 ms."""

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        no_delay = (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return super().proxy_manager_for(proxy, socket_options=[no_delay], **options)


class Server(Daemon):
    """A `noopgate serve` that is ready."""

    def __init__(self, flags: Command, folder: Path, state: Path, env: Mapping[str, str]) -> None:
        self.state_dir, self.policy_file = state, folder / "policy.yaml"
        self.ca, self.bundle = state / "ca/ca.crt", state / "ca/bundle.crt"
        self.port, self.admin_port = free_port(), free_port()
        self.proxy_url = f"http://127.0.0.1:{self.port}"
        self.admin_url = f"http://127.0.0.1:{self.admin_port}"
        listeners = [
            f"--listen=127.0.0.1:{self.port}",
            f"--admin-listen=127.0.0.1:{self.admin_port}",
        ]
        super().__init__([BINARY, "serve", *listeners, *flags], folder / "noopgate.log", env)

    def start(self) -> None:
        """Also starts it again after `stop` or `kill`, with the same ports and state."""
        advertised = self.state_dir / "admin.url"
        advertised.unlink(missing_ok=True)
        super().start()
        self.wait_until(advertised.exists)

    @property
    def token(self) -> str:
        return (self.state_dir / "admin.token").read_text().strip()

    def proxy_for(self, client: str | None) -> str:
        return self.proxy_url.replace("//", f"//{client}:x@") if client else self.proxy_url

    def client_env(self, client: str | None = None) -> dict[str, str]:
        """The variables that send an unmodified program through this proxy."""
        trust = ["SSL_CERT_FILE", "AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "HTTPLIB2_CA_CERTS"]
        trust += ["GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"]
        proxy = dict.fromkeys(["HTTPS_PROXY", "https_proxy"], self.proxy_for(client))
        return proxy | dict.fromkeys(trust, str(self.bundle))

    def session(self, client: str | None = None) -> requests.Session:
        """An HTTP client that goes through this proxy, with a bearer token."""
        session = requests.Session()
        session.mount("https://", _NoDelay())
        session.trust_env = False
        session.proxies, session.verify = {"https": self.proxy_for(client)}, str(self.bundle)
        session.headers["authorization"] = "Bearer lab-token"
        return session

    def api(self, method: str, path: str, body: Any = None) -> requests.Response:
        with requests.Session() as direct:
            direct.trust_env = False
            direct.headers["authorization"] = f"Bearer {self.token}"
            return direct.request(method, self.admin_url + path, json=body, timeout=30)

    def incidents(self, kind: str | None = None) -> list[dict[str, Any]]:
        listed = self.api("GET", "/api/v1/incidents").json()["incidents"]
        return [incident for incident in listed if kind in (None, incident["kind"])]

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples of `name` that have these labels."""
        text = self.api("GET", "/metrics").text
        wanted = {f'{label}="{value}"' for label, value in labels.items()}
        return sum(
            float(value)
            for found, value in re.findall(rf"^{name}(?:\{{(.*?)\}})? (\S+)", text, re.MULTILINE)
            if wanted <= set(found.split(","))
        )

    def calls(self, **labels: str) -> int:
        return int(self.metric("noopgate_calls_total", **labels))

    def cli(self, *args: str | Path, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Runs a command such as `incidents` or `approve` against this server."""
        env = {"NOOPGATE_SERVER": self.admin_url, "NOOPGATE_STATE_DIR": str(self.state_dir)}
        return run([BINARY, *args], env=env, check=check)


@dataclass
class Noopgate:
    """Starts the binary with a policy's text, trusting the lab's authority."""

    folder: Path
    authority: Authority
    servers: list[Server] = field(default_factory=list)

    def serve(
        self,
        cloud: Clouds = None,
        policy: str = "",
        flags: Command = (),
        state_dir: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Server:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        state_dir = state_dir or folder / "state"
        all_flags = [*self._flags(cloud, policy, folder, state_dir), *flags]
        self.servers.append(Server(all_flags, folder, state_dir, env or {}))
        return self.servers[-1]

    def run_prefix(self, cloud: Clouds = None, policy: str = "", flags: Command = ()) -> Command:
        """`noopgate run FLAGS --`. All the runs of one test share a state directory."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        shared = self._flags(cloud, policy, folder, self.folder / "run-state")
        return [BINARY, "run", *shared, *flags, "--"]

    def _flags(self, cloud: Clouds, policy: str, folder: Path, state_dir: Path) -> Command:
        (folder / "policy.yaml").write_text(policy or "extends: default\n")
        routes = {"*": cloud.address} if isinstance(cloud, Cloud) else cloud or {}
        return [
            f"--state-dir={state_dir}",
            f"--policy={folder / 'policy.yaml'}",
            f"--upstream-ca={self.authority.certificate}",
            *(f"--connect-to={host}={address}" for host, address in routes.items()),
        ]
