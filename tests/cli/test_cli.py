import json
import os
import shutil
import subprocess
import sys

import facecore as fc
import numpy as np
import pytest
from clips import compose, head, save, walk
from facecore.cli import _arguments, main
from facecore.estimators.recipes import RECIPES
from marks import posix
from PIL import Image


@pytest.fixture
def run(folder, capsys, monkeypatch):
    """Run a command beside ``faces/``, check its exit code, and return what it printed."""
    monkeypatch.chdir(folder.parent)

    def command(line, code=0):
        monkeypatch.setattr(sys, "argv", ["facecore", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        assert stopped.value.code == code, out + err
        return err if code == 2 else json.loads(out) if "--json" in line else out

    return command


def test_the_demo_says_its_faces_are_synthetic(run):
    out = run("demo")
    rates = {line.split()[0]: float(line.split()[4]) for line in out.splitlines()[5:7]}
    assert rates["elastic"] > 95 > 50 > rates["eigenfaces"]
    assert "synthetic" in out
    assert "facecore evaluate orl" in out


def test_methods_lists_recipes_and_their_parameters(run):
    assert [row["method"] for row in run("methods --json")] == list(RECIPES)
    assert {"parameter": "scales", "default": 3} in run("methods olgbp --json")


def test_exit_codes_tell_a_match_no_match_and_an_error_apart(run):
    run("enroll g faces/person000/0.png faces/person000/1.png --name Ada --cropped")
    assert run("identify g faces/person000/2.png --json")[0]["name"] == "Ada"
    assert "stranger" in run("identify g faces/person000/2.png faces/person001 --csv", 1)
    assert "gone.png" in run("identify g faces/person000/2.png gone.png", 2)
    run("verify g Ada faces/person000")
    run("verify g Ada faces/person001/0.png", 1)
    assert "'Bob' is not enrolled" in run("verify g Bob faces/person001/0.png", 2)


def test_people_are_enrolled_listed_calibrated_and_removed(run, folder):
    (folder / "person000/bad.jpg").touch()
    assert "Enrolled 32 of 33 photos" in run("enroll g faces --cropped", 1)
    assert run("calibrate g --far 0.05 --json")[0]["trials"] == 32
    run("remove g person001 nobody", 2)
    run("remove g person002 person003")
    assert [row["name"][-1] for row in run("list g --json")] == list("014567")


def test_several_folders_are_a_person_each(run):
    run("enroll g faces/person000 faces/person001 --cropped")
    assert [row["name"] for row in run("list g --json")] == ["person000", "person001"]


def test_a_model_remembers_that_it_needs_the_detector(run, data_path):
    data_path("models")
    run(f"train {data_path('imm')} m --detect")
    assert run(f"predict m {data_path('imm')}/02-2m.jpg --json")[0]["name"] == "02"


def test_annotate_draws_on_copies(run, folder):
    run("enroll g faces --cropped")
    run("identify g faces/person000/0.png faces/person001/0.png --annotate out")
    copies = list((folder.parent / "out").iterdir())
    red, green, _ = Image.open(copies[0]).getpixel((0, 50))
    assert (len(copies), green > red + 20) == (2, True)


def test_train_predict_and_extract(run, faces):
    run("train faces m --method olgbp --set scales=2")
    assert {row["name"] for row in run("predict m faces/person003 --json")} == {"person003"}
    run("extract faces/person000 -o f.npz --method gabor --set step=4")
    with np.load("f.npz") as saved:
        np.testing.assert_array_equal(saved["features"], fc.extract_gabor(faces.images[:4], 4))


def test_evaluate_in_every_format(run, folder):
    line = "evaluate faces --method crc,2dpca --sweep n_components=2..3 --repeats 2 --noise 0.01"
    record = run(f"{line} --json --save-splits s.json --report r.html")
    assert len(record["results"]) == 4
    (folder.parent / "run.json").write_text(json.dumps(record))
    figure = f"{100 * record['results'][0]['accuracy']:.2f}"
    assert f"| {figure} |" in run("evaluate faces --rerun run.json --markdown")
    assert figure in run(f"{line} --splits s.json --latex")
    assert (
        len(run("evaluate faces --where person=person000,person001 --json")["splits"][0]["train"])
        == 2
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("identify typo.gallery faces", "no gallery file at"),
        ("list faces/person000/0.png", "not a facecore gallery"),
        ("evaluate faces --method nowhere:model", "cannot be imported"),
        ("enroll g nowhere --cropped", "nowhere"),
        ("enroll no/such/g faces --cropped", "no/such/g"),
        ("enroll g faces --cropped --far 5", "false_accept_rate"),
        ("predict faces/person000/0.png faces", "not a facecore model"),
        ("train faces faces/person000/0.png", "left alone"),
        ("extract faces -o faces/person000/0.png", "left alone"),
        ("extract faces -o f.npz --set colour=1", "colour"),
        ("evaluate nowhere", "neither a path"),
        ("evaluate faces --method olgpb", "did you mean olgbp"),
        ("evaluate faces --method fisherfaces", "one image a person"),
        ("evaluate faces --method olgbp --set scales=many", "scales"),
        ("evaluate faces --rerun r.json --train 2", "cannot take --train"),
        ("enroll g faces/person000/0.png faces/person001/0.png", "not named after a person"),
        ("evaluate faces --set scales", "NAME=VALUE"),
        ("evaluate faces --size big", "--size"),
        ("evaluate faces --json --csv", "choose one"),
        ("reproduce lbph", "paper must be one of"),
    ],
)
def test_mistakes_get_one_line_and_leave_no_file(line, cause, run, folder):
    (message,) = run(line, 2).splitlines()
    assert cause in message
    assert list(folder.parent.iterdir()) == [folder]


def test_a_gallery_is_kept_from_the_command_line(run, folder):
    (folder / "class.csv").write_text(
        "Name;Photo\nZoë;person000/0.png\nZoë;person000/1.png\n", "cp1252"
    )
    assert "--encoding" in run("enroll g faces/class.csv --cropped", 2)
    run("enroll g faces/class.csv --cropped --encoding cp1252")
    run("backup g bak")
    run("rename g Zoë Ada")
    run("merge g bak")
    assert run("check g --json", 1)[0]["finding"] == "same face"
    assert "ask to merge" in run("rename g Zoë Ada", 2)
    run("rename g Zoë Ada --merge")
    first, second = run("list g Ada --json --sheet sheet.png")
    assert second["source"].endswith("person000/1.png")
    assert (folder.parent / "sheet.png").stat().st_mode & 0o777 == 0o600
    run(f"remove g --photo {first['id']}")
    assert run("list g --json") == [{"name": "Ada", "photos": 1}]
    run("check g")
    run("restore bak g")
    assert run("list g --json") == [{"name": "Zoë", "photos": 2}]


def test_a_failed_enrolment_stores_no_rate_and_an_empty_gallery_is_an_error(run, folder):
    (folder / "bad.png").touch()
    run("enroll g faces/bad.png --cropped --far 0.3", 2)
    assert fc.Gallery("g").false_accept_rate == 0.01
    assert "nobody is enrolled" in run("identify g faces/person000/0.png", 2)


def test_a_face_is_picked_by_its_number(run, imm, folder):
    pair = Image.new("RGB", (1200, 480))
    (
        pair.paste(Image.open(imm(4, 1))),
        pair.paste(Image.open(imm(5, 1)).resize((560, 420)), (640, 0)),
    )
    pair.save("pair.jpg")
    run("enroll g pair.jpg --name Bob --annotate out", 2)
    assert [path.stat().st_mode & 0o777 for path in (folder.parent / "out").iterdir()] == [0o600]
    assert "no face 3" in run("enroll g pair.jpg --name Bob --face 3", 2)
    run("enroll g pair.jpg --name Bob --face 2")
    assert [row["name"] for row in run("identify g pair.jpg --json", 1)] == [None, "Bob"]
    assert run(f"same {imm(5, 1)} {imm(5, 2)} --json")[0]["result"] == "same"
    run(f"same {imm(5, 1)} {imm(4, 2)}", 1)


def test_watch_prints_each_sighting(run, imm):
    run(f"enroll g {imm(1, 1)} --name =Ada")
    save(compose([walk(head(imm(1, 5)), 0, 9, (99, 99))], 10), "clip.mp4")
    expected = {"name": "=Ada", "start": 0, "end": 0.3, "id": 1}
    assert run("watch g clip.mp4 --json").items() >= expected.items()
    assert run("watch g clip.mp4 --csv").splitlines()[1].startswith('"\'=Ada",0.0,0.3,')
    assert run("watch g clip.mp4").split()[-1] == "=Ada"
    assert "gone.mp4" in run("watch g gone.mp4", 2)


def test_colour_reaches_a_hybrid_model(run, data_path, imm, folder):
    for person in 1, 2, 3:
        (folder.parent / f"photos/{person}").mkdir(parents=True)
        for shot in 1, 3:
            shutil.copy(imm(person, shot), f"photos/{person}")
    run("train photos m --detect --method hybrid")
    assert run(f"predict m {imm(2, 4)} --json")[0]["name"] == "02"
    record = run("evaluate photos --detect --method resnet --repeats 2 --json")
    assert (record["results"][0]["accuracy"], record["notes"]) == (1, [])


def test_an_estimator_of_ones_own_is_run_by_its_name(run, folder, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (folder.parent / "my_lab.py").write_text(
        "from sklearn.svm import SVC\nmodel = SVC(kernel='linear')"
    )
    rows = run(
        "evaluate faces --method my_lab:model,my_lab:SVC --sweep train=1..2 --repeats 2 --json"
    )["results"]
    assert [row["name"] for row in rows[:2]] == ["my_lab:model train=1", "my_lab:model train=2"]
    assert len(rows) == 4


@posix
def test_a_closed_pipe_is_not_taken_for_no_match():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "facecore", "methods"], stdout=writer, stderr=subprocess.PIPE
    )
    assert (done.returncode, done.stderr) == (141, b"")


def test_names_reach_a_pipe_whole_in_any_locale(faces, tmp_path):
    with fc.Gallery(tmp_path / "g", cropped=True) as gallery:
        gallery.enroll("José 李", faces.images[0])
    command = [sys.executable, "-m", "facecore", "list", tmp_path / "g", "--csv"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "José 李" in printed.decode()


def test_patterns_are_expanded_only_on_windows(run):
    words = ["enroll", "faces/person00[0]/*", "faces/person000/?.png", "who?"]
    found = [f"faces/person000/{n}.png" for n in range(4)]
    assert _arguments(words, "nt") == [*words[:2], *found, "who?"]
    assert _arguments(words, "posix") == words


def test_vectors_are_printed_and_a_gallery_is_upgraded(run, imm):
    assert run(f"embed {imm(1, 1)} --json")["vector"] == pytest.approx(fc.embed(imm(1, 1)).tolist())
    run(f"enroll g {imm(1, 1)} --name Ada --method elastic")
    assert "1 photos of 1 people to sface" in run("upgrade g")


def test_a_library_from_scan_to_sidecars(run, imm, tmp_path):
    (tmp_path / "album").mkdir()
    for shot in 1, 2, 3:
        shutil.copyfile(imm(1, shot), tmp_path / f"album/{shot}.jpg")
    assert "no folder" in run("library scan l nowhere", 2)
    assert "Read 3 photos" in run("library scan l album")
    (group,) = run("library groups l --sheets sheets --json")
    run(f"library name l {group['id']} Ada")
    first = run("library find l Ada --json")[0]
    run(f"library reject l {first['id']}")
    assert len(paths := run("library find l Ada --paths").splitlines()) == 2
    assert first["path"] not in paths
    assert "Updated 2" in run("library sidecars l")
    assert "Erased 2" in run("library forget l Ada")
    run(f"library find l --like {imm(9, 1)}", 1)
    assert (tmp_path / f"sheets/group-{group['id']}.jpg").exists()


def test_a_clip_is_enrolled_watched_and_counted(run, imm, tmp_path):
    save(compose([walk(head(imm(1, 5)), 0, 14, (99, 99))], 15), "a.mp4")
    run("enroll g a.mp4 --name Ada")
    run(f"enroll g {imm(2, 1)} --name Bob")
    lines = run("watch g a.mp4 --events --faces seen --csv").splitlines()
    assert [line.split(",")[0] for line in lines[1:]] == ['"arrived"', '"named"', '"left"']
    assert run("identify g seen --json")[0]["name"] == "Ada"
    found = run(f"attendance g a.mp4 {imm(3, 1)} --json")
    assert ([row["present"] for row in found["people"]], found["strangers"]) == ([True, False], 1)


@pytest.mark.parametrize("line", ["enroll g {} --name A", "watch g a.mp4 {}", "identify g {}"])
def test_a_misplaced_address_keeps_its_password(line, run):
    run("enroll g faces/person000/0.png --name Ada --cropped")
    assert "hunter2" not in run(line.format("rtsp://ada:hunter2@127.0.0.1:1/live"), 2)
