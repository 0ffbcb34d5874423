"""A real Valkey that saves nothing, so that a restart loses all its data."""

from pathlib import Path

from rig.programs import Command, Daemon, free_port, installed, listens


class Valkey(Daemon):
    def __init__(self, folder: Path, port: int | None = None, flags: Command = ()) -> None:
        self.port = port or free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        place: Command = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", folder]
        command = [installed("obs/bin/valkey-server"), *place, "--save", "", *flags]
        super().__init__(command, folder / "valkey.log")

    def start(self) -> None:
        super().start()
        self.wait_until(lambda: listens(self.port))
