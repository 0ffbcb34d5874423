"""OpenTofu accepts each kind of made-up Google answer: Compute's, Cloud SQL's and long-running
operations, a DNS change, and a bare resource."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rig.cloud import Cloud, Handler, Request, Response
from rig.noopgate import Noopgate
from rig.tofu import Tofu

CONFIGURATION = (Path(__file__).parent / "terraform/google_services.tf").read_text()
SERVICES = ["compute", "sqladmin", "dns", "pubsub", "redis"]
POLICY = "loops: { ignored: suppress, settle: 100ms, linger: 300ms, pace: { max_delay: 100ms } }"


def without_ones(value: Any) -> Any:
    """What the server stores: a field whose value is 1 is dropped, except for a size."""
    if isinstance(value, list):
        return [without_ones(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {name: v for name, v in value.items() if str(v) != "1" or name == "memorySizeGb"}
    return {name: without_ones(member) for name, member in kept.items()}


class FakeGoogle:
    """One resource of each service. Every operation is done at once."""

    def __init__(self) -> None:
        self.stored: dict[str, Any] = {}
        self._numbers = itertools.count(2)

    def __call__(self, request: Request) -> Response:
        service = request.host.split(".")[0]
        if request.method != "GET":
            return Response.json(self._write(service, request))
        stored = self.stored.get(service)
        if request.path.endswith("/rrsets"):
            return Response.json({"rrsets": [stored] if stored else []})
        if request.path.endswith(("/users", "/zone")):
            return Response.json({})
        if "/changes/" in request.path:
            return Response.json({"id": request.path.rsplit("/", 1)[1], "status": "done"})
        if stored is None:
            return Response.json({"error": {"code": 404, "status": "NOT_FOUND"}}, 404)
        return Response.json(stored)

    def _write(self, service: str, request: Request) -> Any:
        number, body = str(next(self._numbers)), request.json()
        sent = body["additions"][0] if service == "dns" else body.get("topic", body)
        stored = self.stored[service] = self.stored.get(service, {}) | without_ones(sent)
        if service == "compute":
            stored["selfLink"] = f"https://www.googleapis.com{request.path}"
        if service == "pubsub":
            stored["name"] = request.path.removeprefix("/v1/")
        if service == "sqladmin":
            stored["state"], stored["settings"]["settingsVersion"] = "RUNNABLE", number
        operation = {"name": f"operation-{number}", "status": "DONE"}
        return {
            "dns": {"id": number, "status": "done"},
            "pubsub": stored,
            "redis": {"name": f"operations/{number}", "done": True, "response": stored},
        }.get(service, operation)


def test_each_kind_of_answer_is_accepted_and_real_changes_arrive(
    noopgate: Noopgate, start_cloud: Callable[[Handler], Cloud], tofu: Tofu
) -> None:
    google = FakeGoogle()
    server = noopgate.serve(start_cloud(google), POLICY)
    tofu.configure(CONFIGURATION)
    tofu.apply(server.client_env())

    for _ in range(4):
        applied = tofu.apply(server.client_env()).stdout
        assert "0 added, 5 changed" in applied, applied
    spared = [name for name in SERVICES if server.calls(service=name, verdict="suppressed")]
    assert spared == SERVICES, server.incidents()

    tofu.apply(server.client_env(), value="60")
    assert [name for name in SERVICES if "60" in str(google.stored[name])] == SERVICES
