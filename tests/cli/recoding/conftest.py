import pytest

from tests.support.program import tablehaul
from tests.support.reading import files_in, write_files

LATIN1 = ["--in-encoding", "iso-8859-1"]


@pytest.fixture
def recode(tmp_path):
    """Recodes a file with this content to standard output."""

    def run(content, *options, name="in.txt", to="-", **settings):
        (tmp_path / name).write_bytes(content)
        return tablehaul("recode", name, to, *options, cwd=tmp_path, **settings)

    return run


class Tree:
    def __init__(self, folder):
        self.folder, self.raw, self.out = folder, folder / "raw", folder / "out"

    def write(self, files):
        write_files(self.raw, files)
        return self

    def recode(self, *options, **settings):
        return tablehaul("recode", "raw/", "out/", *LATIN1, *options, cwd=self.folder, **settings)

    def data(self):
        return data_in(files_in(self.out))


def data_in(files):
    return {name: data for name, data in files.items() if not name.split("/")[-1].startswith("_")}


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)
