"""A TCP proxy that limits each connection's speed, and can cut them all."""

import contextlib
import socket
import threading
import time
from collections.abc import Iterator


class SlowProxy:
    def __init__(self, target: int, bytes_a_second: float) -> None:
        self.target, self.bytes_a_second = target, bytes_a_second
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = int(self.listener.getsockname()[1])
        self.sockets: list[socket.socket] = []

    def cut(self) -> None:
        while self.sockets:
            with contextlib.suppress(OSError):
                self.sockets.pop().shutdown(socket.SHUT_RDWR)

    def relay(self, source: socket.socket, sink: socket.socket) -> None:
        due = time.monotonic()
        with source, contextlib.suppress(OSError):
            try:
                while data := source.recv(1 << 16):
                    due = max(due, time.monotonic() - 0.01) + len(data) / self.bytes_a_second
                    time.sleep(max(0, due - time.monotonic()))
                    sink.sendall(data)
            finally:
                sink.shutdown(socket.SHUT_RDWR)

    def serve(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                ends = [self.listener.accept()[0], socket.create_connection(("127.0.0.1", self.target))]
                self.sockets += ends
                for end in ends:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for pair in [ends, ends[::-1]]:
                    threading.Thread(target=self.relay, args=pair, daemon=True).start()


@contextlib.contextmanager
def slow_proxy(target: int, bytes_a_second: float) -> Iterator[SlowProxy]:
    proxy = SlowProxy(target, bytes_a_second)
    threading.Thread(target=proxy.serve, daemon=True).start()
    with proxy.listener:
        try:
            yield proxy
        finally:
            proxy.listener.shutdown(socket.SHUT_RDWR)
            proxy.cut()
