"""The servers and files that the pages take for granted."""

import contextlib
import gzip
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.cli.teradata.test_export import Teradata
from tests.support import sct
from tests.support.azurite import Azurite
from tests.support.certificates import Certificate
from tests.support.program import PROGRAM, ROOT
from tests.support.reading import write_files
from tests.support.redshift import FUNCTIONS, redshift
from tests.support.servers import Minio, Postgres, clean_environment
from tests.support.tds_server import PASSWORD, USER
from tests.support.teradata import day, integer, record, varying

from .reader import Reader
from .sql_server import SqlServer

BUCKET, CONTAINER = "lake", "exports"

ORDER_COLUMNS = (
    "[order_id] int NOT NULL, [customer] nvarchar(40), [total] decimal(12,2), [note] nvarchar(100), "
    "[changed] datetime2(3), PRIMARY KEY ([order_id])"
)
NOTES = ["two\nlines", None, "", "à la\tcarte", "C:\\temp"]
ORDERS = [
    (n, f"customer {n % 7}", f"{n * 37 % 500}.50", NOTES[n % 5], f"2024-02-{n % 29 + 1:02} 13:05:09.997")
    for n in range(1, 1001)
]

STOCK_COLUMNS = "id INTEGER NOT NULL, name VARCHAR(40), cost DECIMAL(9,2), counted DATE"
STOCK = [(1, "café", "12.50", "2024-02-29"), (2, "", "-0.25", None), (3, None, "7.00", "1899-12-31")]
STOCK_EXPORT = b"".join(
    record(
        [
            (integer(number, 4), False),
            (varying((name or "").encode()), name is None),
            (integer(int(cost.replace(".", "")), 4), False),
            (day(counted) if counted else bytes(4), counted is None),
        ]
    )
    for number, name, cost, counted in STOCK
)

# Each table's chunks, by task and unit.
SCT_EXPORT = {
    "sales.orders": [
        [[b'id|note\n1|"a"\n', b'id|note\n2|"b\\|c"\n'], [b'id|note\n3|"d"\n']],
        [[b'id|note\n4|"ef"\n5|"g"\n']],
    ],
    "sales.returns": [[[b'id|note\n2|"broken"\n']]],
}

LATIN1_EXPORTS = {
    "customers/1.txt.gz": "1|Müller|Köln\n2|Françoise|Orléans\n",
    "customers/2.txt.gz": "3|Peña|Málaga\n",
    "orders/1.txt.gz": "10|1|12.50\n11|3|7.00\n",
}


@dataclass
class Site:
    reader: Reader
    db1: SqlServer
    db2: SqlServer
    postgres: Postgres
    minio: Minio
    azurite: Azurite

    def write(self, files: dict[str, bytes]) -> None:
        write_files(self.reader.folder, files)

    def sql(self, *statements: str) -> str:
        """In the database dw of db3 and of the cluster, which are one server."""
        return self.postgres.sql("\\connect dw", *statements)

    def export_with_sct(self, prefix: str = "april/") -> None:
        for table, tasks in SCT_EXPORT.items():
            for number, units in enumerate(tasks):
                sct.upload(
                    self.minio, BUCKET, prefix, sct.task(f"s3://{BUCKET}/{prefix}", table, units, number)
                )

    def export_latin1(self) -> None:
        for name, text in LATIN1_EXPORTS.items():
            self.azurite.put(CONTAINER, f"raw/{name}", gzip.compress(text.encode("latin-1"), mtime=0))


@contextlib.contextmanager
def databases(postgres: Postgres) -> Iterator[None]:
    postgres.sql(
        f"CREATE ROLE {USER} LOGIN SUPERUSER PASSWORD '{PASSWORD}'",
        "CREATE DATABASE dw",
        "CREATE DATABASE shop",
    )
    postgres.sql(
        "\\connect shop",
        "CREATE TABLE items (id int PRIMARY KEY, name varchar(40))",
        "INSERT INTO items SELECT n, 'item ' || n FROM generate_series(1, 100) n",
    )
    yield
    postgres.sql("DROP DATABASE dw (FORCE)", "DROP DATABASE shop (FORCE)", f"DROP ROLE {USER}")


@contextlib.contextmanager
def _stores(minio: Minio, azurite: Azurite) -> Iterator[None]:
    minio.client.create_bucket(Bucket=BUCKET)
    azurite.client.create_container(CONTAINER)
    try:
        yield
    finally:
        azurite.client.delete_container(CONTAINER)
        for entry in minio.client.list_objects_v2(Bucket=BUCKET).get("Contents", []):
            minio.client.delete_object(Bucket=BUCKET, Key=entry["Key"])
        minio.client.delete_bucket(Bucket=BUCKET)


def _tools(folder: Path, postgres: Postgres) -> dict[str, str]:
    """Fills a folder for PATH, and returns the variables that go with it."""
    folder.mkdir()
    Teradata(folder, "fexp")
    driver = Path(sys.prefix, "apart/lib/psqlodbcw.so")
    write_files(
        folder,
        {
            "data": STOCK_EXPORT,
            "orders": b'{"rows": %d}' % len(STOCK),
            "odbcinst.ini": f"[PostgreSQL Unicode]\nDriver={driver}\n".encode(),
            "odbc.ini": f"[erp]\nDriver={driver}\nServername=127.0.0.1\nPort={postgres.port}\nDatabase=shop\n".encode(),
        },
    )
    for name in ["tablehaul", "bcp"]:
        (folder / name).symlink_to(PROGRAM)
    return {
        "PATH": f"{folder}:{clean_environment()['PATH']}",
        "STAND_IN": str(folder),
        "ODBCSYSINI": str(folder),
    }


@contextlib.contextmanager
def site(
    folder: Path, postgres: Postgres, minio: Minio, azurite: Azurite, certificate: Certificate
) -> Iterator[Site]:
    """db1 is a SQL Server with sales, db2 an empty one, db3 PostgreSQL, and db4 has a certificate that nobody trusts."""
    with (
        _stores(minio, azurite),
        SqlServer(certificate=certificate) as db1,
        SqlServer(certificate=certificate) as db2,
        SqlServer(certificate=postgres.certificate) as db4,
        redshift(postgres, minio) as cluster,
    ):
        db1.create("orders", ORDER_COLUMNS)
        db1.insert("orders", list(db1.declarations("orders")), ORDERS)
        home = folder / "home"
        shutil.copytree(ROOT / "examples", home)
        (home / "bin").mkdir()
        env = clean_environment() | minio.env | azurite.env | _tools(folder / "tools", postgres)
        env |= {"HOME": str(home), "SSL_CERT_FILE": str(certificate.file), "PGSSLMODE": "disable"}
        env |= dict.fromkeys(["TABLEHAUL_PASSWORD", "TABLEHAUL_INTO_PASSWORD", "SALES_PASSWORD"], PASSWORD)
        ports = {"db1": db1.port, "db2": db2.port, "db3": postgres.port, "db4": db4.port}
        made = Site(
            Reader(home, env, ports | {"cluster": cluster.port, "td": 0}), db1, db2, postgres, minio, azurite
        )
        made.sql("DROP SCHEMA IF EXISTS public, sales CASCADE", "CREATE SCHEMA public", FUNCTIONS)
        yield made
