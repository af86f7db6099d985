"""Uses an installed facecore that has no extras: `python tests/smoke.py`, from anywhere."""

import tempfile
from pathlib import Path

import facecore as fc

faces = fc.datasets.make_faces(10, 3, light=30)
assert fc.evaluate("olgbp", faces, protocol="single-sample").accuracy > 0.5
assert (Path(fc.__file__).parent / "py.typed").exists()
with (
    tempfile.TemporaryDirectory() as folder,
    fc.Gallery(Path(folder, "g"), cropped=True) as gallery,
):
    gallery.enroll("Ada", faces.images[0])
    assert gallery.identify(faces.images[1]).name == "Ada"
print(f"facecore {fc.__version__} works from {Path(fc.__file__).parent}")
