"""Microsoft's emulator of Azure Blob Storage, read back by Microsoft's Python client."""

import base64
import contextlib
import json
import socket
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from azure.storage.blob import BlobServiceClient, generate_container_sas

from .certificates import Certificate
from .servers import clean_environment, free_port, running

PROGRAM = Path(__file__).parents[1] / "clients" / "node_modules" / ".bin" / "azurite-blob"


@dataclass
class Azurite:
    port: int
    certificate: Certificate | None
    account: str = "lake"
    key: str = base64.b64encode(b"test-account-key-7c1e").decode()

    def __post_init__(self) -> None:
        self.origin = f"{'https' if self.certificate else 'http'}://127.0.0.1:{self.port}"
        self.endpoint = f"{self.origin}/{self.account}"
        self.env = self.env_through(self.origin)
        self.client = BlobServiceClient(
            self.endpoint,
            {"account_name": self.account, "account_key": self.key},
            connection_verify=str(self.certificate.file) if self.certificate else True,
            use_env_settings=False,
        )

    def env_through(self, origin: str, sas: str = "") -> dict[str, str]:
        secret = f"SharedAccessSignature={sas}" if sas else f"AccountKey={self.key}"
        return {
            "AZURE_STORAGE_CONNECTION_STRING": f"AccountName={self.account};{secret};BlobEndpoint={origin}/{self.account}"
        }

    def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def new_container(self) -> str:
        name = f"exports-{uuid.uuid4().hex[:12]}"
        self.client.create_container(name)
        return name

    def put(self, container: str, key: str, data: bytes, **metadata: str) -> None:
        self.client.get_blob_client(container, key).upload_blob(data, overwrite=True, metadata=metadata)

    def objects(self, container: str, prefix: str = "") -> dict[str, bytes]:
        blobs = self.client.get_container_client(container)
        return {
            name.removeprefix(prefix): blobs.download_blob(name).readall()
            for name in blobs.list_blob_names(name_starts_with=prefix or None)
        }

    def sas(self, container: str, permission: str = "racwdl", hours: int = 2) -> str:
        expiry = datetime.now(UTC) + timedelta(hours=hours)
        return generate_container_sas(self.account, container, self.key, permission=permission, expiry=expiry)

    @staticmethod
    def token() -> str:
        """Azurite checks a token's claims, but not its signature."""
        now = int(time.time())
        claims = {
            "aud": "https://storage.azure.com",
            "iss": "https://sts.windows.net/tenant/",
            "iat": now - 60,
            "nbf": now - 60,
            "exp": now + 3600,
        }
        parts = [json.dumps(part).encode() for part in ({"alg": "HS256", "typ": "JWT"}, claims)] + [
            b"signature"
        ]
        return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


@contextlib.contextmanager
def azurite(certificate: Certificate | None = None) -> Iterator[Azurite]:
    """With a certificate, it also takes Entra tokens."""
    server = Azurite(free_port(), certificate)
    command = [str(PROGRAM), "--blobHost", "127.0.0.1", "--blobPort", str(server.port)]
    command += ["--inMemoryPersistence", "--disableTelemetry", "--silent", "--skipApiVersionCheck"]
    if certificate:
        command += ["--oauth", "basic", "--cert", str(certificate.file), "--key", str(certificate.key)]
    with running(
        command, clean_environment() | {"AZURITE_ACCOUNTS": f"{server.account}:{server.key}"}, server.is_ready
    ):
        yield server
