"""Runs a command with MinIO and Azurite started and named in its environment, each also behind a faulty proxy."""

import subprocess
import sys

from .azurite import azurite
from .proxy import Request, Response, proxy, unreliable
from .servers import clean_environment, minio

FAULTY_AZURE = unreliable(seed=2)


def in_short_pages(request: Request) -> Response | None:
    """Azure's own pages hold 5,000 blobs. A SAS does not sign the query."""
    if "comp=list" in request.path:
        request.path += "&maxresults=300"
    return FAULTY_AZURE(request)


if __name__ == "__main__":
    with (
        minio() as s3,
        azurite() as azure,
        proxy(s3.port, unreliable(seed=1)) as faulty_s3,
        proxy(azure.port, in_short_pages) as faulty_azure,
    ):
        container = azure.new_container()
        (direct,), (faulty,) = (
            azure.env.values(),
            azure.env_through(faulty_azure, azure.sas(container)).values(),
        )
        names = {
            "BUCKET": s3.new_bucket(),
            "FAULTY_S3": faulty_s3,
            "CONTAINER": container,
            "AZURE": direct,
            "FAULTY_AZURE": faulty,
        }
        env = (
            clean_environment() | s3.env | {f"TABLEHAUL_TEST_{name}": value for name, value in names.items()}
        )
        sys.exit(subprocess.run(sys.argv[1:], env=env).returncode)
