"""Rewrites the generated tables of docs/: all of them, or those named as arguments."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))

import facecore as fc
import libraries
import numpy as np
import open_set
import videos
from facecore.estimators.recipes import RECIPES
from facecore.reports.tables import Table
from peers import OpenCVRecognizer
from strangers import fitting_half, load

SETTINGS = {
    "ORL, 1": ("orl", {"train": 1}),
    "Yale, 1": ("yale100", {"train": 1}),
    "Yale B, 1": ("yaleb", {"protocol": "single-sample"}),
    "Yale, 5": ("yale100", {"train": 5}),
    "ORL, 5": ("orl", {"train": 5}),
}
STEPS = "equalize", "tan-triggs", "weberface", "self-quotient"


def every_recipe():
    sets = {name: fc.datasets.load(name) for name, _ in SETTINGS.values()}
    methods = {name: name for name in RECIPES}
    methods |= {f"lbph, {step}": fc.make_recognizer("lbph", illumination=step) for step in STEPS}
    methods |= {f"OpenCV {kind}": OpenCVRecognizer(kind) for kind in ("LBPH", "Eigen", "Fisher")}
    table = Table(["method", *SETTINGS, "model MB"], [])
    for name, method in methods.items():
        row, repeats = [name], 2 if name in ("hybrid", "sface", "resnet") else 10
        for column, (data, options) in SETTINGS.items():
            if "fisher" in name.lower() and column.endswith("1"):
                row.append(None)
                continue
            (result,) = fc.compare(method, sets[data], repeats=repeats, **options)
            row.append(100 * result.accuracy)
        table.rows.append([*row, result.trials[0].model_bytes / 1e6])
    return table


def harder_probes():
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


def pairs():
    faces, rows = load("lfw"), []
    is_fitted = np.isin(faces.labels, fitting_half(faces).labels)
    for result in fc.compare(["hybrid", "sface", "resnet", "elastic"], faces, protocol="pairs"):
        tried = np.concatenate([result.pairs_of(split) for split in result.splits])
        is_unseen = ~is_fitted[tried].any(axis=1)
        shares = (
            result.accuracy,
            result.accuracies.std(ddof=1),
            result.outcomes()[1][is_unseen].mean(),
        )
        rows.append([result.name, *(100 * float(share) for share in shares)])
    return Table(["method", "accuracy", "±", f"the {is_unseen.sum():,} unseen pairs"], rows)


def papers():
    return fc.evaluation.reproduce("all", jobs=-1)


TABLES = [every_recipe, harder_probes, pairs, papers, open_set.beside_peers, open_set.by_size]
TABLES += [
    open_set.calibrated,
    open_set.upgraded,
    open_set.look_alikes,
    open_set.dense_groups,
    videos.video,
    videos.changes,
    videos.arrivals,
    libraries.grouping,
    libraries.objections,
]


def write(make):
    """Put what ``make`` gives between its two marks, wherever they are."""
    found = make()
    text = "\n\n".join(t.markdown() for t in ([found] if isinstance(found, Table) else found))
    marks = re.compile(rf"(<!-- make results: {make.__name__} -->).*?(<!-- end -->)", re.DOTALL)
    for page in ROOT / "README.md", *(ROOT / "docs").rglob("*.md"):
        new, count = marks.subn(lambda m: f"{m[1]}\n\n{text}\n\n{m[2]}", page.read_text("utf-8"))
        if count:
            page.write_text(new, "utf-8")
    print(text, end="\n\n", flush=True)


if __name__ == "__main__":
    known = {make.__name__: make for make in TABLES}
    for name in sys.argv[1:] or known:
        write(known[name])
