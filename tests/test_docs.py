"""The examples in the manual run, and the reference is whole."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import facecore as fc
import pytest
from facecore.cli import app
from PIL import Image

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.fixture
def office(data_path, tmp_path, monkeypatch):
    """The files that the examples speak of, and a camera that shows one frame."""
    monkeypatch.chdir(tmp_path)
    imm, orl = data_path("imm"), data_path("orl")
    data_path("models"), data_path("yaleb")
    for number, name in enumerate(["Ada", "Grace", "Edsger", "Alan", "Barbara"], 1):
        for folder in "photos", "crops":
            Path(folder, name).mkdir(parents=True)
        for shot in range(1, 5):
            shutil.copyfile(imm / f"0{number}-{shot}m.jpg", f"photos/{name}/{shot}.jpg")
            Image.open(orl / f"s{number}/{shot}.pgm").save(f"crops/{name}/{shot}.png")
    shutil.copyfile(imm / "01-1m.jpg", "ada.jpg")
    shutil.copyfile(imm / "01-5m.jpg", "door.jpg")
    frames = iter([(True, cv2.imread("door.jpg")), (False, None)])
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: SimpleNamespace(read=frames.__next__))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:python|sh)")], ids=lambda page: page.stem
)
def test_examples_run(page, office):
    for block in blocks(page, "python"):
        exec(compile(block, page, "exec"), {})
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("facecore"):
            done = subprocess.run(line, shell=True, capture_output=True, text=True)
            assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"


def test_the_reference_names_everything():
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs/reference.md").read_text("utf-8")))
    modules = fc, fc.datasets, fc.estimators, fc.evaluation
    names = {name for module in modules for name in module.__all__}
    assert names | set(app.commands) <= listed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([\w./-]+)\)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
