"""Hetzner's list and delete of servers, after the API's reference documentation."""

from rig.cloud import Handler, Request, Response

SERVERS_URL = "https://api.hetzner.cloud/v1/servers"


def running_servers(count: int) -> Handler:
    """Servers named `prod-worker-N`, with no labels, as Rancher makes them."""
    numbers = range(1, count + 1)
    servers = [{"id": n, "name": f"prod-worker-{n}", "status": "running"} for n in numbers]

    def handle(request: Request) -> Response:
        if request.method == "DELETE":
            return Response.json({"action": {"id": 1, "status": "running"}})
        return Response.json({"servers": servers, "meta": {"pagination": {"next_page": None}}})

    return handle
