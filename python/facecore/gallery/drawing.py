"""Matches drawn on their photo, and a person's photos on one sheet."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

from facecore._util.text import printable
from facecore.gallery.results import Match, PhotoRecord
from facecore.images.decoding import Picture, as_bytes
from facecore.reports import sheets

_KNOWN, _STRANGER = "#0a7d32", "#c62828"


def annotate(photo: Picture, matches: Sequence[Match], numbered: bool = False) -> Image.Image:
    """A copy of ``photo`` with a box and a name on each face: green if known, else red."""
    image = Image.fromarray(as_bytes(photo, colour=True))
    draw = ImageDraw.Draw(image)
    for number, match in enumerate((match for match in matches if not match.problem), 1):
        x, y, width, height = match.box or (0, 0, *image.size)
        colour, size = _KNOWN if match else _STRANGER, max(width // 8, 10)
        draw.rectangle((x, y, x + width, y + height), outline=colour, width=max(size // 8, 1))
        label = f"{number}. " * numbered + printable(match.name or "stranger")
        corner, font = (x + 2, max(y - size - 4, 0)), sheets.font(size)
        left, top, right, bottom = draw.textbbox(corner, label, font)
        draw.rectangle((left - 2, top - 2, right + 2, bottom + 2), fill=colour)
        draw.text(corner, label, "white", font)
    return image


def contact_sheet(pictures: Sequence[tuple[PhotoRecord, Image.Image]]) -> Image.Image:
    """Each above its id and its date."""
    captions = (f"#{r.id}  {r.enrolled.date() if r.enrolled else ''}" for r, _ in pictures)
    return sheets.contact_sheet([*zip(captions, (p for _, p in pictures), strict=True)], (150, 168))
