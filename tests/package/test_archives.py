"""The tarball, the .deb, and what `make install` and `make uninstall` do to a prefix."""

import tarfile

from tests.support.program import ROOT

from .installed import Installed, archive, needs, output_of

INSTALL = ROOT / "packaging/install.sh"


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def test_the_tarball_is_one_folder_named_for_its_version(installed, prefix):
    name = installed("--version").text.strip().replace(" ", "-") + "-linux-x86_64"
    assert (prefix.name, archive("*.tar.gz").name) == (name, f"{name}.tar.gz")
    with tarfile.open(archive("*.tar.gz")) as tarball:
        assert {(member.uid, member.gid, member.mode) for member in tarball} == {(0, 0, 0o644), (0, 0, 0o755)}


@needs("dpkg-deb")
def test_the_deb_holds_the_same_under_usr(prefix, tmp_path):
    output_of("dpkg-deb", "--extract", archive("*.deb"), tmp_path / "root")
    expected = {f"usr/{name}".replace("site-functions", "vendor-completions") for name in files_under(prefix)}
    assert files_under(tmp_path / "root") == expected
    assert [path.name for path in (tmp_path / "root/usr/lib").iterdir()] == ["tablehaul"]
    fields = output_of("dpkg-deb", "--show", "--showformat=${Package} ${Version}\n", archive("*.deb"))
    assert Installed(tmp_path / "root/usr/bin/tablehaul", tmp_path)("--version").text == fields


def test_installing_replaces_an_older_copy_and_touches_nothing_else(prefix, tmp_path):
    target = tmp_path / "a prefix"
    others = {"bin/other", "lib/libz.so.1", "lib/tablehaul/notes.txt"}
    for name in others | {"bin/tablehaul", "lib/tablehaul/libold.so.1", "share/doc/tablehaul/old.md"}:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_text("old")
    (target / "bin").chmod(0o700)
    output_of(INSTALL, target, prefix, umask=0o077)
    assert files_under(target) == files_under(prefix) | others
    assert [(target / name).stat().st_mode & 0o777 for name in ["bin", "bin/tablehaul", "share/man"]] == [
        0o700,
        0o755,
        0o755,
    ]
    Installed(target / "bin/tablehaul", tmp_path)("--version").succeeded()
    output_of(INSTALL, target)
    assert files_under(target) == others
