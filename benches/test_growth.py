"""Every recipe and command on a usual input, and on one ten times as large."""

import shutil
import subprocess
import sys
import timeit
from pathlib import Path

import clips
import facecore as fc
import numpy as np
import pytest
import strangers
from facecore.estimators.recipes import RECIPES
from PIL import Image

COMMAND = Path(sys.executable).with_name("facecore")


def report(grid, title, usual, large):
    for work, took in usual.items():
        grid(title, work, {"usual": took, "ten times": large[work]}, growth=large[work] / took)


@pytest.mark.parametrize("name", RECIPES)
def test_recipes(name, pictures, grid):
    count = 20 if name in ("hybrid", "sface", "resnet") else 150
    images, model = pictures(10 * count + 30, (100, 88)), fc.make_recognizer(name)

    def times(count):
        fit = lambda: model.fit(images[:count], np.arange(count) // 5)
        works = {f"{name}: fit": fit, f"{name}: predict 30": lambda: model.predict(images[-30:])}
        return {key: timeit.timeit(work, number=1) for key, work in works.items()}

    times(count)  # To warm up.
    title = "Recipes on 150 faces of 100x88 and on 1,500; the networks on 20 and 200"
    report(grid, title, times(count), times(10 * count))


def test_commands(grid, tmp_path):
    lfw = strangers.load("lfw")
    images = np.concatenate([lfw.images[some[:5]] for some in lfw.by_person() if len(some) >= 5])

    def times(count):
        home = tmp_path / str(count)
        for n, image in enumerate(images[: 2 * count]):
            folder = home / ("known" if n < count else "others") / f"p{n // 5}"
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(folder / f"{n}.png")
        lines = [
            "enroll --cropped g known",
            "enroll --cropped other others",
            "list g",
            "identify g others",
            "verify g p0 others",
            "check g",
            "calibrate g",
            "backup g copy",
            "rename g p0 q0",
            "remove g p1",
            "merge g other",
            "restore copy g",
            "extract others --method olgbp --output features.npz",
            "train known model",
            "predict model others",
            "evaluate known --repeats 1",
        ]
        return {line: run(line, home) for line in lines}

    report(
        grid, "Commands on 100 crops of 20 people, and on ten times both", times(100), times(1000)
    )


def test_commands_on_photos_and_video(grid, tmp_path):
    lfw = strangers.load("lfw")
    people = [[lfw.paths[n] for n in some[:3]] for some in lfw.by_person() if len(some) >= 3]

    def times(count):
        home = tmp_path / str(count)
        for n, paths in enumerate(people[: 2 * count]):
            folder = home / (f"known/p{n}" if n < count else "others")
            folder.mkdir(parents=True, exist_ok=True)
            for path in paths:
                shutil.copy(path, folder)
        walk = clips.walk(clips.head(people[0][0]), 0, 6 * count, (20, 60), (400, 150))
        clips.save(clips.compose([walk], 6 * count), home / "clip.mp4")
        lines = [
            "enroll g known",
            "enroll --method elastic old known",
            "upgrade old",
            "identify g others",
            "identify --live g others",
            "embed others --json",
            "calibrate g others",
            "attendance g others",
            "watch g clip.mp4 --events",
            "watch g clip.mp4 --annotate out.mp4",
            "enroll --name p0 g clip.mp4",
            "library scan library known others",
            "library scan library others known",
            "library groups library --sheets sheets",
        ]
        return {line: run(line, home) for line in lines}

    title = "Commands on 30 photos of 10 people or on 60 frames, and on ten times as many"
    report(grid, title, times(10), times(100))


def run(line, folder):
    def call():
        done = subprocess.run([COMMAND, *line.split()], cwd=folder, capture_output=True)
        assert done.returncode < 2, done.stderr

    return timeit.timeit(call, number=1)
