"""Image files, and pictures in memory, as arrays of pixels."""

import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from facecore._util.arrays import Array, as_numbers
from facecore._util.files import PathLike
from facecore.images.folders import RAW_SUFFIXES, SUFFIXES

Encoded: TypeAlias = PathLike | bytes | bytearray | memoryview | IO[bytes]
Picture: TypeAlias = Encoded | Array | Image.Image

#: What shows through where a picture is transparent.
BACKDROP = 128
#: How each EXIF orientation is undone. From 5 up, width and height change places.
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
#: Not all that Pillow knows: its EPS reader, for one, runs another program.
_FORMATS = ["PPM", "JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "AVIF"]
_KINDS = "a path, encoded bytes, a binary file, a PIL image or an array"


def read_image(path: Encoded) -> Array:
    """Read an image file as grey pixels, upright according to its EXIF data.

    Parameters
    ----------
    path : path, bytes or binary file
        The format comes from the contents, not the name.

    Returns
    -------
    array of shape (h, w)
        uint8, or uint16 or float32 for grey files of that depth. Transparent parts are mid-grey.
    """
    with ImageFile(path).opened() as image:
        return np.require(_pixels(_upright(image), "L"), requirements="W")


def could_be_image(path: Path) -> bool:
    """Whether a file is named as an image or starts like one, unlike a README or a log."""
    if path.suffix.lower() not in SUFFIXES:
        try:
            with path.open("rb") as file:
                _open(file)
        except Exception as error:  # Any other failure is for whoever reads the file to report.
            return not isinstance(error, UnidentifiedImageError)
    return True


def is_encoded(picture: object) -> bool:
    """Whether a picture is a file, on disk or in memory, rather than pixels."""
    kinds = str, os.PathLike, bytes, bytearray, memoryview
    return isinstance(picture, kinds) or hasattr(picture, "read")


def path_of(picture: object) -> str | None:
    """The path that a picture was given by, if it was."""
    return os.fspath(picture) if isinstance(picture, str | os.PathLike) else None


def describe(picture: object) -> str:
    """What to call a picture in a message."""
    return path_of(picture) or "the picture"


class ImageFile:
    """An encoded image that can be opened more than once, whatever it came from."""

    def __init__(self, source: Encoded) -> None:
        self.name = describe(source)
        self._contents: Path | bytes
        if isinstance(source, str | os.PathLike):
            self._contents = Path(source).expanduser()
        elif isinstance(source, bytes | bytearray | memoryview):
            self._contents = bytes(source)
        elif is_encoded(source) and not isinstance(source, io.TextIOBase):
            with contextlib.suppress(AttributeError, OSError):  # Not every stream can go back.
                source.seek(0)
            self._contents = source.read()
        else:
            kind = type(source).__name__
            raise ValueError(f"an image file is a path, bytes or a binary file, not a {kind}")

    @contextlib.contextmanager
    def opened(self) -> Iterator[Image.Image]:
        """The image, not yet decoded. Whatever goes wrong with it is a ValueError."""
        contents = self._contents
        with contents.open("rb") if isinstance(contents, Path) else io.BytesIO(contents) as file:
            try:
                if not (is_raw := Path(self.name).suffix.lower() in RAW_SUFFIXES):
                    is_raw = _is_raw(image := _open(file))
                if is_raw:
                    raise ValueError("it is a camera's RAW file; export it as JPEG or TIFF")
                yield image
            except UnidentifiedImageError as error:
                hint = "".join(getattr(error, "__notes__", []))
                raise ValueError(f"{self.name} is not an image in a known format{hint}") from None
            except Exception as error:  # Pillow's decoders raise many kinds on damaged data.
                raise ValueError(f"{self.name} cannot be decoded: {error}") from error


def upright_size(image: Image.Image) -> tuple[int, int]:
    """The width and height that an image has once its EXIF orientation is undone."""
    return (image.height, image.width) if _orientation(image) >= 5 else image.size


def stored_orientation(image: Image.Image) -> int:
    """The EXIF orientation of a file that has not been loaded, even if its decoder undoes that."""
    value = image.info.get("original_orientation") or image.getexif().get(ExifTags.Base.Orientation)
    return value if isinstance(value, int) and value in _UPRIGHT else 1


def as_bytes(picture: Picture, colour: bool = False, bgr: bool = False) -> Array:
    """Any picture as uint8: ``(h, w)``, or ``(h, w, 3)`` RGB with ``colour``.

    Pixels of any other type are scaled so that the brightest is 255.
    """
    if isinstance(picture, Image.Image):
        return _as_bytes(_pixels(_upright(picture), "RGB" if colour else "L"), colour, False)
    if is_encoded(picture):
        with ImageFile(picture).opened() as image:  # type: ignore[arg-type]
            return as_bytes(image, colour)
    if picture is None:
        raise ValueError("the photo is None, which cv2.imread returns for a file it cannot read")
    if not (hasattr(picture, "__array__") or isinstance(picture, list | tuple)):
        raise ValueError(f"a photo is {_KINDS}, not a {type(picture).__name__}")
    return _as_bytes(as_numbers(picture, "the picture"), colour, bgr)


def _as_bytes(array: Array, colour: bool, bgr: bool) -> Array:
    array = array[..., 0] if array.shape[2:] == (1,) else array
    if array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)) or array.size == 0:
        raise ValueError(f"expected one picture, (h, w) or (h, w, 3); got shape {array.shape}")
    if array.shape[2:] == (4,):
        alpha = _to_full_range(array[..., 3])
        seen = _to_full_range(np.where(alpha[..., None], array[..., :3], 0))
        array = _pixels(Image.fromarray(np.dstack([seen, alpha])), "RGB")
    array = _to_full_range(array)
    if bgr and array.ndim == 3:
        size, contents = array.shape[1::-1], np.ascontiguousarray(array).data
        array = np.asarray(Image.frombytes("RGB", size, contents, "raw", "BGR"))
    if (array.ndim == 3) == colour:
        return array
    return _pixels(Image.fromarray(array), "RGB" if colour else "L")


def _to_full_range(array: Array) -> Array:
    if array.dtype == np.uint8:
        return array
    # Negative values are left by standardising.
    black, peak = min(float(array.min()), 0.0), float(array.max())
    if not np.isfinite(peak - black):
        raise ValueError("the picture contains NaN or infinity")
    return np.asarray(np.rint((array - black) / (peak - black or 1) * 255), np.uint8)


def _open(file: IO[bytes]) -> Image.Image:
    """HEIC's library is imported only when needed, and is not registered with the host's Pillow."""
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError as unknown:
        try:
            import pillow_heif
        except ImportError:
            unknown.add_note(" (HEIC needs the `photos` extra)")
            raise unknown from None
        file.seek(0)
        if not pillow_heif.is_supported(file):
            raise
        image: Image.Image = pillow_heif.HeifImageFile(file)
        return image


def _is_raw(image: Image.Image) -> bool:
    """Most RAW files are TIFFs whose first picture is a preview, and say so."""
    tags = getattr(image, "tag_v2", {})
    return bool(tags.get(ExifTags.Base.NewSubfileType, 0) & 1) or ExifTags.Base.DNGVersion in tags


def _orientation(image: Image.Image) -> int:
    """Pillow turns a TIFF as it reads it, and HEIC's library does so too."""
    return 1 if image.format in ("TIFF", "HEIF") else stored_orientation(image)


def _upright(image: Image.Image) -> Image.Image:
    """``ImageOps.exif_transpose`` also rewrites the other tags, and fails if one is mistyped."""
    image.load()
    turn = _UPRIGHT.get(_orientation(image))
    return image if turn is None else image.transpose(turn)


def _pixels(image: Image.Image, mode: str) -> Array:
    """The pixels in ``mode``, except that deep grey images keep their depth. Do not change them."""
    if image.mode == "F" or image.mode.startswith("I"):
        pixels = np.array(image)
        fits = pixels.dtype.kind != "f" and pixels.min() >= 0 and pixels.max() <= 65535
        return pixels.astype(np.uint16 if fits else np.float32)
    # A band at a time, or a large photo would be in memory four times over.
    rows = max((1 << 20) // max(image.width, 1), 1)
    if rows >= image.height:
        return np.asarray(_opaque(image, mode))
    pixels = np.empty((image.height, image.width, 3)[: 2 + (mode == "RGB")], np.uint8)
    for top in range(0, image.height, rows):
        band = image.crop((0, top, image.width, min(top + rows, image.height)))
        pixels[top : top + rows] = np.asarray(_opaque(band, mode))
    return pixels


def _opaque(image: Image.Image, mode: str) -> Image.Image:
    if image.has_transparency_data or image.mode == "LAB":
        backdrop = Image.new("RGBA", image.size, (*[BACKDROP] * 3, 255))
        image = Image.alpha_composite(backdrop, image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)
