import subprocess
import sys

import needs
import numpy as np
import pytest
from make_pdf import stream, text, write_pdf
from PIL import Image

from docxeval.common.errors import InputError
from docxeval.documents.pages import read_pages


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize("turn", ["1 0 0 1", "0 1 -1 0", "-1 0 0 -1", "0 -1 1 0"])
def test_boxes_lie_on_the_ink_however_page_and_text_are_turned(read, rotate, turn):
    block = f"q {turn} 250 400 cm {text('Total due', 0, 0)}{text('café 84.20', 0, -20)} Q\n"
    page = read(block + text("cropped", 10, 10), page_keys=f"/Rotate {rotate}/CropBox[100 150 560 700]")
    assert (page.words, page.segments) == (["Total", "due", "café", "84.20"], [0, 0, 1, 1])
    rows, columns = np.nonzero(np.asarray(page.image.convert("L").resize((1000, 1000))) < 200)
    corners = [*np.min(page.boxes, 0)[:2], *np.max(page.boxes, 0)[2:]]
    assert corners == pytest.approx([columns.min(), rows.min(), columns.max(), rows.max()], abs=4)


@pytest.mark.parametrize("turn", ["1 0 0 1", "0 1 -1 0", "-1 0 0 -1", "0 -1 1 0"])
@pytest.mark.parametrize("rotate", [0, 90, 180])
def test_letters_placed_one_by_one_make_words(read, turn, rotate):
    letters = "".join(text(digit, 6.672 * place, 0) for place, digit in enumerate("1234 567") if digit != " ")
    assert read(f"q {turn} 250 400 cm {letters} Q", page_keys=f"/Rotate {rotate}").words == ["1234", "567"]


def test_a_form_is_read_by_rows_whatever_order_it_was_drawn_in(read):
    columns = [(300, ["Ann", "today", "84.20"]), (50, ["Name", "Date", "Total"])]
    page = read("".join(text(cell, x, 700 - 20 * row) for x, cells in columns for row, cell in enumerate(cells)))
    assert page.words == ["Name", "Ann", "Date", "today", "Total", "84.20"]
    assert len(set(page.segments)) == 6


@pytest.mark.parametrize("drop", [0, 7])
def test_columns_of_prose_are_read_one_after_another(read, drop):
    content = text("Title " + "that spans both columns " * 4, 50, 730)
    for row in range(4):
        content += text(f"L{row} and some more words", 50, 700 - 14 * row)
        content += text(f"R{row} and some more words", 320, 700 - drop - 14 * row)
    starts = [word for word in read(content + text("Footer", 240, 40)).words if word[0].isupper()]
    assert starts == ["Title", "L0", "L1", "L2", "L3", "R0", "R1", "R2", "R3", "Footer"]


def test_a_hyphen_ends_its_line(read):
    assert read(["a long deliv-", "ery note"]).words == ["a", "long", "deliv-", "ery", "note"]


def test_filled_in_fields_are_words(read):
    field = "/Type/Annot/Subtype/Widget/FT/Tx/T(total)/V(84.20)/F 4/Rect[100 835 200 855]/DA(/F 12 Tf 0 g)"
    form = "/AcroForm<</Fields[5 0 R]/NeedAppearances true/DR<</Font<</F 3 0 R>>>>>>"
    page = read(["Total"], size=(500, 900), page_keys="/Annots[5 0 R]", catalog_keys=form, objects=[f"<<{field}>>"])
    assert page.words == ["Total", "84.20"]
    assert page.image.width / page.image.height == pytest.approx(500 / 900, abs=0.01)


@pytest.mark.parametrize(
    ("flags", "shown"), [(4, ["Paid"]), (2, []), (36, [])], ids=["shown", "hidden", "only printed"]
)
def test_a_typed_note_is_read_if_it_is_displayed(read, flags, shown):
    note = f"<</Type/Annot/Subtype/FreeText/F {flags}/Rect[50 100 150 120]/AP<</N 6 0 R>>>>"
    look = stream(text("Paid", 2, 5).encode(), "/Subtype/Form/BBox[0 0 100 20]/Resources<</Font<</F 3 0 R>>>>")
    assert read(["Total"], page_keys="/Annots[5 0 R]", objects=[note, look]).words == ["Total", *shown]


def test_a_typed_note_without_a_stored_appearance_is_read_or_refused(read):
    note = "<</Type/Annot/Subtype/FreeText/F 4/Rect[50 100 150 130]/Contents{}>>".format
    page = read(["Total"], page_keys="/Annots[5 0 R null]", objects=[note("(PAID at the café on 3 March)")])
    assert " ".join(page.words) == "Total PAID at the café on 3 March"
    assert all(80 <= left < right <= 246 and 835 <= top < bottom <= 874 for left, top, right, bottom in page.boxes[1:])
    with pytest.raises(InputError, match=r"a\.pdf, page 1: A typed note"):
        read(["Total"], page_keys="/Annots[5 0 R]", objects=[note("<FEFF53D17968>")])


def test_a_dynamic_form_is_not_read_as_its_placeholder(read):
    form = "/NeedsRendering true/AcroForm<</Fields[]/XFA 5 0 R>>"
    with pytest.raises(InputError, match=r"a\.pdf is a dynamic XFA form"):
        read(["Please wait..."], catalog_keys=form, objects=[stream(b"<xdp/>")])


@pytest.mark.parametrize("stamp", [[], ["COPY", "0042"]])
def test_a_scan_gets_ocr_and_keeps_its_stamp_once(read, scan, stamp):
    needs.program("tesseract")
    page = read(text(" ".join(stamp), 200, 10) if stamp else "", size=(324, 144), scan=scan)
    assert page.words[0] == "Invoice"
    assert page.words[page.words.index("84.20") + 1 :] == stamp
    assert len(set(page.segments)) == 4 + bool(stamp)


def test_a_scan_with_a_long_footer_gets_ocr(read, scan):
    needs.program("tesseract")
    page = read(text("note " * 30, 10, 10, 3) + text("note " * 30, 10, 5, 3), size=(324, 144), scan=scan)
    assert (page.words[0], page.words[-60:]) == ("Invoice", ["note"] * 60)


def test_a_page_of_text_on_a_letterhead_or_a_photo_needs_no_ocr(read, scan, no_ocr):
    letterhead = Image.new("L", (1700, 2200), "white")
    letterhead.paste(scan, (400, 1800))
    photo = Image.fromarray(np.random.default_rng(0).integers(90, 220, (400, 300), dtype=np.uint8))
    for backdrop in letterhead, photo:
        assert len(read(["plain printed words " * 4] * 30, scan=backdrop).words) == 360


def test_a_scan_with_much_typed_on_it_gets_ocr(read, scan):
    needs.program("tesseract")
    typed = "".join(text("typed " * 15, 10, 5 + 8 * row, 7) for row in range(6))
    page = read(typed, size=(324, 144), scan=scan)
    assert (page.words[0], page.words.count("typed")) == ("Invoice", 90)


def test_skipped_and_unreached_pages_cost_no_ocr(tmp_path, no_ocr):
    path = write_pdf(tmp_path / "a.pdf", [["one"], "0 0 90 90 re f", ["three"], []])
    assert [(page.page, page.words) for page in read_pages(path, pages={4, 3})] == [(3, ["three"]), (4, [])]
    pages = read_pages(path)
    assert next(pages).words == ["one"]
    with pytest.raises(InputError, match=r"a\.pdf, page 2.*Tesseract"):
        next(pages)
    with pytest.raises(InputError, match="no page 5"):
        next(read_pages(path, pages=[1, 5]))


def test_a_refused_page_is_reported_and_later_pages_are_read(tmp_path, no_ocr):
    path = write_pdf(tmp_path / "a.pdf", [["one"], "0 0 90 90 re f", ["three"]])
    errors = {}
    assert [page.words for page in read_pages(path, refused=errors.__setitem__)] == [["one"], ["three"]]
    assert list(errors) == [2] and "a.pdf, page 2" in str(errors[2])


def test_a_page_past_a_limit_does_not_take_later_pages_with_it(tmp_path):
    crowded = "".join(text("a " * 300, 9, 9 + 3 * y, 2) for y in range(200))
    errors = {}
    pages = read_pages(write_pdf(tmp_path / "a.pdf", [["one"], crowded, ["three"]]), refused=errors.__setitem__)
    assert [(page.page, page.words) for page in pages] == [(1, ["one"]), (3, ["three"])]
    assert "a.pdf, page 2: The page is too large" in str(errors[2])


def test_a_pdf_that_was_cut_short_loses_no_page_quietly(tmp_path):
    path = write_pdf(tmp_path / "a.pdf", [["one"], ["two"]])
    whole = path.read_bytes()
    for end in range(20, whole.index(b"%%EOF") - 6, 37):
        path.write_bytes(whole[:end])
        with pytest.raises(InputError, match=r"a\.pdf.*truncated"):
            list(read_pages(path))


def test_a_long_pdf_is_not_held_in_memory(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(1000, 1000), dtype=np.uint8)  # 1 MB a page
    keys = "/Subtype/Image/Width 1000/Height 1000/ColorSpace/DeviceGray/BitsPerComponent 8"
    names = "".join(f"/P{page} {5 + page} 0 R" for page in range(60))
    path = write_pdf(
        tmp_path / "a.pdf",
        [f"/P{page} Do {text(str(page), 20, 20)}" for page in range(60)],
        size=(100, 100),
        page_keys=f"/Resources<</Font<</F 3 0 R>>/XObject<<{names}>>>>",
        objects=[stream(noise.tobytes(), keys)] * 60,
    )
    probe = (
        "import sys, psutil; from docxeval.documents.pages import read_pages\n"
        "for page in read_pages(sys.argv[1]): print(*page.words, psutil.Process().memory_info().rss)"
    )
    done = subprocess.run([sys.executable, "-c", probe, path], capture_output=True, text=True, check=True)
    numbers, memory = np.loadtxt(done.stdout.splitlines()).T
    assert list(numbers) == list(range(60))
    assert memory.max() - memory[:5].max() < 20e6
