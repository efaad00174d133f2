"""Which glyphs make a word, and in which order the words are read."""

import random
import re
import subprocess

import needs
import pytest
from make_pdf import Script, text

from docxeval.documents.pages import read_pages

WORDS = "the of a payment delivery conditions within thirty days we expect all goods".split()  # noqa: SIM905


@pytest.fixture
def read_lines(read):
    """Read lines that are given as displayed, from the left, and drawn in one go or glyph by glyph from the right."""

    def words(lines, one_by_one=False):
        script, content = Script(glyph for line in lines for glyph in line), ""
        for row, line in enumerate(lines):
            x, y = 560 - 7.2 * len(line), 700 - 16 * row
            singly = [script.text([glyph], x + 7.2 * place, y) for place, glyph in enumerate(line) if glyph != " "]
            content += "".join(reversed(singly)) if one_by_one else script.text(line, x, y)
        return read(content, **script.options).words

    return words


def back(letters):
    return letters[::-1]


DISPLAYED = {
    "مرحبا بالعالم": back("مرحبا بالعالم"),
    "לקוח בשם Blue River Ltd מהעיר הגדולה": back(" מהעיר הגדולה") + "Blue River Ltd" + back("לקוח בשם "),
    "סך 1,250.00 שקלים (כולל מס)": f"({back('כולל מס')}){back(' שקלים ')}1,250.00{back('סך ')}",
    "הנחה 15% היום": back(" היום") + "15%" + back("הנחה "),
    "خصم 15% اليوم": back(" اليوم") + "%15" + back("خصم "),
    "The words שלום עולם mean hello": f"The words {back('שלום עולם')} mean hello",
}


@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize("sentence", DISPLAYED, ids=range(len(DISPLAYED)))
def test_right_to_left_text_is_read_in_its_own_order(read_lines, sentence, one_by_one):
    assert read_lines([DISPLAYED[sentence]], one_by_one) == sentence.split()


@pytest.mark.parametrize(
    ("glyphs", "word"),
    [
        (["س", "لا", "م"], "سلام"),
        (["ا", "لم", "ل", "ف"], "الملف"),
        (["\ufeb3", "\ufefc", "\ufee1"], "سلام"),
        (["\ufe8d", "\ufccc", "\ufee0", "\ufed2"], "الملف"),
    ],
    ids=["lam and alef", "lam and meem", "joined shapes", "a ligature with a character of its own"],
)
def test_arabic_ligatures_give_their_letters_in_order(read_lines, glyphs, word):
    assert read_lines([glyphs[::-1]]) == [word]


def test_the_right_column_of_hebrew_comes_first(read_lines):
    left, right = ([f"{side} שורה מספר {row} כאן" for row in range(4)] for side in ("שמאל", "ימין"))
    lines = [back(f"{first}      {second}") for first, second in zip(right, left, strict=True)]
    assert read_lines(lines) == " ".join(right + left).split()


@pytest.mark.parametrize(
    ("sentence", "words"),
    [("发票号码：12345，合计金额", ["发票", "号码", "12345", "金额"]), ("合計金額は1,250円です。", ["金額", "1,250"])],
    ids=["Chinese", "Japanese"],
)
def test_text_without_spaces_is_cut_into_words(read, sentence, words):
    script = Script(sentence, 1000)
    page = read(script.text(sentence, 50, 700), **script.options)
    assert "".join(page.words) == sentence and set(words) <= set(page.words)
    assert [box[0] for box in page.boxes] == sorted({box[0] for box in page.boxes})


def test_vertical_lines_are_read_downwards_from_the_right(read):
    lines = ["縦書きの文章です", "二行目の文章"]
    script = Script("".join(lines), 1000)
    content = "".join(
        script.text(letter, 300 - 20 * column, 700 - 12 * row)
        for column, line in enumerate(lines)
        for row, letter in enumerate(line)
    )
    page = read(content, **script.options)
    assert "".join(page.words) == "".join(lines) and page.words.count("文章") == 2
    assert len(set(page.segments)) == 2


def letter_by_letter(line, y, tracking, space):
    """A line of Courier that draws no spaces, with room in points after each letter and each word."""
    script, content, x = Script(line), "", 50
    for letter in line:
        content += "" if letter == " " else script.text(letter, x, y)
        x += space if letter == " " else 7.2 + tracking
    return content, script.options


@pytest.mark.parametrize("tracking", [0, 1, 2.5, 4, 6])
def test_a_spaced_heading_gives_whole_words(read, tracking):
    assert read(f"{tracking} Tc " + text("INVOICE TOTAL text", 50, 700)).words == ["INVOICE", "TOTAL", "text"]
    content, options = letter_by_letter("INVOICE TOTAL text", 700, tracking, 7.2 + tracking)
    assert read(content, **options).words == ["INVOICE", "TOTAL", "text"]


@pytest.mark.parametrize("line", ["A B C D E", "x = a + b y", "1 0 4 7 2", "Y N N Y N"])
def test_single_letters_and_figures_are_not_taken_for_a_spaced_word(read, line):
    assert read(text(line, 50, 700)).words == line.split()
    content, options = letter_by_letter(line, 700, 0, 7.2)
    assert read(content, **options).words == line.split()


@pytest.mark.parametrize("space", [3, 7, 12, 25])
def test_a_loose_line_gives_whole_words(read, space):
    content, options = letter_by_letter("shipment10 leaves our depot", 700, 0.3, space)
    assert read(content, **options).words == ["shipment10", "leaves", "our", "depot"]


def test_an_actual_text_replaces_its_glyphs(read):
    marked = f"/Span<</ActualText(net total)>> BDC {text('NET TOTAL', 90, 700)} EMC "
    assert read(text("The", 50, 700) + marked + text("is 40", 165, 700)).words == ["The", "net", "total", "is", "40"]


@pytest.mark.parametrize("by_rows", [False, True])
@pytest.mark.parametrize("gutter", [8, 12, 30])
def test_columns_are_told_apart_across_a_narrow_gutter(read, gutter, by_rows):
    lines = [(row, side, f"{'LR'[side]}{row} a line of plain words") for side in (0, 1) for row in range(4)]
    drawn = sorted(lines) if by_rows else lines
    page = read("".join(text(line, 50 + side * (122 + gutter), 700 - 14 * row) for row, side, line in drawn))
    assert page.words == " ".join(line for _, _, line in lines).split()


def browser_pages():
    """HTML, whose words stand in reading order. The browser lays them out, independently of our rules."""
    prose = " ".join(random.Random(0).choices(WORDS, k=400))
    for count, gap, align in (2, 0.7, "justify"), (3, 1, "left"), (4, 1, "justify"), (5, 1, "justify"):
        style = f"columns: {count}; column-gap: {gap}em; text-align: {align}; font-size: 11px"
        yield f"<h1>Annual general report</h1><div style='{style}'>{prose}</div><p>End note</p>"
    yield "<p dir=rtl>لا يدعم إلا السلام، والمبلغ 1,250.00 ريال (شامل الضريبة 15%) لشركة Blue River Ltd اليوم</p>"
    yield '<p dir=rtl>החברה בע"מ שילמה 50% (כולל מס) עבור Blue River Ltd, ביום 3.4.2024.</p>'
    yield "<p style='letter-spacing: 0.3em'>INVOICE TOTAL No 2024 To Pay</p>"
    rows = "".join(f"<tr><td>Copper hinge {n}<td>{n} boxes<td>{n}.50 EUR" for n in range(6))
    yield f"<table cellpadding=8>{rows}</table>"


def test_pages_that_a_browser_prints_are_read_as_they_were_written(tmp_path):
    pages = list(browser_pages())
    html = "".join(f"<div style='break-after: page; font-family: DejaVu Sans'>{page}</div>" for page in pages)
    (tmp_path / "a.html").write_text(f"<meta charset=utf-8>{html}", encoding="utf-8")
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--no-pdf-header-footer"]
    command = [needs.program("chromium"), *flags, "--user-data-dir=profile", "--print-to-pdf=a.pdf", "a.html"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=120)
    expected = [re.sub("<.*?>", " ", page).split() for page in pages]
    assert [page.words for page in read_pages(tmp_path / "a.pdf")] == expected
