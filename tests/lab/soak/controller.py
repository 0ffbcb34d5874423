"""A controller that checks each answer against what really happened in the cloud."""

import random
import uuid
from collections import Counter

import requests

from rig.controller import verdict
from rig.gke import CLUSTER_URL
from soak.cloud import LaggingGke


class Controller:
    """Loops on its pools. Now and then it wants other labels for a pass, or one pool drifts."""

    def __init__(self, name: str, session: requests.Session, gke: LaggingGke, seed: int) -> None:
        self._session, self._gke, self._dice = session, gke, random.Random(seed)
        self._pools = [gke.add_pool(f"{name}-{n}")["name"] for n in range(3)]
        self.outcomes: Counter[str] = Counter()

    def __call__(self, count: int) -> None:
        pool = self._pools[count % len(self._pools)]
        if self._dice.random() < 0.003:
            self._gke.drift(pool)
        teams = ["b", "a"] if self._dice.random() < 0.003 else ["a"]
        for team in teams:
            try:
                self.outcomes[self._reconcile(pool, {"team": team})] += 1
            except requests.RequestException:
                self.outcomes["failed"] += 1

    def _reconcile(self, pool: str, labels: dict[str, str]) -> str:
        url, token = f"{CLUSTER_URL}/nodePools/{pool}", f"Bearer {uuid.uuid4()}"
        headers = {"authorization": token}
        self._session.get(url, headers=headers, timeout=3).raise_for_status()
        body = {"labels": {"labels": labels}}
        answer = self._session.put(url, json=body, headers=headers, timeout=3)
        answer.raise_for_status()
        if verdict(answer) != "suppressed":
            return "forwarded" if self._gke.writes[token] else "lost"
        is_right = self._gke.labels(pool) == labels and not self._gke.writes[token]
        return "suppressed" if is_right else "wrongly suppressed"
