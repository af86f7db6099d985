"""Fits SFace's constants to every second person of each set.

It writes python/facecore/networks/sface_mean.npy, the mean of 300 people's unit vectors, and prints
the measurements behind the thresholds in networks/sface.py.
"""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
from facecore._util.threads import map_in_order
from facecore.evaluation.open_set import names_given
from facecore.faces.embedding import output_of
from facecore.faces.face import CROP_LAYOUT, Face, whole_face
from facecore.faces.finder import Finder
from facecore.matching.index import Index
from facecore.matching.methods import Method
from facecore.networks import sface
from facecore.networks.network import unit
from looks import LOOKS, side_lit, some_photos
from PIL import Image, ImageFilter
from strangers import fitting_half, load, open_set_draws, photo_of

PEOPLE = 300
#: Lower floors would do on these sets, and do not on groups of one age, sex and origin.
LEAST_FLOOR = 0.45
SPOILT = ["over-exposed", "grainy", "heavy JPEG", "blurred", "black sunglasses", "masked", "cap"]
SETS = [("lfw", 50), ("lfw", 1000), ("gt", None), ("imm", None), ("orl", None), ("yaleb", None)]
NETWORK, FINDER = sface.SFace(), Finder()


def shaken(image):
    kernel = np.zeros((5, 5))
    kernel[2] = 1
    return image.filter(blur := ImageFilter.Kernel((5, 5), kernel.ravel().tolist())).filter(blur)


def versions(path):
    """One person's face, clean and spoilt in ways that must not make strangers alike."""
    image = Image.open(path)
    plain = [image, side_lit(image)]
    others = [image.convert("L"), shaken(image), *(LOOKS[look](image) for look in SPOILT)]
    faces = [FINDER.central(each) for each in plain + others]
    tight = [Face(face.crop, face.crop, layout=CROP_LAYOUT) for face in faces[:2] if face]
    return [unit(output_of(NETWORK, face, True)) for face in faces + tight if face]


def fit_mean():
    found = map_in_order(versions, some_photos(fitting_half(load("lfw")), PEOPLE))
    mean = np.mean(list(itertools.chain.from_iterable(found)), axis=0, dtype=np.float32)
    np.save(Path(sface.__file__).with_name("sface_mean.npy"), mean)
    print(f"the mean has length {np.linalg.norm(mean):.3f}")


def draws_of(name, enrolled):
    """For each draw: both cues' scores, and each probe's own column or -1."""
    faces, empty = fitting_half(load(name)), Index.empty(Method("hybrid", NETWORK))
    found = [photo_of(faces, n) for n in range(len(faces))]
    seen = empty.observe(found if faces.detected else list(map(whole_face, found)), FINDER, True)
    for known, *probes in open_set_draws(
        faces, enrolled, *((2, 1000) if enrolled == 1000 else (20, 200))
    ):
        templates = empty.templates_of(tuple(cue[known] for cue in seen))
        index, probes = empty.added(faces.labels[known].tolist(), templates), np.concatenate(probes)
        truth = np.array([index.columns.get(label, -1) for label in faces.labels[probes].tolist()])
        yield *index.cue_scores(tuple(cue[probes] for cue in seen), "quick", 5), truth


def rates(draws, rule, weight, neutral):
    """Percent named rightly, and percent of strangers named."""
    given, truth = [], np.concatenate([truth for *_, truth in draws])
    for cosines, elastic, _ in draws:
        scores = cosines + weight * np.maximum(elastic - neutral, 0)
        given.append(names_given(rule, 0.01, scores, np.ones(scores.shape[1], int)))
    given = np.concatenate(given)
    return 100 * np.mean((given == truth)[truth >= 0]), 100 * np.mean(given[truth < 0] >= 0)


def measure_strangers(draws):
    cosines = np.concatenate([scores[truth < 0] for scores, _, truth in draws])
    best, tenth = np.quantile(cosines.max(axis=1), [0.99, 0.999])
    print(f"strangers' spread {cosines.std():.3f}; unrelated {np.quantile(cosines, 0.9):.3f}")
    print(f"rivals' level among 50 {np.sort(cosines)[:, -5:-1].mean():.3f}")
    print(f"1% of strangers reach {best:.3f}, and a tenth as many {tenth - best:.3f} more")


def search_rule(sets):
    """The best settings under which at most 0.5% of any set's strangers get a name."""
    rule, rows = Method("hybrid", NETWORK).rule, []
    grid = [LEAST_FLOOR, 0.47, 0.49], [0.15, 0.2], [0, 1, 1.5, 2], [0.18, 0.2, 0.22]
    for floor, level, *joining in itertools.product(*grid):
        tried = replace(rule, floor=floor, rival_level=level)
        named, strangers = np.transpose([rates(draws, tried, *joining) for draws in sets.values()])
        rows.append(
            (strangers.max() <= 0.5, named.mean(), (floor, level, *joining), named, strangers)
        )
    ours = rule.floor, rule.rival_level, *NETWORK.joining[:2]
    rows.sort(key=lambda row: row[:2], reverse=True)
    print("floor, rival level, elastic weight and neutral: named; strangers, on", *sets)
    for _, _, settings, named, strangers in rows[:5] + [row for row in rows if row[2] == ours]:
        print(settings, "in use" * (settings == ours), named.round(1), strangers.round(2))


if __name__ == "__main__":
    fit_mean()
    sets = {f"{name} {count or 'half'}": list(draws_of(name, count)) for name, count in SETS}
    measure_strangers(sets["lfw 50"])
    search_rule(sets)
