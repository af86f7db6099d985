"""The sets that strangers are measured on, and which of their people constants were fitted to."""

import functools
import tempfile
import warnings

import facecore as fc
import numpy as np
from facecore.faces.face import from_wide

DETECTED = ("yale", "imm", "gt")


@functools.cache
def load(name):
    return fc.datasets.load(name, detect=name in DETECTED, colour=True)


def fitting_half(faces):
    return faces.select(np.sort(np.concatenate(faces.by_person()[0::2])))


def unseen_half(faces):
    return faces.select(np.sort(np.concatenate(faces.by_person()[1::2])))


def photo_of(faces, index):
    """A crop, or the face as the detector found it, so that it is not found again each time."""
    if not faces.detected:
        return faces.images[index]
    return from_wide(faces.portraits[index], faces.images[index])


def open_set_draws(faces, enrolled=None, draws=10, probes=200):
    """Each draw's photos: one of each enrolled person, others of theirs, and strangers'.

    Half the people are enrolled unless ``enrolled`` says how many. There are up to ``probes`` of
    each of the other two kinds.
    """
    random, people = np.random.default_rng(0), faces.by_person()
    is_allowed = faces.meta.get("reference", np.ones(len(faces), bool))
    for _ in range(draws):
        # Those with a photo to spare come first, since many of LFW's people have only one.
        order = sorted(random.permutation(len(people)), key=lambda n: len(people[n]) == 1)
        chosen = [people[n] for n in order[: enrolled or len(people) // 2]]
        known = [random.choice(images[is_allowed[images]]) for images in chosen]
        theirs = np.concatenate(chosen)
        groups = np.setdiff1d(theirs, known), np.setdiff1d(np.arange(len(faces)), theirs)
        yield known, *(random.permutation(group)[:probes] for group in groups)


def open_set_rates(faces, method, enrolled=None, draws=10, probes=200, calibrate_on=None):
    """A real gallery's rank-1, right names and strangers named, over ``open_set_draws``."""
    first, right, named = [], [], []
    for draw, (known, theirs, others) in enumerate(open_set_draws(faces, enrolled, draws, probes)):
        with tempfile.TemporaryDirectory() as folder:
            gallery = fc.Gallery(f"{folder}/g", method=method, cropped=not faces.detected)
            gallery.enroll_all(
                [(faces.labels[n], photo_of(faces, n)) for n in known], compare=False
            )
            if calibrate_on:
                some = np.random.default_rng(draw).permutation(len(calibrate_on))[:1000]
                visitors = [(calibrate_on.labels[n], photo_of(calibrate_on, n)) for n in some]
                with warnings.catch_warnings(action="ignore"):  # Of those who get a name.
                    gallery.calibrate(visitors)
            for n in theirs:
                match = gallery.identify(photo_of(faces, n))
                first.append(bool(match.candidates) and match.candidates[0].name == faces.labels[n])
                right.append(match.name == faces.labels[n])
            named += [bool(gallery.identify(photo_of(faces, n))) for n in others]
    return np.mean(first), np.mean(right), np.mean(named)


def look_alike_rate(others, odd, method, draws=8, probes=25):
    """How often the rest of ``odd`` get the name of its one person among ``others``' people."""
    random, named = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        gallery = fc.Gallery(f"{folder}/g", method=method, cropped=True)
        firsts = [images[0] for images in others.by_person()[:20]]
        gallery.enroll_all([(f"other {n}", photo_of(others, n)) for n in firsts], compare=False)
        for one in random.choice(len(odd), draws, replace=False):
            tried = random.permutation(np.flatnonzero(odd.labels != odd.labels[one]))[:probes]
            if not gallery.enroll_all([("odd", photo_of(odd, one))], compare=False)[0]:
                named += [False] * len(tried)  # Its eyes are hidden.
                continue
            named += [gallery.identify(photo_of(odd, n)).name == "odd" for n in tried]
            gallery.remove("odd")
    return np.mean(named)
