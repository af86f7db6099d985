"""Any run of upkeep, through two open galleries, agrees with a plain dict."""

import copy
import shutil
import tempfile
from pathlib import Path

import facecore as fc
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

IMAGES = fc.datasets.make_faces(6, 1).images
names, sides, images = st.sampled_from("ABCD"), st.integers(0, 1), st.integers(0, 5)


class Upkeep(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.path, self.backup = self.folder / "g", self.folder / "bak"
        self.open = [fc.Gallery(self.path, cropped=True) for _ in range(2)]
        self.people, self.saved = {}, None

    def teardown(self):
        shutil.rmtree(self.folder)

    @rule(side=sides, name=names, image=images)
    def enrol(self, side, name, image):
        (result,) = self.open[side].enroll_all([(name, IMAGES[image])])
        assert bool(result) == (image not in self.people.setdefault(name, set()))
        self.people[name].add(image)

    @rule(side=sides, name=names)
    def remove(self, side, name):
        if self.people.pop(name, None):
            self.open[side].remove(name)
        else:
            with pytest.raises(KeyError):
                self.open[side].remove(name)

    @rule(side=sides, name=names)
    def remove_photo(self, side, name):
        if name in self.people:
            gallery = self.open[side]
            self.people[name].remove(which(gallery.crops(name)[0]))
            gallery.remove_photo(gallery.photos(name)[0].id)
            self.people = {name: photos for name, photos in self.people.items() if photos}

    @rule(side=sides, old=names, new=names)
    def rename(self, side, old, new):
        if old in self.people:
            self.open[side].rename(old, new, merge=True)
            self.people[new] = self.people.pop(old) | self.people.get(new, set())

    @rule(side=sides)
    def back_up(self, side):
        self.open[side].backup(self.backup, force=True)
        self.saved = copy.deepcopy(self.people)

    @precondition(lambda self: self.saved is not None)
    @rule(put_back=st.sampled_from([fc.Gallery.restore, shutil.copyfile]))
    def restore(self, put_back):
        put_back(self.backup, self.path)
        self.people = copy.deepcopy(self.saved)

    @precondition(lambda self: self.saved is not None)
    @rule(side=sides)
    def merge(self, side):
        self.open[side].merge(self.backup, merge=True)
        for name, photos in self.saved.items():
            self.people.setdefault(name, set()).update(photos)

    @rule(side=sides)
    def reopen(self, side):
        self.open[side].close()
        self.open[side] = fc.Gallery(self.path)

    @invariant()
    def the_first_agrees(self):
        """Only the first, so that the second often acts on a view that is many changes old."""
        gallery = self.open[0]
        assert gallery.counts == {name: len(photos) for name, photos in self.people.items()}
        assert {name: set(map(which, gallery.crops(name))) for name in gallery.names} == self.people
        for image in set().union(*self.people.values()):
            found = {
                name for name, score in gallery.identify(IMAGES[image]).candidates if score > 0.45
            }
            assert found == {name for name, photos in self.people.items() if image in photos}


def which(crop):
    return int(
        abs(IMAGES / IMAGES.max(axis=(1, 2), keepdims=True) * 255 - crop).sum(axis=(1, 2)).argmin()
    )


TestUpkeep = Upkeep.TestCase
TestUpkeep.settings = settings(max_examples=25, stateful_step_count=30)
