import contextlib
import os
import shutil
import subprocess
import sys

import facecore as fc
import pytest
import requests

KEY, DOOR_KEY = "the-full-key", "the-door-key"


class Served:
    """`facecore serve` in a process of its own, on the loopback address."""

    def __init__(self, folder, *options):
        keys = {"FACECORE_API_KEY": KEY, "FACECORE_RECOGNIZE_KEY": DOOR_KEY}
        self.gallery, self.key, self.door_key = folder / "g", KEY, DOOR_KEY
        self.process = subprocess.Popen(
            [sys.executable, "-m", "facecore", "serve", self.gallery, "--port", "0", *options],
            env=os.environ | keys,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        line = self.process.stdout.readline()
        assert line.startswith("Serving at"), line
        self.address = line.split()[-1].rstrip("/")

    def __call__(self, method, path, key=KEY, **options):
        url = f"{self.address}/api/v1/{path}"
        return requests.request(method, url, headers={"x-api-key": key}, timeout=60, **options)

    def post(self, path, photo, **options):
        return self("POST", path, files={"file": photo.read_bytes()}, **options)

    def close(self):
        self.process.terminate()
        assert self.process.communicate(timeout=60)[0] == "", "nothing may reach the log"


@pytest.fixture
def serve(imm, tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda *options: stack.enter_context(contextlib.closing(Served(tmp_path, *options)))


@pytest.fixture
def library(imm, tmp_path):
    """Four photos of one person, three of another and two of a third."""
    (tmp_path / "album").mkdir()
    for person in 1, 2, 3:
        for shot in range(1, 6 - person):
            shutil.copyfile(imm(person, shot), tmp_path / f"album/{person}-{shot}.jpg")
    (made := fc.Library(tmp_path / "l")).scan(tmp_path / "album")
    return made
