"""Draw an image of a page whose words' places are known."""

import random

import numpy as np
from PIL import Image, ImageDraw, ImageFont


def written_page(size, count, seed=0):
    """An image with up to 60 words scattered over it, and their boxes in pixels."""
    rng, image = random.Random(seed), Image.new("L", size, "white")
    draw, font, boxes = ImageDraw.Draw(image), ImageFont.load_default(size[0] // 45), []
    for cell in sorted(rng.sample(range(60), count)):
        place = size[0] * (cell % 5 + 0.3 + rng.random() / 3) / 5.5, size[1] * (cell // 5 + 0.5 + rng.random() / 2) / 13
        word = rng.choice(["Invoice", "Total", "84.20", "Harbour", "hinges"])
        draw.text(place, word, font=font, fill="black")
        boxes.append(draw.textbbox(place, word, font=font))
    return image, np.array(boxes)
