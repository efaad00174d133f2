"""The pages of a PDF: their images, and their words from the text layer, from OCR or from both."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image

from docxeval.common.errors import InputError
from docxeval.documents import limits
from docxeval.documents.annotations import flatten
from docxeval.documents.document import Box
from docxeval.documents.layer import Layer, read_layer
from docxeval.documents.ocr import recognise
from docxeval.documents.strokes import counter, find_strokes

VIEW_DPI, OCR_DPI = 150, 300
MAX_RENDERED = 20_000_000  # pixels; a photo wrapped in a PDF often claims to be a metre wide
HELD_BYTES = 4_000_000  # PDFium keeps every stream that it has read, until the file is closed
TRANSCRIBED = 0.25  # the least share of a scan's strokes under its own OCR layer; the rest may be rules and photos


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

    def read(self, index: int, lang: str) -> tuple[Image.Image, Layer]:
        """A page's image and the words that it shows."""
        with self._page(index) as page:
            image = _render(page, VIEW_DPI)
            layer = read_layer(page, image, partial(_render, page, VIEW_DPI))
            if not _is_scanned(page, layer, image):
                return image, layer
            image = _render(page, OCR_DPI)
        return image, _merged(list(zip(*recognise(image, lang), strict=True)), layer)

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
                flatten(page, partial(_render, page, 1))
            with closing(self._pdf[index]) as page:
                yield page
        except pdfium.PdfiumError as error:
            raise InputError(f"The page is damaged: {error}") from None


def _has_end(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4096))
        return b"%%EOF" in file.read()


def _render(page: pdfium.PdfPage, dpi: int) -> Image.Image:
    for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        limits.check_pixels("An image on the page", *picture.get_px_size())
    width, height = page.get_size()
    scale = min(dpi / 72, (MAX_RENDERED / (width * height)) ** 0.5, MAX_RENDERED / max(width, height))
    with closing(page.render(scale=scale)) as bitmap:
        image: Image.Image = bitmap.to_pil()  # a copy, since the bitmap is BGR
        return image


def _is_scanned(page: pdfium.PdfPage, layer: Layer, image: Image.Image) -> bool:
    """Whether the page shows writing that its text layer may lack."""
    if not layer.words:
        return image.getcolors(1) is None  # anything but a blank page, since text may be drawn as outlines
    pictured = sum(map(_area, page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))) / (page.get_width() * page.get_height())
    written = sum((right - left) * (bottom - top) for left, top, right, bottom in layer.boxes) / 1000**2
    if layer.transcribed >= TRANSCRIBED:
        return False
    # A scan is larger than a logo, and far larger than its stamps. A scanned form may have much typed on it.
    return bool(min(pictured, 1) > max(0.1, 15 * written) or (pictured > 0.8 and _has_more_writing(image, layer.boxes)))


def _has_more_writing(image: Image.Image, boxes: list[Box]) -> bool:
    """Whether the page is paper, and not a photo, with more strokes outside the boxes than a letterhead has."""
    strokes = find_strokes(image)
    inside = counter(strokes)((np.array(boxes) + np.array([-2, -2, 2, 2])) * [*image.size, *image.size] / 1000).sum()
    paper = sum(image.convert("L").histogram()[180:]) > 0.7 * strokes.size
    return bool(paper and strokes.sum() > 1.3 * inside)


def _area(picture: pdfium.PdfObject | None) -> float:
    """An image is a unit square, scaled by its own matrix and by that of each form around it."""
    if picture is None:
        return 1.0
    matrix = picture.get_matrix()
    return float(abs(matrix.a * matrix.d - matrix.b * matrix.c) * _area(picture.container))


def _merged(recognised: list[tuple[str, Box, int]], layer: Layer) -> Layer:
    """The text layer's words are exact, so they replace what OCR read in the same place, and follow the rest."""
    exact = list(zip(layer.words, layer.boxes, layer.lines, strict=True))
    hidden = layer.hidden_words
    if sum(layer.invisible) < len(recognised) / 2:  # an invisible stamp, and not the scanner's reading of the page
        shown = {word for word, _, _ in recognised}
        hidden += sum(word not in shown for word in compress(layer.words, layer.invisible))
        exact = [word for word, invisible in zip(exact, layer.invisible, strict=True) if not invisible]
    taken = np.array([box for _, box, _ in exact]).reshape(-1, 4)
    words = [word for word in recognised if not _covered(word[1], taken)]
    first = max((line + 1 for _, _, line in words), default=0)
    words += [(word, box, first + line) for word, box, line in exact]
    texts, boxes = [word for word, _, _ in words], [box for _, box, _ in words]
    return Layer(texts, boxes, [line for _, _, line in words], hidden_words=hidden)


def _covered(box: Box, others: np.ndarray) -> bool:
    """Whether a third of the box lies under the others."""
    shared = (np.minimum(others[:, 2:], box[2:]) - np.maximum(others[:, :2], box[:2])).clip(0).prod(1).sum()
    return bool(shared > (box[2] - box[0]) * (box[3] - box[1]) / 3)
