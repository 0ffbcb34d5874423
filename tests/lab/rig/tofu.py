"""OpenTofu with the real providers, and no registry."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from rig.programs import Command, installed, run

GKE_NODE_POOL = (Path(__file__).parents[1] / "terraform/gke.tf").read_text()
"""One node pool in the cluster of `FakeGke`."""


class Tofu:
    """One working directory. The providers are used in place, so it needs no `tofu init`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._program = installed("tf/bin/tofu")
        overrides = "".join(
            f'    "hashicorp/{found.parents[1].name}" = "{found}"\n'
            for found in installed("tf/plugins").glob("*/hashicorp/*/*/*_*")
        )
        settings = folder / "tofurc"
        settings.write_text(f"provider_installation {{\n  dev_overrides {{\n{overrides}  }}\n}}\n")
        self._env = {"TF_CLI_CONFIG_FILE": str(settings), "TF_INPUT": "0", "TF_IN_AUTOMATION": "1"}

    def configure(self, text: str) -> None:
        (self.folder / "main.tf").write_text(text)

    def apply(
        self,
        through: Command | Mapping[str, str],
        *args: str,
        check: bool = True,
        **variables: str,
    ) -> subprocess.CompletedProcess[str]:
        """`through` is `Noopgate.run_prefix()` or `Server.client_env()`."""
        assigned = [f"-var={name}={value}" for name, value in variables.items()]
        return self.run(through, "apply", "-auto-approve", *assigned, *args, check=check)

    def run(
        self, through: Command | Mapping[str, str], verb: str, *args: str, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        prefix, env = ((), through) if isinstance(through, Mapping) else (through, {})
        command = [*prefix, self._program, verb, "-no-color", *args]
        return run(command, env={**self._env, **env}, cwd=self.folder, check=check)
