"""The tables of who gets a name: by real galleries with their defaults, and by their peers."""

import functools
import tempfile

import cv2
import facecore as fc
import numpy as np
from facecore.faces.face import CROP_LAYOUT
from facecore.reports.tables import Table
from looks import LOOKS, some_photos, with_look
from pipelines import OpenCVPipeline, dlib_vector
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans
from strangers import (
    fitting_half,
    load,
    look_alike_rate,
    open_set_draws,
    open_set_rates,
    photo_of,
    unseen_half,
)

SETS = {"lfw": "LFW", "gt": "GT", "imm": "IMM", "orl": "ORL", "yaleb": "Yale B", "yale": "Yale"}
METHODS = "hybrid", "elastic"


def table(columns, rows):
    """Shares in percent, to one decimal."""
    rows = [[100 * float(c) if isinstance(c, float) else c for c in row] for row in rows]
    return Table(columns, rows, digits=dict.fromkeys(columns, 1))


@functools.cache
def rates(name, method, enrolled):
    faces = unseen_half(load(name))
    if enrolled and enrolled + 3 > len(faces.by_person()):
        faces = load(name)
    return open_set_rates(faces, method, enrolled, *_effort(method, enrolled))


def _effort(method, enrolled):
    """Draws, and probes of each kind in a draw."""
    if enrolled == 1000:
        return 2, 1000
    if enrolled in (1, 3, 10):
        return (25, 30) if method == "hybrid" else (60, 60)
    return 20, 100


def by_size():
    rows = []
    for name, title in SETS.items():
        for enrolled in (50, 1000) if name == "lfw" else (1, 3, 10, None):
            found = (share for method in METHODS for share in rates(name, method, enrolled))
            rows.append([title, str(enrolled or "half"), *found])
    kinds = "rank-1", "named", "strangers"
    return table(["set", "enrolled", *(f"{m} {kind}" for m in METHODS for kind in kinds)], rows)


def calibrated():
    rows = []
    for name, method, enrolled in ("yaleb", "elastic", None), ("lfw", "hybrid", 50):
        faces = load(name)
        before = open_set_rates(unseen_half(faces), method, enrolled, 8)
        after = open_set_rates(unseen_half(faces), method, enrolled, 8, 200, fitting_half(faces))
        rows.append([SETS[name], method, *before[1:], *after[1:]])
    return table(["set", "method", "named", "strangers", "named after", "strangers after"], rows)


def upgraded():
    """Galleries moved to SFace from what they had stored, beside fresh ones."""
    starts = {"fresh": {}, "from dlib": {"network": "dlib"}, "from elastic": {"method": "elastic"}}
    losses = {"from format 2": _lose_margins, "from grey crops": _lose_portraits}
    rows = []
    for name, enrolled in ("lfw", 50), ("gt", None):
        faces, right = unseen_half(load(name)), {title: [] for title in starts | losses}
        for known, theirs, _ in open_set_draws(faces, enrolled, 5, 150):
            for title in right:
                with tempfile.TemporaryDirectory() as folder:
                    gallery = fc.Gallery(f"{folder}/g", **starts.get(title, {"method": "elastic"}))
                    kept = (losses.get(title, lambda face: face)(photo_of(faces, n)) for n in known)
                    gallery.enroll_all(zip(faces.labels[known], kept, strict=True), compare=False)
                    if title != "fresh":
                        gallery.upgrade()
                    names = [gallery.identify(photo_of(faces, n)).name for n in theirs]
                    right[title] += (names == faces.labels[theirs]).tolist()
        rows.append([SETS[name], *(float(np.mean(each)) for each in right.values())])
    return table(["set", *right], rows)


def _lose_margins(face):
    """Stored with no landmarks and no margin, as format 2 did."""
    return fc.Face(face.crop, face.portrait)


def _lose_portraits(face):
    return fc.Face(face.crop, face.crop, layout=CROP_LAYOUT)


def look_alikes():
    paths = some_photos(unseen_half(load("lfw")), 100)
    groups = {look: (with_look(look, paths), "imm") for look in LOOKS}
    for name, among in (
        ("orl", "imm"),
        ("yaleb", "orl"),
        ("yale", "gt"),
        ("gt", "yaleb"),
        ("imm", "lfw"),
    ):
        groups[f"{SETS[name]} among {SETS[among]}"] = unseen_half(load(name)), among
    rows = [
        [title, *(look_alike_rate(load(among), odd, method, 16, 40) for method in METHODS)]
        for title, (odd, among) in groups.items()
    ]
    return table(["what they share", *METHODS], rows)


def dense_groups():
    """The groups of LFW's people whom the network finds most alike."""
    faces = unseen_half(load("lfw"))
    people = faces.by_person()
    vectors = fc.embed([photo_of(faces, images[0]) for images in people])
    groups = KMeans(30, random_state=0).fit_predict(vectors)
    spreads = [pdist(vectors[groups == group]).mean() for group in range(30)]
    rows = []
    for group in np.argsort(spreads)[:4]:
        members = [people[n] for n in np.flatnonzero(groups == group)]
        some = faces.select(np.concatenate(members))
        named = (open_set_rates(some, "hybrid", count, 10, 60)[2] for count in (3, None))
        rows.append([len(members), look_alike_rate(load("imm"), some, "hybrid", 16, 40), *named])
    return table(["people", "one among IMM's", "3 enrolled", "half enrolled"], rows)


def _peer_rates(faces, enrolled, distances, threshold=None):
    """Right names and strangers named. With no threshold, the one that names 1% of strangers."""
    genuine, impostor = [], []
    for known, theirs, others in open_set_draws(faces, enrolled, *_effort("hybrid", enrolled)):
        found = distances(np.concatenate([theirs, others]), known)
        own, is_right = found[: len(theirs)], faces.labels[theirs][:, None] == faces.labels[known]
        is_first = np.take_along_axis(is_right, own.argmin(axis=1)[:, None], 1)[:, 0]
        genuine += np.where(is_first, own.min(axis=1), np.inf).tolist()
        impostor += found[len(theirs) :].min(axis=1).tolist()
    threshold = threshold or np.quantile(impostor, 0.01, method="lower")
    return np.mean(np.less_equal(genuine, threshold)), np.mean(np.less_equal(impostor, threshold))


def _distances(faces, vector_of, cropped):
    @functools.cache
    def vector(n):
        found = vector_of(faces.paths[n], cropped)
        return np.full(128, np.nan) if found is None else found

    def distances(probes, known):
        found = cdist([*map(vector, probes)], [*map(vector, known)])
        return np.nan_to_num(found, nan=9)  # A photo with no face is far from everybody.

    return distances


def _lbph_distances(faces):
    def distances(probes, known):
        model, found = cv2.face.LBPHFaceRecognizer_create(), np.full((len(probes), len(known)), 1e9)
        model.train(list(faces.images[known]), np.arange(len(known), dtype=np.int32))
        for row, n in zip(found, probes, strict=True):
            nearest, distance = model.predict(faces.images[n])
            row[nearest] = distance
        return found

    return distances


def beside_peers():
    names, columns = ["lfw", "gt", "imm", "orl", "yaleb"], []
    for name in names:
        faces, enrolled = unseen_half(load(name)), 50 if name == "lfw" else None
        dlib, sface = (
            _distances(faces, vector_of, name in ("gt", "orl", "yaleb"))
            for vector_of in (dlib_vector, OpenCVPipeline().central_vector)
        )
        # 1.128 is the distance that OpenCV's tutorial gives.
        peers = (sface, 1.128), (sface, None), (dlib, 0.6), (dlib, None)
        peers += ((_lbph_distances(faces), None),)
        found = [rates(name, method, enrolled)[1:] for method in METHODS]
        found += [_peer_rates(faces, enrolled, *peer) for peer in peers]
        columns.append([f"{100 * right:.0f} / {100 * named:.1f}" for right, named in found])
    systems = [f"facecore, {method}" for method in METHODS]
    systems += ["OpenCV SFace", "OpenCV SFace, tuned"]
    systems += ["face_recognition", "face_recognition, tuned", "OpenCV LBPH, tuned"]
    return Table(["", *map(SETS.get, names)], list(map(list, zip(systems, *columns, strict=True))))
