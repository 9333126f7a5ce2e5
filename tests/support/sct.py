"""Exports laid out as AWS SCT's agents lay them out."""

import gzip
import hashlib
import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from .servers import Minio

SECRET = "wJalrPlantedSecretKey"
SCRIPT = f"""COPY sales.orders FROM 's3://old/unit.manifest'
ACCESS_KEY_ID 'AKIAPLANTED' SECRET_ACCESS_KEY '{SECRET}'
MANIFEST REGION 'us-east-1' REMOVEQUOTES IGNOREHEADER 1 GZIP DELIMITER '|' ESCAPE
ACCEPTINVCHARS '?' BLANKSASNULL EMPTYASNULL DATEFORMAT 'auto' TIMEFORMAT 'auto' COMPUPDATE FALSE;"""


def _name(*parts: object) -> str:
    return hashlib.md5(repr(parts).encode()).hexdigest()


def task(
    base: str, table: str, units: Sequence[Sequence[bytes]], number: int = 0, script: str | None = SCRIPT
) -> dict[str, bytes]:
    """The files of one task's folder, by their path below the URL `base`. Each unit is its chunks' text."""
    agent, leaf = _name("agent", number % 4), _name(table, number)
    folder = f"{agent}/{_name('task', table, number)}/{leaf}/"
    schema, name = table.split(".", 1)
    descriptor = {
        "id": leaf,
        "agentName": agent,
        "sourceDbName": "dw",
        "sourceSchemaName": "dbo",
        "sourceTableName": name,
        "targetSchemaName": schema,
        "targetTableName": name,
        "orderBy": "",
    }
    files = {f"{folder}{leaf}.json": json.dumps(descriptor).encode(), f"{folder}statistic.json": b"{ }"}
    for index, chunks in enumerate(units, 1):
        unit = f"{folder}unit_{index}/"
        packed = {f"{unit}chunk_{n}.csv.gz": gzip.compress(text, mtime=0) for n, text in enumerate(chunks, 1)}
        entries = [{"url": base + path} for path in packed]
        files |= packed | {f"{unit}unit.manifest": json.dumps({"entries": entries}, indent=2).encode()}
        if script is not None:
            files[f"{unit}copy.sql"] = script.encode()
    return files


def upload(minio: Minio, bucket: str, prefix: str, files: Mapping[str, bytes]) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda name: minio.client.put_object(Bucket=bucket, Key=prefix + name, Body=files[name]),
                files,
            )
        )
