"""The examples in the manual run, and the reference is whole."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import clips
import cv2
import facecore as fc
import pytest
from facecore.cli import app
from facecore.video import sources
from PIL import Image

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page):
    return re.findall(r"```(python|sh)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.fixture
def office(data_path, tmp_path, monkeypatch):
    """The files that the examples speak of, and a camera that shows a short clip."""
    monkeypatch.chdir(tmp_path)
    imm, orl = data_path("imm"), data_path("orl")
    data_path("models"), data_path("yaleb"), data_path("yale100")
    for number, name in enumerate(["Ada", "Grace", "Edsger", "Alan", "Barbara"], 1):
        for folder in "photos", "crops":
            Path(folder, name).mkdir(parents=True)
        for shot in range(1, 5):
            shutil.copyfile(imm / f"0{number}-{shot}m.jpg", f"photos/{name}/{shot}.jpg")
            Image.open(orl / f"s{number}/{shot}.pgm").save(f"crops/{name}/{shot}.png")
    Path("visitors").mkdir()
    copies = {"ada": "01-1m", "door": "01-5m", "stranger": "06-1m", "visitors/Tony": "07-1m"}
    for name, source in copies.items():
        shutil.copyfile(imm / f"{source}.jpg", f"{name}.jpg")
    heads = clips.head("door.jpg", 260), clips.head(imm / "04-5m.jpg", 200)
    walks = [clips.walk(head, 0, 4, (10 + 330 * n, 50)) for n, head in enumerate(heads)]
    cv2.imwrite("group.jpg", next(clips.compose(walks, 1)))
    clip = clips.save(clips.compose(walks, 5), "class.mp4")
    clips.save([cv2.imread("door.jpg")] * 3, "ada.mp4")
    for path in data_path("spoof").glob("*.jpg"):
        Path("attempts", path.stem).mkdir(parents=True)
        shutil.copy(path, f"attempts/{path.stem}")
    Path("roster.csv").write_text("name,photo\nAda,ada.jpg\n")
    monkeypatch.setattr(sources, "_camera", lambda _: sources.Decoder(clip))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def run_commands(block):
    for line in block.splitlines():
        if line.startswith("facecore"):
            done = subprocess.run(line, shell=True, capture_output=True, text=True)
            expected = int(line.partition("# exits with")[2] or 0)
            assert done.returncode == expected, f"{line}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.stem)
def test_examples_run(page, office):
    for language, block in blocks(page):
        if language == "sh":
            run_commands(block)
        else:
            exec(compile(block, page, "exec"), {})


def public_callables():
    for module in fc, fc.datasets, fc.estimators, fc.evaluation:
        yield from filter(callable, (getattr(module, name) for name in module.__all__))


@pytest.mark.parametrize("thing", list(public_callables()), ids=lambda thing: thing.__name__)
def test_every_parameter_is_explained(thing):
    text = "".join(each.__doc__ or "" for each in getattr(thing, "__mro__", [thing]))
    words = set(re.findall(r"\w+", text))
    assert set(inspect.signature(thing).parameters) - words == set()


def test_the_reference_names_everything():
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs/reference.md").read_text("utf-8")))
    modules = fc, fc.datasets, fc.estimators, fc.evaluation
    names = {name for module in modules for name in module.__all__} - {"__version__"}
    assert names | set(app.commands) <= listed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([\w./-]+)\)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
