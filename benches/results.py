"""Writes docs/results.md: every recipe beside OpenCV's, then the papers' experiments."""

import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import cv2
import facecore as fc
from facecore.recipes import RECIPES
from facecore.tables import Table
from peers import OpenCVRecognizer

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


def main():
    parts = [
        PAGE.read_text("utf-8").partition(MARK)[0] + MARK,
        "## Every method",
        every_recipe().markdown(),
    ]
    start = time.perf_counter()
    tables = [table.markdown() for table in fc.evaluation.reproduce("all", jobs=-1)]
    took = f"`facecore reproduce all` printed these in {time.perf_counter() - start:.0f} seconds."
    PAGE.write_text("\n\n".join([*parts, "## The papers", took, *tables]) + "\n", "utf-8")


if __name__ == "__main__":
    main()
