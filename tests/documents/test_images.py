import json
import warnings

import needs
import numpy as np
import pytest
from PIL import Image, ImageOps, TiffImagePlugin

from docxeval.common.errors import InputError
from docxeval.documents.document import Document
from docxeval.documents.ocr import recognise
from docxeval.documents.pages import read_pages


def pictures(path, count=1):
    """Each page's image, through the reader and without OCR."""
    words = path.with_name("words.json")
    words.write_text(json.dumps([{"words": [], "boxes": []}] * count))
    return [page.image for page in read_pages(path, words)]


def deep(scan, white, dtype):
    return Image.fromarray((np.asarray(scan) / 255 * white).astype(dtype))


def turned_by_exif(scan):
    exif = Image.Exif()
    exif[274] = 6
    return scan.rotate(90, expand=True), {"exif": exif}


SAVED = {
    "16-bit.png": lambda scan: (deep(scan, 65535, np.uint16), {}),
    "12-bit.tif": lambda scan: (deep(scan, 4095, np.uint16), {}),
    "white-is-zero.tif": lambda scan: (deep(ImageOps.invert(scan), 65535, np.uint16), {"tiffinfo": {262: 0}}),
    "float.tif": lambda scan: (deep(scan, 1, np.float32), {}),
    "transparent.png": lambda scan: (Image.merge("LA", [Image.new("L", scan.size), ImageOps.invert(scan)]), {}),
    "cmyk.jpg": lambda scan: (scan.convert("CMYK"), {"quality": 95}),
    "palette.gif": lambda scan: (scan.convert("P"), {}),
    "exif.jpg": turned_by_exif,
    "exif.tif": turned_by_exif,
    "fax.tif": lambda scan: (scan.resize((900, 200)), {"dpi": (200, 100)}),
    "with-preview.mpo": lambda scan: (scan, {"save_all": True, "append_images": [scan.reduce(4)]}),
}


@pytest.mark.parametrize("name", SAVED)
def test_an_image_is_read_as_it_is_displayed(tmp_path, scan, name):
    image, options = SAVED[name](scan)
    image.save(tmp_path / name, **options)
    [frame] = pictures(tmp_path / name)
    assert (frame.mode, frame.size) == ("RGB", scan.size)
    assert np.abs(np.asarray(frame.convert("L"), float) - np.asarray(scan)).mean() < (5 if "fax" in name else 1.5)
    for source in tmp_path / name, (tmp_path / name).read_bytes():
        assert Document("a", [], [], image=source).picture().tobytes() == frame.tobytes()


def test_an_image_in_memory_is_put_on_white_and_not_changed():
    clear = Image.new("RGBA", (4, 4))
    assert Document("a", [], [], image=clear).picture().getpixel((0, 0)) == (255, 255, 255)
    opaque = clear.convert("RGB")
    assert Document("a", [], [], image=opaque).picture() is not opaque


def test_each_tiff_page_has_its_own_resolution(tmp_path):
    no_unit = [{"resolution_unit": 1, "x_resolution": 200, "y_resolution": down} for down in (200, 50)]
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "a.tif", new=True) as file:
        for options in {"dpi": (200, 100)}, *no_unit, {}:
            Image.new("L", (40, 20)).save(file, "TIFF", **options)
            file.newFrame()
    assert [page.height for page in pictures(tmp_path / "a.tif", 4)] == [40, 20, 80, 20]


def test_a_warning_from_another_thread_does_not_condemn_a_tiff(tmp_path, monkeypatch):
    def open_beside_a_damaged_file(*args, open=Image.open, **options):
        warnings.warn("Corrupt EXIF data.", stacklevel=1)
        return open(*args, **options)

    Image.new("L", (8, 8)).save(tmp_path / "a.tif")
    monkeypatch.setattr(Image, "open", open_beside_a_damaged_file)
    assert len(pictures(tmp_path / "a.tif")) == 1


def test_tiff_frames_are_pages_but_thumbnails_are_not(tmp_path):
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "a.tif", new=True) as file:
        for side, thumbnail in [(40, 0), (8, 1), (50, 0)]:
            Image.new("L", (side, side), side).save(file, "TIFF", tiffinfo={254: thumbnail})
            file.newFrame()
    frames = pictures(tmp_path / "a.tif", 2)
    assert [(frame.width, frame.getpixel((0, 0))[0]) for frame in frames] == [(40, 40), (50, 50)]


@pytest.mark.parametrize("compression", ["group4", "raw"])
def test_a_tiff_that_was_cut_short_loses_no_page_quietly(tmp_path, compression):
    path, page = tmp_path / "a.tif", Image.new("1", (16, 16), 1)
    page.save(path, save_all=True, append_images=[page] * 2, compression=compression)
    whole = path.read_bytes()
    for end in range(1, len(whole.rstrip(b"\0")), 3):
        path.write_bytes(whole[:end])
        with pytest.raises(InputError, match=r"a\.tif (is|cannot)"):
            pictures(path, 3)


def test_ocr_gives_words_boxes_and_lines(scan):
    needs.program("tesseract")
    words, boxes, lines = recognise(scan)
    assert (words[0], words[-1], lines[0], lines[-1]) == ("Invoice", "84.20", 0, 3)
    assert boxes[0] == pytest.approx((102, 118, 208, 175), abs=12)


@pytest.mark.parametrize("angle", [90, 180])
def test_a_page_scanned_the_wrong_way_up_is_read(scan, angle):
    needs.program("tesseract")
    words, boxes, _ = recognise(scan.rotate(angle, expand=True))
    assert boxes[words.index("Invoice")][1] > 750


def test_a_missing_language_is_named_even_beside_one_that_is_installed(scan):
    needs.program("tesseract")
    with pytest.raises(InputError, match="no language 'xyz'"):
        recognise(scan, "eng+xyz")


def test_without_tesseract_a_scan_says_what_to_install(tmp_path, scan, monkeypatch):
    scan.save(tmp_path / "a.png")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"a\.png.*tesseract-ocr"):
        list(read_pages(tmp_path / "a.png"))
