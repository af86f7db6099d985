"""The tables of who gets a name in video."""

import itertools
import tempfile

import clips
import cv2
import facecore as fc
import numpy as np
from open_set import METHODS, table
from strangers import load, open_set_draws, photo_of, unseen_half


def _clip(random, photos, length):
    """Two enrolled people and two strangers, who return in short clips and cross in long ones."""
    people = [*random.choice(10, 2, replace=False), *(10 + random.choice(10, 2, replace=False))]
    walks, firsts = [], (0, 50) if length < 30 else (0,)
    for place, person in enumerate(random.permutation(people)):
        head = clips.head(photos[person, random.choice([1, 4, 5])], random.integers(120, 170))
        side, y = place % 2, 20 + 230 * (place // 2) + random.integers(20)
        start, end = 10 + 450 * side, 460 - 450 * side if length > 30 else 40 + 390 * side
        walks += [clips.walk(head, n, n + length - 1, (start, y), (end, y)) for n in firsts]
    frames = list(clips.compose(walks, firsts[-1] + length, random.integers(1000)))
    return frames, [str(person) for person in people[:2]], firsts


def video():
    photos, rows = np.array(fc.datasets.load("imm").paths).reshape(20, 6), []
    with tempfile.TemporaryDirectory() as folder:
        galleries = [fc.Gallery(f"{folder}/{m}", method=m, bgr=True) for m in METHODS]
        for gallery in galleries:
            gallery.enroll_all((str(n), photos[n, 0]) for n in range(10))
        for length, count in (10, 25), (1000, 8):
            random, totals = np.random.default_rng(0), np.zeros((2, 3))
            for frames, present, firsts in (_clip(random, photos, length) for _ in range(count)):
                for total, gallery in zip(totals, galleries, strict=True):
                    names = [each.name for each in gallery.watch(frames)]
                    right = sum(min(names.count(name), len(firsts)) for name in present)
                    wrong = sum(name not in (None, *present) for name in names)
                    total += np.array([right, wrong, len(names) / 2]) / (2 * len(firsts) * count)
            for method, (right, wrong, sightings) in zip(METHODS, totals, strict=True):
                rows.append([length, method, right, wrong, f"{sightings:.2f}"])
    return table(["frames", "method", "named", "strangers", "sightings per appearance"], rows)


def _most_alike(name, count):
    """The paths of the pairs of people whom the network finds most alike: two of each one."""
    faces = load(name)
    people = faces.by_person()
    vectors = fc.embed([photo_of(faces, images[1]) for images in people])
    order = np.argsort(-np.triu(vectors @ vectors.T, 1), axis=None)[:count]
    paths = np.array(faces.paths)
    return [
        paths[[people[a][:2], people[b][:2]]]
        for a, b in zip(*divmod(order, len(people)), strict=True)
    ]


def _framed(path):
    image = cv2.imread(str(path))
    return cv2.copyMakeBorder(
        image, *[64 * (len(image) < 200)] * 4, cv2.BORDER_CONSTANT, value=(99,) * 3
    )


def changes():
    """An enrolled person gives way, in the same place, to the stranger who is most like them."""
    rows = []
    for name, steps in ("imm", 0), ("imm", 10), ("gt", 0), ("gt", 10):
        counts = np.zeros(3, int)
        for (enrolled, known), (_, other) in _most_alike(name, 25):
            before, after = _framed(known), _framed(other)
            blends = [cv2.addWeighted(before, 1 - s, after, s, 0) for s in np.linspace(0, 1, steps)]
            with tempfile.TemporaryDirectory() as folder:
                gallery = fc.Gallery(f"{folder}/g", bgr=True)
                gallery.enroll_all([("known", _framed(enrolled))])
                named = list(filter(None, gallery.watch([before] * 60 + blends + [after] * 30)))
                is_passed = any(each.start < 2 and 30 * each.end > 60 + steps for each in named)
                counts += (
                    any(each.start < 2 for each in named),
                    is_passed,
                    bool(gallery.identify(after)),
                )
        rows.append([name.upper(), "dissolve" if steps else "cut", *counts.tolist()])
    return table(
        ["25 pairs of", "change", "named", "name passed on", "stranger named in a photo"], rows
    )


def _namings(gallery, path, seconds, fps):
    """When each name was given. Eight frames of a swaying head go back and forth."""
    walk = clips.walk(clips.head(path, 200), 0, 7, (200, 100), (210, 105))
    frames = list(clips.compose([walk], 8))
    frames = itertools.islice(itertools.cycle(frames + frames[::-1]), fps * seconds)
    events = gallery.events(frames, fps=fps, min_size=70)
    return [(e.sighting.name, e.seconds) for e in events if e.kind == "named"]


def arrivals():
    """LFW's people, with 50 enrolled from another photo, over ten draws."""
    faces, rows = unseen_half(load("lfw")), []
    for seconds, fps, count in (1, 15, 50), (60, 5, 10):
        stills, times, strangers = [], [], []
        for known, theirs, others in open_set_draws(faces, 50, 10, count):
            with tempfile.TemporaryDirectory() as folder:
                gallery = fc.Gallery(f"{folder}/g", bgr=True)
                pairs = [(faces.labels[n], photo_of(faces, n)) for n in known]
                gallery.enroll_all(pairs, compare=False)
                for n in theirs:
                    right, found = faces.labels[n], _namings(gallery, faces.paths[n], seconds, fps)
                    stills.append(gallery.identify(photo_of(faces, n)).name == right)
                    times.append(min((at for name, at in found if name == right), default=np.inf))
                strangers += [bool(_namings(gallery, faces.paths[n], seconds, fps)) for n in others]
        shares = stills, np.less_equal(times, 0.5), np.isfinite(times), strangers
        rows.append([seconds, len(times), *map(np.mean, shares)])
    columns = "seconds", "stays of each kind", "named in the photo", "in half a second", "at all"
    return table([*columns, "strangers"], rows)
