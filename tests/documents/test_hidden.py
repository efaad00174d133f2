"""A page's words are those that it shows."""

import random

import needs
import pytest
from make_pdf import stream, text
from PIL import ImageDraw, ImageFont

from docxeval.common.errors import InputError

SHOWN = text("Total $40", 50, 700)
NAME = text("Ada Stone gypsy", 50, 600)
BAR = "48 598 100 13 re f\n"  # the tails of the letters stick out below it
PALE = "/Resources<</Font<</F 3 0 R>>/ExtGState<</None<</ca 0>>/Half<</ca 0.3>>>>>>"
HIDDEN = {
    "white": "1 g " + NAME,
    "nearly white": "0.98 g " + NAME,
    "invisible": "3 Tr " + NAME,
    "transparent": "/None gs " + NAME,
    "clipped": "0 0 10 10 re W n " + NAME,
    "under a black bar": NAME + BAR,
    "under a white patch": NAME + "1 g 45 590 110 25 re f",
    "on a bar of its colour": "0.8 0 0 rg " + BAR + NAME,
    "off the page": text("Ada Stone gypsy", 700, 600),
}
VISIBLE = {
    "white on black": "45 590 110 25 re f 1 g " + NAME,
    "pale": "0.9 g " + NAME,
    "yellow": "1 1 0 rg " + NAME,
    "outlined": "1 Tr " + NAME,
    "highlighted": NAME + "/Half gs 1 1 0 rg " + BAR,
    "struck through": NAME + "48 603 100 1 re f",
    "small": text("Ada Stone gypsy", 50, 600, 3),
    "printed twice for bold": NAME + text("Ada Stone gypsy", 50.3, 600),
}


@pytest.mark.parametrize("rotate", [0, 90])
@pytest.mark.parametrize("how", HIDDEN)
def test_hidden_words_are_left_out_and_counted(read, how, rotate):
    page = read(SHOWN + HIDDEN[how], page_keys=f"{PALE}/Rotate {rotate}")
    assert (page.words, page.hidden_words) == (["Total", "$40"], 3)


@pytest.mark.parametrize("how", VISIBLE)
def test_words_that_can_be_seen_are_kept(read, how):
    page = read(SHOWN + VISIBLE[how], page_keys=PALE)
    assert (page.words, page.hidden_words) == (["Total", "$40", "Ada", "Stone", "gypsy"], 0)


def test_a_label_on_a_bar_does_not_vouch_for_the_words_beneath(read):
    page = read(SHOWN + NAME + BAR + "1 g " + text("REDACTED", 55, 600))
    assert (page.words, page.hidden_words) == (["Total", "$40", "REDACTED"], 3)


def test_the_covered_part_of_a_word_is_left_out(read):
    page = read(text("4111222233334444", 50, 600) + f"{50 + 4 * 6.672} 597 {8 * 6.672} 14 re f")
    assert (page.words, page.hidden_words) == (["4111", "4444"], 1)


@pytest.mark.parametrize(("state", "more"), [("OFF", []), ("ON", ["Ada", "Stone", "gypsy"])])
def test_a_layer_is_read_if_it_is_switched_on(read, state, more):
    page = read(
        f"{SHOWN}/OC /L BDC {NAME} EMC",
        page_keys="/Resources<</Font<</F 3 0 R>>/Properties<</L 5 0 R>>>>",
        catalog_keys=f"/OCProperties<</OCGs[5 0 R]/D<</{state}[5 0 R]>>>>",
        objects=["<</Type/OCG/Name(Draft)>>"],
    )
    assert (page.words, page.hidden_words) == (["Total", "$40", *more], 3 - len(more))


@pytest.mark.parametrize("look", ["/AP<</N 6 0 R>>", ""], ids=["with a stored appearance", "without"])
def test_a_box_drawn_in_a_viewer_hides_words(read, look):
    box = f"<</Type/Annot/Subtype/Square/F 4/Rect[45 590 155 615]/IC[0 0 0]/C[0 0 0]{look}>>"
    filled = stream(b"0 0 110 25 re f", "/Subtype/Form/BBox[0 0 110 25]")
    assert read(SHOWN + NAME, page_keys="/Annots[5 0 R]", objects=[box, filled]).words == ["Total", "$40"]


def test_text_within_a_form_is_judged_too(read):
    form = stream((SHOWN + NAME + BAR).encode(), "/Subtype/Form/BBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>")
    page = read("0.5 0 0 0.5 20 20 cm /X Do", page_keys="/Resources<</XObject<</X 5 0 R>>>>", objects=[form])
    assert page.words == ["Total", "$40"]


@pytest.mark.parametrize("seed", range(6))
def test_exactly_the_covered_words_of_a_page_are_left_out(read, seed):
    rng = random.Random(seed)
    content, shown = "", []
    size = rng.choice([4, 6, 9, 12])
    for row in range(12):
        for column in range(6):
            word = "".join(rng.choices("ilI1fjgW8e", k=rng.randint(2, 6)))
            x, y = 30 + 7 * size * column + rng.random(), 700 - 1.5 * size * row + rng.random() / 4
            content += text(word, x, y, size)
            if rng.random() < 0.3:
                content += f"{x - 1} {y - size / 4} {6 * size} {1.1 * size} re f\n"
            else:
                shown.append(word)
    page = read(content)
    assert (page.words, page.hidden_words) == (shown, 72 - len(shown))


def transcript(lines):
    """A scanner's invisible words over the lines of the `scan` fixture, on a page of 324 x 144 points."""
    font, content = ImageFont.load_default(30), "3 Tr "
    for row, line in enumerate(lines):
        x = 90
        for word in line.split():
            stretch = 100 * font.getlength(word) / (18 * len(word))  # to the printed word's length, in Courier
            content += f"{stretch} Tz " + text(word, 0.36 * x, 144 - 0.36 * (69 + 60 * row), 10.8).replace("/F", "/C")
            x += font.getlength(word + " ")
    return content


LINES = [
    "Invoice from Harbour Trading for copper hinges",
    "Please settle this account within thirty days",
    "Goods remain our property until fully paid",
    "Total amount including delivery 84.20",
]
WORDS = " ".join(LINES).split()
COURIER = "/C<</Type/Font/Subtype/Type1/BaseFont/Courier>>"
SCANNED = {"size": (324, 144), "page_keys": f"/Resources<</Font<</F 3 0 R{COURIER}>>/XObject<</I 4 0 R>>>>"}


def test_a_scanners_own_ocr_is_used(read, scan, no_ocr):
    page = read(transcript(LINES), scan=scan, **SCANNED)
    assert (page.words, page.hidden_words) == (WORDS, 0)


def test_a_scanners_ocr_may_lie_under_the_scan(read, scan, no_ocr):
    content = transcript(LINES).replace("3 Tr", "0 Tr") + "324 0 0 144 0 0 cm /I Do"
    assert read(content, scan=scan, **SCANNED).words == WORDS


@pytest.mark.parametrize(("word", "covered"), [("Harbour", "Harbour"), ("for", "for"), ("including", "inclu")])
def test_a_word_blacked_out_on_the_scan_is_left_out_of_its_ocr(read, scan, no_ocr, word, covered):
    font = ImageFont.load_default(30)
    row, line = next((row, line) for row, line in enumerate(LINES) if word in line)
    left = 90 + font.getlength(line[: line.index(word)])
    ImageDraw.Draw(scan).rectangle([left, 40 + 60 * row, left + font.getlength(covered), 78 + 60 * row], "black")
    page = read(transcript(LINES), scan=scan, **SCANNED)
    assert (page.words, page.hidden_words) == ([other for other in WORDS if other != word], 1)


def test_invisible_words_beside_a_scanners_ocr_are_left_out(read, scan, no_ocr):
    assert read(transcript(LINES) + text("Ada Stone", 30, 10), scan=scan, **SCANNED).words == WORDS


@pytest.mark.parametrize("y", [10, 119], ids=["in the margin", "on the writing"])
def test_an_invisible_stamp_does_not_stop_ocr(read, scan, y):
    needs.program("tesseract")
    page = read("3 Tr " + text("Received", 33, y, 10), scan=scan, **SCANNED)
    assert (page.words, page.hidden_words) == (WORDS, 1)


def test_a_stamped_scan_is_not_passed_off_as_read_without_tesseract(read, scan, no_ocr):
    with pytest.raises(InputError, match="needs Tesseract"):
        read("3 Tr " + text("Received", 33, 119, 10), scan=scan, **SCANNED)
