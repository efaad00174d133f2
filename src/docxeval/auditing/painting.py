"""Strokes on a page's image. Boxes run from 0 to 1000, and each stroke returns the image."""

from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from docxeval.common.seeds import generator
from docxeval.documents.document import Box

Colour = tuple[int, ...]
Affine = tuple[float, float, float, float, float, float]  # x, y -> a x + b y + c, d x + e y + f

RESOLUTION, LONGEST_SIDE = 0.75, 2400  # of a poor scan: its share of the page's own, and its most pixels
BLUR, GRAIN, QUALITY = 0.6, 8, 40


def paper_of(image: Image.Image) -> Colour:
    return tuple(np.median(np.asarray(image.resize((64, 64), Image.Resampling.NEAREST)), (0, 1)).astype(int).tolist())


def pixels(image: Image.Image, box: Box) -> Box:
    """With a pixel to spare, where strokes fade out."""
    left, top, right, bottom = np.array(box) * np.tile(image.size, 2) / 1000
    return (
        max(int(left) - 1, 0),
        max(int(top) - 1, 0),
        min(int(right) + 2, image.width),
        min(int(bottom) + 2, image.height),
    )


def erase(image: Image.Image, paper: Colour, boxes: tuple[Box, ...], spared: tuple[Box, ...] = ()) -> Image.Image:
    kept = [(image.crop(place), place) for place in (pixels(image, box) for box in spared)]
    for box in boxes:
        image.paste(paper, pixels(image, box))
    for piece, place in kept:
        image.paste(piece, place)
    return image


def carry(image: Image.Image, paper: Colour, moves: tuple[tuple[Box, Box], ...]) -> Image.Image:
    """Move the ink of each first box to the second."""
    pieces = [image.crop(pixels(image, source)) for source, _ in moves]
    erase(image, paper, tuple(source for source, _ in moves))
    for piece, (_, goal) in zip(pieces, moves, strict=True):
        image.paste(piece, pixels(image, goal)[:2])
    return image


def write(image: Image.Image, paper: Colour, text: str, box: Box) -> Image.Image:
    left, top, _, bottom = pixels(image, box)
    font = ImageFont.load_default(max(0.75 * (bottom - top), 4))
    ImageDraw.Draw(image).text((left, top), text, "black" if sum(paper) > 380 else "white", font)
    return image


def stamp(image: Image.Image, paper: Colour, piece: bytes, box: Box) -> Image.Image:
    """Print a piece of another page over this one, whose own ink still shows."""
    place = pixels(image, box)
    under = image.crop(place)
    over = Image.open(BytesIO(piece)).resize(under.size)
    image.paste(Image.fromarray(np.minimum(np.asarray(under), np.asarray(over))), place)
    return image


def cut(image: Image.Image, box: Box) -> bytes:
    """A piece for `stamp`."""
    piece, content = image.crop(pixels(image, box)), BytesIO()
    piece.thumbnail((400, 400))
    piece.save(content, "PNG", compress_level=1)
    return content.getvalue()


def warp(image: Image.Image, paper: Colour, affine: Affine) -> Image.Image:
    scale = np.diag([image.width / 1000, image.height / 1000, 1])
    backwards = scale @ np.linalg.inv(np.reshape([*affine, 0, 0, 1], (3, 3))) @ np.linalg.inv(scale)
    data = backwards[:2].ravel().tolist()
    return image.transform(image.size, Image.Transform.AFFINE, data, Image.Resampling.BILINEAR, fillcolor=paper)


def degrade(image: Image.Image, paper: Colour, seed: str) -> Image.Image:
    """As a cheap scanner does: fewer pixels, blur, grain and strong compression."""
    share = min(RESOLUTION, LONGEST_SIDE / max(image.size))
    small = image.resize([max(round(side * share), 1) for side in image.size], Image.Resampling.BILINEAR)
    blurred = np.asarray(small.filter(ImageFilter.GaussianBlur(BLUR)))
    grain = GRAIN * generator(seed).standard_normal((*blurred.shape[:2], 1), np.float32)
    content = BytesIO()
    Image.fromarray((blurred + grain).clip(0, 255).astype(np.uint8)).save(content, "JPEG", quality=QUALITY)
    return Image.open(content).convert("RGB")
