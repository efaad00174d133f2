"""Words and boxes from a page image, by Tesseract."""

import os
import shutil
import subprocess
from functools import cache
from io import BytesIO

from PIL import Image

from docxeval.documents.document import Box, scale_box
from docxeval.errors import InputError

MAX_SIDE = 32_000  # Tesseract holds coordinates in 16 bits
MAX_AREA = 40_000_000  # A4 at 600 dpi fits; more pixels cost time and read no better
SECONDS = 600


def recognise(image: Image.Image, lang: str = "eng") -> tuple[list[str], list[Box], list[int]]:
    """The page's words, their boxes, and the number of each word's line."""
    program = _program(lang)
    shrink = min(MAX_SIDE / max(image.size), (MAX_AREA / (image.width * image.height)) ** 0.5)
    if shrink < 1:
        image = image.resize((max(1, int(image.width * shrink)), max(1, int(image.height * shrink))))
    pixels = BytesIO()
    image.convert("RGB").save(pixels, "PPM")  # with no resolution, so Tesseract estimates it from the text
    table = _run([program, "stdin", "stdout", "-l", lang, "-c", "tessedit_create_tsv=1"], pixels.getvalue())
    words, boxes, segments = [], [], []
    lines: dict[tuple[str, ...], int] = {}
    for row in table.split("\n")[1:]:
        cells = row.rstrip("\r").split("\t")
        if cells[0] == "5" and cells[11].strip():
            left, top, width, height = map(float, cells[6:10])
            words.append(cells[11].strip())
            boxes.append(scale_box([left, left + width], [top, top + height], *image.size))
            segments.append(lines.setdefault(tuple(cells[2:5]), len(lines)))
    return words, boxes, segments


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
