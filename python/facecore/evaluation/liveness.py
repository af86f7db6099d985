"""How well the liveness check tells a user's own live photos from attacks."""

from collections.abc import Sequence
from pathlib import Path

from facecore._util.checks import check_number, check_path
from facecore._util.files import PathLike
from facecore._util.threads import map_in_order
from facecore.faces.finder import Finder
from facecore.faces.liveness import threshold_of
from facecore.images import folders
from facecore.images.people import image_files
from facecore.reports.tables import Table

THRESHOLDS = 0.1, 0.3, 0.5, 0.7, 0.9, 0.99


def measure_liveness(folder: PathLike, thresholds: Sequence[float] = THRESHOLDS) -> Table:
    """The percent of live faces that fail (BPCER) and of each attack that passes (APCER).

    A photo that cannot be judged fails, as it would in a gallery.

    Parameters
    ----------
    folder : path
        It holds a folder of whole photos called ``live``, and one for each kind of attack.
    thresholds : sequence of float
        There is a row for each.
    """
    kinds, _ = folders.people(check_path("folder", folder))
    attacks = [kind for kind in kinds if kind.name.lower() != "live"]
    if not attacks or len(attacks) != len(kinds) - 1:
        raise ValueError(f"{folder} needs a folder called live, and one for each kind of attack")
    threshold_of(True)
    kinds = [*(kind for kind in kinds if kind not in attacks), *attacks]
    scores = [list(map_in_order(_score, image_files([kind]))) for kind in kinds]
    table = Table(["threshold", "BPCER", *(f"APCER {kind.name}" for kind in attacks)], [])
    for threshold in (check_number("a threshold", each, 0, 1) for each in thresholds):
        live, *fakes = (
            100 * sum(score is not None and score >= threshold for score in some) / len(some)
            for some in scores
        )
        table.rows.append([threshold, 100 - live, *fakes])
    table.title = "Percent of live faces that fail, and of attacks that pass"
    table.notes = [
        f"{kind.name}: {len(some)} photos, of which {some.count(None)} could not be judged."
        for kind, some in zip(kinds, scores, strict=True)
    ]
    return table


def _score(path: Path) -> float | None:
    faces = Finder().find(path, live=True).faces
    return faces[0].liveness.score if faces else None
