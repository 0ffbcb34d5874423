"""A TCP relay that can go silent, as a network partition does."""

import contextlib
import socket
import socketserver
import threading


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target_port: int) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.port: int = self.socket.getsockname()[1]
        self._target_port = target_port
        self._open = threading.Event()
        self.mend()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def cut(self) -> None:
        """Connections stay open, and their bytes are held back."""
        self._open.clear()

    def mend(self) -> None:
        """What was held back arrives late."""
        self._open.set()

    def finish_request(
        self, request: socket.socket | tuple[bytes, socket.socket], _: object
    ) -> None:
        assert isinstance(request, socket.socket)
        with socket.create_connection(("127.0.0.1", self._target_port)) as target:
            back = threading.Thread(target=self._copy, args=(target, request), daemon=True)
            back.start()
            self._copy(request, target)
            back.join()

    def _copy(self, source: socket.socket, sink: socket.socket) -> None:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                self._open.wait()
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
