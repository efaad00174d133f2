"""What a viewer draws on top of a PDF page: filled-in fields, typed notes and boxes."""

import ctypes
import textwrap
from collections.abc import Callable
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from docxeval.common.errors import InputError

SHAPES = (raw.FPDF_ANNOT_SQUARE, raw.FPDF_ANNOT_CIRCLE, raw.FPDF_ANNOT_INK, raw.FPDF_ANNOT_HIGHLIGHT)


def flatten(page: pdfium.PdfPage, draw: Callable[[], object]) -> None:
    """Make the annotations part of the page, in memory only. Flattening drops any that has no stored appearance."""
    bare_shapes = False
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        try:
            if raw.FPDFAnnot_GetFlags(note) & (raw.FPDF_ANNOT_FLAG_NOVIEW | raw.FPDF_ANNOT_FLAG_HIDDEN):
                raw.FPDFAnnot_SetFlags(note, raw.FPDF_ANNOT_FLAG_HIDDEN)  # or one that is only printed would be shown
            elif not raw.FPDFAnnot_HasKey(note, b"AP"):
                bare_shapes |= raw.FPDFAnnot_GetSubtype(note) in SHAPES
                if raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_FREETEXT:
                    _typeset(note)
        finally:
            raw.FPDFPage_CloseAnnot(note)
    if bare_shapes:
        draw()  # which makes PDFium store an appearance for them
    visible = page.get_bbox()
    page.set_mediabox(*visible)  # flattening replaces an inherited size with US Letter
    page.set_cropbox(*visible)
    raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)  # page.flatten() refuses a PDF without a form


def _typeset(note: Any) -> None:
    """Give a typed note an appearance, in the largest size up to 12 points at which it fits its frame."""
    frame = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(note, frame)
    left, top = min(frame.left, frame.right), max(frame.top, frame.bottom)
    width, height = abs(frame.right - frame.left), abs(frame.top - frame.bottom)
    paragraphs = _contents(note).splitlines()
    for size in range(12, 1, -1):
        letters = max(int(width / (0.75 * size)), 1)  # room for Helvetica's capitals
        lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, letters, break_long_words=False)]
        if 1.2 * size * len(lines) <= height and all(len(line) <= letters for line in lines):
            break
    try:
        shown = " ".join(f"<{line.encode('cp1252').hex()}> '" for line in lines)
    except UnicodeEncodeError:
        raise InputError("A typed note has no stored appearance or font. Print the file to a new PDF.") from None
    commands = f"0 g BT /Helv {size} Tf {1.2 * size:f} TL {left:f} {top + 0.3 * size:f} Td {shown} ET\0"
    wide = ctypes.create_string_buffer(commands.encode("utf-16-le"))
    raw.FPDFAnnot_SetAP(note, raw.FPDF_ANNOT_APPEARANCEMODE_NORMAL, ctypes.cast(wide, raw.FPDF_WIDESTRING))


def _contents(note: Any) -> str:
    size = raw.FPDFAnnot_GetStringValue(note, b"Contents", None, 0)
    wide = ctypes.create_string_buffer(size)
    raw.FPDFAnnot_GetStringValue(note, b"Contents", ctypes.cast(wide, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return wide.raw.decode("utf-16-le", "replace").rstrip("\0")
