"""Custom kinds and accounts for an API server that runs no controllers."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from rig.kubernetes import Kubernetes


def install_kind(
    kubernetes: Kubernetes,
    group: str,
    kind: str,
    versions: Sequence[str],
    scope: str = "Namespaced",
    categories: Sequence[str] = (),
) -> None:
    """A CRD that takes any fields, with a status that the test sets."""
    plural = f"{kind.lower()}s"
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"served": True, "subresources": {"status": {}}, "schema": {"openAPIV3Schema": schema}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural, "categories": categories},
            "versions": [served | {"name": it, "storage": it == versions[0]} for it in versions],
        },
    }
    kubernetes.apply(json.dumps(definition))
    kubernetes.kubectl("wait", "--for=condition=established", f"crd/{plural}.{group}")


def service_account(kubernetes: Kubernetes, name: str, rules: Sequence[dict[str, Any]]) -> Path:
    """The kubeconfig of an account that may do only what the rules say."""
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "rules": rules}
    kubernetes.apply(json.dumps(role | {"metadata": {"name": name}}))
    kubernetes.kubectl("create", "serviceaccount", name)
    binding = [f"--clusterrole={name}", f"--serviceaccount=default:{name}"]
    kubernetes.kubectl("create", "clusterrolebinding", name, *binding)
    token = kubernetes.kubectl("create", "token", name).stdout.strip()
    return kubernetes.kubeconfig_for(name, token)


def repeated_event(
    subject: dict[str, Any], reason: str, count: int, message: str = ""
) -> dict[str, Any]:
    """The Event that a controller would have after `count` attempts in the last ten minutes."""
    metadata, now = subject["metadata"], datetime.now(UTC)
    names = {key: metadata[key] for key in ["name", "namespace", "uid"] if key in metadata}
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {
            "name": f"{metadata['name']}.{subject['kind']}.{reason}".lower(),
            "namespace": metadata.get("namespace", "default"),
        },
        "involvedObject": {"apiVersion": subject["apiVersion"], "kind": subject["kind"], **names},
        "type": "Warning" if reason.startswith("Cannot") else "Normal",
        "reason": reason,
        "message": message,
        "count": count,
        "firstTimestamp": f"{now - timedelta(minutes=10):%FT%TZ}",
        "lastTimestamp": f"{now + timedelta(seconds=1):%FT%TZ}",
    }


def create_looping(
    kubernetes: Kubernetes,
    manifest: dict[str, Any],
    status: dict[str, Any],
    reason: str = "UpdatedExternalResource",
    message: str = "",
) -> None:
    """Creates an object with the status and the Events that a looping controller would give it."""
    created = kubernetes.kubectl("create", "-f-", "-ojson", stdin=json.dumps(manifest)).stdout
    with_status = json.dumps(json.loads(created) | {"status": status})
    kubernetes.kubectl("replace", "--subresource=status", "-f-", stdin=with_status)
    kubernetes.apply(json.dumps(repeated_event(json.loads(created), reason, 300, message)))
