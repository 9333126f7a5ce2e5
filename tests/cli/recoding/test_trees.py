"""Many files, on every store."""

import bz2
import gzip
import itertools
import json
import random
import subprocess
import time

import pytest

from tests.support.program import finish, start, tablehaul
from tests.support.reading import decompress, files_in, write_files

from ..conftest import STORES, folder_in
from .conftest import LATIN1, data_in

TEXTS = {
    "orders/1.txt.gz": "1|café\n",
    "orders/2.txt.gz": "",
    "items/a b+é.dat": "2|ñ\n" * 100_000,
    "dw/deep/3.csv.gz": "ü\n",
}
FILES = {
    name: (gzip.compress if name.endswith(".gz") else bytes)(text.encode("latin1"))
    for name, text in TEXTS.items()
}


def texts(files):
    return {name: decompress(name, data).decode() for name, data in files.items()}


def counts(outcome, code=0):
    assert outcome.code == code, outcome.err
    return [json.loads(outcome.out)[state] for state in ["written", "skipped", "failed"]]


@pytest.mark.parametrize(("origin", "goal"), list(itertools.product(STORES, STORES)))
def test_a_tree_goes_between_any_two_stores_and_a_rerun_does_only_what_changed(request, origin, goal):
    source, destination = folder_in(origin, request, "raw/"), folder_in(goal, request, "raw-utf8/")
    for name, data in FILES.items():
        source.put(name, data)

    def run():
        return counts(
            tablehaul(
                "recode", source.url, destination.url, *LATIN1, "--json", env=source.env | destination.env
            )
        )

    assert run() == [4, 0, 0]
    assert texts(data_in(destination.files())) == TEXTS
    assert source.files() == FILES
    assert run() == [0, 4, 0]
    # The same text again, and other text of the same size.
    source.put("orders/1.txt.gz", gzip.compress(b"1|caf\xe9\n", mtime=1))
    source.put("items/a b+é.dat", b"3|\xf1\n" * 100_000)
    assert [run(), run()] == [[2, 2, 0], [0, 4, 0]]
    assert destination.files()["items/a b+é.dat"].startswith(b"3|")


@pytest.mark.parametrize(
    ("options", "tables"),
    [
        ("--table orders", {"orders"}),
        ("--tables ORDERS,items/", {"orders", "items"}),
        ("--tables *s", {"orders", "items"}),
        ("--table deep", {"dw"}),
        ("--table dw/*", {"dw"}),
        ("--tables-from list.txt", {"items", "dw"}),
    ],
)
def test_choosing_tables(tree, options, tables):
    (tree.folder / "list.txt").write_text("# tonight\r\n items \r\n\r\ndw", encoding="utf-16", newline="")
    tree.write(FILES | {"orders_old/1": b"x"}).recode(*options.split()).succeeded()
    assert {name.split("/")[0] for name in tree.data()} == tables


def test_a_choice_of_nothing_is_an_error(tree):
    tree.write(FILES).recode("--tables", "orders,itmes").failed('no table "itmes"')
    tree.recode("--tables-from", "/dev/null").failed("names no table", code=2)
    assert not tree.out.exists()


def test_a_glob_keeps_the_layout_below_its_start(tree):
    tablehaul("recode", "raw/*/*.gz", "out", *LATIN1, cwd=tree.write(FILES).folder).succeeded()
    assert sorted(tree.data()) == ["orders/1.txt.gz", "orders/2.txt.gz"]


def test_bad_files_do_not_stop_the_others(tree):
    bad = {
        "a/cut.gz": FILES["orders/1.txt.gz"][:-3],
        "a/utf8": "é".encode(),
        "a/t.parquet": b"PAR1",
        "a/b.bz2": bz2.compress(b"x"),
    }
    outcome = tree.write(FILES | bad).recode("--json")
    assert counts(outcome, code=1) == [4, 0, 4]
    outcome.failed(*bad)
    assert texts(tree.data()) == TEXTS
    assert counts(tree.write({"a/utf8": b"\xe9"}).recode("--json"), code=1) == [1, 4, 3]


def test_compression_is_kept_or_chosen_and_leaves_no_second_copy(tree):
    tree.write(
        {"t/a.gz": gzip.compress(b"\xe9"), "t/packed": gzip.compress(b"b"), "t/c": b"c"}
    ).recode().succeeded()
    assert (gzip.decompress(tree.data()["t/packed"]), tree.data()["t/c"]) == (b"b", b"c")
    tree.write({"t/d.bz2": bz2.compress(b"d")}).recode("--compression", "zstd").failed("other compression")
    tree.recode("--compression", "zstd", "--mode", "replace").succeeded()
    assert texts(tree.data()) == {"t/a.zst": "é", "t/packed.zst": "b", "t/c.zst": "c", "t/d.zst": "d"}
    tree.write({"t/a": b""}).recode("--compression", "none").failed("would both become")


def test_only_our_own_unchanged_files_are_overwritten_unasked(tree):
    write_files(tree.out, {"t/theirs": b"keep"})
    tree.write({"t/theirs": b"1", "t/ours": b"2", "t/edited": b"3"}).recode().failed(
        "t/theirs already exists"
    )
    write_files(tree.out, {"t/edited": b"by hand"})
    tree.recode("--out-encoding", "utf-16le").failed("has changed since", "other options")
    assert tree.data() == {"t/theirs": b"keep", "t/ours": b"2", "t/edited": b"by hand"}
    (tree.out / "t/ours").unlink()
    assert counts(tree.recode("--mode", "replace", "--json")) == [3, 0, 0]


def test_a_rerun_still_tells_of_earlier_losses(tree):
    tree.write({"t/a": b"\xe9\xe9 "}).recode(
        "--out-encoding", "ascii", "--allow-loss", "characters"
    ).succeeded()
    assert "hold 2 changes" in tree.recode("--out-encoding", "ascii", "--quiet").succeeded().err


@pytest.mark.parametrize("destination", ["raw/", "raw/utf8/", "./raw/../raw/new", "link/new/", "."])
def test_a_destination_inside_the_source_is_refused(tree, destination):
    tree.write(FILES | {"raw/x": b"1"})
    (tree.folder / "link").symlink_to("raw")
    tablehaul("recode", "raw", destination, *LATIN1, "--mode", "replace", cwd=tree.folder).failed(
        "never changed", code=2
    )
    assert files_in(tree.raw) == FILES | {"raw/x": b"1"}


def test_a_dry_run_writes_nothing_and_bookkeeping_is_left_out(tree):
    outcome = tree.write({"t/a": b"1", "t/_SUCCESS": b"", ".git/x": b""}).recode("--dry-run")
    assert (outcome.text.split(), tree.out.exists()) == (["planned", "raw/t/a", "->", "out/t/a"], False)
    assert "left out 2 files" in outcome.err


def test_a_killed_run_leaves_only_whole_files_and_is_finished_by_the_next(tree):
    r = random.Random(5)
    files = {f"t{index % 7}/{index}": b"%d \xe9\n" % index * r.randrange(100_000) for index in range(150)}
    expected = {name: data.decode("latin1").encode() for name, data in files.items()}
    tree.write(files)
    for _ in range(5):
        process = start("recode", tree.raw, tree.out, *LATIN1)
        time.sleep(r.uniform(0.02, 0.1))
        process.kill()
        finish(process)
        assert tree.data().items() <= expected.items()
    done = len(tree.data())
    assert counts(tree.recode("--json")) == [150 - done, done, 0]
    assert tree.data() == expected


# What a share mounted over SMB refuses.
LIKE_SMB = """
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>
static int refuse(void) { errno = EOPNOTSUPP; return -1; }
int open(const char* path, int flags, ...) {
  va_list more;
  va_start(more, flags);
  return (flags & O_TMPFILE) == O_TMPFILE ? refuse() : syscall(SYS_openat, AT_FDCWD, path, flags, va_arg(more, int));
}
""" + "".join(
    f'int refuse_{name}(void) __asm__("{name}"); int refuse_{name}(void) {{ return refuse(); }}\n'
    for name in "link linkat symlink renameat2 flock fchmod fallocate sync_file_range fsync".split()
)


def test_a_file_share_needs_no_links_locks_or_nameless_files(tree, sqlite):
    shim = tree.folder / "smb.so"
    subprocess.run(
        ["x86_64-conda-linux-gnu-gcc", "-shared", "-fPIC", "-xc", "-", "-o", shim],
        input=LIKE_SMB.encode(),
        check=True,
    )
    env = {"LD_PRELOAD": str(shim)}
    write_files(tree.out, {"orders/_tablehaul-0123.tmp": b"of a killed run"})
    tree.write(FILES | {"orders/bad": b"\x80"}).recode(env=env).failed("orders/bad")
    assert texts(tree.data()) == TEXTS
    assert [name for name in files_in(tree.out) if name.endswith(".tmp")] == []
    for _ in range(2):
        tablehaul(
            "copy", sqlite, f"{tree.folder}/set/", "--query", "SELECT 1", "--mode", "replace", env=env
        ).succeeded()
    assert len(files_in(tree.folder / "set")) == 2


def test_a_renamed_source_does_not_leave_its_rows_twice(tmp_path):
    write_files(tmp_path / "in", {"t/1.txt": b"1\n", "t/2.txt": b"2\n"})
    command = ["recode", f"{tmp_path}/in/", f"{tmp_path}/out/"]
    tablehaul(*command).succeeded()
    (tmp_path / "in/t/2.txt").rename(tmp_path / "in/t/3.txt")
    tablehaul(*command).failed("source is gone", "t/2.txt")
    assert "removed 1 file" in tablehaul(*command, "--mode", "replace").succeeded().err
    assert sorted(files_in(tmp_path / "out/t")) == ["1.txt", "3.txt"]
