"""SQL Server's types on the wire, written from their text with Python's own arithmetic and codecs."""

import struct
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta

LATIN1 = bytes.fromhex("0904d00034")  # SQL_Latin1_General_CP1_CI_AS
COLLATIONS = {
    "cp1252": LATIN1,
    "cp437": bytes.fromhex("0904d00020"),
    "cp850": bytes.fromhex("0904d0002a"),
    "cp874": bytes.fromhex("1e04d00000"),
    "cp932": bytes.fromhex("1104d00000"),
    "cp936": bytes.fromhex("0408d00000"),
    "cp949": bytes.fromhex("1204d00000"),
    "cp950": bytes.fromhex("0404d00000"),
    "cp1250": bytes.fromhex("1504d00000"),
    "cp1251": bytes.fromhex("1904d00000"),
    "cp1253": bytes.fromhex("0804d00000"),
    "cp1254": bytes.fromhex("1f04d00000"),
    "cp1255": bytes.fromhex("0d04d00000"),
    "cp1256": bytes.fromhex("0104d00000"),
    "cp1257": bytes.fromhex("2504d00000"),
    "cp1258": bytes.fromhex("2a04d00000"),
    "utf-8": bytes.fromhex("0904d02400"),
}


def number(value: int, size: int) -> bytes:
    return value.to_bytes(size, "little", signed=value < 0)


def utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")


def counted(data: bytes, size: int) -> bytes:
    return number(len(data), size) + data


def counted_text(text: str, size: int = 1) -> bytes:
    return number(len(utf16(text)) // 2, size) + utf16(text)


@dataclass(frozen=True)
class SqlType:
    info: bytes  # its description in COLMETADATA
    payload: Callable[[str], bytes]
    frame: Callable[[bytes], bytes]
    null: bytes | None
    in_variant: bytes = b""  # its description inside a sql_variant

    def encode(self, value: str | bytes | None) -> bytes:
        """Bytes are sent as they are, which is how a test sends an impossible value."""
        if value is None:
            assert self.null is not None
            return self.null
        return self.frame(value if isinstance(value, bytes) else self.payload(value))


def _short(info: bytes, payload: Callable[[str], bytes], in_variant: bytes) -> SqlType:
    return SqlType(info, payload, lambda data: counted(data, 1), b"\0", in_variant)


def _sized(type_id: int, fixed_id: int, size: int, payload: Callable[[str], bytes]) -> SqlType:
    return _short(bytes([type_id, size]), payload, bytes([fixed_id, 0]))


def not_null(nullable: SqlType) -> SqlType:
    """The form of a number or datetime that has no length byte."""
    return SqlType(nullable.in_variant[:1], nullable.payload, lambda data: data, None)


def _scaled(text: str, scale: int) -> int:
    whole, _, fraction = text.partition(".")
    return int(whole + fraction.ljust(scale, "0"))


def _money(text: str) -> bytes:
    data = number(_scaled(text, 4), 8)
    return data[4:] + data[:4]


def _since_1900(text: str) -> timedelta:
    return datetime.fromisoformat(text) - datetime(1900, 1, 1)


def _datetime(text: str) -> bytes:
    since = _since_1900(text)
    return struct.pack("<iI", since.days, since.seconds * 300 + round(since.microseconds * 3 / 10_000))


BIT = _sized(0x68, 0x32, 1, lambda text: number(int(text), 1))
TINYINT = _sized(0x26, 0x30, 1, lambda text: number(int(text), 1))
SMALLINT = _sized(0x26, 0x34, 2, lambda text: number(int(text), 2))
INT = _sized(0x26, 0x38, 4, lambda text: number(int(text), 4))
BIGINT = _sized(0x26, 0x7F, 8, lambda text: number(int(text), 8))
REAL = _sized(0x6D, 0x3B, 4, lambda text: struct.pack("<f", float(text)))
FLOAT = _sized(0x6D, 0x3E, 8, lambda text: struct.pack("<d", float(text)))
SMALLMONEY = _sized(0x6E, 0x7A, 4, lambda text: number(_scaled(text, 4), 4))
MONEY = _sized(0x6E, 0x3C, 8, _money)
DATETIME = _sized(0x6F, 0x3D, 8, _datetime)
SMALLDATETIME = _sized(
    0x6F, 0x3A, 4, lambda text: struct.pack("<HH", _since_1900(text).days, _since_1900(text).seconds // 60)
)
GUID = _sized(0x24, 0x24, 16, lambda text: uuid.UUID(text).bytes_le)
DATE = _short(b"\x28", lambda text: number(date.fromisoformat(text).toordinal() - 1, 3), b"\x28\0")


def decimal(precision: int, scale: int, type_id: int = 0x6A) -> SqlType:
    size = 4 if precision <= 9 else 8 if precision <= 19 else 12 if precision <= 28 else 16

    def payload(text: str) -> bytes:
        return bytes([not text.startswith("-")]) + number(abs(_scaled(text, scale)), size)

    return _short(
        bytes([type_id, size + 1, precision, scale]), payload, bytes([type_id, 2, precision, scale])
    )


def _time(text: str, scale: int) -> bytes:
    hours, minutes, seconds = text.split(":")
    units = (int(hours) * 3600 + int(minutes) * 60) * 10**scale + _scaled(seconds, scale)
    return number(units, 3 if scale <= 2 else 4 if scale <= 4 else 5)


def _datetime2(text: str, scale: int) -> bytes:
    return _time(text[11:], scale) + DATE.payload(text[:10])


def _datetimeoffset(text: str, scale: int) -> bytes:
    minutes = int(text[-6] + "1") * (int(text[-5:-3]) * 60 + int(text[-2:]))
    utc = datetime.fromisoformat(text[:19]) - timedelta(minutes=minutes)
    return _datetime2(utc.isoformat(" ") + text[19:-6], scale) + number(minutes, 2)


def _with_scale(type_id: int, scale: int, payload: Callable[[str, int], bytes]) -> SqlType:
    return _short(bytes([type_id, scale]), lambda text: payload(text, scale), bytes([type_id, 1, scale]))


def time(scale: int) -> SqlType:
    return _with_scale(0x29, scale, _time)


def datetime2(scale: int) -> SqlType:
    return _with_scale(0x2A, scale, _datetime2)


def datetimeoffset(scale: int) -> SqlType:
    return _with_scale(0x2B, scale, _datetimeoffset)


def _chunks(data: bytes) -> bytes:
    """An odd chunk size cuts characters, and every other length goes unannounced."""
    size = 4001
    length = len(data) if len(data) % 4 < 2 else 2**64 - 2
    chunks = (counted(data[start : start + size], 4) for start in range(0, len(data), size))
    return number(length, 8) + b"".join(chunks) + bytes(4)


def _long(info: bytes, payload: Callable[[str], bytes]) -> SqlType:
    return SqlType(info, payload, _chunks, b"\xff" * 8)


def _string(type_id: int, size: int | None, collation: bytes, payload: Callable[[str], bytes]) -> SqlType:
    if size is None:
        return _long(bytes([type_id]) + b"\xff\xff" + collation, payload)
    in_variant = bytes([type_id]) + counted(collation + number(size, 2), 1)
    info = bytes([type_id]) + number(size, 2) + collation
    return SqlType(info, payload, lambda data: counted(data, 2), b"\xff\xff", in_variant)


def varchar(size: int | None, codec: str = "cp1252", type_id: int = 0xA7) -> SqlType:
    return _string(type_id, size, COLLATIONS[codec], lambda text: text.encode(codec))


def nvarchar(size: int | None, type_id: int = 0xE7) -> SqlType:
    return _string(type_id, size and 2 * size, LATIN1, utf16)


def varbinary(size: int | None, type_id: int = 0xA5) -> SqlType:
    return _string(type_id, size, b"", bytes.fromhex)


def _text_pointer(type_id: int, collation: bytes, payload: Callable[[str], bytes]) -> SqlType:
    table = b"\x02" + counted_text("dbo", 2) + counted_text("t", 2)
    info = bytes([type_id]) + number(2**31 - 2, 4) + collation + table
    return SqlType(info, payload, lambda data: b"\x10" + b"\x5a" * 24 + counted(data, 4), b"\0")


TEXT = _text_pointer(0x23, LATIN1, lambda text: text.encode("cp1252"))
NTEXT = _text_pointer(0x63, LATIN1, utf16)
IMAGE = _text_pointer(0x22, b"", bytes.fromhex)
XML = _long(b"\xf1\0", utf16)
TYPED_XML = _long(b"\xf1\x01" + counted_text("db") + counted_text("dbo") + counted_text("shapes", 2), utf16)
HIERARCHYID = _long(
    b"\xf0"
    + number(892, 2)
    + b"".join(map(counted_text, ["db", "sys", "hierarchyid"]))
    + counted_text("Microsoft.SqlServer.Types.SqlHierarchyId, Microsoft.SqlServer.Types", 2),
    bytes.fromhex,
)


def variant(inner: SqlType) -> SqlType:
    info = b"\x62" + number(8016, 4)
    return SqlType(
        info, lambda text: inner.in_variant + inner.payload(text), lambda data: counted(data, 4), bytes(4)
    )
