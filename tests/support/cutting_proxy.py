"""A TCP proxy in front of a loopback server, which cuts a connection at a chosen request."""

import contextlib
import socket
import threading
from collections.abc import Iterator
from typing import Literal

# Whether the request reaches the server; and if not, whether the server hears that the client has gone.
Cut = Literal["after", "before", "unnoticed"]


@contextlib.contextmanager
def cutting_proxy(port: int, request: bytes, cut: Cut) -> Iterator[int]:
    """Yields its own port. Only the first request that holds those bytes is cut."""
    has_cut = threading.Event()
    sockets = contextlib.ExitStack()

    def relay(source: socket.socket, sink: socket.socket, is_upward: bool, is_muted: threading.Event) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if is_upward and request in data and not has_cut.is_set():
                    has_cut.set()
                    is_muted.set()
                    if cut == "after":
                        sink.sendall(data)
                        return
                    source.shutdown(socket.SHUT_RDWR)
                    if cut == "unnoticed":
                        return
                    break
                if is_muted.is_set():
                    source.shutdown(socket.SHUT_RDWR)
                    break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def accept(listener: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                client = sockets.enter_context(listener.accept()[0])
                server = sockets.enter_context(socket.create_connection(("127.0.0.1", port)))
                is_muted = threading.Event()
                for ends in [(client, server, True), (server, client, False)]:
                    threading.Thread(target=relay, args=[*ends, is_muted], daemon=True).start()

    with sockets, socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=[listener], daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)
    assert has_cut.is_set()
