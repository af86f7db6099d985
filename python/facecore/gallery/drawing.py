"""Matches drawn on their photo, and a person's photos on one sheet."""

import contextlib
import functools
import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont, ImageOps

from facecore._util.text import printable
from facecore.gallery.results import Match, PhotoRecord
from facecore.images.decoding import Picture, as_bytes

_KNOWN, _STRANGER = "#0a7d32", "#c62828"
#: A contact sheet's columns, and the size of each picture and of its caption, in pixels.
_COLUMNS, _PICTURE, _CAPTION, _GUTTER = 8, (150, 168), 20, 6


def annotate(photo: Picture, matches: Sequence[Match], numbered: bool = False) -> Image.Image:
    """A copy of ``photo`` with a box and a name on each face: green if known, else red."""
    image = Image.fromarray(as_bytes(photo, colour=True))
    draw = ImageDraw.Draw(image)
    for number, match in enumerate((match for match in matches if not match.problem), 1):
        x, y, width, height = match.box or (0, 0, *image.size)
        colour, size = _KNOWN if match else _STRANGER, max(width // 8, 10)
        draw.rectangle((x, y, x + width, y + height), outline=colour, width=max(size // 8, 1))
        label = f"{number}. " * numbered + printable(match.name or "stranger")
        corner, font = (x + 2, max(y - size - 4, 0)), _font(size)
        left, top, right, bottom = draw.textbbox(corner, label, font)
        draw.rectangle((left - 2, top - 2, right + 2, bottom + 2), fill=colour)
        draw.text(corner, label, "white", font)
    return image


def contact_sheet(pictures: Sequence[tuple[PhotoRecord, Image.Image]]) -> Image.Image:
    """Pictures in rows, each above its id and its date."""
    width, height = _PICTURE[0] + _GUTTER, _PICTURE[1] + _CAPTION + _GUTTER
    columns = min(len(pictures), max(_COLUMNS, math.isqrt(len(pictures))))
    size = columns * width + _GUTTER, math.ceil(len(pictures) / columns) * height + _GUTTER
    sheet = Image.new("RGB", size, "white")
    for number, (record, picture) in enumerate(pictures):
        x, y = _GUTTER + number % columns * width, _GUTTER + number // columns * height
        sheet.paste(ImageOps.pad(picture.convert("RGB"), _PICTURE, color="white"), (x, y))
        caption = f"#{record.id}  {record.enrolled.date() if record.enrolled else ''}"
        ImageDraw.Draw(sheet).text((x, y + _PICTURE[1] + 3), caption, "black", _font(13))
    return sheet


@functools.lru_cache(32)
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """A font of the system's if there is one, since Pillow's own has only ASCII."""
    for name in "Arial Unicode.ttf", "DejaVuSans.ttf", "arial.ttf":
        with contextlib.suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)
