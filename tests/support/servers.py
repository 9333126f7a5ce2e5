"""Real servers, each started on a free loopback port and stopped again."""

import base64
import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import boto3
import botocore.config

from .certificates import Certificate, make_certificate

NOBODY = 65534


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def clean_environment() -> dict[str, str]:
    """Nothing of the user's own credentials, and never a metadata service."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": "/nonexistent",
        "LANG": "C.UTF-8",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AZURE_TOKEN_CREDENTIALS": "AzureCliCredential",
    }


@contextlib.contextmanager
def running(command: Sequence[str], env: Mapping[str, str], is_ready: Callable[[], bool]) -> Iterator[None]:
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, env=env, stdout=log, stderr=log, cwd="/") as server,
    ):
        try:
            deadline = time.monotonic() + 60
            while not is_ready():
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{command[0]} did not start: {log.read().decode()}")
                time.sleep(0.05)
            yield
        finally:
            server.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                server.wait(10)
            server.kill()


@dataclass
class Minio:
    port: int
    certificate: Certificate | None
    key: str = "test-access-key"
    secret: str = "test-secret-key-9f3a"

    def __post_init__(self) -> None:
        self.endpoint = f"{'https' if self.certificate else 'http'}://127.0.0.1:{self.port}"
        self.env = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_REGION": "us-east-1",
        }
        self.client: Any = boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            aws_access_key_id=self.key,
            aws_secret_access_key=self.secret,
            region_name="us-east-1",
            verify=str(self.certificate.file) if self.certificate else None,
            config=botocore.config.Config(
                retries={"total_max_attempts": 1}, proxies={}, defaults_mode="legacy"
            ),
        )

    def is_ready(self) -> bool:
        with contextlib.suppress(Exception):
            return bool(self.client.list_buckets())
        return False

    def new_bucket(self) -> str:
        name = f"lake-{uuid.uuid4().hex[:12]}"
        self.client.create_bucket(Bucket=name)
        return name

    def objects(self, bucket: str, prefix: str = "") -> dict[str, bytes]:
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        keys = [entry["Key"] for page in pages for entry in page.get("Contents", [])]
        return {
            key.removeprefix(prefix): self.client.get_object(Bucket=bucket, Key=key)["Body"].read()
            for key in keys
        }

    def open_uploads(self, bucket: str) -> list[str]:
        """MinIO lists those of every bucket, so keep the ones that this bucket knows."""
        keys = []
        for upload in self.client.list_multipart_uploads(Bucket=bucket).get("Uploads", []):
            with contextlib.suppress(self.client.exceptions.ClientError):
                self.client.list_parts(Bucket=bucket, Key=upload["Key"], UploadId=upload["UploadId"])
                keys.append(upload["Key"])
        return keys


@contextlib.contextmanager
def minio(tls: bool = False, parent: str | None = None) -> Iterator[Minio]:
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        server = Minio(free_port(), make_certificate(Path(folder, "certs")) if tls else None)
        env = clean_environment() | {
            "HOME": folder,
            "MINIO_ROOT_USER": server.key,
            "MINIO_ROOT_PASSWORD": server.secret,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "MINIO_KMS_SECRET_KEY": "test-key:" + base64.b64encode(bytes(range(32))).decode(),
        }
        address = f"127.0.0.1:{server.port}"
        command = [
            "minio",
            "server",
            f"{folder}/data",
            "--address",
            address,
            "--certs-dir",
            f"{folder}/certs",
        ]
        with running(command, env, server.is_ready):
            yield server


@dataclass
class Postgres:
    port: int
    certificate: Certificate

    def url(self, login: str = "postgres", settings: str = "sslmode=disable") -> str:
        return f"postgres://{login}@127.0.0.1:{self.port}/postgres?{settings}"

    def odbc(self, settings: str = "") -> str:
        driver = Path(sys.prefix, "apart/lib/psqlodbcw.so")
        return f"odbc:Driver={driver};Server=127.0.0.1;Port={self.port};Database=postgres;UID=postgres;{settings}"

    def sql(self, *statements: str, data: bytes = b"") -> str:
        """Runs them in one session. `data` feeds a COPY FROM STDIN."""
        command = [
            "psql",
            "-XqAt",
            "-v",
            "ON_ERROR_STOP=1",
            self.url(),
            *(f"--command={sql}" for sql in statements),
        ]
        done = subprocess.run(command, input=data, capture_output=True, env=clean_environment())
        if done.returncode != 0:
            raise RuntimeError(done.stderr.decode())
        return done.stdout.decode().removesuffix("\n")

    def is_ready(self) -> bool:
        return subprocess.run(["pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)]).returncode == 0


def _without_root(folder: str) -> list[str]:
    """A command prefix, because PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return []
    as_nobody = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    if subprocess.run([*as_nobody, "test", "-x", str(shutil.which("postgres"))]).returncode != 0:
        # The checkout is in a folder that only root may enter.
        return ["unshare", "--user", f"--map-user={NOBODY}", f"--map-group={NOBODY}"]
    for path in [Path(folder), *Path(folder).rglob("*")]:
        os.chown(path, NOBODY, NOBODY)
    return as_nobody


@contextlib.contextmanager
def postgres(parent: str | None = None) -> Iterator[Postgres]:
    """The user postgres needs no password; every other user does."""
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        server = Postgres(free_port(), make_certificate(Path(folder)))
        Path(folder, "hba").write_text(
            "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )
        prefix, env = _without_root(folder), clean_environment()
        initdb = ["initdb", "--no-sync", "-U", "postgres", "-A", "trust", "-E", "UTF8", f"{folder}/data"]
        subprocess.run(prefix + initdb, env=env, cwd="/", check=True, stdout=subprocess.DEVNULL)
        settings = {
            "hba_file": f"{folder}/hba",
            "ssl": "on",
            "ssl_cert_file": server.certificate.file,
            "ssl_key_file": server.certificate.key,
            "fsync": "off",
            "shared_buffers": "1GB" if parent else "64MB",
            "max_wal_size": "4GB",
        }
        command = ["postgres", "-D", f"{folder}/data", "-h", "127.0.0.1", "-p", str(server.port), "-k", ""]
        with running(
            prefix + command + [f"--{name}={value}" for name, value in settings.items()], env, server.is_ready
        ):
            yield server
