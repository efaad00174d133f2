"""Words in markup: ALTO XML and hOCR."""

import html
import re
from collections.abc import Iterator

from lxml import etree
from lxml.etree import _Element as Element

from docxeval.common.errors import InputError
from docxeval.documents.words.record import Pages, number

HOCR_LINES = {"ocr_line", "ocrx_line", "ocr_header", "ocr_caption", "ocr_textfloat"}


def read_markup(data: bytes, encoding: str) -> Pages:
    """Read a file that begins with a tag. `encoding` holds where the file declares none."""
    text = data.decode(encoding, "replace")
    is_alto = re.search(r"<(\w+:)?alto[\s>]", text[:65536])
    try:
        root = _xml(data) if is_alto or text.lstrip().startswith("<?xml") else _html(data.decode(encoding))
    except etree.LxmlError as error:
        raise InputError(f"It is damaged or truncated: {error}.") from None
    pages = _alto(root) if is_alto else _hocr(root)
    if not pages:
        raise InputError("It has neither an ALTO Page nor an hOCR ocr_page.")
    return pages


def _xml(data: bytes) -> Element:
    parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True, remove_comments=True)
    root = etree.fromstring(data.lstrip(), parser)
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():  # reading an attribute would expand them
        raise InputError("It declares XML entities, which are never resolved. Save it without them.")
    return root


def _html(text: str) -> Element:
    # The HTML parser accepts anything, so a file that was cut short would quietly lose its last words.
    text = re.sub(r"<(div|span)\b([^<>]*)/>", r"<\1\2></\1>", text, flags=re.IGNORECASE)  # as XHTML closes them
    lower = text.lower()
    if lower.count("<div") > lower.count("</div") or lower.count("<span") > lower.count("</span"):
        raise InputError("It is truncated: some elements are never closed.")
    root = etree.fromstring(text.encode(), etree.HTMLParser(encoding="utf-8", remove_comments=True))
    if root is None:
        raise InputError("It has no elements.")
    return root


def _alto(root: Element) -> Pages:
    pages = Pages()
    unit = (root.findtext(".//{*}MeasurementUnit") or "mm10").strip()  # the schema's default
    for element in root.iter("{*}Page"):
        page = pages.new_page()  # by position, since PHYSICAL_IMG_NR may count from anywhere in a volume
        if element.get("WIDTH") or unit.lower() != "pixel":
            page.set_size(element.get("WIDTH"), element.get("HEIGHT"))
        for word in element.iter("{*}String"):
            text, after = word.get("CONTENT"), word.getnext()
            if text and after is not None and str(after.tag).endswith("HYP"):  # the hyphen that ends a line
                text += "-"
            page.add(text, [word.get(side) for side in ("HPOS", "VPOS", "WIDTH", "HEIGHT")], word.getparent(), True)
    return pages


def _hocr(root: Element) -> Pages:
    pages = Pages()
    for element in list(_of_class(root, "ocr_page")) or ([root] if list(_of_class(root, "ocrx_word")) else []):
        page = pages.new_page()
        if box := _bbox(element):  # it starts past 0 where only part of the image was read
            if len(box) != 4:
                raise InputError(f"The bbox of page {len(pages)} has {len(box)} numbers, not 4.")
            if not any(number(value, "A page's bbox") for value in box[:2]):
                page.set_size(*box[2:])
        for word in _of_class(element, "ocrx_word"):
            line = next((parent for parent in word.iterancestors() if HOCR_LINES & _classes(parent)), None)
            page.add(_text(word), _bbox(word), line)
        if not page.words and _text(element).strip():
            raise InputError(f"Page {len(pages)} has text but no ocrx_word elements. Run OCR with word boxes.")
    return pages


def _classes(element: Element) -> set[str]:
    return set(element.get("class", "").split())


def _of_class(root: Element, name: str) -> Iterator[Element]:
    return (element for element in root.iter(etree.Element) if name in _classes(element))


def _bbox(element: Element) -> list[str]:
    found = re.search(r"(?:^|;)\s*bbox\s([^;]*)", element.get("title", ""))
    return found[1].split() if found else []


def _text(element: Element) -> str:
    """The text as printed, without indentation and without the other readings that an engine may list."""
    if element.tag is etree.Entity:
        return html.unescape(element.text)  # XHTML's own, such as &eacute;
    if str(element.tag).rpartition("}")[2] == "del" or element.get("id", "").startswith(("lstm_choices", "timestep")):
        return ""
    parts = [element.text, *(part for child in element for part in (_text(child), child.tail))]
    return "".join(part.strip(" \t\r\n") for part in parts if part)
