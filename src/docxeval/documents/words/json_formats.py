"""Words in JSON: plain lists, AWS Textract and Azure Document Intelligence."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from docxeval.common.errors import InputError
from docxeval.documents import limits
from docxeval.documents.words.record import Pages, number

Record = dict[str, Any]
NESTED = ("expensedocuments", "identitydocuments")  # where AnalyzeExpense and AnalyzeID put their blocks
SPACE = re.compile(r"\s*")


def read_json_words(text: str) -> Pages:
    """Read one object, or several in a list or one after another: pages, or the responses of a service."""
    try:
        records = [item for value in _values(text) for item in (value if isinstance(value, list) else [value])]
    except json.JSONDecodeError as error:
        raise InputError(f"It is not valid JSON: {error}.") from None
    except RecursionError:
        raise InputError("Its JSON is nested too deeply.") from None
    records = _objects({"pages": records}, "pages")
    if any(record.keys() & {"blocks", *NESTED} for record in records):
        return _textract([part for record in records for part in _unnested(record)])
    pages = Pages()
    for record in records:
        result = _object(record, "analyzeresult") if "analyzeresult" in record else record
        for page in _objects(result, "readresults"):
            _azure_read_result(page, pages)
        if "readresults" in result:
            continue
        for page in _objects(result, "pages") if "pages" in result and "words" not in result else [result]:
            azure = {"pagenumber", "width"} <= page.keys() and "boxes" not in page
            (_azure_page if azure else _plain_page)(page, pages)
    return pages.from_one()


def _values(text: str) -> Iterator[Any]:
    # Numbers stay text, so that the word 184.00 keeps its zeros. SDKs spell pageNumber as page_number.
    decoder = json.JSONDecoder(
        parse_int=str,
        parse_float=str,
        object_pairs_hook=lambda pairs: {key.lower().replace("_", ""): value for key, value in pairs},
    )
    position = 0
    while (space := SPACE.match(text, position)) and space.end() < len(text):
        value, position = decoder.raw_decode(text, space.end())
        yield value


def _list(record: Record, key: str) -> list[Any]:
    value = record.get(key)
    if not isinstance(value, list | None):
        raise InputError(f"'{key}' must be a list.")
    return value or []


def _objects(record: Record, key: str) -> list[Record]:
    items = _list(record, key)
    if not all(isinstance(item, dict) for item in items):
        raise InputError(f"Its {key} must be JSON objects.")
    return items


def _object(record: Record, key: str) -> Record:
    value = record.get(key)
    if not isinstance(value, dict):
        raise InputError(f"'{key}' is missing or is not a JSON object.")
    return value


def _corners(box: Any) -> list[Any]:
    """Flatten a list of numbers, of [x, y] pairs or of {x, y} points."""
    if not isinstance(box, list):
        raise InputError(f"The box {box!r:.40} is not a list of numbers.")
    points = ([point.get("x"), point.get("y")] if isinstance(point, dict) else point for point in box)
    return [value for point in points for value in (point if isinstance(point, list) else [point])]


def _plain_page(record: Record, pages: Pages) -> None:
    if not {"words", "boxes"} <= record.keys():
        raise InputError("Its JSON has neither 'words' and 'boxes', nor Textract's 'Blocks', nor Azure's 'pages'.")
    words, boxes = _list(record, "words"), _list(record, "boxes")
    limits.check_words(len(words))
    if len(words) != len(boxes):
        raise InputError(f"It has {len(words)} words but {len(boxes)} boxes. Give one box for each word.")
    page = pages.new_page(record.get("page", record.get("pagenumber")))
    if record.get("width") or record.get("height"):
        page.set_size(record.get("width"), record.get("height"))
    for word, box in zip(words, boxes, strict=True):
        page.add(word, _corners(box))


def _azure_page(record: Record, pages: Pages) -> None:
    page = pages.new_page(record["pagenumber"])
    page.set_size(record.get("width"), record.get("height"))  # in the polygons' unit, whether inch or pixel
    lines = _objects(record, "lines")
    if lines and not record.get("words"):
        raise InputError("A page has lines but no 'words'. Save Azure's whole result.")
    # Lines and words both point into the text of the whole document.
    spans = sorted((_offset(span), index) for index, line in enumerate(lines) for span in _objects(line, "spans"))
    for word in _objects(record, "words"):
        after = bisect_right(spans, (_offset(_object(word, "span")), len(lines))) if word.get("span") else 0
        polygon = word.get("polygon", word.get("boundingbox"))  # its name until the middle of 2022
        page.add(word.get("content"), _corners(polygon), spans[after - 1][1] if after else None)


def _azure_read_result(record: Record, pages: Pages) -> None:
    """A page from Form Recognizer 2 or Computer Vision's Read, which list the words within their lines."""
    if "lines" not in record:
        raise InputError("A page has no 'lines'. Ask Azure for them with includeTextDetails.")
    page = pages.new_page(record.get("page"))
    page.set_size(record.get("width"), record.get("height"))
    for index, line in enumerate(_objects(record, "lines")):
        if not line.get("words"):
            raise InputError("A line has no 'words'. Save Azure's whole result.")
        for word in _objects(line, "words"):
            page.add(word.get("text"), _corners(word.get("boundingbox")), index)


def _offset(span: Record) -> float:
    return number(span.get("offset"), "A span's offset")


def _unnested(response: Record) -> list[Record]:
    """A response for each receipt or identity document in this one. Two on one page may both list its blocks."""
    documents = [document for key in NESTED for document in _objects(response, key)]
    if not all("blocks" in document for document in documents):
        raise InputError("One of its documents has no 'Blocks', which hold the words. Save Textract's whole response.")
    parts, seen = [], set[str]()
    for document in documents:
        blocks = [block for block in _objects(document, "blocks") if str(block.get("id")) not in seen]
        seen.update(str(block["id"]) for block in blocks if "id" in block)
        parts.append(response | {"blocks": blocks})
    return parts or [response]


def _textract(responses: list[Record]) -> Pages:
    if responses[-1].get("nexttoken"):
        raise InputError("It ends with a NextToken, so Textract has more words. Save all its responses as a list.")
    if any(response.get("jobstatus") == "PARTIAL_SUCCESS" for response in responses):
        raise InputError("Its JobStatus is PARTIAL_SUCCESS, so Textract did not read every page. Run it again.")
    line_of = {
        str(child): str(block.get("id"))
        for response in responses
        for block in _blocks(response, "LINE")
        for relationship in _objects(block, "relationships")
        for child in _list(relationship, "ids")
    }
    pages, begun, before = Pages(), set[float](), 0
    for response in responses:
        numbers = [_page_number(block) for block in _blocks(response, "PAGE")]
        if len(set(numbers)) < len(numbers):
            raise InputError("Several PAGE blocks have one number. Save Textract's responses as a list.")
        if begun.intersection(numbers):  # pages sent one at a time all come back as page 1
            begun, before = set(), max(pages)
        begun.update(numbers)
        for page_number in numbers:
            pages.page(before + page_number)
        for block in _blocks(response, "WORD"):
            box = _object(_object(block, "geometry"), "boundingbox")
            sides = [box.get(side) for side in ("left", "top", "width", "height")]
            page = pages.page(before + _page_number(block))
            page.add(block.get("text"), sides, line_of.get(str(block.get("id"))), sized=True)
    if absent := line_of.keys() - {str(block.get("id")) for each in responses for block in _blocks(each, "WORD")}:
        raise InputError(f"Its lines name {len(absent)} WORD blocks that it lacks. Save all of Textract's responses.")
    for page in pages.values():
        page.set_size(1, 1)
    return pages


def _blocks(response: Record, kind: str) -> list[Record]:
    return [block for block in _objects(response, "blocks") if str(block.get("blocktype")).strip().upper() == kind]


def _page_number(block: Record) -> float:
    return number(block.get("page") or 1, "A block's Page")
