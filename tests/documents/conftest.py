import pytest
from make_pdf import write_pdf
from PIL import Image, ImageDraw, ImageFont

from docxeval.documents.pages import read_pages


@pytest.fixture
def read(tmp_path):
    def only_page(content, **options):
        [page] = read_pages(write_pdf(tmp_path / "a.pdf", [content], **options))
        return page

    return only_page


@pytest.fixture
def no_ocr(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.fixture
def scan():
    """Four printed lines on 900 x 400 pixels."""
    image = Image.new("L", (900, 400), "white")
    lines = [
        "Invoice from Harbour Trading for copper hinges",
        "Please settle this account within thirty days",
        "Goods remain our property until fully paid",
        "Total amount including delivery 84.20",
    ]
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((90, 40 + 60 * row), line, font=ImageFont.load_default(30), fill="black")
    return image
