"""From what a user gives as ``network``, or from what a file has stored, to a network."""

import os
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from facecore._util.checks import check_path
from facecore._util.files import PathLike
from facecore.networks import runtime, sface
from facecore.networks.dlib import Dlib
from facecore.networks.network import Network
from facecore.networks.own import OwnNetwork

DEFAULT = "sface"
_PUBLISHED = {"sface": sface.SFace(), "dlib": Dlib()}
_KINDS = {kind.id: kind for kind in (sface.SFace, Dlib, OwnNetwork)}
_ONNX = re.compile(r"(.*\.onnx)((?::[^:]*)*)", re.IGNORECASE | re.DOTALL)


def choose(network: PathLike | None) -> Network:
    """``"sface"``, ``"dlib"``, dlib's file, or an ONNX file with options after colons."""
    if network is None or (isinstance(network, str) and network in _PUBLISHED):
        return _PUBLISHED[network or DEFAULT]
    given = os.fspath(check_path("network", network))
    onnx = _ONNX.fullmatch(given)
    path = Path(onnx[1] if onnx else given).resolve()
    if not path.is_file():
        raise FileNotFoundError(f"the network {network} is neither sface, dlib nor a file")
    if not onnx:
        return Dlib.from_file(path)
    if (sha256 := runtime.sha256(path.read_bytes())) == sface.MODEL.sha256:
        return sface.SFace(file=str(path))
    return OwnNetwork.from_file(path, sha256, onnx[2].split(":")[1:])


def to_record(network: Network | None) -> dict[str, Any] | None:
    return None if network is None else {"id": network.id, **asdict(network)}


def from_record(record: dict[str, Any] | None) -> Network | None:
    if record is None:
        return None
    return _KINDS[record["id"]](**{key: value for key, value in record.items() if key != "id"})


def is_same(stored: Network | None, given: Network | None) -> bool:
    """Whether the two give the same vectors, as far as is known, wherever their files are."""
    if stored is None or given is None:
        return stored is given
    unknown = {} if stored.sha256 and given.sha256 else {"sha256": given.sha256}
    return replace(stored, file=given.file, **unknown) == given  # type: ignore[arg-type]


def with_hash(network: Network) -> Network:
    """A network that an older release stored without a hash, as its weights are now."""
    return network if network.sha256 else choose(network.file or network.id)
