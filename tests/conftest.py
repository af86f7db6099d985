import functools
import http.server
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import facecore as fc
import numpy as np
import pytest
import strangers
from facecore import _native
from facecore._util import files
from facecore.datasets import named
from facecore.networks import dlib, minifasnet, sface, yunet
from hypothesis import settings
from marks import FIXTURES

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

DATA = Path(os.environ.get("FACECORE_DATA") or files.cache_folder()).resolve()


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    """For the fixtures that outlive a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "cache_folder", lambda: tmp_path_factory.getbasetemp() / "cache")
        yield


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path_factory):
    """No test reaches the network or writes to the user's cache."""
    cache = tmp_path_factory.getbasetemp() / "cache"
    monkeypatch.setenv("FACECORE_DATA", str(DATA))
    monkeypatch.setattr(named, "ORL_URL", "unreachable://orl.zip")
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    unreachable = [replace(model, url="unreachable://model") for model in minifasnet.MODELS]
    monkeypatch.setattr(minifasnet, "MODELS", unreachable)
    for module in yunet, dlib, sface:
        monkeypatch.setattr(module, "MODEL", replace(module.MODEL, url="unreachable://model"))


@pytest.fixture
def bare(monkeypatch, tmp_path):
    """No data, and an empty cache."""
    monkeypatch.delenv("FACECORE_DATA")
    monkeypatch.setattr(files, "cache_folder", lambda: tmp_path / "cache")


@pytest.fixture(scope="session")
def data_path():
    def find(name):
        if not (DATA / name).exists():
            give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            give_up(f"{name} is not under FACECORE_DATA")
        return DATA / name

    return find


@pytest.fixture(scope="session")
def real(data_path):
    @functools.cache
    def load(name, as_gallery=False):
        """A set as it is stored or, ``as_gallery``, as a gallery would crop it."""
        data_path(name), data_path("models")
        return strangers.load(name) if as_gallery else fc.datasets.load(name)

    return load


@pytest.fixture(scope="session")
def imm(data_path):
    """The path of one of IMM's 20 people's six photos: 1 is frontal, and 5 under a spotlight."""
    data_path("models")
    return lambda person, shot: next(data_path("imm").glob(f"{person:02}-{shot}?.jpg"))


@pytest.fixture(scope="session")
def faces():
    """Eight rendered people, four images each; every fourth is lit from the front."""
    return fc.datasets.make_faces(8, 4, light=40)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(params=_native.simd_levels())
def every_level(request):
    before = _native.get_simd_level()
    _native.set_simd_level(request.param)
    yield
    _native.set_simd_level(before)


@pytest.fixture
def on_threads():
    """Call a function on one, two and five threads."""
    before = fc.get_num_threads()
    yield lambda function: [(fc.set_num_threads(count), function())[1] for count in (1, 2, 5)]
    fc.set_num_threads(before)


@pytest.fixture
def folder(faces, tmp_path):
    """The rendered faces on disk, a folder a person."""
    from PIL import Image

    for index, (image, label) in enumerate(zip(faces.images, faces.labels, strict=True)):
        (tmp_path / "faces" / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / "faces" / label / f"{index % 4}.png")
    return tmp_path / "faces"


@pytest.fixture
def python(tmp_path):
    """Run a program in a process of its own, and return what it prints."""

    def run(code, *arguments):
        script = tmp_path / "program.py"
        script.write_text(code)
        command = [sys.executable, script, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def server(tmp_path):
    """A folder, and the loopback address that serves it."""
    root = tmp_path / "served"
    root.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=root)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield root, f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.fixture(params=["v1", "v2", "v3"])
def path(request, tmp_path):
    """A gallery of each format, under a name that a URI has to escape."""
    return Path(shutil.copyfile(FIXTURES / f"{request.param}.gallery", tmp_path / "old?#%.gallery"))


@pytest.fixture(scope="session")
def probes():
    """A further image of each of the three people in the stored galleries and models."""
    with np.load(FIXTURES / "v1-probes.npz") as kept:
        return kept["images"]
