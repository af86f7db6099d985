"""The command that serves a gallery."""

import os
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from facecore.cli import common, galleries
from facecore.cli.common import PATH

if TYPE_CHECKING:
    import socket


@click.command()
@galleries.gallery
@click.option("--library", type=PATH, help="Also serve this photo library.")
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", default=8000, type=click.IntRange(0, 65535), help="0 for any free one.")
@click.option("--certificate", type=PATH, help="Serve HTTPS with this PEM file.")
@click.option("--private-key", type=PATH, help="The certificate's key, if it is not in that file.")
@galleries.live
@galleries.far
@galleries.models
def serve(
    gallery: Path,
    library: Path | None,
    host: str,
    port: int,
    certificate: Path | None,
    private_key: Path | None,
    live: bool | float,
    **options: Any,
) -> None:
    """Serve CompreFace's API and a page for a gallery, which is made if there is none.

    Its key is FACECORE_API_KEY, or else is made now and shown on the terminal.
    FACECORE_RECOGNIZE_KEY is a second key, which can only recognise.
    """
    from facecore._util.extras import require

    for module in "uvicorn", "fastapi", "python_multipart":
        require(module, "server", "serving")
    from facecore.library import Library
    from facecore.server import app, guard

    key, is_new = _key()
    keys = guard.Keys(key, os.environ.get("FACECORE_RECOGNIZE_KEY", "").strip() or None)
    if keys.full == keys.recognising:
        raise ValueError("FACECORE_RECOGNIZE_KEY must differ from FACECORE_API_KEY")
    _check_certificate(certificate, private_key)
    faces = None if library is None else Library(library, create=False)
    with (
        _listen(host, port, bool(certificate)) as listening,
        galleries.open_gallery(gallery, create=True, **options) as people,
    ):
        people.prepare()
        warnings.filterwarnings("ignore", "nobody is enrolled")
        served = app.make_app(people, keys, faces, live)
        place = f"{f'[{host}]' if ':' in host else host}:{listening.getsockname()[1]}"
        link = f"http{'s' * bool(certificate)}://{place}/{f'#key={key}' * is_new}"
        print(f"Serving at {link}", flush=True)
        app.run(served, listening, certificate, private_key)


def _key() -> tuple[str, bool]:
    """The full key, and whether it is new."""
    import secrets

    if given := os.environ.get("FACECORE_API_KEY", "").strip():
        return given, False
    if not sys.stdout.isatty():
        raise ValueError(
            "set FACECORE_API_KEY; a key that is made here is shown only on a terminal"
        )
    return secrets.token_urlsafe(24), True


def _check_certificate(certificate: Path | None, key: Path | None) -> None:
    import ssl

    if key and not certificate:
        raise ValueError("--private-key needs --certificate")
    try:
        if certificate:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key)
    except OSError as error:
        raise ValueError(f"{certificate} and its key cannot be loaded: {error.strerror}") from None


def _listen(host: str, port: int, is_encrypted: bool) -> "socket.socket":
    import ipaddress
    import socket

    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listening = socket.create_server((host, port), family=family)
    except OSError as error:
        raise OSError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    # Or each answer's body would wait 40 ms for its header to be acknowledged.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not (is_encrypted or ipaddress.ip_address(listening.getsockname()[0]).is_loopback):
        common.complain("without --certificate, others can read the key and the photos", "warning")
    return listening


COMMANDS = (serve,)
