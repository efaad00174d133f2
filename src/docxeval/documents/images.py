"""The pages of an image file, in RGB and as a viewer shows them."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

from docxeval.common.errors import InputError
from docxeval.documents import limits

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "JPEG2000", "PPM")  # not EPS, which runs a program
SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".jp2", ".pbm", ".pgm", ".ppm"}

Source = Path | bytes | Image.Image


class ImageFile:
    """An open image file whose pages are decoded one at a time."""

    def __init__(self, source: Path | bytes) -> None:
        if not isinstance(source, bytes):
            limits.check_file(source := Path(source))
        self.name = "its image" if isinstance(source, bytes) else str(source)
        with ExitStack() as stack, self._decoding():
            # Given a name, Pillow maps an uncompressed TIFF into memory, and scrambles one that is turned.
            file = BytesIO(source) if isinstance(source, bytes) else stack.enter_context(source.open("rb"))
            self._image = Image.open(file, formats=FORMATS)
            self._frames = self._page_frames()
            # Pillow only warns of a TIFF directory that was cut short, and takes its page for the last.
            if isinstance(self._image, TiffImageFile) and self._image.tag_v2.next:
                raise InputError(f"{self.name} is damaged or truncated. Copy or download it again.")
            self._files = stack.pop_all()

    def __len__(self) -> int:
        return len(self._frames)

    def close(self) -> None:
        self._files.close()

    def frame(self, index: int) -> tuple[Image.Image, tuple[int, int]]:
        """A page, and its upright size in stored pixels, which differs from the page's own only for a fax."""
        with self._decoding():
            self._image.seek(self._frames[index])
            tags = self._image.getexif()
            across, down = self._image.info.get("dpi", (0, 0))
            if self._image.format == "TIFF":  # where a page gives no unit, `dpi` is still that of an earlier page
                across, down = tags.get(Tag.XResolution, 0), tags.get(Tag.YResolution, 0)
            if tags.get(Tag.Orientation) in (5, 6, 7, 8):
                across, down = down, across
            self._image.load()
            page = to_rgb(ImageOps.exif_transpose(self._image), self._white_is_zero())
            return self._square_pixels(page, float(across), float(down)), page.size

    def _page_frames(self) -> list[int]:
        # A camera's JPEG may hold previews and depth maps as further frames.
        frames = [self._image] if self._image.format == "MPO" else ImageSequence.Iterator(self._image)
        pages = []
        for number, frame in enumerate(frames):
            limits.check_pages(self.name, number + 1)
            limits.check_pixels(self.name, *frame.size)
            thumbnail = frame.format == "TIFF" and frame.getexif().get(Tag.NewSubfileType, 0) & 1
            if not thumbnail:
                pages.append(number)
        return pages or [0]

    def _white_is_zero(self) -> bool:
        return self._image.format == "TIFF" and self._image.getexif().get(Tag.PhotometricInterpretation) == 0

    def _square_pixels(self, page: Image.Image, across: float, down: float) -> Image.Image:
        """Stretch a fax, which has 204 dots an inch across and 98 down."""
        if not (across > 1 and down > 1 and 1.1 < max(across, down) / min(across, down) < 5):
            return page
        finest = max(across, down)
        size = round(page.width * finest / across), round(page.height * finest / down)
        limits.check_pixels(self.name, *size)
        return page.resize(size, Image.Resampling.BILINEAR)

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except InputError:
            raise
        except Image.DecompressionBombError:  # Pillow's own limit, a little above ours
            limits.check_pixels(self.name, limits.MAX_PIXELS + 1, 1)
        except UnidentifiedImageError:
            raise InputError(
                f"{self.name} is damaged, or is not a PDF or an image in a known format ({', '.join(FORMATS)})."
            ) from None
        except Exception as error:  # Pillow's decoders raise a dozen types on damaged data
            raise InputError(f"{self.name} cannot be read as an image: {error}") from error


def to_rgb(image: Image.Image, white_is_zero: bool) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Pillow clips deep samples to 255, and inverts only those of 8 bits or fewer.
        samples = np.nan_to_num(np.array(image, dtype=np.float32), copy=False)
        peak = samples.max()
        samples *= 255 / next((white for white in (1, 255, 4095, 65535) if peak <= white), peak)
        grey = samples.clip(0, 255, out=samples).round(out=samples).astype(np.uint8)
        return Image.fromarray(255 - grey if white_is_zero else grey).convert("RGB")
    if image.has_transparency_data:
        paper = Image.new("RGB", image.size, "white")
        ink = image.convert("RGBA")
        paper.paste(ink, mask=ink)
        return paper
    return image if image.mode == "RGB" else image.convert("RGB")


def open_page(image: Source) -> tuple[Image.Image, tuple[int, int]]:
    """A one-page image in RGB as displayed, and the size that boxes in pixels refer to."""
    if isinstance(image, Image.Image):
        return to_rgb(image.copy(), white_is_zero=False), image.size
    try:
        with closing(ImageFile(image)) as file:
            if len(file) > 1:
                raise InputError(f"{file.name} has {len(file)} pages, and only one is allowed here. Split it.")
            return file.frame(0)
    except InputError as error:
        if isinstance(image, bytes):  # they have no name, so the caller must say whose they are
            raise ValueError(str(error)) from error
        raise


def page_size(image: Source) -> tuple[int, int]:
    return open_page(image)[1]
