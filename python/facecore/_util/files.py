"""Where data is looked for, and how files are fetched and replaced."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


def cache_folder() -> Path:
    """The user's cache, where downloads go."""
    import pooch

    return Path(pooch.os_cache("facecore"))


def find_data(name: str) -> Path | None:
    """``name`` under ``FACECORE_DATA``, else in the cache, else ``None``."""
    root = os.environ.get("FACECORE_DATA")
    if root and (path := Path(root).expanduser() / name).exists():
        return path
    return path if (path := cache_folder() / name).exists() else None


def download(url: str, sha256: str | None, target: Path) -> None:
    """Fetch ``url``; ``target`` appears only when whole and, given a checksum, right."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    pooch.retrieve(url, sha256, target.name, target.parent)


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """An empty file that only its owner can read, in the folder of ``path``; removed on exit."""
    try:
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=".facecore-", suffix=".tmp")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    os.close(handle)
    try:
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A draft to write, which takes the place of ``path`` only once it is wholly on disk."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a regular file")
    with draft_beside(target) as draft:
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), str(path)) from None
        draft.replace(target)
    sync_folder(target.parent)


def sync_folder(folder: Path) -> None:
    """Make a new name in ``folder`` survive a power cut. Windows cannot, and need not."""
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
