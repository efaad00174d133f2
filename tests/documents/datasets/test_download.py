import hashlib
import json
import shutil
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import dataset_samples as samples
import pytest

from docxeval.common.errors import InputError
from docxeval.documents.datasets import archives, read
from docxeval.documents.datasets.formats import list_entries
from docxeval.documents.datasets.sources import ORIGINS, Archive, Origin
from docxeval.stages import download

CONTENT = bytes(range(256)) * 1024


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, content = self.server, self.server.files.get(self.path)
        server.asked.append(self.headers["Range"])
        if content is None:
            return self.send_error(404)
        start = int(self.headers["Range"][6:-1]) if self.headers["Range"] and server.ranges else 0
        self.send_response(416 if start >= len(content) else 206 if start else 200)
        self.send_header("Content-Length", max(len(content) - start, 0))
        if start >= len(content):
            self.send_header("Content-Range", f"bytes */{len(content)}")
        self.end_headers()
        return self.wfile.write(content[start : server.breaks.pop(0) if server.breaks else None])


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(archives, "PAUSES", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.breaks, server.ranges = {"/a": CONTENT}, [], [], True
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def md5(content):
    return hashlib.md5(content).hexdigest()


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_carries_on(tmp_path, server, ranges):
    server.breaks, server.ranges = [archives.CHUNK * n for n in (1, 2, 3)], ranges
    archives.fetch(f"{server.url}/a", tmp_path / "a", md5(CONTENT))
    assert (tmp_path / "a").read_bytes() == CONTENT
    assert server.asked == [None, *(f"bytes={archives.CHUNK * n}-" for n in (1, 2, 3))]


@pytest.mark.parametrize("extra", [b"", b"too long"])
def test_a_part_that_reaches_the_end(tmp_path, server, extra):
    samples.write(tmp_path / "a.part", CONTENT + extra)
    archives.fetch(f"{server.url}/a", tmp_path / "a", None)
    assert (tmp_path / "a").read_bytes() == CONTENT


def test_a_download_that_never_advances_gives_up(tmp_path, server):
    server.breaks = [0] * 9
    with pytest.raises(InputError, match="Cannot download"):
        archives.fetch(f"{server.url}/a", tmp_path / "a", None)
    assert len(server.asked) == 3


def test_a_wrong_checksum_leaves_nothing(tmp_path, server):
    with pytest.raises(InputError, match="MD5"):
        archives.fetch(f"{server.url}/a", tmp_path / "a", md5(b"other"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["zip", "tar", "link"])
@pytest.mark.parametrize("absolute", [False, True])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, kind, absolute):
    name = str(tmp_path / "escaped") if absolute else "../escaped"
    archive = tmp_path / f"a.{kind}"
    if kind == "zip":
        with zipfile.ZipFile(archive, "w") as zipped:
            zipped.writestr(name, "x")
    else:
        member = tarfile.TarInfo("link" if kind == "link" else name)
        if kind == "link":
            member.type, member.linkname = tarfile.SYMTYPE, name
        with tarfile.open(archive, "w") as tar:
            tar.addfile(member)
    with pytest.raises(InputError, match="not an ordinary file"):
        archives.unpack(archive, tmp_path / "inner")
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_a_damaged_archive_is_fetched_again(tmp_path, name):
    samples.write(tmp_path / name, "<html>Sign in</html>")
    with pytest.raises(InputError, match="damaged"):
        archives.unpack(tmp_path / name, tmp_path / "inner")
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize(("kind", "name"), [("zip", "/d.zip"), ("gztar", "/d.tar.gz")])
def test_download_fills_only_a_vacant_folder(tmp_path, server, monkeypatch, kind, name):
    samples.funsd(tmp_path / "source")
    content = Path(shutil.make_archive(str(tmp_path / "d"), kind, tmp_path / "source")).read_bytes()
    wanted = [Archive(url=server.url + name, md5=md5(content)), Archive(url=f"{server.url}/a", copy_to="lists/a")]
    monkeypatch.setitem(ORIGINS, "funsd", Origin(home="the makers", archives=wanted))
    path, done = tmp_path / "data/funsd", tmp_path / "done.json"
    with pytest.raises(InputError, match=r"(?s)404.*the makers"):
        download.run(done, path, "funsd")
    assert not path.exists() and not done.exists()

    server.files[name] = content
    path.mkdir()
    download.run(done, path, "funsd")
    assert [page.id for page in read(path, "funsd")] == ["a0", "b"]
    assert (path / "lists/a").read_bytes() == CONTENT
    assert [left for left in path.parent.iterdir() if left.is_dir()] == [path]

    server.asked.clear()
    download.run(done, path, "funsd")
    shutil.rmtree(path / "dataset")
    with pytest.raises(InputError, match="holds no dataset"):
        download.run(done, path, "funsd")
    assert not server.asked and (path / "lists/a").exists()


@pytest.mark.parametrize(
    ("format", "row", "expected"),
    [
        ("cord", {"ground_truth": json.dumps(samples.CORD_RECEIPT)}, {"words": ["no", "ice", "1,000"]}),
        (
            "sroie",
            {"key": "X1", "words": ["9.00"], "bboxes": [[20, 10, 60, 30]], "entities": {"total": "9.00", "date": None}},
            {"id": "X1", "tags": ["B-TOTAL"], "boxes": [(100, 100, 300, 300)]},
        ),
        ("tobacco3482", {"label": 1}, {"label": "Memo"}),
    ],
)
def test_a_hub_copy_is_laid_out_for_the_reader(tmp_path, monkeypatch, datasets, format, row, expected):
    samples.image(tmp_path / "page.png")
    table = datasets.Dataset.from_list([row | {"image": {"bytes": (tmp_path / "page.png").read_bytes(), "path": None}}])
    if "label" in row:
        table = table.cast_column("label", datasets.ClassLabel(names=["ADVE", "Memo"]))
    table.cast_column("image", datasets.Image()).to_parquet(tmp_path / "hub/data/train-00000-of-00001.parquet")
    monkeypatch.setitem(ORIGINS, format, Origin(home="", hub=str(tmp_path / "hub")))
    download.run(tmp_path / "done.json", tmp_path / "data", format)
    (page,) = [entry.load() for entry in list_entries(tmp_path / "data", format)]
    assert {name: getattr(page, name) for name in expected} == expected
    assert page.picture().size == (200, 100)


def test_a_tar_is_unpacked_by_a_python_without_extraction_filters(tmp_path, monkeypatch):
    def extract(tar, member, path, set_attrs=True, extract=tarfile.TarFile.extract):  # as in 3.11.2
        extract(tar, member, path, set_attrs)

    samples.write(tmp_path / "a.txt", "a")
    (tmp_path / "a.txt").chmod(0o4755)
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.add(tmp_path / "a.txt", "in/a.txt")
    monkeypatch.setattr(tarfile.TarFile, "extract", extract)
    archives.unpack(tmp_path / "a.tar", tmp_path / "out")
    assert (tmp_path / "out/in/a.txt").read_text() == "a"
    assert not (tmp_path / "out/in/a.txt").stat().st_mode & 0o4111
