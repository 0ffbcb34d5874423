"""The resources that `sdk-call` works on, after each API's reference. All start with team 1.

Every operation is still running in the answer that starts it, and done by its first poll.
"""

import importlib
import uuid
from collections.abc import Callable
from typing import Any

import grpc

from rig.cloud import Handler, Request, Response
from rig.gke import FakeGke, Json, error
from rig.grpc_cloud import Handlers, unary

NAME = "lab"
_TEAM = {"team": "1"}


class FakeGoogleServices:
    """A Cloud SQL instance, a DNS zone with a record, a topic and a certificate map."""

    def __init__(self) -> None:
        record = {"name": "a.example.com.", "type": "A", "ttl": 60, "rrdatas": ["192.0.2.1"]}
        settings = {"settingsVersion": "1", "userLabels": _TEAM}
        topic = f"projects/lab/topics/{NAME}"
        certificates = f"projects/lab/locations/global/certificateMaps/{NAME}"
        self._records = f"/dns/v1/projects/lab/managedZones/{NAME}/rrsets"
        self._stored: dict[str, Json] = {
            f"/v1/projects/lab/instances/{NAME}": {
                "name": NAME,
                "state": "RUNNABLE",
                "settings": settings,
            },
            f"/dns/v1/projects/lab/managedZones/{NAME}": {"name": NAME, "labels": _TEAM},
            self._records: {"rrsets": [record]},
            f"/v1/{topic}": {"name": topic, "labels": _TEAM},
            f"/v1/{certificates}": {"name": certificates, "labels": _TEAM},
        }

    def __call__(self, request: Request) -> Response:
        if request.method != "GET":
            write: Callable[[str, Json], Json] = getattr(self, f"_{request.host.split('.')[0]}")
            return Response.json(write(request.path, request.json()))
        if request.path not in self._stored:
            return error(404, "NOT_FOUND", f"Not found: {request.path}")
        return Response.json(self._stored[request.path])

    def _sqladmin(self, path: str, patch: Json) -> Json:
        settings = self._stored[path]["settings"]
        version = str(int(settings["settingsVersion"]) + 1)
        settings |= patch["settings"] | {"settingsVersion": version}
        name = str(uuid.uuid4())
        operation = {"kind": "sql#operation", "name": name, "operationType": "UPDATE"}
        self._stored[f"/v1/projects/lab/operations/{name}"] = operation | {"status": "DONE"}
        return operation | {"status": "PENDING"}

    def _dns(self, path: str, body: Json) -> Json:
        number = str(len(self._stored))
        if path.endswith("/changes"):
            self._stored[self._records] = {"rrsets": body["additions"]}
            polled_at, begun = f"{path}/{number}", body | {"kind": "dns#change"}
        else:
            self._stored[path] |= body
            polled_at, begun = f"{path}/operations/{number}", {"kind": "dns#operation"}
        self._stored[polled_at] = begun | {"id": number, "status": "done"}
        return begun | {"id": number, "status": "pending"}

    def _pubsub(self, path: str, update: Json) -> Json:
        self._stored[path] |= update["topic"]
        return self._stored[path]

    def _certificatemanager(self, path: str, patch: Json) -> Json:
        self._stored[path] |= patch
        package = "type.googleapis.com/google.cloud.certificatemanager.v1"
        name = f"projects/lab/locations/global/operations/operation-{uuid.uuid4()}"
        operation = {"name": name, "metadata": {"@type": f"{package}.OperationMetadata"}}
        result = self._stored[path] | {"@type": f"{package}.CertificateMap"}
        self._stored[f"/v1/{name}"] = operation | {"done": True, "response": result}
        return operation | {"done": False}


def gke_over_grpc(gke: FakeGke) -> Handlers:
    """The methods of `google.container.v1.ClusterManager` that reach a pool of the fake."""
    messages = importlib.import_module("google.cloud.container_v1")

    def method(verb: str, asks: Any, answers: Any) -> grpc.RpcMethodHandler:
        def handle(request: Any) -> Any:
            body = asks.to_json(request, always_print_fields_with_no_presence=False).encode()
            return answers.from_json(gke(Request(verb, f"/v1/{request.name}", {}, body)).body)

        return unary(asks, answers, handle)

    return {
        "GetNodePool": method("GET", messages.GetNodePoolRequest, messages.NodePool),
        "UpdateNodePool": method("PUT", messages.UpdateNodePoolRequest, messages.Operation),
        "DeleteNodePool": method("DELETE", messages.DeleteNodePoolRequest, messages.Operation),
        "GetOperation": method("GET", messages.GetOperationRequest, messages.Operation),
    }


class FakeAks:
    """The cluster `c1` and one pool."""

    def __init__(self) -> None:
        service = "providers/Microsoft.ContainerService"
        cluster = f"/subscriptions/lab/resourceGroups/lab/{service}/managedClusters/c1"
        pool = {"count": 1, "vmSize": "Standard_D2s_v5", "nodeLabels": _TEAM}
        self._operations = f"/subscriptions/lab/{service}/locations/eastus/operations"
        self._stored: dict[str, Json] = {
            cluster: {"location": "eastus", "tags": _TEAM, "properties": {}},
            f"{cluster}/agentPools/{NAME}": {"properties": pool},
        }

    def __call__(self, request: Request) -> Response:
        path = request.path
        if path not in self._stored:
            return Response.json({"error": {"code": "NotFound", "message": path}}, 404)
        if request.method == "GET":
            is_poll = path.startswith(self._operations)
            return Response.json(self._stored[path] if is_poll else self._shown(path, "Succeeded"))
        operation = f"{self._operations}/{uuid.uuid4()}"
        self._stored[operation] = {"status": "Succeeded"}
        link = {"azure-asyncoperation": f"https://{request.host}{operation}"}
        if request.method == "DELETE":
            del self._stored[path]
            return Response(202, headers=link)
        kept = self._stored[path] if request.method == "PATCH" else {}
        self._stored[path] = kept | request.json()
        return Response.json(self._shown(path, "Updating"), 200, **link)

    def _shown(self, path: str, state: str) -> Json:
        stored = self._stored[path]
        properties = stored["properties"] | {"provisioningState": state}
        return stored | {"id": path, "name": path.rpartition("/")[2], "properties": properties}


def with_eks_updates(moto: Handler) -> Handler:
    """Adds EKS's DescribeUpdate, which moto lacks. As in EKS, an unknown id is an error."""
    updates: dict[str, Json] = {}

    def answer(request: Request) -> Response:
        if "/updates/" in request.path:
            if update := updates.get(request.path.rpartition("/")[2]):
                return Response.json({"update": update | {"status": "Successful"}})
            return Response.json({}, 404, x_amzn_errortype="ResourceNotFoundException")
        response = moto(request)
        if request.path.endswith("/update-config") and response.status == 200:
            update = {"id": str(uuid.uuid4()), "type": "ConfigUpdate", "params": [], "errors": []}
            updates[str(update["id"])] = update
            return Response.json({"update": update | {"status": "InProgress"}})
        return response

    return answer
