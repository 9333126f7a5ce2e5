"""Teradata's export records, from the documented layout."""

import struct
from collections.abc import Sequence
from datetime import date

# A value's bytes, and whether it is NULL. A NULL still takes its room.
Value = tuple[bytes, bool]


def integer(value: int, size: int) -> bytes:
    return value.to_bytes(size, "little", signed=True)


def varying(data: bytes) -> bytes:
    return struct.pack("<H", len(data)) + data


def day(text: str) -> bytes:
    return integer(int(date.fromisoformat(text).isoformat().replace("-", "")) - 19_000_000, 4)


def number(digits: int, scale: int) -> bytes:
    size = (digits.bit_length() + 8) // 8
    return bytes([2 + size]) + integer(scale, 2) + integer(digits, size)


def record(
    values: Sequence[Value], framing: str = "fastload", indicators: bool = True, end: bytes = b"\n"
) -> bytes:
    size = (len(values) + 7) // 8
    bits = sum(is_null << (8 * size - 1 - index) for index, (_, is_null) in enumerate(values))
    body = (bits.to_bytes(size) if indicators else b"") + b"".join(data for data, _ in values)
    length = (
        b"" if framing in ("text", "unformat") else len(body).to_bytes(4 if "4" in framing else 2, "little")
    )
    return length + body + (end if framing.startswith(("fastload", "text")) else b"")
