"""A scripted TDS server on a loopback port. A test decides each reply, and any fault in it."""

import contextlib
import socket
import ssl
import struct
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from . import tds_tokens as tokens
from .certificates import Certificate
from .tds_types import counted

USER, PASSWORD = "etl", "s3cr3t-Pw"
LOGIN_ONLY, ON, NOT_SUPPORTED, REQUIRED = range(4)
BATCH, RPC, ATTENTION, PRELOGIN = 1, 3, 6, 0x12


def parse_prelogin(payload: bytes) -> dict[int, bytes]:
    options = {}
    for start in range(0, len(payload), 5):
        if payload[start] == 0xFF:
            break
        option, offset, size = struct.unpack_from(">BHH", payload, start)
        options[option] = payload[offset : offset + size]
    return options


def parse_login(payload: bytes) -> dict[str, Any]:
    def variable(position: int, unit: int = 2) -> bytes:
        offset, length = struct.unpack_from("<HH", payload, position)
        return payload[offset : offset + unit * length]

    names = "size version packet_size program pid connection flags1 flags2 type_flags flags3 zone locale"
    login: dict[str, Any] = dict(zip(names.split(), struct.unpack_from("<6I4BiI", payload), strict=True))
    assert login.pop("size") == len(payload)
    texts = {"host": 36, "user": 40, "app": 48, "server": 52, "library": 60, "language": 64, "database": 68}
    for name, position in (texts | {"attach": 82, "new_password": 86}).items():
        login[name] = variable(position).decode("utf-16-le")
    unmasked = (byte ^ 0xA5 for byte in variable(44))
    login["password"] = bytes(byte >> 4 | (byte & 15) << 4 for byte in unmasked).decode("utf-16-le")
    login["sspi"] = variable(78, 1)
    login["features"] = {}
    if login["flags3"] & 0x10:
        position = int.from_bytes(variable(56, 1), "little")
        while payload[position] != 0xFF:
            feature, size = struct.unpack_from("<BI", payload, position)
            login["features"][feature] = payload[position + 5 : position + 5 + size]
            position += 5 + size
    return login


class Session:
    """One client's connection."""

    def __init__(self, server: "TdsServer", connection: socket.socket) -> None:
        self.server = server
        self.socket = connection
        self.packet_size = 4096
        self.transaction = bytes(8)
        self._tls: ssl.SSLObject | None = None
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()

    def send_raw(self, data: bytes) -> None:
        if self._tls:
            self._tls.write(data)
            data = self._outgoing.read()
        self.socket.sendall(data)

    def send_file(self, path: Path, repeats: int) -> None:
        """Without TLS the kernel sends it, so that the server takes little of the client's machine."""
        with path.open("rb") as file:
            whole = file.read() if self._tls else b""
            for _ in range(repeats):
                self.send_raw(whole) if self._tls else self.socket.sendfile(file, 0)

    def send(self, payload: bytes, last: bool = True) -> None:
        self.send_raw(tokens.packets(payload, self.packet_size, last))

    def drop(self) -> None:
        raise ConnectionAbortedError

    def _receive_raw(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            try:
                more = self._tls.read(size - len(data)) if self._tls else self.socket.recv(size - len(data))
            except ssl.SSLWantReadError:
                # One record at a time: what follows a login may be in the clear.
                header = self.socket.recv(5, socket.MSG_WAITALL)
                if not header:
                    self.drop()
                self._incoming.write(
                    header + self.socket.recv(int.from_bytes(header[3:]), socket.MSG_WAITALL)
                )
                continue
            if not more:
                self.drop()
            data += more
        return data

    def receive(self) -> tuple[int, bytes]:
        payload = bytearray()
        while True:
            kind, status, size = struct.unpack_from(">BBH", self._receive_raw(8))
            assert size <= self.packet_size
            payload += self._receive_raw(size - 8)
            assert not (self._tls and self._tls.pending()), "SQL Server takes one packet to a TLS record"
            if status & 1:
                return kind, bytes(payload)

    def _start_tls(self) -> None:
        tls = self.server.tls_context().wrap_bio(self._incoming, self._outgoing, server_side=True)
        while not tls.version():
            self._incoming.write(self.receive()[1])
            with contextlib.suppress(ssl.SSLWantReadError):
                tls.do_handshake()
            if self._outgoing.pending:
                self.send_raw(tokens.packets(self._outgoing.read(), self.packet_size, kind=PRELOGIN))
        self._tls = tls

    def _negotiate(self) -> int:
        asked = parse_prelogin(self.receive()[1])
        self.server.prelogins.append(asked)
        if self.server.strict or not self.server.certificate:
            encryption = NOT_SUPPORTED
        elif self.server.force_encryption:
            encryption = ON if asked[1][0] == ON else REQUIRED
        else:
            encryption = asked[1][0]
        options = {0: b"\x10\0\x03\xe8\0\0", 1: bytes([encryption]), 2: b"\0", 3: b"", 4: b"\0"}
        options |= {6: b"\x01"} if 6 in asked else {}
        table, data = b"", b""
        for option, value in options.items():
            table += struct.pack(">BHH", option, 5 * len(options) + 1 + len(data), len(value))
            data += value
        self.send(table + b"\xff" + data)
        return encryption

    def _log_in(self, encryption: int) -> None:
        login = parse_login(self.receive()[1])
        self.server.logins.append(login | {"encrypted": bool(self._tls) or self.server.strict})
        if encryption == LOGIN_ONLY:
            self._tls = None
        reply, features = b"", {key: b"\x01" for key in login["features"] if key == 0x0A}
        if login["sspi"] and self.server.accept_kerberos:
            reply = b"\xed" + counted(self.server.accept_kerberos(login["sspi"]), 2)
        elif self.server.token and login["features"].get(2) == b"\x03" + counted(
            self.server.token.encode("utf-16-le"), 4
        ):
            features[2] = b""
        elif (login["user"], login["password"]) != (USER, self.server.password):
            self.send(tokens.failure(18456, f"Login failed for user '{login['user']}'."))
            self.drop()
        size = min(login["packet_size"], self.server.largest_packet)
        reply += tokens.login_accepted(login["database"] or "master", size)
        reply += tokens.features_accepted(features) if features else b""
        self.send(reply + self.server.login_extra + tokens.done())
        self.packet_size = size

    def run(self) -> None:
        if self.server.strict:
            self.socket = self.server.tls_context().wrap_socket(self.socket, server_side=True)
            assert self.socket.selected_alpn_protocol() == "tds/8.0"
        encryption = self._negotiate()
        if encryption != NOT_SUPPORTED:
            self._start_tls()
        self._log_in(encryption)
        while True:
            kind, payload = self.receive()
            if kind == ATTENTION:
                self.server.cancelled.set()
                self.send(tokens.done(status=tokens.CANCELLED))
                continue
            sql = payload[int.from_bytes(payload[:4], "little") :].decode("utf-16-le")
            self.server.queries.append(sql)
            assert payload[10:18] == self.transaction, "a request must name the open transaction"
            self.server.answer(self, sql)


Reply = bytes | Callable[[Session], None]


@dataclass
class TdsServer:
    reply: Reply = tokens.done()  # to any SELECT that is not of the catalog
    replies: dict[str, Reply] = field(default_factory=dict)  # by a phrase in the SQL
    password: str = PASSWORD
    token: str = ""
    accept_kerberos: Callable[[bytes], bytes] | None = None
    certificate: Certificate | None = None
    force_encryption: bool = False
    strict: bool = False
    largest_packet: int = 32767
    login_extra: bytes = b""

    def __enter__(self) -> Self:
        self.prelogins: list[dict[int, bytes]] = []
        self.logins: list[dict[str, Any]] = []
        self.queries: list[str] = []
        self.cancelled = threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def url(self, settings: str = "encrypt=off") -> str:
        return f"mssql://{USER}:{self.password}@127.0.0.1:{self.port}/sales?{settings}"

    def answer(self, session: Session, sql: str) -> None:
        fallback = (
            self.reply if "select" in sql.lower() and "sys." not in sql and "@@" not in sql else tokens.done()
        )
        reply = next((reply for phrase, reply in self.replies.items() if phrase in sql), fallback)
        if isinstance(reply, bytes):
            session.send(reply)
        else:
            reply(session)

    def tls_context(self) -> ssl.SSLContext:
        assert self.certificate
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate.file, self.certificate.key)
        if self.strict:
            context.set_alpn_protocols(["tds/8.0"])
        else:
            context.maximum_version = ssl.TLSVersion.TLSv1_2
        return context

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        session = Session(self, connection)
        # A strict client's TLS greeting reads as a broken packet here, and ends the connection like any other.
        with contextlib.suppress(OSError, struct.error):
            session.run()
        session.socket.close()
