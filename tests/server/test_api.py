"""The API, through CompreFace's own client and by hand."""

import base64
import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import facecore as fc
import pytest
import requests
from compreface import CompreFace
from facecore.server.guard import LARGEST_BODY
from PIL import Image

FACES, SUBJECTS, RECOGNIZE = (f"recognition/{name}" for name in ("faces", "subjects", "recognize"))


def test_every_call_of_comprefaces_client(serve, imm):
    server = serve()
    client = CompreFace(*server.address.rsplit(":", 1))
    recognition = client.init_face_recognition(server.key)
    faces, subjects = recognition.get_face_collection(), recognition.get_subjects()
    ada, again, bob, stranger = (str(imm(*each)) for each in ((1, 1), (1, 2), (2, 1), (3, 1)))

    assert subjects.add("Ada") == {"subject": "Ada"}
    assert (subjects.list(), fc.Gallery(server.gallery).names) == ({"subjects": ["Ada"]}, [])
    first = faces.add(ada, "Ada", {"det_prob_threshold": 0.8})["image_id"]
    assert faces.add(ada, "Ada")["image_id"] == first
    second = faces.add(bob, "Bob")["image_id"]
    assert faces.list()["faces"][1] == {"image_id": second, "subject": "Bob"}

    options = {"limit": 1, "prediction_count": 2, "face_plugins": "age,landmarks", "status": True}
    (face,) = recognition.recognize(again, options)["result"]
    best, other = face["subjects"]
    assert (best["subject"], face["name"], len(face["landmarks"])) == ("Ada", "Ada", 5)
    assert best["similarity"] >= 0.9 > 0.4 > other["similarity"]
    (face,) = recognition.recognize(stranger)["result"]
    assert (face["subjects"][0]["similarity"] < 0.4, face["reason"]) == (True, "unlike")

    verifying = client.init_face_verification(server.key)
    for photo, is_same in (again, True), (stranger, False):
        pair = verifying.verify(ada, photo)["result"][0]["face_matches"][0]
        for found in pair, faces.verify(photo, first)["result"][0]:
            assert found["similarity"] >= 0.9 if is_same else found["similarity"] < 0.4
    box = client.init_face_detection(server.key).detect(ada)["result"][0]["box"]
    assert (box["x_min"], box["y_min"]) == fc.find_faces(ada)[0].box[:2]

    assert subjects.update("Ada", "Ada L.") == {"updated": True}
    assert faces.delete(first) == {"image_id": first, "subject": "Ada L."}
    assert faces.delete_all("Bob") == {"deleted": 1}
    assert subjects.delete("Bob") == {"subject": "Bob"}
    assert (subjects.list()["subjects"], subjects.delete_all()) == (["Ada L."], {"deleted": 1})
    assert b"Ada L." not in server.gallery.read_bytes()


def test_keys(serve, imm):
    server = serve()
    number = server.post(f"{FACES}?subject=Ada", imm(1, 1)).json()["image_id"]
    schema = requests.get(f"{server.address}/openapi.json").json()
    calls = [
        (m, p.removeprefix("/api/v1/")) for p, methods in schema["paths"].items() for m in methods
    ]
    for method, path in (call for call in calls if call[1] != "health"):
        path = path.format(image_id=number, subject="Ada")
        is_recognising = path.endswith(("recognize", "verify", "detect"))
        assert server(method, path, key="wrong").status_code == 401
        assert server(method, path, key=server.door_key).status_code == (
            400 if is_recognising else 403
        )
    for person, names in (1, ["Ada"]), (2, []):
        answer = server.post(f"{RECOGNIZE}?prediction_count=9", imm(person, 2), key=server.door_key)
        assert [each["subject"] for each in answer.json()["result"][0]["subjects"]] == names
        assert ("Ada" in answer.text) == bool(names)
    assert not any(name.startswith("access-control") for name in server("OPTIONS", FACES).headers)


def test_refusals_are_clear(serve, imm):
    def encoded(image):
        image.save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    def refusal(path, **options):
        answer = server("POST", path, **options)
        return answer.status_code, answer.json()["code"]

    server, pair = serve(), Image.new("RGB", (1280, 480))
    pair.paste(Image.open(imm(1, 1))), pair.paste(Image.open(imm(2, 1)), (640, 0))
    assert refusal(f"{FACES}?subject=A", files={"file": encoded(pair)}) == (400, 31)
    assert refusal(RECOGNIZE, files={"file": encoded(Image.new("L", (99, 99)))}) == (400, 28)
    assert refusal(RECOGNIZE, files={"file": encoded(Image.new("1", (8000, 8000)))})[0] == 413
    assert refusal(RECOGNIZE, files={"file": encoded(Image.new("1", (14000, 14000)))})[0] == 413
    assert refusal(RECOGNIZE, data=bytes(LARGEST_BODY + 1))[0] == 413
    assert refusal(RECOGNIZE, data=(bytes(1 << 20) for _ in range(26)))[0] == 413
    for body in {"file": str(imm(1, 1))}, {"file": f"{server.address}/"}, {"file": 1}, [], None:
        assert refusal(RECOGNIZE, json=body) == (400, 26)
    assert refusal(f"{RECOGNIZE}?limit=many", files={"file": b"x"}) == (400, 26)
    photo = base64.b64encode(imm(1, 1).read_bytes()).decode()
    answer = server("POST", f"{RECOGNIZE}?face_plugins=undefined", json={"file": photo})
    assert answer.json()["result"][0]["reason"] == "empty"


def test_any_name_can_be_changed_and_an_empty_one_is_nobody(serve, imm):
    server = serve()
    server.post(f"{FACES}?subject=Ada", imm(1, 1))
    for path in f"{FACES}?subject=", f"{SUBJECTS}/", f"{SUBJECTS}?subject=", f"{SUBJECTS}?name=Ada":
        assert server("DELETE", path).status_code == 400
    for name in "a/b", "Ada\n", "李 <b>%2F":
        server.post(FACES, imm(2, 1), params={"subject": name})
        server("PUT", f"{SUBJECTS}/{quote(name, '')}", json={"subject": f"{name}/"})
        assert server("DELETE", f"{SUBJECTS}/{quote(f'{name}/', '')}").ok
    fc.Gallery(server.gallery).enroll("Cy", imm(3, 1))
    assert server("GET", f"{SUBJECTS}/").json() == {"subjects": ["Ada", "Cy"]}
    (entry,) = server("GET", f"{FACES}?size=1&page=1").json()["faces"]
    assert Image.open(io.BytesIO(server("GET", f"{FACES}/{entry['image_id']}/img").content)).size
    assert server("POST", f"{FACES}/delete", json=[entry["image_id"], "99"]).json() == [entry]


def test_liveness_can_be_demanded(serve, data_path):
    server, attack = serve("--live"), data_path("spoof") / "print.jpg"
    server.post(f"{FACES}?subject=Ada", attack)
    (face,) = server.post(f"{RECOGNIZE}?live=false", attack).json()["result"]
    assert (face["reason"], face["subjects"][0]["similarity"] < 0.4) == ("not live", True)


@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_no_enrolment_that_was_answered_is_lost(stop, serve, imm):
    def enrol(person):
        try:
            answer = server.post(f"{FACES}?subject={person}", imm(person, 1))
        except requests.RequestException:
            return None
        getattr(server.process, stop)() if person == 6 else None
        return answer.json()["subject"]

    server = serve()
    answered = set(filter(None, ThreadPoolExecutor(4).map(enrol, range(1, 21))))
    server.process.wait(60)
    stored = set(fc.Gallery(server.gallery).names)
    assert answered == stored if stop == "terminate" else answered <= stored


def test_a_key_is_made_only_for_a_terminal(tmp_path, monkeypatch):
    monkeypatch.delenv("FACECORE_API_KEY", raising=False)
    command = [sys.executable, "-m", "facecore", "serve", tmp_path / "g", "--port", "0"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "FACECORE_API_KEY" in done.stderr) == (2, True)


def test_https(serve, tmp_path):
    pem = tmp_path / "both.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *options.split(), "-keyout", pem, "-out", pem], check=True)
    server = serve("--certificate", pem)
    assert server.address.startswith("https")
    assert server("GET", "health", verify=pem).json() == {"status": "ok"}
