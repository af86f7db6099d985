"""The tables of how well a library groups faces, and of which names the faces object to."""

import tempfile
from collections import Counter

import facecore as fc
import numpy as np
import strangers
from facecore._util.threads import map_in_order
from facecore.faces.quality import is_weak
from facecore.images.people import Inferred
from facecore.library.reading import vector_of
from facecore.library.store import FACE, Photo
from facecore.reports.tables import Table
from open_set import SETS, table
from strangers import photo_of


def add(library, records, start=0, folder="", stamp=(0, 0)):
    """Store faces as a scan does, each in a photo of its own."""

    def write(store):
        for number, record in enumerate(records, start):
            photo = Photo(f"{folder}/{number // 500}/{number}.jpg", *stamp, "", 1, 1, 1)
            store.add_face(store.put_photo(photo), record.tobytes(), bytes(2500))
        store.mark_contents()

    library._file.write(write)


def bcubed(truth, groups):
    both = Counter(zip(truth, groups, strict=True))
    sizes = Counter(groups), Counter(truth)
    pairs = list(zip(groups, truth, strict=True))
    return [np.mean([both[p[::-1]] / sizes[n][p[n]] for p in pairs]) for n in (0, 1)]


def grouping():
    """Each photo's central face, added in a random order."""
    rows = []
    for name in "lfw", "gt", "orl", "yaleb":
        faces = fc.datasets.load(name, detect=True, colour=True)
        order, row = np.random.default_rng(0).permutation(len(faces)), [SETS[name], len(faces)]

        def record(number):
            face = photo_of(faces, number)
            return vector_of(face), (0, 0, 1, 1), is_weak(face)

        records = np.array(list(map_in_order(record, order)), FACE)
        for parts in 1, 10:
            with tempfile.TemporaryDirectory() as folder:
                library = fc.Library(f"{folder}/l")
                for part in np.array_split(records, parts):
                    add(library, part, len(library))
                    library._regroup()
                row += bcubed(faces.labels[order].tolist(), library._now().group_ids.tolist())
        rows.append([*row, float(records["is_weak"].mean())])
    return table(
        [
            "set",
            "faces",
            "precision",
            "recall",
            "precision in ten scans",
            "recall in ten scans",
            "weak faces",
        ],
        rows,
    )


def objections():
    """What enrolling each whole set from its folders skips."""
    rows, notes = [], []
    for name in "gt", "yaleb", "lfw":
        faces = strangers.load(name)
        with tempfile.TemporaryDirectory() as folder:
            gallery = fc.Gallery(f"{folder}/g", method="hybrid", cropped=not faces.detected)
            pairs = [
                Inferred(str(label), photo_of(faces, n)) for n, label in enumerate(faces.labels)
            ]
            results = gallery.enroll_all(pairs)
        hidden = sum(result.skipped == "eyes hidden" for result in results)
        others = Counter(
            (r.name, r.skipped) for r in results if r.is_failure and r.skipped != "eyes hidden"
        )
        rows.append([SETS[name], len(faces), hidden, sum(others.values())])
        notes += [f"{who}, {count}: {why}." for (who, why), count in others.items()]
    return Table(
        ["set", "photos", "eyes hidden", "skipped for their name"], rows, notes=[" ".join(notes)]
    )
