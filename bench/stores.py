"""Files to and from object stores. The servers share the cores, so only the client's CPU is counted."""

from tests.support import servers
from tests.support.azurite import azurite

from .inputs import count_rows, write_input
from .measure import Run, copy_command, race
from .shapes import NARROW


def _there_and_back(
    run: Run, name: str, url: str, env: dict[str, str], rows: int, plain_copy: str | None = None
) -> None:
    source, rows = write_input(run, NARROW, "in.csv", rows)
    for route, ends, plain_ends in [
        (f"CSV to TSV in {name}", (source, url), f"{source} {url}.limit"),
        (f"TSV in {name} to CSV", (url, run.folder / "ours"), f"{url} {run.folder}/limit"),
    ]:
        limit = ("s5cmd", f"{plain_copy} {plain_ends}") if plain_copy else None
        race(
            run, route, NARROW.name, copy_command(*ends, "--mode replace"), limit=limit, env=env, by_cpu=True
        )
    assert count_rows(run.folder / "ours") == rows


def object_stores(run: Run) -> None:
    for tls in [False, True]:
        with servers.minio(tls, parent=str(run.folder)) as minio:
            env = minio.env | ({"SSL_CERT_FILE": str(minio.certificate.file)} if minio.certificate else {})
            s5cmd = f"s5cmd --log error --endpoint-url {minio.endpoint} cp"
            name = "MinIO over TLS" if tls else "MinIO"
            _there_and_back(run, name, f"s3://{minio.new_bucket()}/t.tsv", env, run.rows, s5cmd)
    with azurite() as server:
        _there_and_back(run, "Azurite", f"az://{server.new_container()}/t.tsv", server.env, run.rows // 2)


BENCHMARKS = [object_stores]
