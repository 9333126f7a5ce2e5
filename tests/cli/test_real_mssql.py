"""The main job, from the server that TABLEHAUL_TEST_MSSQL_URL names into MinIO, and on into PostgreSQL."""

import uuid

from tests.support.program import tablehaul
from tests.support.reading import read_dataset

ROWS = 100_000
# A column's name, then its type and value in T-SQL, then the same in PostgreSQL.
COLUMNS = [
    ("id", "int", "n", "int", "n"),
    ("big", "bigint", "n * CAST(90000000000000 AS bigint)", "bigint", "n * 90000000000000"),
    ("flag", "bit", "n % 2", "boolean", "n % 2 = 1"),
    ("price", "decimal(18,2)", "(n - 500) * 0.25", "numeric", "(n - 500) * 0.25"),
    ("cash", "money", "n * 1.0001", "numeric", "n * 1.0001"),
    ("ratio", "float", "n / CAST(7 AS float)", "float8", "n / 7::float8"),
    ("day", "date", "DATEADD(day, n, CAST('1800-01-01' AS date))", "date", "date '1800-01-01' + n"),
    ("seen", "datetime2(3)", "DATEADD(second, n, CAST('2024-02-29 13:05:09.120' AS datetime2))", "timestamp", "timestamp '2024-02-29 13:05:09.12' + n * interval '1s'"),
    ("zoned", "datetimeoffset(0)", "'2020-01-01 01:30 +05:30'", "timestamptz", "timestamptz '2019-12-31 20:00Z'"),
    ("guid", "uniqueidentifier", "'00112233-4455-6677-8899-aabbccddeeff'", "uuid", "'00112233-4455-6677-8899-aabbccddeeff'::uuid"),
    ("path", "varchar(20)", "CASE n % 4 WHEN 0 THEN '' WHEN 1 THEN 'D:\\é\\' WHEN 2 THEN '\\N' END", "text", "CASE n % 4 WHEN 0 THEN '' WHEN 1 THEN 'D:\\é\\' WHEN 2 THEN '\\N' END"),
    ("note", "nvarchar(max)", "CONCAT(N'表😀\t', n, N'\r\n ')", "text", "concat('表😀\t', n, '\r\n ')"),
]  # fmt: skip


def test_the_main_job_arrives_in_postgresql_unchanged(real_mssql, minio, bucket, postgres):
    table = f"dbo.orders_{uuid.uuid4().hex[:8]}"
    digits = " CROSS JOIN ".join(
        f"(VALUES {','.join(f'({d})' for d in range(10))}) d{p}(d)" for p in range(5)
    )
    numbers = f"SELECT {' + '.join(f'd{p}.d * {10**p}' for p in range(5))} AS n FROM {digits}"

    def execute(sql):
        tablehaul("copy", real_mssql, "-", "--query", f"{sql}; SELECT 1").succeeded()

    execute(f"CREATE TABLE {table} ({', '.join(f'{c[0]} {c[1]}' for c in COLUMNS)})")
    try:
        execute(f"INSERT INTO {table} SELECT {', '.join(c[2] for c in COLUMNS)} FROM ({numbers}) numbers")
        options = ["--table", table, "--out-format", "escaped", "--split-rows", "40k"]
        tablehaul("copy", real_mssql, f"s3://{bucket}/orders/", *options, env=minio.env).succeeded()
    finally:
        execute(f"DROP TABLE {table}")

    manifest, parts = read_dataset(minio.objects(bucket, "orders/"))
    assert [part["rows"] for part in manifest["parts"]] == [40_000, 40_000, 20_000]
    expected = f"SELECT {', '.join(c[4] for c in COLUMNS)} FROM generate_series(0, {ROWS - 1}) n"
    counts = postgres.sql(
        f"CREATE TEMP TABLE t ({', '.join(f'{c[0]} {c[3]}' for c in COLUMNS)})",
        "COPY t FROM STDIN",
        f"SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM ({expected} EXCEPT TABLE t) missing)",
        data=b"".join(parts),
    )
    assert counts == f"{ROWS}|0"
