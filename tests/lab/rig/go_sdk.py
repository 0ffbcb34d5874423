"""The Go SDKs of AWS, Azure and Google, through the lab's program `sdk-call`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from rig.programs import run


@dataclass
class Outcome:
    """What the SDK made of one step."""

    value: str
    """What a read showed, or the answer to a write if that holds the resource."""
    error: str
    code: str
    """The SDK's own name for the error."""
    verdicts: list[str]
    """One for each request that was sent, retries and polls included."""


@dataclass
class GoSetting:
    """One value of one resource. `controller/cmd/sdk-call/main.go` lists the APIs."""

    program: Path
    env: Mapping[str, str]
    api: str
    id: str

    def attempt(self, *steps: str) -> list[Outcome]:
        """Runs steps such as `read`, `write=2` and `delete`, straight after one another."""
        printed = run([self.program, self.api, self.id, *steps], env=self.env).stdout
        return [Outcome(**json.loads(line)) for line in printed.splitlines()]

    def do(self, *steps: str) -> Outcome:
        """Fails unless every step succeeds, and gives the outcome of the last."""
        outcomes = self.attempt(*steps)
        assert not any(outcome.error for outcome in outcomes), outcomes
        return outcomes[-1]
