import functools
import http.server
import os
import subprocess
import sys
import threading
from pathlib import Path

import facecore as fc
import numpy as np
import pytest
from facecore import _native
from facecore._util import files
from facecore.datasets import named
from facecore.faces import detector
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

DATA = Path(os.environ.get("FACECORE_DATA") or files.cache_folder()).resolve()


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path_factory):
    """No test reaches the network or writes to the user's cache."""
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("FACECORE_DATA", str(DATA))
    monkeypatch.setattr(files, "cache_folder", lambda: cache)
    monkeypatch.setattr(named, "ORL_URL", "unreachable://orl.zip")
    monkeypatch.setattr(detector, "MODEL_URL", "unreachable://yunet.onnx")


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
    def load(name, detect=False):
        data_path(name)
        if detect:
            data_path("models")
        return fc.datasets.load(name, detect=detect)

    return load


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
