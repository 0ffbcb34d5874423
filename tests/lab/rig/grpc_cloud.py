"""A gRPC server for real host names."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import pytest

from rig.authority import Authority

HOSTS = [f"{name}.googleapis.com" for name in ("container", "orgpolicy", "pubsub")]
Handlers = dict[str, grpc.RpcMethodHandler]
StartGrpc = Callable[[str, Handlers], dict[str, str]]


@pytest.fixture
def start_grpc(authority: Authority) -> Iterator[StartGrpc]:
    """Serves one gRPC service, with compressed answers, and gives the route to it."""
    server = grpc.server(ThreadPoolExecutor(2), compression=grpc.Compression.Gzip)

    def start(service: str, handlers: Handlers) -> dict[str, str]:
        certificate, key = (path.read_bytes() for path in authority.issue(*HOSTS))
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])
        credentials = grpc.ssl_server_credentials([(key, certificate)])
        port = server.add_secure_port("127.0.0.1:0", credentials)
        server.start()
        return {"*": f"127.0.0.1:{port}"}

    yield start
    server.stop(None)


def unary(asks: Any, answers: Any, handle: Callable[[Any], Any]) -> grpc.RpcMethodHandler:
    return grpc.unary_unary_rpc_method_handler(
        lambda request, _: handle(request), asks.deserialize, answers.serialize
    )
