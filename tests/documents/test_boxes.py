"""Boxes in the wrong units or form are refused, and right ones are not."""

import json
from itertools import islice

import needs
import numpy as np
import pytest
from make_page import written_page
from PIL import Image

from docxeval.common.errors import InputError
from docxeval.documents import datasets
from docxeval.documents.boxes import check_form, check_scale
from docxeval.documents.pages import read_pages


@pytest.fixture
def place(tmp_path):
    def on(image, boxes, header=None, **keys):
        image.save(tmp_path / "a.png")
        rows = np.array(boxes).tolist()
        table = "\n".join([header or "", *(",".join(map(str, ["w", *row])) for row in rows)])
        (tmp_path / "words").write_text(
            table if header else json.dumps({"words": ["w"] * len(rows), "boxes": rows, **keys})
        )
        return next(read_pages(tmp_path / "a.png", tmp_path / "words")).boxes

    return on


@pytest.mark.parametrize("size", [(900, 1200), (1240, 1754), (2480, 3508)])
@pytest.mark.parametrize("count", [8, 60])
def test_the_writing_tells_pixels_from_boxes_that_run_to_1000(place, size, count):
    image, pixels = written_page(size, count)
    scaled = 1000 * pixels / [*size, *size]
    assert place(image, pixels) == place(image, scaled, width=1000, height=1000)
    with pytest.raises(InputError, match="seem to run from 0 to 1000"):
        place(image, scaled)


def test_boxes_that_fill_0_to_1000_are_refused_on_a_page_that_does_not_tell(place):
    boxes = [[x, y, x + 150, y + 30] for y in range(50, 1000, 180) for x in range(50, 800, 180)]
    with pytest.raises(InputError, match="seem to run from 0 to 1000"):
        place(Image.new("1", (1240, 1754)), boxes)


def test_pixels_that_happen_to_fill_0_to_1000_are_accepted(place):
    corner, pixels = written_page((1000, 1000), 60)
    image = Image.new("L", (1700, 2200), "white")
    image.paste(corner)
    assert place(image, pixels) == place(image, pixels, width=1700, height=2200)


@pytest.mark.parametrize(("dpi", "page"), [(72, "595 x 842"), (150, "1240 x 1754")])
def test_boxes_from_another_resolution_are_refused(place, dpi, page):
    image, pixels = written_page((2480, 3508), 60)
    with pytest.raises(InputError, match=f"seem to be for a page of {page}"):
        place(image, pixels * dpi / 300)


def test_width_and_height_are_not_mixed_up_with_right_and_bottom(place):
    image, corners = written_page((600, 800), 12)
    sized = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
    assert (
        place(image, sized, "text,left,top,width,height")
        == place(image, corners)
        == place(image, corners[:, [2, 3, 0, 1]])
    )
    for header in None, "text,left,top,right,bottom":
        with pytest.raises(InputError, match="seem to be x, y, width and height"):
            place(image, sized, header)
    with pytest.raises(InputError, match="seem to be their right and bottom"):
        place(image, corners, "text,left,top,width,height")


def test_a_few_words_that_all_lie_outside_the_page_are_refused(place):
    image, outside = Image.new("1", (600, 800)), [[700, 900, 800, 950], [-90, -90, -10, -10]]
    with pytest.raises(InputError, match="2 of 2 words lie outside the page"):
        place(image, outside)
    assert len(place(image, outside + [[60, 80, 120, 100]] * 4)) == 6


@pytest.mark.parametrize("name", ["funsd", "cord", "sroie", "wildreceipt", "doclaynet"])
def test_the_boxes_of_real_pages_are_accepted(name):
    for page in islice(datasets.read(needs.folder("DOCXEVAL_DATA") / name, name), 10):
        image = page.picture()
        pixels = np.array(page.boxes) * [*image.size, *image.size] / 1000
        assert (check_form(pixels), check_scale(pixels, image, image.size)) == (None, None)
