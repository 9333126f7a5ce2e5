"""tablehaul manifest, and copy from an export of SCT's, on MinIO."""

import gzip
import json

import pytest

from tests.support import sct
from tests.support.program import tablehaul
from tests.support.reading import write_files

from .conftest import chunks, parsed

USUAL = "MANIFEST\nDELIMITER '|'\nGZIP\nIGNOREHEADER 1\nREMOVEQUOTES\nESCAPE\nDATEFORMAT 'auto'\nTIMEFORMAT 'auto';\n"


def urls(manifest):
    return [entry["url"] for entry in json.loads(manifest)["entries"]]


def test_many_pages_of_two_tables_merge_the_same_twice(export):
    for number in range(14):
        units = [chunks(*range(first, first + 8)) for first in range(100 * number, 100 * number + 64, 8)]
        export.add("sales.orders" if number else "hr.my people", units, number=number)
    listed = export.minio.objects(export.bucket, "april/")
    assert len(listed) > 1000
    outcome = export.merge("--iam-role", "default", "--slices", 128).succeeded()
    first = export.written()
    assert sorted(first) == [
        "hr.my people.manifest",
        "hr.my people.sql",
        "sales.orders.manifest",
        "sales.orders.sql",
    ]
    entries = (
        json.loads(first["sales.orders.manifest"])["entries"]
        + json.loads(first["hr.my people.manifest"])["entries"]
    )
    expected = [
        {"url": export.url + name, "mandatory": True, "meta": {"content_length": len(data)}}
        for name, data in sorted(listed.items())
        if name.endswith(".gz")
    ]
    assert sorted(entries, key=lambda entry: entry["url"]) == expected
    assert urls(first["sales.orders.manifest"]) == sorted(urls(first["sales.orders.manifest"]))
    assert first["sales.orders.sql"].endswith(
        f"""COPY "sales"."orders"\nFROM '{export.merged}sales.orders.manifest'\nIAM_ROLE default\n{USUAL}"""
    )
    assert parsed(first["hr.my people.sql"])[0].this.name == "my people"
    for phrase in [
        "832 files",
        "only 64 of the 128 slices",
        "no multiple of 128",
        "ACCEPTINVCHARS, BLANKSASNULL, EMPTYASNULL",
    ]:
        assert phrase in outcome.err
    assert sct.SECRET not in outcome.err + "".join(first.values())
    export.merge("--iam-role", "default").succeeded()
    assert export.written() == first


def test_spaces_backups_repeated_urls_and_a_destination_inside(export):
    paths = export.add("s.t", [chunks(1), chunks(2)])
    odd = paths["unit_2/chunk_1.csv.gz"].replace("chunk_1", 'a b+"é%41')
    listing = [
        export.url + path for path in [paths["unit_1/chunk_1.csv.gz"], paths["unit_2/chunk_1.csv.gz"], odd]
    ]
    manifest = b"\xef\xbb\xbf" + json.dumps({"entries": [{"url": url} for url in listing]}).encode()
    export.put(
        {odd: b"x", paths["unit_2/unit.manifest"]: manifest, paths["unit_1/unit.manifest"] + ".bak": b"{"}
    )
    for _ in range(2):
        assert "name twice" in export.run("manifest", export.url[:-1], export.url + "out").succeeded().err
        assert urls(export.minio.objects(export.bucket, "april/out/")["s.t.manifest"]) == sorted(listing)


@pytest.mark.parametrize(
    "content", [b'{"entries": [{"url": "s3://b/k"', b"", b"{}", b'{"entries": null}', b'{"entries": [{}]}']
)
def test_an_unreadable_manifest_fails_and_nothing_is_written(export, content):
    export.add("s.good", [chunks(3)])
    path = export.add("s.t", [chunks(1), chunks(2)])["unit_2/unit.manifest"]
    export.put({path: content})
    export.merge("--unlisted", "ignore").failed(path, "cannot be read")
    assert export.written() == {}


def test_a_missing_or_resized_file_fails(export):
    paths = export.add("s.t", [chunks(1, 2), chunks(3)])
    export.remove(paths["unit_1/chunk_2.csv.gz"])
    entry = {"url": export.url + paths["unit_2/chunk_1.csv.gz"], "meta": {"content_length": 1}}
    export.put({paths["unit_2/unit.manifest"]: json.dumps({"entries": [entry]}).encode()})
    export.merge().failed("2 files missing or changed", paths["unit_1/chunk_2.csv.gz"], "another size")
    assert export.written() == {}


def test_unlisted_files_need_the_users_word(export):
    paths = export.add("s.t", [chunks(1), chunks(2)])
    export.remove(paths["unit_2/unit.manifest"])
    export.merge().failed("no manifest names", paths["unit_2/chunk_1.csv.gz"], "--unlisted")
    assert "left out 1 file" in export.merge("--unlisted", "ignore").succeeded().err
    export.merge("--unlisted", "include").failed("differs", "--overwrite")
    assert len(urls(export.written()["s.t.manifest"])) == 1
    export.merge("--unlisted", "include", "--overwrite").succeeded()
    assert len(urls(export.written()["s.t.manifest"])) == 2


def test_a_table_exported_twice_needs_the_users_word(export):
    export.add("s.t", [chunks(1, 2)])
    again = export.add("s.t", [chunks(1, 2, 3)], number=1)["statistic.json"].split("/")[2]
    export.merge().failed("exported twice", "same file", "--keep-repeats")
    export.merge("--exclude", again).succeeded()
    assert len(urls(export.written()["s.t.manifest"])) == 2
    export.merge("--keep-repeats", "--mode", "replace").succeeded()
    assert len(urls(export.written()["s.t.manifest"])) == 5


def test_several_prefixes(export):
    export.add("s.t", [chunks(1)])
    may = f"s3://{export.bucket}/may/"
    sct.upload(
        export.minio,
        export.bucket,
        "may/",
        sct.task(may, "s.t", [chunks(2)]) | sct.task(may, "s.u", [chunks(3)]),
    )
    export.run("manifest", export.url, may, export.merged).failed("different places")
    outcome = export.run("manifest", may, may, export.url, export.merged, "--tables", "U", "--json")
    assert [(table["name"], table["files"]) for table in json.loads(outcome.text)["tables"]] == [("s.u", 1)]
    export.merge("--tables", "nope").failed('no table "nope"')


def test_files_that_came_by_snowball(export):
    export.add("s.t", [chunks(1, 2)], base="s3://old-bucket/x/")
    export.merge().failed(f"--rewrite 's3://old-bucket/x/={export.url}'")
    export.merge("--rewrite", f"s3://old-bucket/x={export.url}").succeeded()
    assert [url.startswith(export.url) for url in urls(export.written()["s.t.manifest"])] == [True, True]


def test_the_dialect_comes_from_the_script_and_the_rest_from_options(export):
    script = rf"""-- by SCT
        copy s.t (id, "No""te") from 's3://x/y' credentials 'aws_secret_access_key={sct.SECRET}'
        manifest delimiter as '\037' null as '\\0;''' gzip explicit_ids maxerror 9"""
    export.add("s.t", [chunks(1)], script=script)
    roles = "arn:aws:iam::1:role/a, arn:aws:iam::2:role/b"
    options = [
        "--schema",
        'x"; drop',
        "--iam-role",
        roles,
        "--region",
        "eu-west-1",
        "--compupdate",
        "off",
        "--statupdate",
        "on",
    ]
    export.merge(*options, "--maxerror", 5, "--copy-options", "emptyasnull acceptinvchars '^'").succeeded()
    text = export.written()['x"; drop.t.sql']
    assert text.splitlines()[1:2] + text.splitlines()[3:] == [
        'COPY "x""; drop"."t" ("id", "No""te")',
        f"IAM_ROLE '{roles.replace(' ', '')}'",
        *[
            "MANIFEST",
            "REGION 'eu-west-1'",
            r"DELIMITER '\037'",
            "GZIP",
            r"NULL AS '\\0;'''",
            "ACCEPTINVCHARS '^'",
            "EMPTYASNULL",
        ],
        *["MAXERROR 5", "EXPLICIT_IDS", "COMPUPDATE OFF", "STATUPDATE ON;"],
    ]
    assert len(parsed(text)) == 1


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--copy-options", "CSV"], "both CSV and ESCAPE"),
        (["--copy-options", "FIXEDWIDTH 'a:1'"], "both FIXEDWIDTH and"),
        (["--copy-options", "QUOTE '%'"], "QUOTE but no CSV"),
        (["--copy-dialect", "PARQUET", "--region", "x"], "both PARQUET and REGION"),
        (["--copy-options", "GZIP; DROP TABLE t"], "another statement"),
        (["--copy-options", "DELIMITER '||'"], "one ASCII character"),
        (["--copy-options", "EMTYASNULL"], "no option EMTYASNULL"),
        (["--copy-options", f"SECRET_ACCESS_KEY '{sct.SECRET}'"], "--iam-role"),
        (["--iam-role", "x'"], "ARN"),
    ],
)
def test_illegal_options_are_refused(export, options, phrase):
    export.add("s.t", [chunks(1)], script=None)
    assert sct.SECRET not in export.merge(*options).failed(phrase, code=2).err
    assert export.written() == {}


def test_tasks_must_agree_on_the_dialect(export):
    export.add("s.t", [chunks(1)])
    export.add("s.t", [chunks(2)], number=1, script=sct.SCRIPT.replace("'|'", "','"))
    export.merge().failed("another dialect")


def test_a_name_cannot_leave_the_destination(export, tmp_path):
    export.add("s./../../x", [chunks(1)])
    export.run("manifest", export.url, tmp_path / "out", "--location", "s3://b/m").succeeded()
    assert sorted(path.suffix for path in (tmp_path / "out").iterdir()) == [".manifest", ".sql"]


@pytest.mark.parametrize(
    "text",
    [
        "{0},{1}\n{2},{3}",
        "\ufefftable;prefix\r\n{0}; {1}\r\n\r\n{2} ;{3}\r\n",
        'prefix\ttable\n"{1}"\t{0}\n{3}\t{2}\n\t\n',
    ],
)
def test_a_list_of_tables_and_plain_prefixes(export, tmp_path, text):
    export.add("s.t", [chunks(1)], script=None)
    files = {"t1/a b": gzip.compress(b"1"), "t1/_SUCCESS": b"", "t10/b": b"2"}
    sct.upload(export.minio, export.bucket, "plain/", files)
    (tmp_path / "list.csv").write_bytes(
        text.format("renamed", export.url, "x.y", f"s3://{export.bucket}/plain/t1").encode()
    )
    export.run("manifest", tmp_path / "list.csv", export.merged).succeeded()
    written = export.written()
    assert urls(written["x.y.manifest"]) == [f"s3://{export.bucket}/plain/t1/a b"]
    assert written["s.renamed.sql"].endswith(USUAL)
    assert written["x.y.sql"].endswith(USUAL)
    export.run(
        "manifest", f"s3://{export.bucket}/plain/t10/", export.merged, "--copy-dialect", "csv"
    ).succeeded()
    assert export.written()["public.t10.sql"].endswith("MANIFEST\nFORMAT AS CSV;\n")


AWKWARD = b"""id|note\n1|"a|b \\"c\\""\n2|x\\|y\\\nz\n3|\\N\n4|""\n5|'it\\'s | "so"'\n6|O'Brien\n"""
AWKWARD_CSV = 'id,note\n1,"a|b ""c"""\n2,"x|y\nz"\n3,\n4,""\n5,"it\'s | ""so"""\n6,O\'Brien\n'


def test_copy_reads_an_export_its_merged_manifest_and_a_chunk(export):
    chunk = export.add("s.t", [[AWKWARD]])["unit_1/chunk_1.csv.gz"]
    assert export.run("copy", export.url, "-").text == AWKWARD_CSV
    export.add("s.other", [chunks(1)])
    export.run("copy", export.url, "-").failed("--table", code=2)
    export.merge().succeeded()
    for source in [[export.url, "--table", "s.t"], [export.merged + "s.t.manifest"], [export.url + chunk]]:
        assert export.run("copy", source[0], "-", *source[1:]).text == AWKWARD_CSV


def test_copy_checks_a_downloaded_export(tmp_path):
    files = sct.task(
        "s3://elsewhere/april/",
        "s.t",
        [[b"1,a\n"], [b'2,"b,"\n']],
        script="COPY t (id, v) FROM 's3://b/k' CSV GZIP",
    )
    write_files(tmp_path / "april", files)
    assert tablehaul("copy", tmp_path / "april", "-").text == 'id,v\n1,a\n2,"b,"\n'
    next(tmp_path.rglob("unit_2/chunk_1.csv.gz")).write_bytes(gzip.compress(b"2,b\n")[:-3])
    tablehaul("copy", tmp_path / "april", "/dev/null").failed("unit_2/chunk_1.csv.gz")


def test_a_plain_prefix_keeps_odd_names_and_says_what_it_leaves_out(export):
    export.put(dict.fromkeys(["t/a.csv", "t/dbo.manifest_2.csv", "t/t.sqlserver_3.csv", "t/_4.csv"], b"1"))
    assert "left out 1 file" in export.run("manifest", export.url + "t/", export.merged).succeeded().err
    assert len(urls(export.written()["public.t.manifest"])) == 3


def test_two_folders_of_one_name_are_not_one_table_unasked(export):
    export.put({"sales/data/a.csv": b"1", "stock/data/a.csv": b"2"})
    command = ["manifest", export.url + "sales/data/", export.url + "stock/data/", export.merged]
    export.run(*command).failed("both be named data", code=2)
    export.run(*command, "--into", "s.t").succeeded()


def test_a_list_chooses_one_table_and_gives_it_one_name(export, tmp_path):
    export.add("sales.orders", [chunks(1)])
    export.add("arch.orders", [chunks(2, 3)], number=1)
    (listed := tmp_path / "list.csv").write_text(f"sales.orders,{export.url}\n")
    export.run("manifest", listed, export.merged).succeeded()
    assert len(urls(export.written()["sales.orders.manifest"])) == 1
    listed.write_text(f"a.orders,{export.url}\nb.orders,{export.url}\n")
    export.run("manifest", listed, export.merged).failed("given for both", code=2)


def test_a_unit_that_is_lost_whole_needs_the_users_word(export):
    for name, path in export.add("s.t", [chunks(1), chunks(2), chunks(3)]).items():
        if name.startswith("unit_2/"):
            export.remove(path)
    export.merge().failed("missing between others", "unit_2/")
    export.merge("--exclude", "unit_2").succeeded()


def test_a_task_without_a_script_does_not_borrow_anothers(export):
    export.add("s.t", [chunks(1)])
    export.add("s.t", [chunks(20, 30)], number=1, script=None)
    export.merge().failed("has no copy.sql", "--copy-dialect")


def test_a_copy_by_prefix_is_refused_if_it_would_take_other_files(export):
    export.put({"t.csv": b"a,b\n1,2\n", "t.csv.bak": b"a,b\n1,2\n"})
    export.run("sql", export.url + "t.csv", "--for", "redshift").failed("would load", "t.csv.bak")
