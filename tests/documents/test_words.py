import json
import os
import re
import subprocess

import needs
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from make_pdf import write_pdf
from PIL import Image

from docxeval.common.errors import InputError
from docxeval.documents.pages import read_pages

# Two pages of 2000 x 500 pixels. Each word has its left, top, width and height.
PAGES = [[("NA", 100, 50, 200, 50), ('20"', 320, 50, 80, 50), ("café", 100, 200, 200, 50)], [("007", 1200, 5, 100, 45)]]
EXPECTED = [
    (["NA", '20"', "café"], [(50, 100, 150, 200), (160, 100, 200, 200), (50, 400, 150, 500)], [0, 0, 1]),
    (["007"], [(600, 10, 650, 100)], [0]),
]
ROWS = [(number, *word) for number, page in enumerate(PAGES, 1) for word in page]


def lines(page):
    return [[word for word in page if word[2] == top] for top in sorted({word[2] for word in page})]


def plain():
    return [{"words": [w[0] for w in p], "boxes": [[x, y, x + w, y + h] for _, x, y, w, h in p]} for p in PAGES]


def table(separator=",", number=str, first=1):
    rows = [["page", "text", "left", "top", "right", "bottom"]]
    for page, word, x, y, w, h in ROWS:
        rows.append([str(page - 1 + first), word.replace('20"', '"20"""'), *map(number, (x, y, x + w, y + h))])
    return "".join(separator.join(row) + "\n" for row in rows)


def tesseract():
    rows = ["level page_num block_num par_num line_num word_num left top width height conf text"]
    rows += [f"1 {page} 0 0 0 0 0 0 2000 500 -1 " for page in (1, 2)]
    rows += [f"5 {page} 1 1 {y} 1 {x} {y} {w} {h} 96.5 {word}" for page, word, x, y, w, h in ROWS]
    return "\n".join(rows).replace(" ", "\t")


def markup(page, line, word):
    def words(found):
        return "".join(word(text.replace('"', "&quot;"), *box) for text, *box in found)

    return "\n".join(page.format("\n".join(line.format(words(found)) for found in lines(p))) for p in PAGES)


def hocr():
    body = markup(
        "<div class='ocr_page' title='image \"a\"; bbox 0 0 2000 500'>{}</div>",
        "<span class='ocr_line'>{}</span>",
        lambda t, x, y, w, h: f"<span class='ocrx_word' title='bbox {x} {y} {x + w} {y + h}'>\n <b>{t}</b></span>",
    )
    return f"<html><body>{body}</body></html>"


def alto():
    body = markup(
        '<Page WIDTH="4000" HEIGHT="1000">{}</Page>',
        "<TextLine>{}</TextLine>",
        lambda t, x, y, w, h: f'<String CONTENT="{t}" HPOS="{2 * x}" VPOS="{2 * y}" WIDTH="{2 * w}" HEIGHT="{2 * h}"/>',
    )
    return f'<alto xmlns="urn:alto"><MeasurementUnit>mm10</MeasurementUnit><Layout>{body}</Layout></alto>'


def textract(page, **keys):
    blocks = [{"BlockType": "PAGE", **keys}]
    for line in lines(PAGES[page]):
        blocks.append({"BlockType": "LINE", "Id": f"L{line}", "Relationships": [{"Ids": [w[0] for w in line]}], **keys})
        for word, x, y, w, h in line:
            box = {"Left": x / 2000, "Top": y / 500, "Width": w / 2000, "Height": h / 500}
            blocks.append({"BlockType": "WORD", "Id": word, "Text": word, "Geometry": {"BoundingBox": box}, **keys})
    return blocks


def azure(point=lambda x, y: [x, y]):
    pages = []
    for number, page in enumerate(PAGES, 1):
        words = [
            {
                "content": word,
                "polygon": [
                    v for a, b in [(x, y), (x + w, y), (x + w, y + h), (x, y + h)] for v in point(a / 4, b / 4)
                ],
                "span": {"offset": 1000 * y + x},
            }
            for word, x, y, w, h in page
        ]
        spans = [{"spans": [{"offset": 1000 * line[0][2] + line[0][1]}]} for line in lines(page)]
        pages.append({"pageNumber": number, "width": 500, "height": 125, "words": words, "lines": spans})
    return {"pages": pages}


def azure_read():
    def word(text, x, y, w, h):
        return {"text": text, "boundingBox": [x, y, x + w, y, x + w, y + h, x, y + h]}

    pages = [[{"words": [word(*each) for each in line]} for line in lines(page)] for page in PAGES]
    return {"readResults": [{"page": n, "width": 2000, "height": 500, "lines": p} for n, p in enumerate(pages, 1)]}


XHTML = '<?xml version="1.0"?><!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Transitional//EN" "absent.dtd">'
FILES = {
    "json": json.dumps(plain()),
    "json lines in UTF-16": "\n".join(map(json.dumps, plain())).encode("utf-16"),
    "json under Pages": json.dumps({"Pages": plain()}),
    "csv": table(),
    "csv from page 0": table(first=0),
    "csv with spaces": table(", "),
    "csv with a title": "\ufeff[OCR] export\r\n\r\n" + table().replace("text", "Text").replace("\n", "\r\n,,,\r\n"),
    "csv in German": "sep=;\n" + table(";", lambda value: f"{value:,}".replace(",", ".") + ",00"),
    "csv with thousands": table(number=lambda value: f'"{value:,.1f}"'),
    "tabs in UTF-16": table("\t").encode("utf-16"),
    "tesseract": tesseract(),
    "tesseract saved again": tesseract().replace('20"', '"20"""'),
    "tesseract with some numbers as decimals": tesseract().replace("\t50\t1\t100\t", "\t50.0\t1\t100.0\t"),
    "hocr": hocr(),
    "hocr as XHTML": XHTML + hocr().replace("é", "&eacute;"),
    "hocr with an element that closes itself": hocr().replace("</div>", "<span class='ocrx_word'/><DIV /></div>"),
    "alto": alto(),
    "alto in Latin-1": ('<?xml version="1.0" encoding="ISO-8859-1"?>' + alto()).encode("latin-1"),
    "textract": json.dumps({"Blocks": textract(0, Page=1) + textract(1, Page=2)}),
    "textract page by page": json.dumps([{"Blocks": textract(0)}, {"Blocks": textract(1)}]),
    "textract in parts": json.dumps(
        [{"Blocks": textract(0)[:3], "NextToken": "x"}, {"Blocks": textract(0)[3:] + textract(1, Page=2)}]
    ),
    "textract expenses": json.dumps({"ExpenseDocuments": [{"Blocks": textract(n, Page=n + 1)} for n in (0, 1)]}),
    "textract expenses that share a page": json.dumps(
        {"ExpenseDocuments": [{"Blocks": textract(n, Page=n + 1)[1:]} for n in (0, 0, 1)]}
    ),
    "textract identity documents": json.dumps({"IdentityDocuments": [{"Blocks": textract(n)} for n in (0, 1)]}),
    "azure with boundingBox": json.dumps({"analyzeResult": azure()}).replace("polygon", "boundingBox"),
    "azure with readResults": json.dumps({"analyzeResult": azure_read()}),
    "azure": json.dumps({"analyzeResult": azure()}),
    "azure from the SDK": json.dumps(azure(lambda x, y: [{"x": x, "y": y}])).replace("pageNumber", "page_number"),
}
REFUSED = {
    "but 1 boxes": json.dumps({"words": ["a", "b"], "boxes": [[1, 2, 3, 4]]}),
    "nothing for page 2": json.dumps(plain()[0]),
    "words for page 4": json.dumps(plain() * 2),
    "given twice": tesseract().replace("1\t2\t0", "1\t1\t0"),
    "Line 5: 1,200 may be a decimal or thousands": table(";", "{:,}".format),
    "Line 4 has more cells": table().replace("café", "1,250.00"),
    "Line 4 is not UTF-8": table().encode("cp1252"),
    "quotation mark": table().replace("NA", '"NA'),
    "not a number": table().replace("320", "nan"),
    "lie outside": table(number=lambda value: str(20 * value)),
    "fractions": table(number=lambda value: str(value / 2000)),
    "page of 500 x 2000": hocr().replace("2000 500", "500 2000"),
    "truncated": hocr()[:-60],
    "no ocrx_word": hocr().replace("ocrx_word", "other"),
    "text but no ocrx_word": hocr().replace("ocrx_word", "other").replace("ocr_line", "ocr_par"),
    "nothing for page 1": "".join(row for row in table().splitlines(True) if not row.startswith("1,")),
    "PARTIAL_SUCCESS": json.dumps({"JobStatus": "PARTIAL_SUCCESS", "Blocks": textract(0) + textract(1, Page=2)[:1]}),
    "1 WORD blocks that it lacks": json.dumps({"Blocks": textract(0)[:-1] + textract(1, Page=2)}),
    "neither 'words' and 'boxes'": json.dumps(
        {"text": "", "pages": [{"pageNumber": 1, "dimension": {}, "tokens": []}]}
    ),
    "width is missing": re.sub("<MeasurementUnit>.*Unit>", "", alto()).replace(' WIDTH="4000" HEIGHT="1000"', ""),
    "no 'Blocks'": json.dumps({"ExpenseDocuments": [{"SummaryFields": []}]}),
    "row of totals": "page,text,left,top,right,bottom\n2,,,,,\n" + "1,a,10,20,30,40\n" * 5 + "1,Total,50,100,150,200",
    "column of text is empty": "text,left,top,right,bottom\n,10,20,30,40",
    "NextToken": json.dumps({"Blocks": textract(0), "NextToken": "x"}),
    "Half of a character": json.dumps({"words": ["\ud83d"], "boxes": [[1, 2, 3, 4]]}),
    "nested too deeply": "[" * 100_000,
}


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


@pytest.fixture
def read(tmp_path):
    blank = Image.new("1", (2000, 500))
    blank.save(tmp_path / "scan.tif", save_all=True, append_images=[blank])

    def with_words(content, document=tmp_path / "scan.tif"):
        (tmp_path / "words.txt").write_bytes(as_bytes(content))
        return [(page.words, page.boxes, page.segments) for page in read_pages(document, tmp_path / "words.txt")]

    return with_words


@pytest.mark.parametrize("name", FILES)
def test_every_format_reads_the_same(read, name):
    assert read(FILES[name]) == EXPECTED


@pytest.mark.parametrize("cause", REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(read, cause):
    with pytest.raises(InputError, match=rf"words\.txt.*{cause}"):
        read(REFUSED[cause])


def test_a_table_gives_a_blank_page_as_a_row_without_text(read):
    rows = [row for row in table().splitlines(True) if not row.startswith("1,")]
    assert read("".join(rows) + "1,,,,,\n") == [([], [], []), EXPECTED[1]]


def test_a_table_for_one_page_may_keep_its_old_number_or_be_empty(read, tmp_path):
    Image.new("1", (2000, 500)).save(tmp_path / "one.png")
    header, *rows = table(first=6).splitlines(True)
    assert read(header + rows[-1], tmp_path / "one.png") == EXPECTED[1:]
    assert read(header, tmp_path / "one.png") == [([], [], [])]


def test_boxes_that_are_already_scaled_are_not_taken_for_pixels(read, tmp_path):
    Image.new("1", (1700, 2200)).save(tmp_path / "one.png")
    page = {"words": ["a"] * 20, "boxes": [[45 * n, 45 * n, 45 * n + 40, 45 * n + 20] for n in range(20)]}
    with pytest.raises(InputError, match="seem to run from 0 to 1000"):
        read(json.dumps(page), tmp_path / "one.png")
    for width, height, right in (1000, 1000, 895), (1700, 2200, 526):
        [(_, boxes, _)] = read(json.dumps(page | {"width": width, "height": height}), tmp_path / "one.png")
        assert boxes[-1][2] == right


def test_a_number_that_is_a_word_keeps_its_digits(read):
    assert read(FILES["json"].replace('"NA"', "184.00"))[0][0][0] == "184.00"


def test_a_quoted_word_from_tesseract_keeps_its_quotes(read):
    assert read(tesseract().replace('20"', '"Rush"'))[0][0][1] == '"Rush"'


def test_pixels_on_a_pdf_need_the_size_of_the_image(read, tmp_path):
    pdf = write_pdf(tmp_path / "a.pdf", [["ignored"], []], size=(400, 100))
    assert read(json.dumps([page | {"width": 2000, "height": 500} for page in plain()]), pdf) == EXPECTED
    sized = table().replace("\n", ",2000,500\n").replace("2000,500", "page_width,page_height", 1)
    assert read(sized, pdf) == EXPECTED
    with pytest.raises(InputError, match="no scale"):
        read(table(), pdf)


def test_tesseracts_own_files_read_as_its_ocr_does(read, scan, tmp_path):
    tiff = tmp_path / "two.tif"
    scan.save(tiff, save_all=True, append_images=[scan.crop((0, 0, 900, 150))])
    formats = ["-c", "hocr_char_boxes=1", "tsv", "hocr", "alto"]
    command = [needs.program("tesseract"), tiff, tmp_path / "out", *formats]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | {"OMP_THREAD_LIMIT": "1"})
    expected = [(page.words, page.boxes, page.segments) for page in read_pages(tiff)]
    assert [len(words) for words, _, _ in expected] == [26, 14]
    for suffix in ("tsv", "hocr", "xml"):
        assert read((tmp_path / f"out.{suffix}").read_bytes(), tiff) == expected


@pytest.mark.parametrize("make", [alto, hocr])
@pytest.mark.parametrize("entity", ['"secret"', 'SYSTEM "{}"'])
def test_xml_entities_are_never_resolved(read, tmp_path, make, entity):
    (tmp_path / "other").write_text("secret")
    start = f'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e {entity.format((tmp_path / "other").as_uri())}>]>'
    with pytest.raises(InputError, match="entit"):
        read(start + make().replace("café", "&e;"))


PIECES = [
    "",
    "0",
    "-1",
    "1e308",
    "1e999",
    "nan",
    "null",
    "true",
    "[]",
    "{}",
    "[[]]",
    '"',
    '""',
    "\t",
    ",",
    "\n",
    "\0",
    "<",
]


@settings(max_examples=800, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(name=st.sampled_from(list(FILES)), data=st.data())
def test_a_mangled_file_gives_pages_or_an_error_that_names_it(read, name, data):
    tokens = re.findall(rb'"[^"\n]*"|[\w.]+|.', as_bytes(FILES[name]), re.DOTALL)
    pieces = st.sampled_from([piece.encode() for piece in PIECES]) | st.sampled_from(tokens) | st.binary(max_size=4)
    for place, piece in data.draw(st.lists(st.tuples(st.sampled_from(range(len(tokens))), pieces), max_size=3)):
        tokens[place] = piece
    try:
        pages = read(b"".join(tokens))
    except InputError as error:
        assert "words.txt" in str(error)
        return
    for words, boxes, segments in pages:
        assert len(words) == len(boxes) == len(segments)
        assert all(0 <= left <= right <= 1000 and 0 <= top <= bottom <= 1000 for left, top, right, bottom in boxes)
