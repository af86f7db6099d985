"""Uses an installed facecore, from anywhere: `python tests/smoke.py [EXTRA ...]`."""

import io
import sys
import tempfile
from pathlib import Path

import facecore as fc
from PIL import Image

faces = fc.datasets.make_faces(10, 3, light=30)


def core(folder):
    assert fc.evaluate("olgbp", faces, protocol="single-sample").accuracy > 0.5
    assert (Path(fc.__file__).parent / "py.typed").exists()
    with fc.Gallery(folder / "crops", cropped=True) as gallery:
        gallery.enroll("Ada", faces.images[0])
        assert gallery.identify(faces.images[1]).name == "Ada"


def photos(folder):
    """scikit-image bundles one of NASA's portraits."""
    from skimage.data import astronaut

    photo = Image.fromarray(astronaut())
    photo.save(folder / "0.jpg")
    photo.rotate(10).save(folder / "1.jpg")
    with fc.Gallery(folder / "photos") as gallery:
        assert gallery.enroll_all([("Ada", folder / "0.jpg")])[0]
        assert gallery.identify((folder / "1.jpg").read_bytes()).name == "Ada"
        assert gallery.identify(folder / "1.jpg", live=True).liveness is not None
        list(gallery.watch([folder / "1.jpg"] * 5, annotate=folder / "named.mp4"))
        assert gallery.attendance(folder / "named.mp4").people[0]
    assert fc.Library(folder / "library").scan(folder).faces == 2


def server(folder):
    from facecore.server import app, guard

    served = app.make_app(fc.Gallery(folder / "served"), guard.Keys("key"))
    assert "/api/v1/recognition/recognize" in served.openapi()["paths"]
    assert (Path(app.__file__).parent / "page/main.js").exists()


def plot(_):
    fc.plots.filter_bank("csgt").savefig(file := io.BytesIO())
    assert file.tell()


def dask(_):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        assert fc.evaluate("olgbp", faces, scheduler=cluster.scheduler_address).accuracy > 0.5


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in "core", *sys.argv[1:]:
            globals()[part](Path(scratch))
    print(f"facecore {fc.__version__} works from {Path(fc.__file__).parent}")
