"""A GKE that knows each write that reached it, behind a network that misbehaves."""

import copy
import random
import socket
import ssl
import struct
import time
from collections import Counter

import h2.config
import h2.connection
import h2.events
import h2.exceptions

from rig.authority import Authority
from rig.cloud import Cloud, Request, Response
from rig.gke import FakeGke, Json

HOST = "container.googleapis.com"

LAG = 0.3
"""For this long after a change, reads still show the pool as it was."""


class LaggingGke(FakeGke):
    def __init__(self) -> None:
        super().__init__()
        self.writes: Counter[str] = Counter()
        """By bearer token, which is new on each pass of a controller."""
        self._stale: dict[str, tuple[float, Json | Response]] = {}

    def labels(self, name: str) -> Json:
        return dict(self.pools[name]["config"].get("labels", {}))

    def drift(self, name: str, hidden_for: float = 0) -> None:
        """An outside change."""
        self._stale[name] = (time.monotonic() + hidden_for, copy.deepcopy(self.pools[name]))
        self.pools[name]["config"]["labels"] = {"team": "outsider"}

    def get_pool(self, request: Request, name: str) -> Json | Response:
        until, stale = self._stale.get(name, (0, {}))
        return stale if time.monotonic() < until else super().get_pool(request, name)

    def update_pool(self, request: Request, name: str) -> Json | Response:
        self.writes[request.headers["authorization"]] += 1
        shown, labels = copy.deepcopy(self.get_pool(request, name)), self.labels(name)
        answer = super().update_pool(request, name)
        if self.labels(name) != labels:
            self._stale[name] = (time.monotonic() + LAG, shown)
        return answer


class FlakyCloud(Cloud):
    """Each fault comes after the call has taken effect, which is when a retry would double it."""

    def __init__(self, authority: Authority, gke: LaggingGke, dice: random.Random) -> None:
        self._dice = dice
        self.faults: Counter[str] = Counter()
        super().__init__(authority, gke)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(*authority.issue(HOST))

    def offer(self, protocol: str) -> None:
        self.tls.set_alpn_protocols([protocol])

    def answer(self, request: Request) -> Response:
        response = self.handler(request)
        if self._strikes("cloud drops an answer", 0.002):
            raise ConnectionResetError
        return Response(503) if self._strikes("cloud answers 503", 0.002) else response

    def deliver(self, body: bytes, connection: ssl.SSLSocket) -> None:
        connection.sendall(body[: len(body) // 2])
        if self._strikes("cloud resets in mid-body", 0.002):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            raise ConnectionResetError
        if self._strikes("cloud is slow", 0.005):
            time.sleep(0.3)
        if self._strikes("cloud stalls", 0.001):
            time.sleep(5)
        connection.sendall(body[len(body) // 2 :])

    def serve_connection(self, connection: ssl.SSLSocket) -> None:
        if connection.selected_alpn_protocol() == "h2":
            self._serve_http2(connection)
        else:
            super().serve_connection(connection)

    def _serve_http2(self, connection: ssl.SSLSocket) -> None:
        settings = h2.config.H2Configuration(client_side=False, header_encoding="utf-8")
        http2, requests = h2.connection.H2Connection(settings), dict[int, Request]()
        http2.initiate_connection()
        while data := connection.recv(65536):
            for event in http2.receive_data(data):
                match event:
                    case h2.events.RequestReceived(stream_id=stream, headers=fields):
                        named = {str(name): str(value) for name, value in fields}
                        requests[stream] = Request(named[":method"], named[":path"], named, b"")
                    case h2.events.DataReceived(stream_id=stream, data=chunk):
                        requests[stream].body += chunk
                        http2.acknowledge_received_data(event.flow_controlled_length, stream)
                    case h2.events.StreamEnded(stream_id=stream):
                        self._answer_stream(http2, stream, requests.pop(stream))
            if goes_away := self._strikes("cloud sends GOAWAY", 0.01):
                http2.close_connection()
            connection.sendall(http2.data_to_send())
            if goes_away:
                return

    def _answer_stream(self, http2: h2.connection.H2Connection, stream: int, call: Request) -> None:
        response = self.answer(call)
        try:
            http2.send_headers(
                stream, [(":status", str(response.status)), *response.headers.items()]
            )
            http2.send_data(stream, response.body, end_stream=True)
        except h2.exceptions.ProtocolError as cancelled:
            raise ConnectionResetError from cancelled

    def _strikes(self, fault: str, chance: float) -> bool:
        strikes = self._dice.random() < chance
        self.faults[fault] += strikes
        return strikes
