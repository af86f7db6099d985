"""Regrouping after a scan, on vectors whose cosines are known."""

import facecore as fc
import numpy as np
import pytest
from facecore.library.store import FACE, Photo

ADA, BOB, CY, DARK = np.eye(128)[:4]


def scan(library, *vectors):
    """Adds each face in a photo of its own."""

    def write(store):
        for vector in vectors:
            record = np.array((vector / np.linalg.norm(vector), (0, 0, 1, 1), 0), FACE)
            store.add_face(store.put_photo(Photo("/", 0, 0, "", 1, 1, 1)), record.tobytes(), b"")
        store.mark_contents()

    library._file.write(write)
    library._regroup()
    return sorted(sorted(face.id for face in group.faces) for group in library.groups())


@pytest.fixture
def library(tmp_path):
    """Two people have joined through their dark photos, and a third has not."""
    with fc.Library(tmp_path / "l") as made:
        assert scan(made, ADA + DARK, BOB + DARK, CY) == [[1, 2], [3]]
        yield made


LATER = [ADA + DARK / 2] * 3 + [BOB + DARK / 2] * 3


def test_more_photos_undo_an_early_mistake(library):
    mixed, cy = library.groups()
    assert scan(library, *LATER) == [[1, 4, 5, 6], [2, 7, 8, 9], [3]]
    assert cy in library.groups()
    with pytest.raises(KeyError, match="may have changed"):
        library.name(mixed.id, "Ada")


def test_a_group_that_comes_back_as_it_was_keeps_its_id(tmp_path):
    scan(library := fc.Library(tmp_path / "l"), ADA, ADA, BOB)
    ada = library.groups()[0]
    assert scan(library, ADA + 1.5 * BOB) == [[1, 2], [3, 4]]
    assert ada in library.groups()


@pytest.mark.parametrize("is_named", [False, True])
def test_what_the_user_has_joined_or_named_stays_whole(is_named, library):
    mixed, cy = library.groups()
    if is_named:
        library.name(mixed.id, "Ada")
    else:
        library.join(mixed.id, cy.id)
    for _ in range(2):
        groups = scan(library, *LATER, ADA + BOB + CY + 2 * DARK)
        assert set(groups[0]) >= ({1, 2} if is_named else {1, 2, 3})
