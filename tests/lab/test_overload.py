"""Every kind of overload at once, within the chart's memory limit.

With `--release` and `-s` it prints a quiet client's latency.
"""

import http.client
import os
import re
import resource
import ssl
import statistics
import threading
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import pytest

from rig.cloud import Cloud, Handler, Request, Response
from rig.noopgate import Noopgate, Server
from rig.programs import eventually

MEMORY_LIMIT = 1 << 30
SLOW_READERS, HUNG_WRITES, LISTERS = 150, 1100, 3
GKE, EC2, HUNG = "container.googleapis.com", "ec2.us-east-1.amazonaws.com", "api.hetzner.cloud"
POOL = "/v1/projects/p/locations/l/clusters/c/nodePools/web"
SCOPE = "AKIARTX3GSDSQAAAAAAA/20270101/us-east-1/ec2/aws4_request"
SIGNED = {
    "authorization": f"AWS4-HMAC-SHA256 Credential={SCOPE}, Signature=0",
    "content-type": "application/x-www-form-urlencoded",
}


class Proxy(NamedTuple):
    port: int
    ca: Path

    def connect(self, client: str, host: str) -> http.client.HTTPSConnection:
        tls = ssl.create_default_context(cafile=self.ca)
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=600, context=tls)
        credentials = b64encode(f"{client}:x".encode()).decode()
        connection.set_tunnel(host, headers={"proxy-authorization": f"Basic {credentials}"})
        return connection


def call_ec2(connection: http.client.HTTPSConnection, form: str) -> http.client.HTTPResponse:
    connection.request("POST", "/", f"Version=2016-11-15&Action={form}", SIGNED)
    return connection.getresponse()


def instances(megabytes: int) -> bytes:
    """A list of about 1.2 kB for each instance, whose ids count down to 0."""
    tags = "".join(f"<item><key>tag-{n}</key><value>value-{n}</value></item>" for n in range(19))
    item = (
        "<item><instancesSet><item><instanceId>i-%x</instanceId>"
        "<instanceState><name>running</name></instanceState><instanceType>m5.large</instanceType>"
        f"<tagSet><item><key>eks:cluster-name</key><value>prod-{megabytes}</value></item>{tags}"
        "</tagSet></item></instancesSet></item>"
    )
    numbers = reversed(range(megabytes * 1_000_000 // len(item)))
    items = "".join(item % (megabytes << 32 | number) for number in numbers)
    root = "DescribeInstancesResponse"
    return f"<{root}><reservationSet>{items}</reservationSet></{root}>".encode()


@pytest.fixture
def cloud(start_cloud: Callable[[Handler], Cloud]) -> Iterator[Cloud]:
    lists, ended = {b"7": instances(7), b"30": instances(30)}, threading.Event()

    def answer(request: Request) -> Response:
        if request.host == HUNG:
            ended.wait()
        if request.host == GKE:
            return Response.json({"name": "web", "status": "RUNNING"})
        body = lists.get(request.body.partition(b"MaxResults=")[2], b"<Response/>")
        return Response(200, body, {"content-type": "text/xml"})

    yield start_cloud(answer)
    ended.set()


def call_quietly(proxy: Proxy, stop: Path) -> list[float]:
    """Runs in a process of its own, so that the load's threads do not delay it."""
    connection, seconds = proxy.connect("quiet", GKE), []
    connection.connect()
    while not stop.exists():
        began = time.perf_counter()
        connection.request("GET", POOL)
        answer = connection.getresponse()
        assert (answer.status, answer.read()[:1]) == (200, b"{")
        seconds.append(time.perf_counter() - began)
        time.sleep(0.02)
    return seconds


def limit_memory(server: Server) -> None:
    """From the next start, the kernel refuses an allocation past the limit, which ends it."""
    server.command = ["prlimit", f"--data={MEMORY_LIMIT}", *server.command]


def stall_the_log(server: Server, proxy: Proxy, cleanup: ExitStack) -> None:
    """Restarts the server with a pipe for its log, and fills the pipe and the queue behind it."""
    server.stop()
    server.log_file, kept = server.log_file.with_name("pipe"), server.log_file
    os.mkfifo(server.log_file)
    cleanup.callback(os.close, os.open(server.log_file, os.O_RDWR))
    server.env["NOOPGATE_LOG"] = "info,noopgate::gate=debug"
    server.start()
    server.log_file = kept
    with closing(proxy.connect("noisy", GKE)) as connection:
        while not server.metric("noopgate_dropped_log_lines_total"):
            connection.request("GET", POOL + "a" * 50_000)
            connection.getresponse().read()


@pytest.mark.timeout(900)
def test_a_quiet_client_has_no_failed_call(
    noopgate: Noopgate, cloud: Cloud, tmp_path: Path
) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    server = noopgate.serve(cloud, "protect: ['prod-*']", ["--max-connections=4096"])
    proxy, stop = Proxy(server.port, server.ca), tmp_path / "stop"

    def abandon_a_write(number: int) -> None:
        with closing(proxy.connect("stuck", HUNG)) as connection:
            connection.request("PUT", f"/v1/servers/{number}", "{}")
            time.sleep(0.05)

    def begin_to_read(_: int) -> None:
        connection = cleanup.enter_context(closing(proxy.connect("slow", EC2)))
        answer = cleanup.enter_context(call_ec2(connection, "DescribeInstances&MaxResults=7"))
        assert answer.status == 200

    def read_a_long_list(_: int) -> int:
        with closing(proxy.connect("lister", EC2)) as connection:
            return len(call_ec2(connection, "DescribeInstances&MaxResults=30").read())

    with ExitStack() as cleanup:
        limit_memory(server)
        stall_the_log(server, proxy, cleanup)
        apart = cleanup.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
        quiet = apart.submit(call_quietly, proxy, stop)
        cleanup.callback(stop.touch)
        eventually(lambda: server.calls(client="quiet"), "the quiet client to start")

        with ThreadPoolExecutor(8) as writers, ThreadPoolExecutor(16) as readers:
            hung = writers.map(abandon_a_write, range(HUNG_WRITES))
            slow = readers.map(begin_to_read, range(SLOW_READERS))
            lengths = readers.map(read_a_long_list, range(LISTERS))
            assert len([*hung, *slow]) == HUNG_WRITES + SLOW_READERS
            assert min(lengths) > 30_000_000
        stop.touch()
        seconds = quiet.result()

        with closing(proxy.connect("lister", EC2)) as connection:
            for number, verdict in [(0, None), (1, "held")]:
                form = f"TerminateInstances&InstanceId.1=i-{30 << 32 | number:x}"
                with call_ec2(connection, form) as answer:
                    assert (answer.getheader("x-noopgate"), bool(answer.read())) == (verdict, True)
        assert server.api("GET", "/healthz").ok
        assert server.metric("noopgate_upstream_faults_total", reason="connect") > 0
        status = Path(f"/proc/{server.process.pid}/status").read_text()

    (peak,) = (int(kibibytes) << 10 for kibibytes in re.findall(r"VmHWM:\s+(\d+)", status))
    percentiles = statistics.quantiles(seconds, n=100)
    print(
        f"\nquiet client: {len(seconds)} calls, median {percentiles[49] * 1000:.1f} ms, "
        f"99th percentile {percentiles[98] * 1000:.1f} ms; peak memory {peak >> 20} MiB"
    )
    assert peak < MEMORY_LIMIT
