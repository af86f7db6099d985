"""Matches drawn on their photo."""

import contextlib
from collections.abc import Iterable

from PIL import Image, ImageDraw, ImageFont

from facecore._util.text import printable
from facecore.gallery.results import Match
from facecore.images.decoding import Picture, as_bytes


def annotate(photo: Picture, matches: Iterable[Match], bgr: bool = False) -> Image.Image:
    """A copy of ``photo`` with a box and a name on each face: green if known, else red."""
    image = Image.fromarray(as_bytes(photo, colour=True, bgr=bgr))
    draw = ImageDraw.Draw(image)
    for match in (match for match in matches if not match.problem):
        x, y, width, height = match.box or (0, 0, *image.size)
        colour, size = "#0a7d32" if match else "#c62828", max(width // 8, 10)
        draw.rectangle((x, y, x + width, y + height), outline=colour, width=max(size // 8, 1))
        label, font = printable(match.name or "stranger"), _font(size)
        corner = x + 2, max(y - size - 4, 0)
        left, top, right, bottom = draw.textbbox(corner, label, font)
        draw.rectangle((left - 2, top - 2, right + 2, bottom + 2), fill=colour)
        draw.text(corner, label, "white", font)
    return image


def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """A font of the system's if there is one, since Pillow's own has only ASCII."""
    for name in "Arial Unicode.ttf", "DejaVuSans.ttf", "arial.ttf":
        with contextlib.suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)
