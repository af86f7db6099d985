"""Where data is looked for, and how files are replaced."""

import itertools
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


def cache_folder() -> Path:
    """The user's cache, where downloads go."""
    import platformdirs

    return platformdirs.user_cache_path("facecore")


def scratch_folders(create: bool = False) -> Iterator[Path]:
    """Where to keep what can be built again: the cache, or else a private folder."""
    cache = cache_folder() / "graphs"
    with suppress(OSError):
        if create:
            cache.mkdir(parents=True, exist_ok=True)
    yield cache
    if sys.platform != "win32":
        with suppress(OSError):
            spare = Path(tempfile.gettempdir(), f"facecore-{os.getuid()}")
            if create:
                spare.mkdir(0o700, exist_ok=True)
            # Another user may have made it, to plant a network of their own.
            status = spare.lstat()
            if status.st_uid == os.getuid() and not status.st_mode & 0o077:
                yield spare


def find_data(name: str) -> Path | None:
    """``name`` under ``FACECORE_DATA``, else in the cache, else ``None``."""
    root = os.environ.get("FACECORE_DATA")
    if root and (path := Path(root).expanduser() / name).exists():
        return path
    return path if (path := cache_folder() / name).exists() else None


@contextmanager
def draft_beside(path: Path, suffix: str = ".tmp") -> Iterator[Path]:
    """An empty file that only its owner can read, in the folder of ``path``; removed on exit."""
    try:
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=".facecore-", suffix=suffix)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    os.close(handle)
    try:
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def check_output(path: PathLike, kind: str, is_of_kind: Callable[[Path], bool]) -> Path:
    """``path``, if writing there can only replace an earlier file of the same ``kind``."""
    target = Path(path).expanduser()
    if not target.resolve().parent.is_dir():
        raise FileNotFoundError(f"there is no folder for {path}")
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a regular file")
    if target.is_file() and target.stat().st_size and not is_of_kind(target):
        raise FileExistsError(f"{path} exists and is not {kind}, so it is left alone")
    return target


@contextmanager
def replacing(path: PathLike, suffix: str = ".tmp") -> Iterator[Path]:
    """A draft to write, which takes the place of ``path`` only once it is wholly on disk."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a regular file")
    with draft_beside(target, suffix) as draft:
        try:
            yield draft
            sync_file(draft)
        except OSError as error:
            if error.errno is None:  # Raised by us, with its own words.
                raise
            raise OSError(error.errno, error.strerror, str(path)) from None
        draft.replace(target)
    sync_folder(target.parent)


def save_new_jpeg(image: Any, folder: Path, stem: str) -> Path:
    """Save a PIL image that only its owner can read, under a name that is not taken."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        target = folder / f"{stem}{f'-{number}' * (number > 1)}.jpg"
        with (
            suppress(FileExistsError),
            open(target, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file,
        ):
            image.save(file, "JPEG", quality=90)
            break
    return target


def sync_file(path: Path) -> None:
    """Make the contents of a file survive a power cut."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Make a new name in ``folder`` survive a power cut. Windows cannot, and need not."""
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
