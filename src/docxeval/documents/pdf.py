"""The pages of a PDF: their images, and their words from the text layer, from OCR or from both."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image

from docxeval.documents import limits
from docxeval.documents.document import Box
from docxeval.documents.ocr import recognise
from docxeval.documents.text_layer import read_text
from docxeval.errors import InputError

log = logging.getLogger(__name__)

VIEW_DPI, OCR_DPI = 150, 300
MAX_RENDERED = 20_000_000  # pixels; a photo wrapped in a PDF often claims to be a metre wide
HELD_BYTES = 4_000_000  # PDFium keeps every stream that it has read, until the file is closed


def is_pdf(path: Path) -> bool:
    """Whether to open a file as a PDF. Its content decides, since names are often wrong."""
    with path.open("rb") as file:
        return b"%PDF-" in file.read(1024)


class PdfFile:
    """An open PDF whose pages are loaded one at a time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._open()
        self._page_bytes = path.stat().st_size / len(self)

    def _open(self) -> None:
        path, self._loaded = self._path, 0
        try:
            self._pdf = pdfium.PdfDocument(path.absolute())
            if self._pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:  # its pages only ask for another viewer
                self.close()
                raise InputError(f"{path} is a dynamic XFA form. Print it to a new PDF from Adobe Reader.")
            self._pdf.init_forms()
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise InputError(f"{path} is encrypted. Save a copy without the password.") from None
            raise InputError(f"{path} is damaged or truncated. Copy or download it again.") from None
        # PDFium rebuilds what it can of a file that was cut short, and shows the rest as blank pages.
        if not raw.FPDF_DocumentHasValidCrossReferenceTable(self._pdf) and not _has_end(path):
            self.close()
            raise InputError(f"{path} is truncated. Copy or download it again.")

    def __len__(self) -> int:
        return len(self._pdf)

    def close(self) -> None:
        self._pdf.close()

    def frame(self, index: int) -> tuple[Image.Image, None]:
        """A page's image. A PDF has no size in pixels of its own."""
        with self._page(index) as page:
            return _render(page, VIEW_DPI), None

    def read(self, index: int, lang: str) -> tuple[Image.Image, list[str], list[Box], list[int]]:
        """A page's image, words, boxes and line numbers."""
        with self._page(index) as page:
            words, boxes, lines = read_text(page)
            scanned = _is_scanned(page, boxes)
            image = _render(page, OCR_DPI if scanned else VIEW_DPI)
        if not scanned:
            return image, words, boxes, lines
        # The text layer's words are exact, so they replace what OCR read in the same place, and follow the rest.
        exact = np.array(boxes).reshape(-1, 4)
        seen = [word for word in zip(*recognise(image, lang), strict=True) if not _covered(word[1], exact)]
        first = max((line + 1 for _, _, line in seen), default=0)
        return (
            image,
            [word for word, _, _ in seen] + words,
            [box for _, box, _ in seen] + boxes,
            [line for _, _, line in seen] + [first + line for line in lines],
        )

    @contextmanager
    def _page(self, index: int) -> Iterator[pdfium.PdfPage]:
        if self._loaded * self._page_bytes > HELD_BYTES:
            self.close()
            self._open()
        self._loaded += 1
        try:
            with closing(self._pdf[index]) as page:
                if raw.FPDFPage_GetAnnotCount(page) <= 0:
                    yield page
                    return
                _flatten(page, f"{self._path}, page {index + 1}")
            with closing(self._pdf[index]) as page:
                yield page
        except pdfium.PdfiumError as error:
            raise InputError(f"The page is damaged: {error}") from None


def _has_end(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4096))
        return b"%%EOF" in file.read()


def _flatten(page: pdfium.PdfPage, place: str) -> None:
    """Make filled-in fields and typed notes part of the text layer, in memory only."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        if raw.FPDFAnnot_GetFlags(note) & (raw.FPDF_ANNOT_FLAG_NOVIEW | raw.FPDF_ANNOT_FLAG_HIDDEN):
            raw.FPDFAnnot_SetFlags(note, raw.FPDF_ANNOT_FLAG_HIDDEN)  # flattening would show one that is only printed
        elif raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_FREETEXT and not raw.FPDFAnnot_HasKey(note, b"AP"):
            log.warning("%s: A typed note has no stored appearance, and is not read. Print to a new PDF.", place)
        raw.FPDFPage_CloseAnnot(note)
    visible = page.get_bbox()
    page.set_mediabox(*visible)  # flattening replaces an inherited size with US Letter
    page.set_cropbox(*visible)
    raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)  # page.flatten() refuses a PDF without a form


def _render(page: pdfium.PdfPage, dpi: int) -> Image.Image:
    for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        limits.check_pixels("An image on the page", *picture.get_px_size())
    width, height = page.get_size()
    scale = min(dpi / 72, (MAX_RENDERED / (width * height)) ** 0.5, MAX_RENDERED / max(width, height))
    with closing(page.render(scale=scale)) as bitmap:
        image: Image.Image = bitmap.to_pil()  # a copy, since the bitmap is BGR
        return image


def _is_scanned(page: pdfium.PdfPage, boxes: list[Box]) -> bool:
    """Whether the page shows writing that its text layer may lack."""
    if not boxes:
        return bool(raw.FPDFPage_CountObjects(page) > 0)  # also text that was drawn as outlines
    pictured = sum(map(_area, page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))) / (page.get_width() * page.get_height())
    written = sum((right - left) * (bottom - top) for left, top, right, bottom in boxes) / 1000**2
    if min(pictured, 1) <= max(0.1, 15 * written):  # a scan is larger than a logo, and far larger than its stamps
        return False
    modes = map(raw.FPDFTextObj_GetTextRenderMode, page.get_objects([raw.FPDF_PAGEOBJ_TEXT]))
    return raw.FPDF_TEXTRENDERMODE_INVISIBLE not in modes  # invisible text is the scanner's own OCR


def _area(picture: pdfium.PdfObject | None) -> float:
    """An image is a unit square, scaled by its own matrix and by that of each form around it."""
    if picture is None:
        return 1.0
    matrix = picture.get_matrix()
    return float(abs(matrix.a * matrix.d - matrix.b * matrix.c) * _area(picture.container))


def _covered(box: Box, others: np.ndarray) -> bool:
    """Whether a third of the box lies under the others."""
    shared = (np.minimum(others[:, 2:], box[2:]) - np.maximum(others[:, :2], box[:2])).clip(0).prod(1).sum()
    return bool(shared > (box[2] - box[0]) * (box[3] - box[1]) / 3)
