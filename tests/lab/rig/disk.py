"""A small file system that a test can fill."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rig.programs import run


class Disk:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir()
        run(["mount", "-t", "tmpfs", "-o", "size=32m", "disk", folder])

    def unmount(self) -> None:
        run(["umount", "--lazy", self.folder])

    @contextmanager
    def full(self) -> Iterator[None]:
        """Each write that needs another block fails with ENOSPC."""
        ballast = self.folder / "ballast"
        with ballast.open("wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC
        try:
            yield
        finally:
            ballast.unlink()
