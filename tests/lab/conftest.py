"""The lab's fixtures. `cargo xtask lab` installs a program when a selected test has its fixture."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from rig.authority import Authority
from rig.cloud import Cloud, Handler
from rig.controller import POOL
from rig.disk import Disk
from rig.gke import FakeGke
from rig.go_controller import GoController
from rig.kubernetes import Kubernetes
from rig.moto import Moto
from rig.noopgate import Noopgate
from rig.programs import BINARY, installed, on_path
from rig.tofu import Tofu
from rig.valkey import Valkey

pytest_plugins = ["rig.grpc_cloud"]

_OWN_SETTINGS = ("AWS_", "AZURE_", "CLOUDSDK_", "GOOGLE_", "KUBE", "NOOPGATE_", "OTEL_", "TF_")
_OWN_NETWORK = ("_PROXY", "_CA_BUNDLE", "SSL_CERT_FILE")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--list-fixtures-in", type=Path, help="write the selected tests' fixtures")
    parser.addoption("--real-waits", action="store_true", help="pace loops by the default policy")
    parser.addoption("--soak-minutes", type=float, default=0.5, help="how long the soak lasts")
    parser.addoption("--soak-seed", type=int, default=1, help="picks the soak's faults")


def pytest_configure() -> None:
    """Keeps the developer's own credentials, clusters and proxies away from the tests."""
    for name in list(os.environ):
        if name.startswith(_OWN_SETTINGS) or name.upper().endswith(_OWN_NETWORK):
            del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID="fake",
        AWS_SECRET_ACCESS_KEY="fake",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
        NO_GCE_CHECK="true",
        CHECKPOINT_DISABLE="1",
        KUBECONFIG=os.devnull,
    )


def pytest_collection_finish(session: pytest.Session) -> None:
    if path := session.config.getoption("--list-fixtures-in"):
        names = {name for item in session.items for name in getattr(item, "fixturenames", [])}
        path.write_text("\n".join(names))


@pytest.fixture(scope="session")
def authority(tmp_path_factory: pytest.TempPathFactory) -> Authority:
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def start_cloud(authority: Authority) -> Iterator[Callable[[Handler], Cloud]]:
    clouds: list[Cloud] = []

    def start(handler: Handler) -> Cloud:
        clouds.append(Cloud(authority, handler))
        return clouds[-1]

    yield start
    for cloud in clouds:
        cloud.stop()


@pytest.fixture
def gke() -> FakeGke:
    """A cluster with one pool, for `rig.controller` to loop on."""
    fake = FakeGke()
    fake.add_pool(POOL)
    return fake


@pytest.fixture
def gke_cloud(gke: FakeGke, start_cloud: Callable[[Handler], Cloud]) -> Cloud:
    return start_cloud(gke)


@pytest.fixture
def noopgate(tmp_path: Path, authority: Authority) -> Iterator[Noopgate]:
    assert BINARY.exists(), f"{BINARY} is missing: `cargo xtask lab` builds it"
    launcher = Noopgate(tmp_path, authority)
    yield launcher
    for server in launcher.servers:
        server.kill()
        print(server.log()[-8000:])
    assert not any("panicked at" in server.log() for server in launcher.servers)


@pytest.fixture
def disk(tmp_path: Path) -> Iterator[Disk]:
    mounted = Disk(tmp_path / "disk")
    yield mounted
    mounted.unmount()


@pytest.fixture
def tofu(tmp_path_factory: pytest.TempPathFactory) -> Tofu:
    return Tofu(tmp_path_factory.mktemp("tofu"))


@pytest.fixture(scope="session")
def moto_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Moto]:
    server = Moto(tmp_path_factory.mktemp("moto"))
    yield server
    server.kill()


@pytest.fixture
def moto(moto_server: Moto, start_cloud: Callable[[Handler], Cloud]) -> Cloud:
    """An empty AWS account behind TLS."""
    moto_server.reset()
    return start_cloud(moto_server)


@pytest.fixture(scope="module")
def kubernetes(
    tmp_path_factory: pytest.TempPathFactory, authority: Authority
) -> Iterator[Kubernetes]:
    cluster = Kubernetes(tmp_path_factory.mktemp("kubernetes"), authority)
    try:
        cluster.wait_until_ready()
        yield cluster
    finally:
        cluster.stop()


@pytest.fixture
def go_controller(kubernetes: Kubernetes, tmp_path: Path) -> Iterator[GoController]:
    """The lab's Crossplane controller, with its CRDs installed. A test starts it."""
    controller = GoController(kubernetes, tmp_path)
    yield controller
    print(controller.log()[-4000:])
    controller.remove_objects()


@pytest.fixture(scope="session")
def go_sdk_call() -> Path:
    return installed("go/bin/sdk-call")


@pytest.fixture
def valkey(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Valkey]:
    server = Valkey(tmp_path_factory.mktemp("valkey"))
    yield server
    server.kill()


@pytest.fixture(scope="session")
def helm() -> Path:
    return installed("k8s/bin/helm")


@pytest.fixture(scope="session")
def prometheus() -> Path:
    return installed("deb/usr/bin/prometheus")


@pytest.fixture(scope="session")
def promtool() -> Path:
    return installed("deb/usr/bin/promtool")


@pytest.fixture(scope="session")
def libfaketime() -> Path:
    return next(installed("deb/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))


@pytest.fixture(scope="session")
def chromium() -> Path:
    return on_path("chromium")


@pytest.fixture(scope="session")
def squid() -> Path:
    return installed("peers/usr/sbin/squid")
