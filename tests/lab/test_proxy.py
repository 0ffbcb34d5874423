"""The proxy with real programs on either side: strict TLS clients, and Squid as its way out."""

import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from rig.cloud import Cloud
from rig.noopgate import Noopgate
from rig.programs import BINARY, Daemon, eventually, free_port, listens, run

GKE = "container.googleapis.com"
TOKENS = "oauth2.googleapis.com"
POOLS = f"https://{GKE}/v1/projects/p/locations/l/clusters/c/nodePools"

# The checks that Python 3.13 turns on by default.
STRICT_CLIENT = """
import ssl, sys, urllib.error, urllib.request
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
context.maximum_version = ssl.TLSVersion[sys.argv[2]]
try:
    urllib.request.urlopen(sys.argv[1], context=context)
except urllib.error.HTTPError:
    pass
"""

SQUID_CONFIG = """
http_port 127.0.0.1:{port}
hosts_file {folder}/hosts
dns_nameservers 127.0.0.1
udp_incoming_address 127.0.0.1
auth_param basic program {root}/usr/lib/squid/basic_ncsa_auth {folder}/passwords
acl signed_in proxy_auth REQUIRED
acl lab dstdomain -n {hosts}
http_access allow lab signed_in
http_access deny all
access_log stdio:{folder}/access.log
cache_log /dev/null
cache deny all
pid_filename none
pinger_enable off
visible_hostname squid
shutdown_lifetime 0 seconds
mime_table /dev/null
icon_directory {root}/usr/share/squid/icons
error_directory {root}/usr/share/squid/errors/templates
err_page_stylesheet none
unlinkd_program {root}/usr/lib/squid/unlinkd
logfile_daemon {root}/usr/lib/squid/log_file_daemon
"""


@dataclass
class Parent:
    """A Squid that wants the password `p@ss:word`, and alone knows where the hosts are."""

    address: str
    log: Path


@pytest.fixture
def parent(squid: Path) -> Iterator[Parent]:
    root, port = squid.parents[2], free_port()
    with tempfile.TemporaryDirectory() as name:
        folder, hosts = Path(name), f"{GKE} {TOKENS}"
        folder.chmod(0o1777)  # Started by root, Squid becomes another user.
        (folder / "hosts").write_text(f"127.0.0.1 {hosts}\n")
        hashed = run(["openssl", "passwd", "-apr1", "p@ss:word"]).stdout
        (folder / "passwords").write_text(f"gate:{hashed}")
        config = SQUID_CONFIG.format(port=port, folder=folder, root=root, hosts=hosts)
        (folder / "squid.conf").write_text(config)
        libraries = [root / lib / f"{platform.machine()}-linux-gnu" for lib in ("usr/lib", "lib")]
        # The lab's namespace has only root, so there Squid must find itself another user already.
        is_mapped = Path("/proc/self/setgroups").read_text().strip() == "deny"
        as_user = ["unshare", "--map-user=65534", "--map-group=65534"] if is_mapped else []
        daemon = Daemon(
            [*as_user, squid, "-N", "-d1", "-n", f"lab{port}", "-f", folder / "squid.conf"],
            folder / "squid.log",
            {"LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries))},
        )
        daemon.wait_until(lambda: listens(port))
        yield Parent(f"127.0.0.1:{port}", folder / "access.log")
        daemon.stop()


@pytest.mark.parametrize("version", ["TLSv1_2", "TLSv1_3"])
@pytest.mark.parametrize("permit", [[], ["--permit=googleapis.com"]])
def test_a_strict_client_accepts_the_leaf(
    noopgate: Noopgate, gke_cloud: Cloud, version: str, permit: list[str]
) -> None:
    run([BINARY, "ca", "init", f"--state-dir={noopgate.folder / 'run-state'}", *permit])
    done = run(
        [*noopgate.run_prefix(gke_cloud), sys.executable, "-c", STRICT_CLIENT, POOLS, version]
    )
    assert "1 forwarded" in done.stderr


def test_a_client_that_rejects_the_ca_is_counted_as_untrusting(
    noopgate: Noopgate, gke_cloud: Cloud
) -> None:
    server = noopgate.serve(gke_cloud)
    client = [sys.executable, "-c", STRICT_CLIENT, POOLS, "TLSv1_3"]
    assert run(client, env={"https_proxy": server.proxy_url}, check=False).returncode != 0
    eventually(
        lambda: server.metric("noopgate_handshake_failures_total", reason="untrusted"), "the count"
    )


def test_calls_and_tunnels_pass_through_squid(
    noopgate: Noopgate, gke_cloud: Cloud, parent: Parent
) -> None:
    port = gke_cloud.address.rpartition(":")[2]
    env = {"NOOPGATE_UPSTREAM_PROXY": f"http://gate:p%40ss%3Aword@{parent.address}"}
    server = noopgate.serve(env=env)
    with server.session() as session:
        for host in (GKE, TOKENS):
            session.get(f"https://{host}:{port}/through-squid")
    assert (gke_cloud.count("GET", "/through-squid"), server.calls()) == (2, 1)

    server.stop()
    lines = [f"CONNECT {host}:{port} gate" for host in (GKE, TOKENS)]
    eventually(lambda: all(line in parent.log.read_text() for line in lines), "Squid's log")
    assert "word" not in server.log()


def test_a_password_that_squid_rejects_is_named_as_the_cause(
    noopgate: Noopgate, parent: Parent
) -> None:
    server = noopgate.serve(flags=[f"--upstream-proxy=http://gate:wrong@{parent.address}"])
    assert server.session().get(POOLS).status_code == 502
    assert "the upstream proxy answered 407" in server.log()
