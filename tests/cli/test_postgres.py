import json
import signal
import socket

import pytest

from tests.support.program import finish, start, tablehaul, wait_until
from tests.support.reading import files_in, parse_csv

# Values as we spell them. PostgreSQL reads each of them too.
CASES = {
    "boolean": ["1", "0"],
    "smallint": ["-32768"],
    "integer": ["2147483647"],
    "bigint": ["-9223372036854775808"],
    "real": ["2.15", "NaN", "-Infinity", "1e-45"],
    "double precision": ["0.30000000000000004", "1000000000000000", "1e+16", "Infinity", "-0", "5e-324"],
    "numeric(38,10)": ["9" * 28 + "." + "9" * 10, "-0.2500000000", "0.0000000000", "NaN"],
    "numeric(3,-2)": ["12300"],
    "numeric": ["0", "1.50", "10000", "-0.000000001", "1" + "0" * 200 + ".01", "Infinity", "-Infinity"],
    "date": ["0001-01-01", "9999-12-31", "2024-02-29"],
    "date ": ["2024-02-29", "infinity", "-infinity", "0044-03-15 BC", "0001-12-31 BC", "5874897-12-31"],
    "time(3)": ["13:05:09.120", "24:00:00.000"],
    "timestamp(0)": ["1999-12-31 23:59:59"],
    "timestamp": ["0001-01-01 00:00:00.000000", "9999-12-31 23:59:59.999999"],
    "timestamp(6)": ["infinity", "294276-12-31 23:59:59.999999", "4713-01-01 00:00:00.500000 BC"],
    "timestamptz(2)": ["2020-01-01 20:00:00.25+00:00", "1850-01-01 00:00:00.00+00:00"],
    "timestamptz(0)": ["-infinity", "0044-03-15 12:00:00+00:00 BC"],
    "timetz": ["01:30:00+05:30"],
    "interval": ["1 year 2 mons 3 days 04:05:06.7"],
    "uuid": ["00112233-4455-6677-8899-aabbccddeeff"],
    "char(4)": ["é   "],
    "json": ['{"a":  1.10}'],
    "jsonb": ['{"a": 1.10}'],
    "xml": ["<a>é</a>"],
    "integer[]": ["{1,NULL,3}"],
    "int4range": ["[1,5)"],
    "bit(3)": ["101"],
}


def read(url, *options, **keywords):
    return [row[0] for row in parse_csv(tablehaul("copy", url, "-", *options, **keywords).text)[1:]]


@pytest.mark.parametrize("kind", CASES)
def test_binary_copy_and_a_query_give_the_same_text(postgres, kind):
    table = f"values_{list(CASES).index(kind)}"
    listed = ", ".join(f"('{value}')" for value in CASES[kind])
    postgres.sql(f"CREATE TABLE {table} (v {kind}); INSERT INTO {table} VALUES {listed}, (NULL)")
    env = {"PGOPTIONS": "-c timezone=Asia/Kolkata -c datestyle=German -c extra_float_digits=0"}
    assert read(postgres.url(), "--table", table, env=env) == [*CASES[kind], None]
    assert read(postgres.url(), "--query", f"TABLE {table}", env=env) == [*CASES[kind], None]


def test_random_numerics_and_times_match_the_servers_own_text(postgres):
    postgres.sql("""SELECT setseed(0.5); CREATE TABLE sampled AS SELECT
        round(((random() - 0.5) * 10 ^ (random() * 40 - 15))::numeric, (random() * 25)::int) AS n,
        timestamp '0001-01-01' + random() * interval '3650000 days' AS t FROM generate_series(1, 50000)""")
    expected = postgres.sql(
        "COPY (SELECT n, to_char(t, 'YYYY-MM-DD HH24:MI:SS.US') AS t FROM sampled) TO STDOUT CSV HEADER"
    )
    assert tablehaul("copy", postgres.url(), "-", "--table", "sampled").text == expected + "\n"


def test_bytes_money_enums_and_domains_load_back(postgres):
    postgres.sql("""CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN age AS int;
        CREATE TABLE odd (b bytea, m money, e mood, d age);
        INSERT INTO odd VALUES ('\\x00ff5c', 1234.5, 'ok', 7), ('', NULL, NULL, NULL), (NULL, -1, NULL, NULL)""")
    assert (
        tablehaul("copy", postgres.url(), "-", "--table", "odd").text
        == 'b,m,e,d\n00ff5c,1234.50,ok,7\n"",,,\n,-1.00,,\n'
    )
    for selection in [["--table", "odd"], ["--query", "TABLE odd"]]:
        written = (
            tablehaul("copy", postgres.url(), "-", *selection, "--out-format", "postgres").succeeded().out
        )
        load = ["CREATE TEMP TABLE back (LIKE odd)", "COPY back FROM STDIN"]
        assert (
            postgres.sql(*load, "TABLE odd EXCEPT TABLE back", "SELECT count(*) FROM back", data=written)
            == "3"
        )


@pytest.mark.parametrize("ending", ["interrupt", "terminate"])
def test_a_read_that_is_cut_short_publishes_nothing(postgres, tmp_path, ending):
    postgres.sql(
        f"CREATE VIEW slow_{ending} AS SELECT n, pg_sleep((n / 400000) * 100)::text FROM generate_series(1, 400000) n"
    )
    process = start(
        "copy", postgres.url(), f"{tmp_path}/", "--table", f"slow_{ending}", "--split-rows", "10k"
    )
    sleeping = f"FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query LIKE '%slow_{ending}%'"
    wait_until(lambda: list(tmp_path.glob("part-*")) and postgres.sql(f"SELECT pid {sleeping}"))
    if ending == "interrupt":
        process.send_signal(signal.SIGINT)
    else:
        postgres.sql(f"SELECT pg_terminate_backend(pid) {sleeping}")
    finish(process).failed("interrupted" if ending == "interrupt" else "connection")
    assert files_in(tmp_path) == {}
    wait_until(lambda: not postgres.sql(f"SELECT pid {sleeping}"), 20)


def failed_step(url, *options):
    return json.loads(tablehaul("doctor", url, "--json", *options).failed().out)["steps"][-1]["step"]


def test_tls_logins_and_permissions(postgres):
    postgres.sql("CREATE USER reader PASSWORD 'p@ss/word'; CREATE TABLE private (n int)")
    verified = f"sslmode=verify-full&sslrootcert={postgres.certificate.file}"
    assert read(postgres.url("reader:p@ss/word", verified), "--query", "SELECT 1") == ["1"]
    assert read(postgres.url("reader"), "--query", "SELECT 1", env={"TABLEHAUL_PASSWORD": "p@ss/word"}) == [
        "1"
    ]
    assert failed_step(postgres.url("reader:p@ss/word", "sslmode=verify-full")) == "tls"
    assert failed_step(postgres.url("reader:wrong")) == "login"
    assert failed_step(postgres.url("reader:p@ss/word"), "--table", "private") == "permission"


def test_rows_that_a_policy_hides_are_not_dropped_silently(postgres):
    postgres.sql(
        "CREATE USER tenant PASSWORD 'p'; CREATE TABLE guarded (n int); GRANT SELECT ON guarded TO tenant"
    )
    postgres.sql("ALTER TABLE guarded ENABLE ROW LEVEL SECURITY")
    tablehaul("copy", postgres.url("tenant:p"), "-", "--table", "guarded").failed("BYPASSRLS")


def test_a_server_named_as_another_machine_must_show_a_trusted_certificate(postgres):
    remote = f"postgres://postgres@db.example.test:{postgres.port}/postgres?hostaddr=127.0.0.1"
    assert failed_step(remote) == "tls"
    assert read(remote + "&sslmode=require", "--query", "SELECT 1") == ["1"]
    assert read(postgres.url(settings=""), "--query", "SELECT 1") == ["1"]


def test_the_time_to_connect_is_for_each_host_of_a_list(postgres):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        first = f"postgres://postgres@127.0.0.1:{silent.getsockname()[1]}"
        rest = "/postgres?sslmode=disable&connect_timeout=1"
        assert read(f"{first},127.0.0.1:{postgres.port}{rest}", "--query", "SELECT 1") == ["1"]
        tablehaul("doctor", first + rest).failed("timed out")


def test_a_full_server_is_worth_another_try(postgres):
    postgres.sql("CREATE USER crowded PASSWORD 'p' CONNECTION LIMIT 0")
    error = json.loads(tablehaul("doctor", postgres.url("crowded:p"), "--json").failed("too many").out)[
        "error"
    ]
    assert (error["cause"], error["retry_may_help"]) == ("server", True)
