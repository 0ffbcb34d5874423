"""A real kube-apiserver on etcd, with no nodes or controllers."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from rig.authority import Authority
from rig.programs import Daemon, free_port, installed, listens, run

_TOKEN = "lab-token"


class Kubernetes:
    def __init__(self, folder: Path, authority: Authority, flags: Sequence[str] = ()) -> None:
        self._folder, self._authority = folder, authority
        port, etcd_port = free_port(), free_port()
        self.url = f"https://127.0.0.1:{port}"
        self.kubeconfig = self.kubeconfig_for("admin", _TOKEN)
        certificate, key = authority.issue("127.0.0.1")
        (folder / "tokens.csv").write_text(f"{_TOKEN},admin,1,system:masters\n")
        etcd_url = f"http://127.0.0.1:{etcd_port}"
        etcd = [
            f"--data-dir={folder / 'etcd'}",
            "--unsafe-no-fsync",
            f"--listen-client-urls={etcd_url}",
            f"--advertise-client-urls={etcd_url}",
            f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
        ]
        server = [
            f"--etcd-servers={etcd_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={port}",
            "--endpoint-reconciler-type=none",
            f"--tls-cert-file={certificate}",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://lab.invalid",
            f"--service-account-key-file={certificate}",
            f"--service-account-signing-key-file={key}",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--disable-admission-plugins=ServiceAccount",
        ]
        program = installed("k8s/bin/kube-apiserver")
        self._etcd = Daemon([installed("k8s/bin/etcd"), *etcd], folder / "etcd.log")
        self._server = Daemon([program, *server, *flags], folder / "kube-apiserver.log")
        self._port = port

    def wait_until_ready(self) -> None:
        def is_ready() -> bool:
            return self.kubectl("get", "--raw=/readyz", check=False).returncode == 0

        self._server.wait_until(lambda: listens(self._port) and is_ready(), timeout=150)

    def kubeconfig_for(self, user: str, token: str) -> Path:
        """A kubeconfig file that signs in with a token, such as a service account's."""
        cluster = {"server": self.url, "certificate-authority": str(self._authority.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": user}}],
            "current-context": "lab",
        }
        path = self._folder / f"{user}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def kubectl(
        self, *args: str | Path, stdin: str = "", check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        flags = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self._folder / 'cache'}"]
        return run([installed("k8s/bin/kubectl"), *flags, *args], stdin=stdin, check=check)

    def apply(self, manifests: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        return self.kubectl("apply", "--filename=-", stdin=manifests, check=check)

    def stop(self) -> None:
        self._server.kill()
        self._etcd.kill()
