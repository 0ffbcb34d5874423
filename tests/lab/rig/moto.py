"""moto, an emulator of AWS."""

from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from rig.cloud import Request, Response
from rig.programs import Daemon, free_port, installed, listens

MOTO_QUIRKS = """
catalog:
  - service: aws/monitoring
    resources: { alarm: { fields: { StateUpdatedTimestamp: { ignore: token } } } }
  - service: aws/rds
    resources: { db-instance: { fields: { LatestRestorableTime: { ignore: token } } } }
"""
"""moto renews these times with each write or read, which noopgate would take for a write's work."""
_PER_HOP = {"connection", "date", "expect", "server", "transfer-encoding"}


class Moto(Daemon):
    """A handler for `Cloud` that relays each call to a moto server, with its real host name."""

    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        program = installed("venv/bin/moto_server")
        super().__init__([program, "-H", "127.0.0.1", "-p", str(self.port)], folder / "moto.log")
        self.wait_until(lambda: listens(self.port))

    def __call__(self, request: Request) -> Response:
        headers = {name: text for name, text in request.headers.items() if name not in _PER_HOP}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(request.method, request.target, request.body, headers)
            answer = connection.getresponse()
            kept = {n.lower(): text for n, text in answer.getheaders() if n.lower() not in _PER_HOP}
            return Response(answer.status, answer.read(), kept)

    def reset(self) -> None:
        assert self(Request("POST", "/moto-api/reset", {}, b"")).status == 200
