"""Records, renaming, merging, backups and checks."""

import contextlib
import os
import shutil
import sqlite3
from datetime import UTC, datetime

import facecore as fc
import numpy as np
import pytest
from facecore.gallery.store import Store
from marks import posix


@pytest.fixture
def gallery(folder, tmp_path):
    with fc.Gallery(tmp_path / "g", cropped=True) as people:
        people.enroll_all([folder / f"person00{n}" for n in range(3)])
        yield people


def test_each_photo_has_a_record_and_can_be_erased(gallery, folder):
    records, crops = gallery.photos("person001"), gallery.crops("person001")
    assert [record.source for record in records] == [
        str(folder / f"person001/{n}.png") for n in range(4)
    ]
    assert all(
        abs((datetime.now(UTC) - record.enrolled).total_seconds()) < 600 for record in records
    )
    assert gallery.contact_sheet("person001").size == (630, 200)
    gallery.remove_photo(records[1].id)
    assert gallery.photos("person001") == [records[0], *records[2:]]
    data = gallery.path.read_bytes()
    assert [crop[50].tobytes() in data for crop in crops] == [True, False, True, True]
    assert b"person001/1.png" not in data
    with pytest.raises(KeyError, match="no photo"):
        gallery.remove_photo(records[0].id, records[1].id)
    assert gallery.counts["person001"] == 3


def test_a_rename_keeps_records_and_erases_the_old_name(faces, tmp_path):
    with fc.Gallery(tmp_path / "g", cropped=True) as gallery:
        gallery.enroll_all(
            [("Ada Byron", faces.images[0]), ("Bob", faces.images[4]), ("Bob", faces.images[0])]
        )
        (before,) = gallery.photos("Ada Byron")
        gallery.rename("Ada Byron", "Ada L.")
        assert [(r.id, r.enrolled) for r in gallery.photos("Ada L.")] == [
            (before.id, before.enrolled)
        ]
        assert b"Byron" not in gallery.path.read_bytes()
        with pytest.raises(ValueError, match="ask to merge"):
            gallery.rename("Bob", "Ada L.")
        gallery.rename("Bob", "Ada L.", merge=True)
        assert gallery.counts == {"Ada L.": 2}
        assert gallery.identify(faces.images[5]).name == "Ada L."


def test_a_change_does_not_reload_the_rest(gallery, monkeypatch):
    other, read, select = fc.Gallery(gallery.path), [], Store._select
    gallery.rename("person000", "Ada")
    gallery.remove("person002")
    monkeypatch.setattr(
        Store, "_select", lambda *a: (read.append(row[0].name) or row for row in select(*a))
    )
    assert (other.names, read) == (["Ada", "person001"], ["Ada"] * 4)


def test_merging_refuses_clashes_and_other_kinds(gallery, faces, tmp_path):
    with fc.Gallery(tmp_path / "annex", cropped=True) as annex:
        annex.enroll_all(
            [
                ("Di", faces.images[12]),
                ("person000", faces.images[0]),
                ("person000", faces.images[0, 2:]),
            ]
        )
        with pytest.raises(ValueError, match="such as 'person000'"):
            gallery.merge(annex.path)
        assert "Di" not in gallery
        assert gallery.merge(annex, merge=True) == 2
        assert gallery.photos("Di")[0].enrolled == annex.photos("Di")[0].enrolled
    assert gallery.identify(faces.images[13]).name == "Di"
    for options, cause in (
        ({"method": "hybrid", "cropped": True}, "method"),
        ({"method": "elastic"}, "cropped"),
    ):
        with pytest.raises(ValueError, match=f"has {cause}="):
            gallery.merge(fc.Gallery(tmp_path / cause, **options))
    with pytest.raises(ValueError, match="same file"):
        gallery.merge(gallery.path, merge=True)


def test_a_backup_replaces_only_a_gallery_and_restores_a_damaged_one(gallery, folder, tmp_path):
    with pytest.raises(FileExistsError, match="left alone"):
        gallery.backup(folder / "person000/0.png")
    for _ in range(2):
        gallery.backup(tmp_path / "bak")
    assert (tmp_path / "bak").stat().st_mode & 0o777 == 0o600
    counts, whole = gallery.counts, gallery.path.read_bytes()
    gallery.path.write_bytes(whole[:20_000])
    with pytest.raises(ValueError, match="g is a damaged"):
        fc.Gallery.restore(gallery.path, tmp_path / "bak")
    fc.Gallery.restore(tmp_path / "bak", gallery.path)
    assert gallery.counts == counts


@pytest.mark.parametrize("put_back", [shutil.copy, shutil.move, fc.Gallery.restore])
def test_a_restored_file_is_noticed_before_every_answer_and_write(
    put_back, gallery, faces, tmp_path
):
    shutil.copy(gallery.path, tmp_path / "bak")
    gallery.enroll("Bob", faces.images[12])
    assert "Bob" in gallery
    put_back(tmp_path / "bak", gallery.path)
    fc.Gallery(gallery.path).enroll("Cy", faces.images[16])  # Under the id that was Bob's.
    with pytest.raises(KeyError):
        gallery.remove("Bob")
    assert [gallery.identify(faces.images[n]).name for n in (13, 17)] == [None, "Cy"]


def test_a_deleted_or_closed_gallery_answers_nothing(gallery, faces):
    gallery.path.unlink()
    for call in lambda: gallery.identify(faces.images[0]), lambda: gallery.remove("person000"):
        with pytest.raises(OSError, match="moved or deleted"):
            call()
    gallery.close()
    with pytest.raises(ValueError, match="closed"):
        len(gallery)


def test_check_finds_two_names_for_a_face_and_a_misfiled_photo(gallery, faces):
    assert gallery.check() == []
    gallery.enroll_all([("again", faces.images[1, 1:]), ("person001", np.flipud(faces.images[-1]))])
    same, odd = gallery.check()
    assert (same.kind, {same.name, same.other}) == ("same face", {"again", "person000"})
    assert (odd.kind, odd.name, odd.photo) == (
        "odd photo",
        "person001",
        gallery.photos("person001")[-1].id,
    )


def test_of_two_photos_that_differ_the_later_is_the_odd_one(real, tmp_path):
    with fc.Gallery(tmp_path / "g", cropped=True) as gallery:
        gallery.enroll_all([("Ada", real("orl").images[0]), ("Ada", real("yaleb").images[0])])
        assert [(each.kind, each.photo) for each in gallery.check()] == [("odd photo", 2)]


def test_a_damaged_backup_is_not_restored(faces, tmp_path):
    with fc.Gallery(tmp_path / "g", cropped=True) as gallery:
        gallery.enroll("Lovelace", faces.images[0])
        gallery.backup(backup := tmp_path / "bak")
        backup.write_bytes(backup.read_bytes().replace(b"Lovelace", b"Lovelacf"))
        with pytest.raises(ValueError, match="bak is a damaged gallery"):
            fc.Gallery.restore(backup, gallery.path)
        assert gallery.names == ["Lovelace"]


def test_a_whole_face_from_another_moment_is_damage(faces, tmp_path):
    """As a write that only half landed could leave it."""
    with fc.Gallery(tmp_path / "g", cropped=True) as gallery:
        gallery.enroll("Ada", faces.images[0])
        gallery.backup(tmp_path / "bak")
        gallery.rename("Ada", "Eve")
    with contextlib.closing(sqlite3.connect(tmp_path / "g")) as database:
        database.execute("ATTACH ? AS old", [str(tmp_path / "bak")])
        database.executescript("REPLACE INTO faces SELECT * FROM old.faces")
    with pytest.raises(ValueError, match="not those that it was given"):
        fc.Gallery(tmp_path / "g")


def test_a_merge_takes_the_stricter_rule_and_warns_of_a_second_name(gallery, faces, tmp_path):
    with fc.Gallery(tmp_path / "annex", cropped=True) as annex:
        annex.enroll("Di", faces.images[0, 1:])
        annex._session.write(lambda store, _: store.configure(false_accept_rate=1e-3, offset=0.02))
        with pytest.warns(UserWarning, match="'Di' and 'person000' seem to be one"):
            gallery.merge(annex)
    assert (gallery.false_accept_rate, gallery._session.roster().settings.offset) == (1e-3, 0.02)


def test_a_backup_the_wrong_way_round_is_refused(gallery, tmp_path):
    gallery.backup(tmp_path / "bak")
    gallery.rename("person000", "Ada")
    with pytest.raises(FileExistsError, match="right way round"):
        fc.Gallery(tmp_path / "bak").backup(gallery.path)
    assert "Ada" in gallery
    fc.Gallery(tmp_path / "bak").backup(gallery.path, force=True)
    assert "Ada" not in gallery


@posix
def test_a_restore_keeps_the_mode_and_writes_only_to_a_gallery(gallery, tmp_path):
    gallery.backup(tmp_path / "bak")
    gallery.path.chmod(0o640)
    fc.Gallery.restore(tmp_path / "bak", gallery.path)
    assert gallery.path.stat().st_mode & 0o777 == 0o640
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="not a regular file"):
        gallery.backup(tmp_path / "pipe")
    gallery.path.write_bytes(bytes(4096) + gallery.path.read_bytes()[4096:])
    with pytest.raises(FileExistsError, match="move or delete it"):
        fc.Gallery.restore(tmp_path / "bak", gallery.path)
