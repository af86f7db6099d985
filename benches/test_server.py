"""What the server adds to a call, and how it bears a crowd."""

import http.client
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import facecore as fc
import pytest
from timing import mean_seconds


@pytest.fixture
def served(tmp_path):
    """Starts a server for IMM's first ten people, and gives its process and a maker of clients."""

    def start(threads):
        command = [sys.executable, "-m", "facecore", "serve", tmp_path / "g", "--port", "0"]
        settings = os.environ | {"FACECORE_API_KEY": "key", "OMP_NUM_THREADS": str(threads)}
        started.append(process := subprocess.Popen(command, env=settings, stdout=subprocess.PIPE))
        port = int(re.search(rb":(\d+)/", process.stdout.readline())[1])
        return process, lambda: _client(port)

    started = []
    fc.Gallery(tmp_path / "g").enroll_all((p.name[:2], p) for p in _paths()[:60:6])
    yield start
    for process in started:
        process.terminate()


def _paths():
    return list(fc.datasets.load("imm").paths)


def _client(port):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    headers = {"x-api-key": "key", "content-type": "multipart/form-data; boundary=edge"}
    head = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'

    def post(path, photo):
        body = head + photo + b"\r\n--edge--\r\n"
        connection.request("POST", f"/api/v1/recognition/{path}", body, headers)
        return json.load(connection.getresponse())

    return post


def test_a_call(served, measure, tmp_path):
    post, gallery = served(1)[1](), fc.Gallery(tmp_path / "g")
    photos = [path.read_bytes() for path in _paths()[::3]]
    over, direct = mean_seconds(
        lambda: [post("recognize", photo) for photo in photos],
        lambda: [gallery.identify_all(photo) for photo in photos],
    )
    measure("ms that the server adds to identify_all", 1000 * (over - direct) / len(photos), 3)


def test_32_clients_for_a_minute_beside_enrolments(served, measure):
    (process, client), paths, end = served(2), _paths(), time.monotonic() + 60
    others = iter(fc.datasets.load("gt").paths)

    def recognise(number):
        post, path, count = client(), paths[3 * number + 1], 0
        while time.monotonic() < end:
            name = post("recognize", path.read_bytes())["result"][0]["name"]
            assert name == (path.name[:2] if int(path.name[:2]) <= 10 else None)
            count += 1
        return count

    def enrol():
        post = client()
        while time.monotonic() < end:
            path = next(others)
            answer = post(f"faces?subject={path.parent.name}", path.read_bytes())
            assert "image_id" in answer or answer["code"] in (26, 28)  # A photo may be declined.

    with ThreadPoolExecutor(33) as pool:
        enrolling = pool.submit(enrol)
        measure(
            "photos a second for 32 clients, two threads", sum(pool.map(recognise, range(32))) / 60
        )
        enrolling.result()
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]
    measure("MB of that server", int(peak) * 1024 / 1e6, 500)
