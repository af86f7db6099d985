"""One self-contained HTML page for a comparison."""

from collections.abc import Iterator
from dataclasses import asdict

from facecore._native import __version__
from facecore._util.arrays import Array
from facecore._util.files import PathLike
from facecore._util.labels import encode_labels
from facecore.evaluation import records
from facecore.evaluation.citations import citations
from facecore.evaluation.comparison import Comparison
from facecore.evaluation.pairs import PairsResult
from facecore.evaluation.results import Result
from facecore.reports import plots
from facecore.reports.page import escape, face_html, plot_html, write_page
from facecore.reports.tables import Cell, Table

_MISTAKES_SHOWN = 12


def write_report(comparison: Comparison, path: PathLike, far: float = 0.01) -> None:
    """Write the table, the curves, the settings, what to cite, and some mistaken probes.

    The page holds pictures from the data set, so share it only as its licence allows. Only an
    earlier report at ``path`` is replaced.

    Parameters
    ----------
    comparison : Comparison
        What ``compare`` returned.
    path : str or path
        The HTML file to write.
    far : float
        The false-accept rate to report, as a share.
    """
    swept = dict.fromkeys(name for result in comparison for name in result.method.swept)
    best: dict[str, Result] = {}
    for result in sorted(comparison, key=lambda result: -result.accuracy):
        best.setdefault(result.method.family if swept else str(id(result)), result)
    figures = {f"Sweep of {name}": plots.sweep(comparison, name) for name in swept}
    ranked = [result for result in best.values() if not isinstance(result, PairsResult)]
    figures |= {"CMC": plots.cmc(ranked)} if ranked else {}
    figures |= {"ROC": plots.roc(best.values())} if any(r.eers for r in best.values()) else {}
    sections = [comparison.table(far).html(), "<h2>Curves</h2>"]
    sections += [plot_html(figure, name) for name, figure in figures.items()]
    sections += _how(comparison)
    for result in ranked:
        sections += _mistakes(
            result, *result.degradation.apply(result.faces.images, comparison.seed)
        )
    write_page(path, f"Evaluation on {comparison[0].faces.name}", sections)


def _how(comparison: Comparison) -> Iterator[str]:
    """What a paper has to say about these figures."""
    faces, used = comparison[0].faces, [f"set {comparison[0].faces.name}"]
    found = "found by YuNet and aligned by its five landmarks" if faces.detected else "taken whole"
    height, width = faces.images.shape[1:]
    plan = asdict(comparison.protocol) if comparison.protocol else {"name": "given splits"}
    damage = {name: value for name, value in asdict(comparison.degradation).items() if value}
    rows: list[list[Cell]] = [
        ["faces", f"{len(faces)} of {faces.name}, {found}, at {height}x{width}"],
        ["protocol", _listed(plan | damage | {"seed": comparison.seed})],
    ]
    for method in (result.method for result in comparison):
        rows.append([method.name, _listed(records.describe_method(method)["parameters"])])
        network = method.matcher and method.matcher.method().network
        used += [method.recipe or "", *([f"network {network.id}"] if network else [])]
    yield Table(["what", "how"], rows, "Settings").html()
    sources = citations(used + ["detector"] * faces.detected)
    items = "".join(f"<li>{escape(text)}</li>" for text in [*sources, f"facecore {__version__}."])
    yield f"<h2>What to cite</h2><ul>{items}</ul>"


def _listed(settings: dict[str, object]) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())


def _mistakes(result: Result, training: Array, probes: Array) -> Iterator[str]:
    faces, wrong = result.faces, {}
    for split, trial in zip(result.splits, result.trials, strict=True):
        codes = encode_labels(faces.labels[split.train])[1]
        is_wrong = (trial.predicted != trial.truth) & (trial.truth >= 0) & (trial.predicted >= 0)
        for row in is_wrong.nonzero()[0]:
            columns = trial.predicted[row], trial.truth[row]
            wrong[split.test[row]] = [split.train[(codes == column).argmax()] for column in columns]
    shown = sorted(wrong)[:: len(wrong) // _MISTAKES_SHOWN + 1]
    yield f"<h2>Mistakes of {escape(result.name)}</h2>"
    yield f"<p>{len(wrong)} image(s) were mistaken in some split; {len(shown)} are shown.</p>"
    for probe in shown:
        taken, right = wrong[probe]
        yield (
            f'<div class="mistake">{face_html(probes[probe], "probe", faces.describe(probe))}'
            f"{face_html(training[taken], 'taken for', faces.labels[taken])}"
            f"{face_html(training[right], 'really', faces.labels[right])}</div>"
        )
