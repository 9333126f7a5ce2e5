"""The tokens that a TDS server sends."""

import struct
from collections.abc import Mapping, Sequence

from .tds_types import LATIN1, SqlType, counted, counted_text, number

Columns = Mapping[str, SqlType]
Row = Sequence[str | bytes | None]

MORE, FAILED, COUNTED, CANCELLED = 0x01, 0x02, 0x10, 0x20


def metadata(columns: Columns) -> bytes:
    described = (
        bytes(4) + number(kind.null is not None, 2) + kind.info + counted_text(name)
        for name, kind in columns.items()
    )
    return b"\x81" + number(len(columns), 2) + b"".join(described)


def row(columns: Columns, values: Row) -> bytes:
    """Uses a NULL bitmap where that is shorter, as SQL Server does."""
    pairs = list(zip(columns.values(), values, strict=True))
    plain = b"\xd1" + b"".join(kind.encode(value) for kind, value in pairs)
    if None not in values:
        return plain
    bitmap = number(
        sum(1 << index for index, value in enumerate(values) if value is None), (len(pairs) + 7) // 8
    )
    packed = b"\xd2" + bitmap + b"".join(kind.encode(value) for kind, value in pairs if value is not None)
    return min(plain, packed, key=len)


def rows(columns: Columns, values: Sequence[Row]) -> bytes:
    return b"".join(row(columns, one) for one in values)


def done(count: int | None = None, status: int = 0, token: int = 0xFD) -> bytes:
    flags, command = (status, 0) if count is None else (status | COUNTED, 0xC1)
    return struct.pack("<BHHQ", token, flags, command, count or 0)


def result(columns: Columns, values: Sequence[Row], status: int = 0) -> bytes:
    return metadata(columns) + rows(columns, values) + done(len(values), status)


def _message(token: bytes, code: int, severity: int, text: str) -> bytes:
    body = (
        struct.pack("<iBB", code, 1, severity)
        + counted_text(text, 2)
        + counted_text("db1")
        + b"\0"
        + bytes(4)
    )
    return token + counted(body, 2)


def error(code: int, text: str) -> bytes:
    return _message(b"\xaa", code, 16, text)


def failure(code: int, text: str) -> bytes:
    return error(code, text) + done(status=FAILED)


def info(text: str) -> bytes:
    return _message(b"\xab", 0, 0, text)


def _change(kind: int, body: bytes) -> bytes:
    return b"\xe3" + counted(bytes([kind]) + body, 2)


def login_accepted(database: str, packet_size: int) -> bytes:
    return (
        _change(1, counted_text(database) + counted_text("master"))
        + _change(7, counted(LATIN1, 1) + b"\0")
        + b"\xad"
        + counted(b"\x01\x74\0\0\x04" + counted_text("Microsoft SQL Server") + b"\x10\0\x03\xe8", 2)
        + _change(4, counted_text(str(packet_size)) + counted_text("4096"))
    )


def transaction_change(descriptor: bytes, begins: bool) -> bytes:
    return (
        _change(8, counted(descriptor, 1) + b"\0") if begins else _change(9, b"\0" + counted(descriptor, 1))
    )


def redirect(host: str, port: int) -> bytes:
    return _change(20, counted(b"\0" + number(port, 2) + counted_text(host, 2), 2) + bytes(2))


def features_accepted(features: Mapping[int, bytes]) -> bytes:
    return b"\xae" + b"".join(bytes([key]) + counted(data, 4) for key, data in features.items()) + b"\xff"


def packets(payload: bytes, size: int, last: bool = True, kind: int = 4) -> bytes:
    room = size - 8
    pieces = [payload[start : start + room] for start in range(0, len(payload), room)] or [b""]
    return b"".join(
        struct.pack(">BBHHBB", kind, last and index == len(pieces), len(piece) + 8, 51, index % 256, 0)
        + piece
        for index, piece in enumerate(pieces, 1)
    )
