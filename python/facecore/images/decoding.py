"""Image files, and pictures in memory, as arrays."""

import contextlib
import functools
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from facecore._util.arrays import Array, as_numbers
from facecore._util.files import PathLike
from facecore.images.folders import SUFFIXES
from facecore.images.stacks import as_stack, white_level

Picture: TypeAlias = PathLike | Array | Image.Image


def read_image(path: PathLike) -> Array:
    """Read an image file as grey ``(h, w)``, upright according to its EXIF data.

    The format comes from the contents, not the name. The result is uint8, or uint16 or float32
    for grey files of that depth. Alpha is ignored.
    """
    return _pixels(_decode(path), "L")


def could_be_image(path: Path) -> bool:
    """Whether a file is named as an image or starts like one, unlike a README or a log."""
    if path.suffix.lower() not in SUFFIXES:
        try:
            Image.open(path, formats=_formats()).close()
        except Exception as error:  # Any other failure is for whoever reads the file to report.
            return not isinstance(error, UnidentifiedImageError)
    return True


def as_bytes(picture: Picture, colour: bool = False, bgr: bool = False) -> Array:
    """A path, array or PIL image as uint8: ``(h, w)``, or ``(h, w, 3)`` RGB with ``colour``."""
    if not colour and isinstance(picture, np.ndarray) and _is_grey_bytes(picture):
        return picture
    if isinstance(picture, Image.Image):
        image = ImageOps.exif_transpose(picture)
    elif isinstance(picture, str) or hasattr(picture, "__fspath__"):
        image = _decode(picture)
    else:
        image = _from_array(as_numbers(picture, "the picture"), bgr)
    mode = "RGB" if colour else "L"
    pixels = _pixels(image, mode)
    return pixels if pixels.dtype == np.uint8 else _pixels(_from_array(pixels, False), mode)


def _is_grey_bytes(array: Array) -> bool:
    return array.dtype == np.uint8 and array.ndim == 2 and array.size > 0


def _from_array(array: Array, bgr: bool) -> Image.Image:
    grey, is_single = as_stack(array[..., :1] if array.shape[2:] in ((3,), (4,)) else array)
    if not is_single:
        raise ValueError(f"expected one picture, (h, w) or (h, w, 3); got shape {array.shape}")
    if array.shape[2:] in ((3,), (4,)):
        array = array[..., 2::-1] if bgr else array[..., :3]
    else:
        array = grey[0]
    if array.dtype != np.uint8:
        if not np.isfinite(array).all():
            raise ValueError("the picture contains NaN or infinity")
        array = array - min(float(array.min()), 0.0)  # As after standardising.
        # By the brightest pixel, so that 12 bits stored in 16 keep their detail.
        peak = float(array.max())
        white = white_level(array)
        white = white if white / 2 < peak <= white else peak
        array = np.rint(array * (255 / white if peak > 0 else 0.0)).astype(np.uint8)
    return Image.fromarray(array)


@functools.cache
def _formats() -> list[str]:
    # Not all that Pillow knows: its EPS reader, for one, runs another program.
    formats = ["PPM", "JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "AVIF"]
    with contextlib.suppress(ImportError):
        import pillow_heif

        pillow_heif.register_heif_opener()
        formats.append("HEIF")
    return formats


def _decode(path: PathLike) -> Image.Image:
    with Path(path).open("rb") as file:
        try:
            image = Image.open(file, formats=_formats())
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
        except UnidentifiedImageError:
            hint = "" if "HEIF" in _formats() else " (HEIC needs the `photos` extra)"
            raise ValueError(f"{path} is not an image in a known format{hint}") from None
        except Exception as error:  # Pillow's decoders raise many kinds on damaged data.
            raise ValueError(f"{path} cannot be decoded: {error}") from error
    return image


def _pixels(image: Image.Image, mode: str) -> Array:
    """The pixels in ``mode``, except that deep grey images keep their depth."""
    if image.mode == "F" or image.mode.startswith("I"):
        pixels = np.array(image)
        fits = pixels.dtype.kind != "f" and pixels.min() >= 0 and pixels.max() <= 65535
        return pixels.astype(np.uint16 if fits else np.float32)
    if image.mode in ("P", "LAB"):
        image = image.convert("RGBA")
    return np.array(image if image.mode == mode else image.convert(mode))
