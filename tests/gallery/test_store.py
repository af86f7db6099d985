"""The file: it is private, it forgets, it opens in every format, and damage is noticed."""

import contextlib
import json
import os
import shutil
import sqlite3
import tempfile
import warnings
import zlib
from pathlib import Path
from types import SimpleNamespace

import facecore as fc
import pytest
from facecore import _native
from facecore.storage import transactions
from hypothesis import given
from hypothesis import strategies as st
from marks import FIXTURES, posix

COUNTS = {"Ada": 2, "Zoë": 1, "李": 1}


def test_a_gallery_of_every_format_opens_whole(path, probes):
    before = path.read_bytes()
    with fc.Gallery(path) as gallery:
        assert gallery.counts == COUNTS
        assert (gallery.method, gallery.cropped, gallery.false_accept_rate) == (
            "elastic",
            True,
            0.02,
        )
        assert [gallery.identify(image).name for image in probes] == list(COUNTS)
        assert gallery.identify(gallery.crops("Zoë")[0]).score > 0.5
        assert gallery.contact_sheet("Ada").width == 318
    assert path.read_bytes() == before


@pytest.mark.parametrize(("version", "network"), [("v2", "dlib"), ("v3", "sface")])
def test_a_hybrid_gallery_answers_as_it_did(version, network, probes, data_path):
    data_path("models")
    then = json.loads((FIXTURES / "hybrid-scores.json").read_text())[f"{version}-hybrid.gallery"]
    with fc.Gallery(FIXTURES / f"{version}-hybrid.gallery", network=network) as gallery:
        assert (gallery.method, gallery.network, gallery.counts) == ("hybrid", network, COUNTS)
        best = [gallery.identify(image).candidates[0] for image in probes]
    assert [each.name for each in best] == list(COUNTS)
    assert [each.score for each in best] == pytest.approx(then, abs=0.02)


@posix
def test_a_read_only_place_serves(path, python):
    program = """
import os, sys, facecore as fc
fc.Gallery, os.chdir("/"), fc.datasets.make_faces
if os.getuid() == 0:
    fc.Gallery(sys.argv[1]).identify(fc.datasets.make_faces(1, 1).images[0])
    os.setuid(65534)
gallery = fc.Gallery(sys.argv[1])
print(gallery.identify(gallery.crops("Ada")[0]).name)
try:
    gallery.remove("Ada")
except OSError as error:
    print("readonly" in str(error))
"""
    with tempfile.TemporaryDirectory() as folder:
        Path(copy := shutil.copy(path, folder)).chmod(0o444)
        Path(folder).chmod(0o555)
        assert python(program, copy) == "Ada\nTrue\n"


def test_format_one_is_migrated_at_its_first_write(probes, faces, tmp_path):
    path = Path(shutil.copyfile(FIXTURES / "v1.gallery", tmp_path / "g"))
    with fc.Gallery(path) as reader, fc.Gallery(path) as writer:
        before = [reader.identify(image) for image in probes], reader.photos("Ada")
        assert [(record.id, record.source, record.enrolled) for record in before[1]] == [
            (1, None, None),
            (2, None, None),
        ]
        with pytest.raises(KeyError):
            writer.remove("nobody")
        assert path.read_bytes()[63] == 1
        writer.set_false_accept_rate(0.02)
        assert path.read_bytes()[63] == 3
        assert ([reader.identify(image) for image in probes], reader.photos("Ada")) == before


@pytest.mark.parametrize(("offset", "decades"), [(-1.0, 0), (3.4, 2)])
def test_an_old_calibration_never_loosens_and_warns_until_redone(offset, decades, tmp_path):
    path = Path(shutil.copyfile(FIXTURES / "v1.gallery", tmp_path / "g"))
    text = json.dumps({"cropped": True, "false_accept_rate": 0.02, "offset": offset}).encode()
    run_sql(path, f"UPDATE settings SET json = x'{text.hex()}', checksum = {zlib.crc32(text)}")
    for _ in range(2):
        with pytest.warns(UserWarning, match="calibrate it again"):
            gallery = fc.Gallery(path)
        assert gallery.false_accept_rate == 0.02
        assert gallery._session.roster().settings.offset == pytest.approx(0.045 * decades)
        gallery.rename("Ada", "Ada")
    others = fc.datasets.make_faces(30, 1, seed=5)
    gallery.calibrate(zip(others.labels, others.images, strict=True))
    with warnings.catch_warnings(action="error"):
        fc.Gallery(path)


def test_a_windows_network_path_has_no_host_in_its_uri(monkeypatch):
    monkeypatch.setattr(
        transactions, "os", SimpleNamespace(name="nt", fspath=str, fsencode=str.encode)
    )
    assert transactions.file_uri(r"\\server\share\a b") == "file:////server/share/a%20b"
    assert transactions.file_uri(r"C:\a#b") == "file:///C%3A/a%23b"


@posix
def test_a_new_gallery_is_one_private_file(faces, tmp_path):
    with fc.Gallery(tmp_path / "g", cropped=True) as gallery:
        gallery.enroll("Ada", faces.images[0])
        assert [(file.name, file.stat().st_mode & 0o777) for file in tmp_path.iterdir()] == [
            ("g", 0o600)
        ]


def test_remove_erases_every_byte_of_a_person(random, tmp_path):
    names = [f"Somebody Number {n:03}" for n in range(200)]
    with fc.Gallery(tmp_path / "g", cropped=True) as gallery:
        gallery.enroll_all([(name, random.random((96, 80))) for name in names], compare=False)
        crops = {name: gallery.crops(name) for name in names}
        for name in random.permutation(names)[:150]:
            gallery.remove(name)
        data = gallery.path.read_bytes()
        for name, crop in crops.items():
            parts = name.encode(), _native.templates(crop)[0, :80].tobytes(), crop[0, 50].tobytes()
            assert [part in data for part in parts] == [name in gallery] * 3


def run_sql(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(b""), "not a facecore gallery"),
        (lambda path: path.write_text("a shopping list " * 99), "not a facecore gallery"),
        (lambda path: run_sql(path, "PRAGMA application_id = 5"), "not a facecore gallery"),
        (lambda path: run_sql(path, "PRAGMA user_version = 4"), "newer facecore"),
        (lambda path: os.truncate(path, 30_000), "damaged"),
        (lambda path: os.truncate(path, path.stat().st_size - 1), "damaged"),
        (lambda path: run_sql(path, "DELETE FROM faces WHERE id = 2"), "3 of its 4 faces"),
        (lambda path: run_sql(path, "UPDATE faces SET crop = x'00'"), "checksum"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_left_untouched(spoil, cause, path):
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=f"old.*{cause}"):
        fc.Gallery(path, cropped=True)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
@given(st.one_of(st.integers(0, 120), st.integers(0, 120_000)), st.integers(0, 7))
def test_a_flipped_bit_is_refused_or_harmless(version, tmp_path_factory, at, bit):
    whole, path = FIXTURES / f"{version}.gallery", tmp_path_factory.mktemp("flip") / "hurt"
    data = bytearray(whole.read_bytes())
    data[at % len(data)] ^= 1 << bit
    path.write_bytes(data)

    def contents(path):
        with fc.Gallery(path) as gallery:
            sheets = {name: gallery.contact_sheet(name).tobytes() for name in gallery.names}
            return gallery.cropped, gallery.counts, sheets

    try:
        is_sound = contents(path) == contents(whole)
    except (ValueError, OSError) as error:
        is_sound = "hurt" in str(error)
    assert is_sound
    assert path.read_bytes() == data
