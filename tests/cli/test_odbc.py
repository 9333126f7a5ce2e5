"""What is particular to ODBC, through unixODBC and psqlodbc. It joins both conformance suites too."""

import json
import uuid

import pytest

from tests.support.cutting_proxy import cutting_proxy
from tests.support.program import tablehaul
from tests.support.reading import parse_csv


@pytest.fixture
def name():
    return f"t{uuid.uuid4().hex[:8]}"


def test_types_read_as_they_do_without_it(postgres, name):
    postgres.sql(
        f"""CREATE TABLE {name} AS SELECT true b, -32768::int8 i, 2.15::float4 r, 0.30000000000000004::float8 f,
        -0.25::numeric(38,10) d, 1e50::numeric(60,2) wide, '0001-01-01'::date first, '23:59:59.999999'::time t,
        '9999-12-31 23:59:59.999999'::timestamp ts, '2020-01-01 01:30+05:30'::timestamptz(0) tz,
        '00112233-4455-6677-8899-aabbccddeeff'::uuid u, '\\x00ff'::bytea y, 'é '::char(3) c, '1 day'::interval span"""
    )
    expected = tablehaul("copy", postgres.url(), "-", "--table", name).text
    assert tablehaul("copy", postgres.odbc(), "-", "--table", name).text == expected


def test_values_of_any_length_are_whole_in_both_directions(postgres, name):
    sizes = "unnest(ARRAY[0, 1, 511, 512, 1023, 1024, 1025, 2048, 2049, 8191, 70000, 3000000]) n"
    postgres.sql(
        f"CREATE TABLE {name} AS SELECT n, repeat('😀', n) a, repeat('x', n)::varchar b, repeat('y', n)::bytea c FROM {sizes}"
    )
    tablehaul(
        "copy",
        postgres.odbc(),
        postgres.odbc(),
        "--query",
        f"SELECT n, a, b::text, c FROM {name}",
        "--into",
        f"{name}_2",
    ).succeeded()
    assert postgres.sql(f"SELECT count(*) FROM {name} NATURAL JOIN {name}_2") == "12"
    # The driver says that this column holds 255 characters.
    assert [
        len(b)
        for (b,) in parse_csv(tablehaul("copy", postgres.odbc(), "-", "--table", name, "--columns", "b").text)
    ][-1] == 3_000_000


def test_a_replace_never_cascades(postgres, name, convert):
    postgres.sql(
        f"CREATE TABLE {name} (id int PRIMARY KEY); CREATE TABLE {name}_c (id int REFERENCES {name} ON DELETE CASCADE)"
    )
    convert("id\n1\n", "--into", name, "--mode", "replace", to=postgres.odbc()).failed(f"{name}_c", "upsert")


def test_a_lost_commit_is_not_taken_for_either_outcome(postgres, name, convert):
    with cutting_proxy(postgres.port, b"COMMIT", "after") as port:
        url = postgres.odbc().replace(f"Port={postgres.port}", f"Port={port}")
        postgres.sql(f"CREATE TABLE {name} (id int)")
        convert("id\n1\n", "--into", name, to=url).failed("may or may not")


def test_a_missing_driver_is_told():
    tablehaul("doctor", "odbc:Driver=/no/such.so").failed("odbcinst -j")


@pytest.mark.parametrize("value", ["'infinity'::date", "'0044-03-15 BC'::timestamp", "1234.56::money"])
def test_what_the_driver_would_change_is_refused(postgres, value):
    postgres.sql("DROP TABLE IF EXISTS garbled", f"CREATE TABLE garbled AS SELECT {value} v")
    tablehaul("copy", postgres.odbc(), "-", "--table", "garbled").failed("postgres://")


def test_a_wrong_password_is_not_worth_another_try(postgres):
    url = postgres.odbc("PWD=wrong").replace("UID=postgres", "UID=nobody")
    error = json.loads(tablehaul("doctor", url, "--json").failed("08001").out)["error"]
    assert (error["cause"], error["retry_may_help"]) == ("login", False)
