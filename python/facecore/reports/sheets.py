"""Many pictures on one sheet."""

import contextlib
import functools
import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont, ImageOps

#: The least number of columns, and the height of a caption and the gaps, in pixels.
_COLUMNS, _CAPTION, _GUTTER = 8, 20, 6


def contact_sheet(
    pictures: Sequence[tuple[str, Image.Image]], size: tuple[int, int]
) -> Image.Image:
    """Pictures in rows, each at the width and height of ``size``, above its caption."""
    width, height = size[0] + _GUTTER, size[1] + _CAPTION + _GUTTER
    columns = min(len(pictures), max(_COLUMNS, math.isqrt(len(pictures))))
    whole = columns * width + _GUTTER, math.ceil(len(pictures) / columns) * height + _GUTTER
    sheet = Image.new("RGB", whole, "white")
    for number, (caption, picture) in enumerate(pictures):
        x, y = _GUTTER + number % columns * width, _GUTTER + number // columns * height
        sheet.paste(ImageOps.pad(picture.convert("RGB"), size, color="white"), (x, y))
        ImageDraw.Draw(sheet).text((x, y + size[1] + 3), caption, "black", font(13))
    return sheet


@functools.lru_cache(32)
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """A font of the system's if there is one, since Pillow's own has only ASCII."""
    for name in "Arial Unicode.ttf", "DejaVuSans.ttf", "arial.ttf":
        with contextlib.suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)
