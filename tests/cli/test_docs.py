"""Follows the README and docs/ as a reader would, against servers on loopback."""

import gzip
import json
import re
import subprocess

import pyarrow.parquet as pq
import pytest

from tests.docs import site as sites
from tests.docs.pages import FENCE, PAGES, README, Page, Step, page_at
from tests.docs.reader import on_loopback
from tests.docs.site import BUCKET, CONTAINER, ORDERS, STOCK
from tests.support import sct
from tests.support.program import PROGRAM, ROOT, tablehaul
from tests.support.reading import read_dataset
from tests.support.redshift import read_as_copy
from tests.support.servers import clean_environment

# Their commands build, install or measure, which tests/package and bench/ do.
NOT_FOLLOWED = ["docs/install.md", "docs/performance.md", "docs/architecture.md", "docs/testing.md"]
REFERENCE = [
    page
    for page in PAGES
    if page.steps() and page != README and "how-to" not in page.name and page.name not in NOT_FOLLOWED
]
# Not --in-…, which stands for a family, nor what follows --sbatch=, which is Slurm's.
OPTION = re.compile(r"(?<![\w=-])--[a-z][\w-]*(?![\w…-])")
OF_OTHER_PROGRAMS = {"--data", "--build-arg", "--tag"}
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def databases(postgres):
    with sites.databases(postgres):
        yield


@pytest.fixture
def site(tmp_path, postgres, databases, minio, azurite, certificate):
    with sites.site(tmp_path, postgres, minio, azurite, certificate) as made:
        yield made


def follow(site, page):
    for step in page.steps():
        if not step.script.startswith("make "):
            site.reader.follow(step)
    return page


def assert_failures_read_as_quoted(site, page, *scripts):
    outcomes = [site.reader.run(script) for script in scripts]
    assert all(code in (1, 2) for code, _ in outcomes), outcomes
    printed = "".join(text for _, text in outcomes)
    assert page.quoted_failures()
    assert [phrase for phrase in page.quoted_failures() if phrase not in printed] == [], printed


def as_text(rows):
    return [[None if value is None else str(value) for value in row] for row in rows]


def exported(site, prefix):
    manifest, parts = read_dataset(site.minio.objects(BUCKET, prefix))
    assert all(part["path"].endswith(".txt.gz") for part in manifest["parts"])
    return manifest, read_as_copy(b"".join(parts).decode(), r"DELIMITER '\t'")


def test_the_readme(site):
    follow(site, README)
    assert exported(site, "orders/")[1] == as_text(ORDERS)
    assert pq.read_table(site.reader.folder / "orders.parquet").num_rows == len(ORDERS)
    assert site.db2.rows("SELECT * FROM orders") == ORDERS


def test_make_demo(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "build").mkdir()
    (tmp_path / "build/tablehaul").symlink_to(PROGRAM)
    command = ["make", "--file", ROOT / "Makefile", "--assume-old=all", "demo"]
    subprocess.run(command, cwd=tmp_path, env=clean_environment(), check=True, capture_output=True)
    manifest = json.loads((tmp_path / "build/demo/orders/_manifest.json").read_text())
    assert [part["rows"] for part in manifest["parts"]] == [40_000, 40_000, 20_000]


def test_export_to_s3(site):
    page = follow(site, Page("docs/how-to/export-to-s3.md"))
    manifest, rows = exported(site, "orders/")
    assert (manifest["consistency"], len(manifest["parts"])) == ("database-snapshot", 16)
    assert rows == exported(site, "dbo/orders/")[1] == as_text(ORDERS)
    assert "dbo.orders" in (site.reader.folder / "export.html").read_text()

    site.db1.rows("UPDATE orders SET note = '' WHERE order_id = 1")
    copy = "tablehaul copy mssql://etl@db1/sales s3://lake/orders/ --table dbo.orders"
    assert_failures_read_as_quoted(
        site,
        page,
        copy.replace("db1", "db4") + " --mode replace",
        f"TABLEHAUL_PASSWORD=wrong {copy} --mode replace",
        f"{copy}_old --mode replace",
        copy.replace("lake", "pond"),
        f"AWS_SECRET_ACCESS_KEY=wrong {copy}",
        copy,
        f"{copy} --mode replace --parallel 2",
        "tablehaul verify s3://lake/orders/ --against mssql://etl@db1/sales --table dbo.orders",
    )


def test_sct_to_redshift(site):
    site.export_with_sct()
    tables = [f"CREATE TABLE {table} (id int, note varchar(9))" for table in sites.SCT_EXPORT]
    site.sql("CREATE SCHEMA sales", *tables)
    page = follow(site, Page("docs/how-to/sct-to-redshift.md"))
    loaded = site.sql("TABLE sales.orders ORDER BY id", "TABLE sales.returns")
    assert loaded.split() == ["1|a", "2|b|c", "3|d", "4|ef", "5|g", "2|broken"]

    def export(prefix, without="", base=None):
        files = sct.task(base or f"s3://lake/{prefix}", "sales.orders", [[b"a\n"], [b"b\n"], [b"c\n"]])
        kept = {name: data for name, data in files.items() if not (without and without in name)}
        sct.upload(site.minio, BUCKET, prefix, kept)
        return f"tablehaul manifest s3://lake/{prefix} s3://lake/merged/"

    load = "tablehaul manifest s3://lake/april/ s3://lake/again/ --execute redshift://etl@cluster/dw"
    assert_failures_read_as_quoted(
        site,
        page,
        export("lost/", without="unit_1/chunk"),
        export("moved/", base="s3://old/april/"),
        export("gap/", without="unit_2/"),
        export("unlisted/", without="unit_3/unit.manifest"),
        export("may/"),
        "tablehaul manifest s3://lake/april/ s3://lake/may/ s3://lake/merged/",
        f"{load} --schema public",
        load,
    )


def test_drifting_records(site):
    page = follow(site, Page("docs/how-to/drifting-records.md"))
    tables = {
        "events_north": [(1, "north", 2, None), (3, "north", 1, "SPRING"), (6, "north", 3, None)],
        "events_south": [(2, "south", 5, None), (8, "south", 1, "1")],
        "events_west": [(4, "west", 7)],
    }
    assert {name: site.db2.rows(f"SELECT * FROM {name}") for name in tables} == tables
    assert site.db2.declarations("events_south")["paid"] == "bit"
    rejects = (site.reader.folder / "bad.jsonl").read_text().splitlines()
    assert [json.loads(line)["line"] for line in rejects] == [1, 3]

    def load(record, options="--mode append"):
        into = "mssql://etl@db2/dw --into 'dbo.events_{region}'"
        return f"echo '{record}' | tablehaul copy - {into} --in-format jsonl {options}"

    assert_failures_read_as_quoted(
        site,
        page,
        load('{"region": "west", "new": 1}'),
        load('{"region": "west", "qty": "many"}'),
        load('{"region": "west", "qty": [1]}'),
        load('{"region": null, "qty": 1}'),
        load('{"region": "west", "qty": 1}', ""),
        load('[{"region": "a"}, {"region": "b"}]', "--max-tables 1"),
    )


def test_teradata_to_sql_server(site):
    site.write({"stock.dat": sites.STOCK_EXPORT, "cut.dat": sites.STOCK_EXPORT[:-4]})
    columns = "[id] int NOT NULL, [name] nvarchar(40), [cost] decimal(9,2), [counted] date"
    site.db2.create("stock_load", columns)
    page = follow(site, Page("docs/how-to/teradata-to-sql-server.md"))
    assert site.db2.rows("SELECT * FROM stock") == site.db2.rows("SELECT * FROM stock_load") == STOCK
    assert len(site.db2.statements("INSERT BULK [dbo].[stock]")) == 3

    site.db2.create("narrow", columns.replace("40", "2"))
    export = "tablehaul copy teradata://me@td/dw out.csv --table dw.stock"
    read = "--in-format teradata --schema stock.sql"
    assert_failures_read_as_quoted(
        site,
        page,
        f'PATH=. "$STAND_IN"/{export} --schema stock.sql',
        f"""echo '{{"opens": false, "code": 8}}' > "$STAND_IN/orders"; {export} --schema stock.sql""",
        export,
        f"tablehaul inspect stock.dat {read} --in-indicators no",
        f"tablehaul inspect cut.dat {read}",
        f"tablehaul copy stock.dat mssql://etl@db2/dw --into dbo.narrow {read}",
        "tablehaul bcp dbo.stock in stock.bcp -S db2 -U etl",
    )


def test_recode_for_polybase(site):
    site.export_latin1()
    page = follow(site, Page("docs/how-to/recode-for-polybase.md"))
    for folder in ["load/", "utf8/", "plain/"]:
        files = site.azurite.objects(CONTAINER, folder)
        recoded = {
            name: gzip.decompress(data).decode() for name, data in files.items() if name.endswith(".gz")
        }
        assert recoded == sites.LATIN1_EXPORTS
    script = (site.reader.folder / "load.sql").read_text()
    assert all(phrase in script for phrase in ["[city] nvarchar(40)", "[total] decimal(12,2)", "<> 2)"])

    def recode(name, data, options=""):
        site.write({f"{name}/t/1.txt": data})
        return f"tablehaul recode {name}/ out/ --in-encoding iso-8859-1 --in-delimiter '|' --for polybase {options}"

    assert_failures_read_as_quoted(
        site,
        page,
        "env -u AZURE_STORAGE_CONNECTION_STRING tablehaul doctor az://exports/load/",
        "tablehaul recode az://exports/raw/ az://exports/other/",
        "tablehaul recode az://exports/raw/ az://exports/plain/ --in-encoding cp1252",
        recode("done", "1|café\n".encode()),
        recode("cut", gzip.compress(b"1|a\n")[:-4]),
        recode("quoted", b'1|"a"\n'),
        recode("lines", b'1|"a\nb"\n', "--in-quote '\"'"),
        recode("ragged", b"1|a\n2|b|c\n"),
    )


ORDERS_CSV = gzip.compress(b"order_id,total\n1,37.50\n2,74.50\n")
ORDERS_TO = "tablehaul copy mssql://etl@db1/sales {} --table dbo.orders"
# What a page's commands expect to find, beyond the files that every page gets.
PREPARATIONS = {
    "docs/bcp.md": f"""
        {ORDERS_TO.format("orders.dat")} --out-format bcp-native
        echo 'order_id int, customer nvarchar(40), total decimal(12,2), note nvarchar(100), changed datetime2(3)' > orders.sql
        printf 'id\\tname\\n1\\ta\\n' | tee stock.txt > stock.dat
        tablehaul inspect stock.dat --in-format bcp --write-format-file stock.fmt""",
    "docs/other-databases.md": """
        python3 -c 'import sqlite3; sqlite3.connect("shop.db").executescript(open("shop.sql").read())'
        tablehaul copy orders.csv.gz orders.parquet""",
    "docs/running.md": f"""
        {ORDERS_TO.format("s3://lake/orders/")}
        {ORDERS_TO.format("postgres://etl@db3/dw")} --into orders""",
}


@pytest.mark.parametrize("page", REFERENCE, ids=lambda page: page.name)
def test_the_commands_of_a_reference_page(site, page):
    event = {"id": 1, "qty": 2, "trace": "x"}
    site.write(
        {
            "orders.csv.gz": ORDERS_CSV,
            "exports/1.csv.gz": ORDERS_CSV,
            "events.jsonl": json.dumps(
                {"payload": event} if "--record-root payload" in page.text else event | {"region": "north"}
            ).encode(),
            "stock.dat": sites.STOCK_EXPORT,
            "stock.sql": sites.STOCK_COLUMNS.encode(),
        }
    )
    if "s3://lake/april/" in page.text:
        site.export_with_sct()
    if "az://exports/raw/" in page.text:
        site.export_latin1()
    site.reader.follow(Step(PREPARATIONS.get(page.name, ""), ""))
    follow(site, page)


@pytest.mark.parametrize(
    "script",
    [
        "tablehaul doctor mssql://etl@db9/sales",
        "tablehaul doctor postgres://db1.example.com/shop",
        "tablehaul inspect abfss://exports@lake.dfs.core.windows.net/a.csv",
        "bcp t out t.dat -c -Sdb9,1433",
        "tablehaul doctor 'Server=tcp:db9;User ID=etl'",
    ],
)
def test_a_host_that_no_server_stands_for_is_refused(script):
    with pytest.raises(LookupError):
        on_loopback(script, {"db1": 1})


def test_no_command_is_in_a_block_that_is_not_run():
    for page in PAGES:
        unmarked = "".join(block[2] for block in FENCE.finditer(page.text) if block[1] != "sh")
        stray = re.findall(r"(?m)^(?:\$ )?tablehaul .*", unmarked) + re.findall(
            r"(?m)^    \S*tablehaul .*", page.prose
        )
        assert page.name in NOT_FOLLOWED or not stray, page.name


@every_page
def test_links_and_anchors_resolve(page):
    for link in page.links():
        name, _, anchor = link.partition("#")
        target = page.path.parent / name if name else page.path
        assert target.exists(), link
        assert not anchor or anchor in page_at(target).anchors(), link


def test_the_readme_lists_every_page():
    linked = {link.partition("#")[0] for link in README.links()}
    assert {page.name for page in PAGES} - linked == {README.name}


def test_the_pages_that_the_source_names_exist():
    sources = [path.read_text() for path in (ROOT / "src").rglob("*") if path.suffix in (".cpp", ".h")]
    named = set(re.findall(r"docs/[\w/-]+\.md", "".join(sources)))
    assert named
    assert named <= {page.name for page in PAGES}


@pytest.fixture(scope="module")
def options_by_verb():
    verbs = re.findall(r"^  ([a-z]+) ", tablehaul("--help").text, re.M) + ["reference"]
    return {
        verb: set(re.findall(r"(?m)^\s+(?:-h,\s+)?(--[\w-]+)", tablehaul(verb, "--help").text))
        for verb in verbs
    }


@every_page
def test_options_verbs_and_targets_exist(page, options_by_verb):
    known = set.union({"--version"}, *options_by_verb.values())
    spans = re.findall(r"`([^`]+)`", page.prose)
    assert set(OPTION.findall(page.prose)) - known - OF_OTHER_PROGRAMS == set()

    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M)
    for command in page.commands() + spans:
        if found := re.search(r"(?:^|\s)make ([a-z]+)\b", command):
            assert found[1] in targets, command
        if found := re.search(r"(?:^|[\s/])tablehaul ([a-z]+)(.*?)(?: [|#&]|$)", command):
            accepted = known if found[1] == "bcp" else options_by_verb[found[1]]
            assert set(OPTION.findall(found[2])) <= accepted, command
