"""The image of a dataset's page, which is a file or, in a `datasets` table, bytes."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from docxeval.documents.images import ImageFile
from docxeval.errors import InputError

Source = Path | bytes | Image.Image


def open_page(image: Source) -> tuple[Image.Image, tuple[int, int]]:
    """The page in RGB as displayed, and the size that boxes in pixels refer to."""
    if isinstance(image, Image.Image):
        return image.convert("RGB"), image.size
    if isinstance(image, bytes):
        with TemporaryDirectory() as folder:
            path = Path(folder, "embedded-image")
            path.write_bytes(image)
            try:
                return open_page(path)
            except InputError as error:  # `reading` names the row, which says more than this file's name
                raise ValueError(str(error).replace(str(path), "its image")) from error
    with closing(ImageFile(image)) as file:
        if len(file) > 1:
            raise InputError(f"{image} has {len(file)} pages, and a dataset needs one page to a file. Split it.")
        return file.frame(0)


def page_size(image: Source) -> tuple[int, int]:
    return open_page(image)[1]
