"""Words and boxes from a page image, by Tesseract."""

import csv
import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from io import BytesIO
from typing import Any

from PIL import Image

from docxeval.common.errors import InputError
from docxeval.documents import limits
from docxeval.documents.document import Box, scale_box

MAX_SIDE = 32_000  # Tesseract holds coordinates in 16 bits
MAX_AREA = 40_000_000  # A4 at 600 dpi fits; more pixels cost time and read no better
UNSURE = 55  # mean confidence; upright print has about 90
SECONDS = 600


Memory = Callable[..., Any]  # takes a computation and all that determines it, and gives its result, as JSON would
_memory: ContextVar[Memory | None] = ContextVar("memory", default=None)


@contextmanager
def remembering(memory: Memory) -> Iterator[None]:
    """Within the block, no image is read that the memory knows."""
    token = _memory.set(memory)
    try:
        yield
    finally:
        _memory.reset(token)


def recognise(image: Image.Image, lang: str = "eng") -> tuple[list[str], list[Box], list[int]]:
    """The page's words, their boxes, and the number of each word's line."""
    if (memory := _memory.get()) is None:
        return _recognise(image, lang)
    pixels = hashlib.sha256(image.tobytes()).hexdigest()
    words, boxes, lines = memory(partial(_recognise, image, lang), "OCR", pixels, image.size, lang)
    return words, [tuple(box) for box in boxes], lines


def _recognise(image: Image.Image, lang: str) -> tuple[list[str], list[Box], list[int]]:
    program = _program(lang)
    shrink = min(MAX_SIDE / max(image.size), (MAX_AREA / (image.width * image.height)) ** 0.5)
    if shrink < 1:
        image = image.resize((max(1, int(image.width * shrink)), max(1, int(image.height * shrink))))
    pixels = BytesIO()
    image.convert("RGB").save(pixels, "PPM")  # with no resolution, so Tesseract estimates it from the text
    command = [program, "stdin", "stdout", "-l", lang, "-c", "tessedit_create_tsv=1"]
    rows = _word_rows(_run(command, pixels.getvalue()))
    if rows and _confidence(rows) < UNSURE and "osd" in _languages(program):
        # It may have been scanned upside down or sideways. Finding out costs too much to do on every page.
        rows = max(rows, _word_rows(_run([*command, "--psm", "1"], pixels.getvalue())), key=_confidence)
    limits.check_words(len(rows))
    words, boxes, segments = [], [], []
    lines: dict[tuple[str, ...], int] = {}
    for row in rows:
        left, top, width, height = (float(row[side]) for side in ("left", "top", "width", "height"))
        words.append(row["text"].strip())
        boxes.append(scale_box([left, left + width], [top, top + height], *image.size))
        segments.append(lines.setdefault((row["block_num"], row["par_num"], row["line_num"]), len(lines)))
    return words, boxes, segments


def _word_rows(table: str) -> list[dict[str, str]]:
    rows = csv.DictReader(table.split("\n"), delimiter="\t", quoting=csv.QUOTE_NONE)
    return [row for row in rows if row["level"] == "5" and row["text"].strip()]


def _confidence(rows: list[dict[str, str]]) -> float:
    return sum(float(row["conf"]) for row in rows) / max(1, len(rows))


def has_tesseract() -> bool:
    return shutil.which("tesseract") is not None


def _program(lang: str) -> str:
    program = shutil.which("tesseract")
    if program is None:
        raise InputError(
            "Reading a scan needs Tesseract, which is not on PATH. Install it (apt install tesseract-ocr, "
            "brew install tesseract or conda install tesseract), or give your own OCR with --words."
        )
    # Given eng+deu without deu, Tesseract carries on in English.
    installed = _languages(program)
    if missing := [name for name in lang.split("+") if name not in installed]:
        raise InputError(
            f"Tesseract has no language '{missing[0]}'; it has {', '.join(installed) or 'none'}. Codes have three "
            "letters, such as deu, and join with +. Install more with, for example, apt install tesseract-ocr-deu."
        )
    return program


@cache
def _languages(program: str) -> list[str]:
    return _run([program, "--list-langs"]).splitlines()[1:]


def _run(command: list[str], given: bytes = b"") -> str:
    # Tesseract's threads spin, so that several jobs side by side all but stop.
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    try:
        done = subprocess.run(command, input=given, capture_output=True, env=environment, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        raise InputError(f"Tesseract did not finish the page in {SECONDS} s. Scale the image down.") from None
    if done.returncode:
        raise InputError(f"Tesseract failed with status {done.returncode}: {done.stderr.decode(errors='replace')}")
    return done.stdout.decode()
