"""A TLS server that answers for real host names, and records what reaches it."""

import contextlib
import json
import socket
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from rig.authority import Authority


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]
    """By lower-case name."""
    body: bytes

    @property
    def host(self) -> str:
        return self.headers["host"].removesuffix(":443")

    @property
    def path(self) -> str:
        return urlsplit(self.target).path

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    def json(self) -> Any:
        return json.loads(self.body or b"{}")


@dataclass
class Response:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, value: object, status: int = 200, **headers: str) -> "Response":
        named = {name.replace("_", "-"): text for name, text in headers.items()}
        return cls(status, json.dumps(value).encode(), {"content-type": "application/json"} | named)


Handler = Callable[[Request], Response]


class Cloud(ThreadingHTTPServer):
    """Serves `handler` over HTTP/1.1. A handler that raises `ConnectionError` drops the call."""

    request_queue_size = 256

    def __init__(
        self, authority: Authority, handler: Handler, at: tuple[str, int] = ("127.0.0.1", 0)
    ) -> None:
        super().__init__(at, _Connection)
        self.tls, self.handler = authority.any_host_context(), handler
        self.calls: list[Request] = []
        self.address = f"{at[0]}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def count(self, method: str, containing: str = "") -> int:
        """How many calls with this method had that text in their target or body."""
        return sum(
            call.method == method and containing.encode() in call.target.encode() + call.body
            for call in self.calls
        )

    def stop(self) -> None:
        self.shutdown()
        self.server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError), self.tls.wrap_socket(request, server_side=True) as tls:
            self.serve_connection(tls)

    def serve_connection(self, connection: ssl.SSLSocket) -> None:
        _Connection(connection, connection.getpeername(), self)

    def answer(self, request: Request) -> Response:
        self.calls.append(request)
        return self.handler(request)

    def deliver(self, body: bytes, connection: ssl.SSLSocket) -> None:
        connection.sendall(body)


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Cloud

    def answer(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.answer(Request(self.command, self.path, headers, self.read_body()))
        self.send_response(response.status)
        for name, value in ({"content-length": str(len(response.body))} | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.server.deliver(response.body, self.connection)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def read_body(self) -> bytes:
        if self.headers.get("transfer-encoding") != "chunked":
            length = int(self.headers.get("content-length", 0))
            if len(body := self.rfile.read(length)) < length:
                raise ConnectionError("the body was cut short")
            return body
        chunks = []
        while size := int(self.rfile.readline().split(b";")[0], 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        while self.rfile.readline().strip():
            pass
        return b"".join(chunks)

    def log_message(self, format: str, *args: Any) -> None:
        """`Cloud.calls` is the log."""
