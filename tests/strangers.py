"""How a gallery treats strangers, for the tests and for the results page."""

import tempfile

import facecore as fc
import numpy as np


def open_set_rates(faces, enrolled, draws):
    """False accepts and right names, with one image of some people (by default half) enrolled."""
    random, people = np.random.default_rng(0), np.unique(faces.labels)
    false, true = [], []
    for _ in range(draws):
        chosen = random.choice(people, enrolled or len(people) // 2, replace=False)
        allowed = faces.meta.get("reference", True)
        images = [
            random.choice(np.flatnonzero((faces.labels == name) & allowed)) for name in chosen
        ]
        with (
            tempfile.TemporaryDirectory() as folder,
            fc.Gallery(f"{folder}/g", cropped=True) as gallery,
        ):
            gallery.enroll_all([(faces.labels[n], faces.images[n]) for n in images], compare=False)
            for n in np.setdiff1d(random.permutation(len(faces))[:400], images):
                name = gallery.identify(faces.images[n]).name
                if faces.labels[n] in chosen:
                    true.append(name == faces.labels[n])
                else:
                    false.append(name is not None)
    return np.mean(false), np.mean(true)
