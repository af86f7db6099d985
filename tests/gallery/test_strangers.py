"""Real strangers get no name, and real people get theirs. `make results` has the full figures."""

import facecore as fc
import numpy as np
import pytest
from facecore.faces.finder import Finder
from facecore.networks.sface import SFace
from looks import LOOKS, with_look
from PIL import Image
from strangers import look_alike_rate, open_set_rates, photo_of, unseen_half

#: The least share that must be named rightly, in small galleries as in large.
NAMED = {
    "elastic": {"yaleb": 0.89, "orl": 0.75, "yale100": 0.8, "yale": 0.8, "imm": 0.62, "gt": 0.53},
    "hybrid": {"yaleb": 0.95, "orl": 0.95, "imm": 0.97, "gt": 0.95},
}


@pytest.mark.parametrize("enrolled", [1, 3, None])
@pytest.mark.parametrize("data", NAMED["elastic"])
def test_elastic_galleries_name_the_enrolled_and_not_strangers(data, enrolled, real):
    draws, probes = (40, 30) if enrolled else (20, 80)
    _, right, named = open_set_rates(real(data, True), "elastic", enrolled, draws, probes)
    assert named <= 0.02
    assert right >= NAMED["elastic"][data]


@pytest.mark.parametrize("data", NAMED["hybrid"])
def test_hybrid_galleries_do_so_too(data, real):
    first, right, named = open_set_rates(unseen_half(real(data, True)), "hybrid", None, 10, 40)
    assert first >= 0.99
    assert right >= NAMED["hybrid"][data]
    assert named <= 0.02


@pytest.fixture(scope="module")
def snapshots(data_path):
    """One photo each of 40 of LFW's people whom no constant was fitted to."""
    people = sorted(path for path in data_path("lfw").iterdir() if path.is_dir())
    return [min(folder.iterdir()) for folder in people[1::2][::50][:40]]


@pytest.mark.parametrize("method", ["elastic", "hybrid"])
@pytest.mark.parametrize("look", LOOKS)
def test_a_shared_look_does_not_make_a_name(look, method, snapshots, real):
    odd = with_look(look, snapshots)
    assert (
        look_alike_rate(real("imm", True), odd, method, 6, 25 if method == "elastic" else 12)
        <= 0.05
    )


@pytest.mark.parametrize("odd", ["orl", "yaleb", "gt", "yale"])
def test_nor_does_a_shared_studio(odd, real):
    assert look_alike_rate(real("imm", True), unseen_half(real(odd, True)), "elastic") <= 0.05


def test_dark_glasses_are_declined_and_other_looks_are_not(snapshots, tmp_path):
    with fc.Gallery(tmp_path / "g", method="elastic") as gallery:

        def declined(look):
            photos = [(path.stem, LOOKS[look](Image.open(path))) for path in snapshots]
            faces = [(name, Finder().central(photo)) for name, photo in photos]
            return np.mean([r.skipped == "eyes hidden" for r in gallery.enroll_all(faces)])

        assert declined("shiny sunglasses") >= 0.65
        assert declined("black sunglasses") >= 0.85  # The drawn lenses are small for some faces.
        assert max(map(declined, ["side light", "beard", "cap", "blurred"])) <= 0.1


def test_many_photos_of_one_person_draw_no_more_strangers(real, tmp_path):
    yaleb = real("yaleb")
    own, moved = (
        yaleb.images[yaleb.labels == "yaleB02"],
        [(0, 0), (4, 0), (0, 4), (8, 4), (4, 8), (8, 8)],
    )
    with fc.Gallery(tmp_path / "g", cropped=True) as gallery:
        gallery.enroll_all(
            [("Ada", image[y:, x:]) for image in own for y, x in moved], compare=False
        )
        others = yaleb.images[yaleb.labels != "yaleB02"][::4]
        assert np.mean([bool(gallery.identify(image)) for image in others]) <= 0.01


def test_two_pairs_of_sunglasses_are_not_one_person(snapshots):
    first, second = (LOOKS["black sunglasses"](Image.open(path)) for path in snapshots[:2])
    found = fc.same_person(first, second, false_accept_rate=0.5)
    assert (bool(found), found.problem) == (False, "eyes hidden")


def test_only_a_close_call_gets_a_second_look_and_all_agree_on_it(real, tmp_path, monkeypatch):
    imm, runs, run = real("imm", True), [], SFace.run
    probe, rule = photo_of(imm, 3), SFace.thresholds
    with fc.Gallery(tmp_path / "g") as gallery:
        gallery.enroll("Ada", photo_of(imm, 0))
        monkeypatch.setattr(SFace, "run", lambda *a: runs.append(len(a[1])) or run(*a))
        score = gallery.identify(probe).score
        assert runs == [1]
        gallery._session.write(
            lambda store, _: store.configure(offset=score - rule.floor - rule.few)
        )
        match = gallery.identify(probe)
        assert (match.score != score, runs) == (True, [1, 1, 2])
        assert bool(gallery.verify("Ada", probe)) == bool(match)
        assert gallery.explain("Ada", probe).score == pytest.approx(match.score)
        assert gallery.enroll_all([("Bob", probe)])[0].resembles == match.name
