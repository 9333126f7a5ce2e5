"""An HTTP proxy in front of a loopback object store, for injecting faults."""

import contextlib
import http.client
import random
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .certificates import Certificate


@dataclass
class Response:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes
    port: int

    def forward(self) -> Response:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as server:
            server.request(self.method, self.path, self.body, self.headers)
            answer = server.getresponse()
            return Response(
                answer.status, answer.read(), {name.lower(): value for name, value in answer.getheaders()}
            )


def s3_error(status: int, code: str) -> Response:
    return Response(status, f"<Error><Code>{code}</Code><Message>injected</Message></Error>".encode())


def unreliable(seed: int) -> Callable[[Request], Response | None]:
    """One request in thirty is reset, refused with a 503, or loses its answer. A few stall."""
    chance = random.Random(seed)

    def intercept(request: Request) -> Response | None:
        draw = chance.randrange(600)
        if draw >= 20:
            return request.forward()
        if draw == 0:
            time.sleep(30)
        if draw < 7:
            return None
        if draw < 14:
            return s3_error(503, "ServerBusy")
        request.forward()
        return None

    return intercept


@contextlib.contextmanager
def proxy(
    port: int, intercept: Callable[[Request], Response | None], certificate: Certificate | None = None
) -> Iterator[str]:
    """Yields the proxy's URL. When `intercept` returns None, the connection is dropped."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def relay(self) -> None:
            headers = {name.lower(): value for name, value in self.headers.items()}
            body = self.rfile.read(int(headers.get("content-length", 0)))
            response = None
            with contextlib.suppress(OSError):
                response = intercept(Request(self.command, self.path, headers, body, port))
            if response is None:
                self.close_connection = True
                return
            self.send_response_only(response.status)
            for name, value in ({"content-length": str(len(response.body))} | response.headers).items():
                if name != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else response.body)

        do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = relay

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

        def handle_error(self, *_: object) -> None:
            """A client that hangs up is expected here."""

    with Server(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.file, certificate.key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
