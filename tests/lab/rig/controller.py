"""A controller that loops on a node pool, and load that goes on in the background."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import requests

from rig.gke import CLUSTER_URL
from rig.programs import eventually

POOL = "web"
POOL_URL = f"{CLUSTER_URL}/nodePools/{POOL}"


def verdict(answer: requests.Response) -> str:
    return answer.headers.get("x-noopgate", "forwarded")


def reconcile(
    reader: requests.Session, writer: requests.Session | None = None, image: str = "cos_containerd"
) -> str:
    """Reads the pool and sets its image, whatever the read showed. Returns the write's verdict."""
    reader.get(POOL_URL, timeout=30).raise_for_status()
    answer = (writer or reader).put(POOL_URL, json={"imageType": image}, timeout=30)
    answer.raise_for_status()
    return verdict(answer)


def loop_until_suppressed(reader: requests.Session, writer: requests.Session | None = None) -> None:
    eventually(lambda: reconcile(reader, writer) == "suppressed", "the loop to be suppressed")


@contextmanager
def load(*workers: Callable[[int], object], pause: float = 0) -> Iterator[None]:
    """Calls each worker again and again with a count. The first error of any fails the test."""
    stop = threading.Event()

    def repeat(worker: Callable[[int], object]) -> None:
        for count in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            worker(count)
            time.sleep(pause)

    with ThreadPoolExecutor(len(workers)) as pool:
        running = [pool.submit(repeat, worker) for worker in workers]
        try:
            yield
        finally:
            stop.set()
    for worker in running:
        worker.result()
