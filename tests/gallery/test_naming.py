"""The faces check the names that folders, files and rosters give them."""

import shutil

import facecore as fc
import pytest
from facecore.gallery.naming import ANOTHER_PERSON, SECOND_NAME, TWO_PEOPLE


@pytest.fixture
def enrol(imm, tmp_path):
    def run(files, **options):
        for file, photo in files.items():
            (tmp_path / "photos" / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(imm(*photo), tmp_path / "photos" / file)
        results = fc.Gallery(tmp_path / "g").enroll_all(tmp_path / "photos", **options)
        return [(result.name, result.skipped) for result in results]

    return run


def test_one_name_does_not_get_two_people(enrol):
    files = {"staff/Ada/1.jpg": (1, 1), "staff/Bob/1.jpg": (9, 1), "Cy/1.jpg": (3, 1)}
    assert enrol(files) == [("Cy", None), ("staff", TWO_PEOPLE), ("staff", TWO_PEOPLE)]


def test_a_planted_photo_is_skipped(enrol):
    files = {f"Ada/{n}.jpg": (1, n) for n in (1, 2, 3)} | {"Ada/4.jpg": (9, 1)}
    assert [skipped for _, skipped in enrol(files)] == [None, None, None, ANOTHER_PERSON]


def test_one_face_gets_a_second_name_only_on_insisting(enrol):
    files = {"Ada_1.jpg": (1, 1), "Ada_2.jpg": (1, 2)}
    assert enrol(files) == [("Ada_1", None), ("Ada_2", f"{SECOND_NAME} 'Ada_1'")]
    assert enrol(files, compare=False)[1] == ("Ada_2", None)


def test_a_person_whose_photos_cannot_be_read_is_reported(enrol, tmp_path):
    (tmp_path / "photos/Cy").mkdir(parents=True)
    (tmp_path / "photos/Cy/1.jxl").write_bytes(b"\xff\x0a" + bytes(99))
    _, (name, skipped) = enrol({"Ada/1.jpg": (1, 1)})
    assert (name, skipped.partition(":")[0]) == ("Cy", "unreadable")


@pytest.mark.parametrize("people", [["yaleB35"], ["yaleB35", "yaleB38"]])
def test_crops_too_dark_to_judge_go_with_the_rest(people, real, tmp_path):
    (folder := tmp_path / "photos" / "Ada").mkdir(parents=True)
    for path in real("yaleb").paths:
        if path.parent.name in people:
            shutil.copy(path, folder)
    gallery = fc.Gallery(tmp_path / "g", method="hybrid", cropped=True)
    causes = {result.skipped for result in gallery.enroll_all(folder.parent)} - {"eyes hidden"}
    assert causes == {None if len(people) == 1 else TWO_PEOPLE}
