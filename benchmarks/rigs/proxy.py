"""A network between two loopback ports that can be cut without either side being told."""

import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from natvocab.rpc.defaults import LOOPBACK


class Proxy(socketserver.ThreadingTCPServer):
    """A connection that meets a cut stays silent for good, as when a firewall has forgotten it."""

    daemon_threads = True

    def __init__(self, target_port: int) -> None:
        super().__init__((LOOPBACK, 0), socketserver.BaseRequestHandler)
        self.port, self.dropped_bytes = self.server_address[1], 0
        self._target_port, self._is_cut = target_port, False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    @contextmanager
    def cut(self) -> Iterator[None]:
        self._is_cut = True
        try:
            yield
        finally:
            self._is_cut = False

    def finish_request(self, near: socket.socket, _address: object) -> None:
        lost = threading.Event()
        with socket.create_connection((LOOPBACK, self._target_port)) as far:
            back = threading.Thread(target=self._carry, args=(far, near, lost), daemon=True)
            back.start()
            self._carry(near, far, lost)
            back.join()

    def _carry(self, source: socket.socket, sink: socket.socket, lost: threading.Event) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(2**16):
                if self._is_cut or lost.is_set():
                    lost.set()
                    self.dropped_bytes += len(data)
                else:
                    sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
