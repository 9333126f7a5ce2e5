"""One file's bytes, beside those of glibc's iconv, which shares no code with the libiconv that we link."""

import gzip
import json
import random
import resource
import subprocess

import pytest

from tests.support.program import peak_memory, start, tablehaul
from tests.support.reading import decompress

from ..test_local_files import limit
from .conftest import LATIN1

WESTERN, CYRILLIC, JAPANESE, CHINESE = "éñüßÅçÆ", "ЖящыЁб", "日本語かなカ表ソ", "中文字表功"
LETTERS = {
    **dict.fromkeys(["iso-8859-1", "cp850", "cp437", "macintosh", "ibm037", "ibm500"], "éñüßÅç"),
    **dict.fromkeys(["windows-1252", "iso-8859-15"], WESTERN + "€Šœ"),
    **dict.fromkeys(["iso-8859-2", "windows-1250"], "łőčřß"),
    **dict.fromkeys(["koi8-r", "windows-1251", "cp866", "iso-8859-5"], CYRILLIC),
    **dict.fromkeys(["shift_jis", "cp932", "euc-jp", "iso-2022-jp"], JAPANESE),
    **dict.fromkeys(["gbk", "big5"], CHINESE),
    **dict.fromkeys(
        ["utf-16le", "utf-16be", "utf-32le", "utf-32be", "gb18030", "utf-7"], WESTERN + CHINESE + "😀𝄞"
    ),
    "iso-8859-7": "αβγΩ",
    "iso-8859-9": "ğışİ",
    "windows-1256": "عربي",
    "tis-620": "ไทยก",
    "euc-kr": "한국어글",
}


def iconv(data, source, target):
    return subprocess.run(
        ["/usr/bin/iconv", "-f", source, "-t", target], input=data, capture_output=True, check=True
    ).stdout


def text_of(letters, seed, separators=" \n"):
    """Long enough for several chunks, which then end at many places inside characters."""
    r = random.Random(seed)
    return "".join(r.choices(letters * 3 + "abcXYZ019" + separators, k=700_001)).encode() + b"\n"


@pytest.mark.parametrize("encoding", LETTERS)
def test_both_directions_equal_iconv(recode, encoding):
    text = text_of(LETTERS[encoding], encoding)
    encoded = iconv(text, "utf-8", encoding)
    assert recode(encoded, "--in-encoding", encoding).succeeded().out == text
    assert recode(text, "--out-encoding", encoding).succeeded().out == encoded


@pytest.mark.parametrize(
    ("source", "target"),
    [("shift_jis", "iso-2022-jp"), ("iso-2022-jp", "utf-16be"), ("utf-16le", "euc-jp"), ("utf-7", "cp932")],
)
@pytest.mark.parametrize("threads", [1, 4])
def test_text_without_a_space_or_line_is_cut_between_characters(recode, source, target, threads):
    text = text_of(JAPANESE, 1, separators="")
    outcome = recode(
        iconv(text, "utf-8", source), "--in-encoding", source, "--out-encoding", target, "--threads", threads
    )
    assert iconv(outcome.succeeded().out, target, "utf-8") == text


@pytest.mark.parametrize(
    "name", ["latin1", "Latin-1", "ISO_8859-1", "ISO8859_1", "l1", "1252", "win1252", "WE8MSWIN1252"]
)
def test_usual_spellings(recode, name):
    assert recode(b"caf\xe9", "--in-encoding", name).text == "café"


def test_a_typo_gets_a_suggestion_and_the_list_has_the_name(recode):
    recode(b"", "--in-encoding", "latni1").failed("Did you mean latin1?", "--list-encodings", code=2)
    assert {"latin1", "shift_jis", "ibm037"} <= set(tablehaul("recode", "--list-encodings").text.split())


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (b"\xef\xbb\xbfa", "", b"a"),
        (b"\xef\xbb\xbfa", "--bom keep", b"\xef\xbb\xbfa"),
        (b"a", "--bom keep", b"a"),
        (b"", "--bom yes", b"\xef\xbb\xbf"),
        (b"a", "--out-encoding utf-16", b"\xff\xfea\0"),
        (b"a", "--out-encoding utf-16 --bom no", b"a\0"),
        (b"\xff\xfea\0", "--out-encoding utf-16be --bom keep", b"\xfe\xff\0a"),
        (b"\xfe\xff\0a", "--in-encoding utf-16", b"a"),
        (b"a\xef\xbb\xbf\r\n\0", "", b"a\xef\xbb\xbf\r\n\0"),
    ],
)
def test_byte_order_marks(recode, content, options, expected):
    assert recode(content, *options.split()).succeeded().out == expected


@pytest.mark.parametrize(
    ("encoding", "bad", "options", "phrase"),
    [
        ("utf-8", b"\xe9", [], "E9 is not valid utf-8"),
        ("cp1252", b"\x81", [], "81 is not valid"),
        ("utf-16le", b"\0\xd8", [], "00 D8 is not valid"),
        ("euc-jp", b"\xff", [], "FF is not valid"),
        ("iso-2022-jp", b"\x80", [], "80 is not valid"),
        ("utf-8", "表".encode(), ["--out-encoding", "latin1"], "U+8868"),
        ("utf-16le", "😀".encode("utf-16le"), ["--out-encoding", "shift_jis"], "U+1F600"),
        ("iso-2022-jp", b"\x1b$BI=\x1b(B", ["--out-encoding", "latin1"], "U+8868"),
    ],
)
def test_a_bad_character_is_placed_or_counted(recode, tmp_path, encoding, bad, options, phrase):
    before = ("a line\n" * 100_000 + "xy").encode(encoding)
    content = gzip.compress(before + bad + "z\n".encode(encoding), 1)
    options = ["--in-encoding", encoding, *options]
    recode(content, *options, to="out.txt").failed(
        f"in.txt, line 100001, byte offset {len(before)}:", phrase, "--allow-loss characters"
    )
    assert not (tmp_path / "out.txt").exists()
    outcome = recode(content, *options, "--allow-loss", "characters", "--json", to="out.txt")
    assert json.loads(outcome.text)["losses"] == {"characters": 1}
    assert (
        (tmp_path / "out.txt")
        .read_bytes()
        .endswith(b"xy?z\n" if len(options) > 2 else "xy\ufffdz\n".encode())
    )


@pytest.mark.parametrize(
    ("encoding", "content"),
    [("utf-8", b"ab\xc3"), ("utf-16le", b"a\0b"), ("shift_jis", b"ab\x93"), ("iso-2022-jp", b"\x1b$BI")],
)
def test_a_file_that_ends_inside_a_character_fails(recode, encoding, content):
    recode(content, "--in-encoding", encoding).failed("line 1", "is not valid")


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (b"plain\n" * 100_000 + "café €\n".encode(), "UTF-8 already"),
        (b"plain\n" * 100_000 + b"12 \x80\n", "line 100001, byte offset 600003"),
        (b"12 \x80\n", "windows-1252"),
        ("name,city\n".encode("utf-16le"), "utf-16le"),
        (b"\xef\xbb\xbfname\n", "byte order mark"),
    ],
    ids=["utf-8", "place", "windows-1252", "utf-16", "marked"],
)
def test_an_unlikely_encoding_stops_unless_it_is_trusted(recode, convert, tmp_path, content, phrase):
    recode(content, *LATIN1, to="out.txt").failed("in.txt", phrase)
    assert not (tmp_path / "out.txt").exists()
    assert recode(content, *LATIN1, "--trust-encoding").text == content.decode("latin1")


def test_copy_doubts_an_encoding_too(convert):
    convert("a\ncafé\n", *LATIN1).failed("UTF-8 already", "--trust-encoding")
    assert convert("a\ncafé\n", *LATIN1, "--trust-encoding").text == "a\ncafÃ©\n"


def test_latin_1_with_some_text_that_looks_like_utf_8_passes(recode):
    assert recode(b"\xc3\xa9\n" * 200_000 + b"caf\xe9\n", *LATIN1).text.endswith("Ã©\ncafé\n")


@pytest.mark.parametrize("name", ["out.txt", "out.txt.gz", "out.zst"])
@pytest.mark.parametrize("size", [0, 1, 256 * 1024, 1_000_000])
def test_compression_follows_the_name(recode, tmp_path, name, size):
    content = b"\xe9" * size
    recode(
        gzip.compress(content[:7]) + gzip.compress(content[7:]), *LATIN1, name="in.gz", to=name
    ).succeeded()
    assert decompress(name, (tmp_path / name).read_bytes()) == "é".encode() * size


@pytest.mark.parametrize("cut", [0, 5, -100, -4])
def test_a_cut_gzip_file_fails(recode, tmp_path, cut):
    recode(gzip.compress(text_of("x", 1))[:cut], *LATIN1, name="in.gz", to="out.txt").failed("in.gz")
    assert not (tmp_path / "out.txt").exists()


def test_a_full_disk_leaves_no_partial_file(recode, tmp_path):
    recode(
        b"\xe9" * 900_000, *LATIN1, to="out.txt", preexec_fn=limit(resource.RLIMIT_FSIZE, 1_000_000)
    ).failed("Free some space")
    assert [path.name for path in tmp_path.iterdir()] == ["in.txt"]


def test_a_file_is_overwritten_only_on_request_and_never_by_itself(recode, tmp_path):
    recode(b"1", to="out.txt").succeeded()
    recode(b"2", to="out.txt").failed("--mode replace")
    recode(b"3", "--mode", "replace", to="out.txt").succeeded()
    (tmp_path / "link").symlink_to("in.txt")
    recode(b"\xe9", *LATIN1, "--mode", "replace", to="link").failed("never changed", code=2)
    assert [(tmp_path / name).read_bytes() for name in ["out.txt", "in.txt"]] == [b"3", b"\xe9"]


def test_a_long_pipe_takes_little_memory():
    with start(
        "recode", "-", "-", *LATIN1, "--compression", "gzip", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as process:
        for _ in range(400):
            process.stdin.write(b"caf\xe9 au lait\n" * 80_000)
        peak = peak_memory(process)
        process.stdin.close()
    assert process.returncode == 0
    assert peak < 128 << 20


def test_options_about_rows_need_a_warehouse(recode):
    recode(b"a,b\n", "--out-delimiter", "|").failed("only with --for", code=2)
