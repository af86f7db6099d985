import json
import sys

import facecore as fc
import numpy as np
import pytest
from facecore.cli import main
from facecore.estimators.recipes import RECIPES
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
    assert f"& {figure} &" in run(f"{line} --splits s.json --latex")
    assert (
        len(run("evaluate faces --where person=person000,person001 --json")["splits"][0]["train"])
        == 2
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("identify typo.gallery faces", "no gallery file at typo.gallery"),
        ("list faces/person000/0.png", "not a facecore gallery"),
        ("enroll g nowhere --cropped", "nowhere"),
        ("enroll no/such/g faces --cropped", "no/such/g"),
        ("enroll g faces --cropped --far 5", "false_accept_rate"),
        ("predict faces/person000/0.png faces", "not a facecore model"),
        ("train faces faces/person000/0.png", "left alone"),
        ("extract faces -o faces/person000/0.png", "not a .npz"),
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
