"""Custom kinds and accounts for an API server that runs no controllers."""

import json
from collections.abc import Sequence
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
