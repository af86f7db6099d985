"""Writes docs/results.md: every recipe beside OpenCV's, then the papers' experiments."""

import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import cv2
import facecore as fc
from facecore.estimators.recipes import RECIPES
from facecore.reports.tables import Table
from peers import OpenCVRecognizer
from strangers import open_set_rates

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
MARK = "<!-- Everything below is written by `make results`. -->"
SETTINGS = {
    "ORL, 1": ("orl", {"train": 1}),
    "Yale, 1": ("yale100", {"train": 1}),
    "Yale B, 1": ("yaleb", {"protocol": "single-sample"}),
    "Yale, 5": ("yale100", {"train": 5}),
    "ORL, 5": ("orl", {"train": 5}),
}


def every_recipe():
    cv2.setNumThreads(1)
    fc.set_num_threads(1)
    sets = {name: fc.datasets.load(name) for name, _ in SETTINGS.values()}
    methods = {name: name for name in RECIPES}
    methods |= {f"OpenCV {kind}": OpenCVRecognizer(kind) for kind in ("LBPH", "Eigen", "Fisher")}
    table = Table(["method", *SETTINGS, "ms a face", "model MB"], [], digits={"ms a face": 3})
    for name, method in methods.items():
        row = [name]
        for column, (data, options) in SETTINGS.items():
            if "fisher" in name.lower() and column.endswith("1"):
                row.append(None)
                continue
            (result,) = fc.compare(method, sets[data], **options)
            row.append(100 * result.accuracy)
        milliseconds = 1000 * (result.extract_seconds + result.match_seconds)
        table.rows.append([*row, milliseconds, result.trials[0].model_bytes / 1e6])
    fc.set_num_threads(2)
    return table


def elastic_under_damage():
    bright = fc.datasets.load("yaleb", size=(96, 80))
    bright = bright.select(bright.meta["subset"] <= 3)
    trials = {
        "Yale B subsets 1-3, 60% of each probe covered": (bright, {"occlusion": 0.6}),
        "the same, moved up to 5 pixels, 5° and 5%": (
            bright,
            {"shift": 5, "turn": 5, "zoom": 0.05},
        ),
        "IMM from raw photos, the first enrolled": (fc.datasets.load("imm", detect=True), {}),
    }
    methods = {"elastic": "elastic", "OpenCV LBPH": OpenCVRecognizer()}
    table = Table(["one image a person", *methods], [])
    for name, (faces, damage) in trials.items():
        found = fc.compare(methods, faces, protocol="single-sample", **damage)
        table.rows.append([name, *(100 * result.accuracy for result in found)])
    return table


def strangers():
    table = Table(["set", "people enrolled", "strangers given a name", "named rightly"], [])
    for name in "yaleb", "orl", "yale100", "yale", "imm":
        faces = fc.datasets.load(name, detect=name in ("yale", "imm"))
        for people in 1, 3, 10, None:
            rates = open_set_rates(faces, people, 50)
            table.rows.append([name, str(people or "half"), *(100 * float(rate) for rate in rates)])
    table.notes.append(
        "A gallery with its defaults and one image a person, over 50 draws. The image is random, "
        "so for IMM it is often a turned head. Yale and IMM go through the detector."
    )
    return table


def main():
    parts = [
        PAGE.read_text("utf-8").partition(MARK)[0] + MARK,
        "## Every method",
        every_recipe().markdown(),
    ]
    parts += ["## Harder probes", elastic_under_damage().markdown()]
    parts += ["## Strangers", strangers().markdown()]
    start = time.perf_counter()
    tables = [table.markdown() for table in fc.evaluation.reproduce("all", jobs=-1)]
    took = f"`facecore reproduce all` printed these in {time.perf_counter() - start:.0f} seconds."
    PAGE.write_text("\n\n".join([*parts, "## The papers", took, *tables]) + "\n", "utf-8")


if __name__ == "__main__":
    main()
