"""Download an archive, carrying on after a break, and unpack it within its folder."""

import gzip
import hashlib
import tarfile
import time
import zipfile
import zlib
from pathlib import Path

import requests
from tqdm import tqdm

from docxeval.common.errors import InputError

CHUNK = 1 << 16
PAUSES = (1, 5, 30)  # seconds before each further try, while none gets a byte further


def fetch(url: str, path: Path, md5: str | None) -> None:
    """Download to `path`, which appears only once it is whole and has the checksum."""
    if path.exists():
        return
    part = path.with_name(f"{path.name}.part")
    part.touch()
    furthest, pauses = 0, iter(PAUSES)
    while True:
        try:
            _append(url, part)
            break
        except requests.RequestException as error:
            if part.stat().st_size > furthest:
                furthest, pauses = part.stat().st_size, iter(PAUSES)
            refused = error.response is not None and error.response.status_code in (401, 403, 404, 410)
            pause = None if refused else next(pauses, None)
            if pause is None:
                raise InputError(f"Cannot download {url}: {error}. The next run carries on from here.") from error
            time.sleep(pause)
    if md5:
        with part.open("rb") as file:
            found = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
        if found != md5:
            part.unlink()
            raise InputError(f"{url} has the MD5 {found}, not {md5}. The next run downloads it again.")
    part.rename(path)


def _append(url: str, part: Path) -> None:
    start = part.stat().st_size
    # A range counts the bytes as sent, so they must not be compressed on the way.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with requests.get(url, headers=headers, stream=True, timeout=60) as response:
        if response.status_code == 416:  # nothing lies past `start`
            if response.headers.get("Content-Range") == f"bytes */{start}":
                return
            part.write_bytes(b"")
        response.raise_for_status()
        if response.status_code != 206:  # the server sends it all again
            start = 0
        total = start + int(response.headers.get("Content-Length", 0))
        with (
            part.open("ab" if start else "wb") as file,
            tqdm(desc=part.stem, total=total, initial=start, unit="B", unit_scale=True, disable=None) as progress,
        ):
            for chunk in response.iter_content(CHUNK):
                progress.update(file.write(chunk))


def unpack(archive: Path, folder: Path) -> None:
    """Extract a zip or tar file, refusing one that names a place outside the folder or holds links or devices."""

    def check(name: str, ordinary: bool = True) -> None:
        if not (ordinary and (folder / name).resolve().is_relative_to(folder.resolve())):
            raise InputError(f"{archive} holds {name}, which is not an ordinary file within its folder.")

    try:
        if archive.suffix == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                for name in tqdm(zipped.namelist(), archive.name, disable=None):
                    check(name)
                    zipped.extract(name, folder)
        else:
            with tarfile.open(archive) as tar:
                tar.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's Python 3.11.2 has none
                for member in tqdm(tar, archive.name, disable=None):
                    check(member.name, member.isfile() or member.isdir())
                    tar.extract(member, folder, set_attrs=False)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, gzip.BadGzipFile, EOFError) as error:
        archive.unlink()
        raise InputError(f"{archive} was damaged ({error}). The next run downloads it again.") from error
