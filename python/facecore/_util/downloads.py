"""Fetching models and data sets, once."""

import sys
from dataclasses import dataclass
from pathlib import Path

from facecore._util import files
from facecore._util.progress import track

#: How long a server may stay silent, in seconds.
TIMEOUT = 30.0
_CHUNK = 1 << 16


def download(url: str, sha256: str | None, target: Path) -> None:
    """Fetch ``url``; ``target`` appears only when whole and, given a checksum, right."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    pooch.retrieve(url, sha256, target.name, target.parent, downloader=_fetch)


def _fetch(url: str, output: str, _: object) -> None:
    import requests

    with requests.get(url, timeout=TIMEOUT, stream=True) as response:
        response.raise_for_status()
        count = -(-int(response.headers.get("content-length", 0)) // _CHUNK) or None
        label = f"Downloading {url.rpartition('/')[2]}"
        with Path(output).open("wb") as file:
            file.writelines(track(response.iter_content(_CHUNK), label, sys.stderr.isatty(), count))


@dataclass(frozen=True)
class ModelFile:
    """A published model: what it is, where to get it, and what to do without it."""

    purpose: str
    name: str
    url: str
    sha256: str
    alternative: str = ""

    def locate(self) -> Path:
        """The file under ``FACECORE_DATA/models`` or in the cache, downloaded if in neither."""
        import hashlib  # Slow to load, and cropped galleries never need it.

        if found := files.find_data(f"models/{self.name}"):
            if hashlib.sha256(found.read_bytes()).hexdigest() != self.sha256:
                raise ValueError(f"{found} is damaged; delete it, or replace it from {self.url}")
            return found
        target = files.cache_folder() / "models" / self.name
        try:
            download(self.url, self.sha256, target)
        except (OSError, ValueError) as error:
            raise FileNotFoundError(
                f"{self.purpose} could not be downloaded ({error}). Get {self.url} and save it "
                f"as {target}, or under FACECORE_DATA/models{self.alternative}."
            ) from error
        return target
