"""One GKE cluster and its node pools, after the API's reference documentation."""

import copy
import hashlib
import json
import re
import threading
from typing import Any

from rig.cloud import Request, Response

Json = dict[str, Any]

PROJECT, ZONE, CLUSTER = "lab", "us-central1-a", "c1"
VERSION = "1.33.5-gke.100"
LOCATION_URL = f"https://container.googleapis.com/v1/projects/{PROJECT}/locations/{ZONE}"
CLUSTER_URL = f"{LOCATION_URL}/clusters/{CLUSTER}"
_COMPUTE_URL = f"https://www.googleapis.com/compute/v1/projects/{PROJECT}/zones/{ZONE}"

_LOCATION = rf"/v1(?:beta1)?/projects/{PROJECT}/(?:locations|zones)/{ZONE}"
_POOLS = rf"{_LOCATION}/clusters/{CLUSTER}/nodePools"
_POOL = rf"{_POOLS}/([^/:]+)"
_ROUTES = [
    ("GET", rf"{_LOCATION}/clusters/{CLUSTER}", "get_cluster"),
    ("GET", rf"{_LOCATION}/operations/([^/]+)", "get_operation"),
    ("GET", _POOLS, "list_pools"),
    ("POST", _POOLS, "create_pool"),
    ("GET", _POOL, "get_pool"),
    ("PUT", _POOL, "update_pool"),
    ("POST", rf"{_POOL}/update", "update_pool"),
    ("POST", rf"{_POOL}(?::setAutoscaling|/autoscaling|[:/]setManagement)", "configure_pool"),
    ("POST", rf"{_POOL}[:/]setSize", "resize_pool"),
    ("DELETE", _POOL, "delete_pool"),
    ("GET", rf"/compute/v1/projects/{PROJECT}/zones/{ZONE}/instanceGroupManagers", "list_groups"),
]
_CONFIG_FIELDS = ["imageType", "machineType", "diskType", "diskSizeGb", "workloadMetadataConfig"]
_WRAPPED_FIELDS = {
    "labels": "labels",
    "resourceLabels": "labels",
    "taints": "taints",
    "tags": "tags",
}


class NotFound(Exception):
    pass


def error(code: int, status: str, message: str) -> Response:
    return Response.json({"error": {"code": code, "message": message, "status": status}}, code)


class FakeGke:
    """A handler for `Cloud`. Change `pools` for outside drift, or override a route's method."""

    def __init__(self) -> None:
        self.pools: dict[str, Json] = {}
        self.operations: dict[str, Json] = {}
        self.dropped_config: set[str] = set()
        """Fields of a pool's `config` that are accepted and never kept."""
        self.operation_status = "DONE"
        """What a write answers. Its operation is done by the first poll."""
        self._lock = threading.Lock()

    def __call__(self, request: Request) -> Response:
        for method, pattern, name in _ROUTES:
            if request.method == method and (match := re.fullmatch(pattern, request.path)):
                try:
                    with self._lock:
                        answer = getattr(self, name)(request, *match.groups())
                        return answer if isinstance(answer, Response) else Response.json(answer)
                except NotFound:
                    break
        return error(404, "NOT_FOUND", f"Not found: {request.path}")

    def add_pool(self, name: str, /, **fields: Any) -> Json:
        """Makes a running pool, as if it had been created earlier."""
        pool = {
            "name": name,
            "config": {"machineType": "e2-small", "imageType": "COS_CONTAINERD"},
            "initialNodeCount": 1,
            "locations": [ZONE],
            "version": VERSION,
            "management": {"autoRepair": True, "autoUpgrade": True},
            "instanceGroupUrls": [f"{_COMPUTE_URL}/instanceGroupManagers/gke-{name}-grp"],
            "selfLink": f"{CLUSTER_URL}/nodePools/{name}",
            "status": "RUNNING",
        } | copy.deepcopy(fields)
        self.pools[name] = pool
        self.normalize(pool)
        return pool

    def normalize(self, pool: Json) -> None:
        """What the server does to the values that it is given."""
        config = pool["config"]
        for name in self.dropped_config:
            config.pop(name, None)
        if "imageType" in config:
            config["imageType"] = config["imageType"].upper()
        config.get("oauthScopes", []).sort()

    def pool(self, name: str) -> Json:
        if name not in self.pools:
            raise NotFound
        return self.pools[name]

    def get_cluster(self, request: Request) -> Json | Response:
        cluster = {"name": CLUSTER, "location": ZONE, "locations": [ZONE], "status": "RUNNING"}
        return cluster | {"currentMasterVersion": VERSION, "selfLink": CLUSTER_URL} | self._listed()

    def list_pools(self, request: Request) -> Json | Response:
        return self._listed()

    def get_pool(self, request: Request, name: str) -> Json | Response:
        return _with_etag(self.pool(name))

    def create_pool(self, request: Request) -> Json | Response:
        pool = request.json()["nodePool"]
        if pool["name"] in self.pools:
            return error(409, "ALREADY_EXISTS", f"Already exists: {pool['name']}")
        self.add_pool(pool["name"], **pool)
        return self.operation("CREATE_NODE_POOL", pool["name"])

    def update_pool(self, request: Request, name: str) -> Json | Response:
        pool, update = self.pool(name), request.json()
        if update.get("etag") not in (None, _with_etag(pool)["etag"]):
            return error(409, "ABORTED", "The etag does not match the node pool's")
        pool["config"] |= {field: update[field] for field in _CONFIG_FIELDS if field in update}
        for field in _WRAPPED_FIELDS.keys() & update.keys():
            pool["config"].pop(field, None)
            if value := update[field].get(_WRAPPED_FIELDS[field]):
                pool["config"][field] = value
        pool |= {field: update[field] for field in update.keys() & {"locations", "upgradeSettings"}}
        if version := update.get("nodeVersion"):
            pool["version"] = version if "-gke." in version else VERSION
        self.normalize(pool)
        return self.operation("UPGRADE_NODES", name)

    def configure_pool(self, request: Request, name: str) -> Json | Response:
        update = request.json()
        self.pool(name).update(
            {key: update[key] for key in {"autoscaling", "management"} & {*update}}
        )
        return self.operation("SET_NODE_POOL_MANAGEMENT", name)

    def resize_pool(self, request: Request, name: str) -> Json | Response:
        self.pool(name)["initialNodeCount"] = request.json().get("nodeCount", 0)
        return self.operation("SET_NODE_POOL_SIZE", name)

    def delete_pool(self, request: Request, name: str) -> Json | Response:
        del self.pools[self.pool(name)["name"]]
        return self.operation("DELETE_NODE_POOL", name)

    def get_operation(self, request: Request, name: str) -> Json | Response:
        if name not in self.operations:
            raise NotFound
        return self.operations[name] | {"status": "DONE"}

    def list_groups(self, request: Request) -> Json | Response:
        groups = [
            {
                "name": url.rpartition("/")[2],
                "targetSize": pool["initialNodeCount"],
                "selfLink": url,
                "instanceGroup": url.replace("instanceGroupManagers", "instanceGroups"),
            }
            for pool in self.pools.values()
            for url in pool["instanceGroupUrls"]
        ]
        return {"items": groups}

    def operation(self, kind: str, pool: str) -> Json:
        name = f"operation-{1_700_000_000_000 + len(self.operations)}-0a1b2c3d"
        self.operations[name] = {
            "name": name,
            "zone": ZONE,
            "operationType": kind,
            "status": self.operation_status,
            "selfLink": f"{LOCATION_URL}/operations/{name}",
            "targetLink": f"{CLUSTER_URL}/nodePools/{pool}",
        }
        return self.operations[name]

    def _listed(self) -> Json:
        return {"nodePools": [*map(_with_etag, self.pools.values())]} if self.pools else {}


def _with_etag(pool: Json) -> Json:
    return pool | {"etag": hashlib.sha256(json.dumps(pool, sort_keys=True).encode()).hexdigest()}
