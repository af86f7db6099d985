"""One self-contained HTML page for a comparison."""

import base64
import html
import io
import warnings
from collections.abc import Iterator
from typing import Any

from PIL import Image

from facecore import _native
from facecore._util.arrays import Array
from facecore._util.extras import require
from facecore._util.files import PathLike, replacing
from facecore._util.labels import encode_labels
from facecore.evaluation.results import Comparison, Result
from facecore.images.decoding import as_bytes
from facecore.reports import plots
from facecore.reports.tables import printable

_MISTAKES_SHOWN = 12
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 72rem; margin: 2rem auto;
  padding: 0 1rem }
table { border-collapse: collapse; display: block; overflow-x: auto }
th, td { padding: .25rem .6rem; border-bottom: 1px solid #ddd; text-align: left }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
.plot { width: 35rem; max-width: 100% }
.mistake { display: inline-flex; gap: .3rem; margin: 0 1.4rem 1rem 0; vertical-align: top }
figure { margin: 0; width: 5rem; font-size: 11px; line-height: 1.3; overflow-wrap: anywhere }
figure img { width: 5rem; display: block }
"""


def page(title: str, sections: list[str]) -> str:
    """A page that can load nothing and run nothing."""
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    head = f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{policy}">'
    head += '<meta name="viewport" content="width=device-width">'
    head += f"<title>{_text(title)}</title><style>{_STYLE}</style>"
    footer = f"<p>Made with facecore {_native.__version__}.</p>"
    body = "\n".join([f"<h1>{_text(title)}</h1>", *sections, footer])
    return f'<!doctype html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'


def write_report(comparison: Comparison, path: PathLike, far: float = 0.01) -> None:
    """Write the table, the curves, and mistaken probes beside the faces they were taken for.

    The page holds pictures from the data set, so share it only as its licence allows.
    """
    swept = dict.fromkeys(name for result in comparison for name in result.method.swept)
    best: dict[str, Result] = {}
    for result in sorted(comparison, key=lambda result: -result.accuracy):
        best.setdefault(result.method.family if swept else str(id(result)), result)
    figures = {f"Sweep of {name}": plots.sweep(comparison, name) for name in swept}
    figures |= {"CMC": plots.cmc(best.values()), "ROC": plots.roc(best.values())}
    first = comparison[0]
    probes = comparison.degradation.apply(first.faces.images, comparison.seed)
    sections = [comparison.table(far).html(), "<h2>Curves</h2>"]
    sections += [_plot(figure, name) for name, figure in figures.items()]
    for result in best.values():
        sections += _mistakes(result, *probes)
    with replacing(path) as draft:
        draft.write_text(page(f"Evaluation on {first.faces.name}", sections), "utf-8")


def _text(value: object) -> str:
    return html.escape(printable(str(value)))


def _embedded(kind: str, data: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data.getvalue()).decode()}"


def _plot(figure: Any, name: str) -> str:
    data = io.BytesIO()
    matplotlib = require("matplotlib", "plot", "a report")
    # The browser draws the text, in any script, so Matplotlib's own fonts need not have it.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(data, format="svg", metadata={"Date": None})
    return f'<img class="plot" alt="{_text(name)}" src="{_embedded("svg+xml", data)}">'


def _face(pixels: Array, role: str, name: object) -> str:
    image, data = Image.fromarray(as_bytes(pixels)), io.BytesIO()
    image.thumbnail((160, 160))
    image.save(data, "jpeg", quality=85)
    caption = f"<figcaption><b>{role}</b><br>{_text(name)}</figcaption>"
    return f'<figure><img alt="{role}" src="{_embedded("jpeg", data)}">{caption}</figure>'


def _mistakes(result: Result, training: Array, probes: Array) -> Iterator[str]:
    faces, wrong = result.faces, {}
    for split, trial in zip(result.splits, result.trials, strict=True):
        codes = encode_labels(faces.labels[split.train])[1]
        is_wrong = (trial.predicted != trial.truth) & (trial.truth >= 0) & (trial.predicted >= 0)
        for row in is_wrong.nonzero()[0]:
            columns = trial.predicted[row], trial.truth[row]
            wrong[split.test[row]] = [split.train[(codes == column).argmax()] for column in columns]
    shown = sorted(wrong)[:: len(wrong) // _MISTAKES_SHOWN + 1]
    yield f"<h2>Mistakes of {_text(result.name)}</h2>"
    yield f"<p>{len(wrong)} image(s) were mistaken in some split; {len(shown)} are shown.</p>"
    for probe in shown:
        taken, right = wrong[probe]
        yield (
            f'<div class="mistake">{_face(probes[probe], "probe", faces.describe(probe))}'
            f"{_face(training[taken], 'taken for', faces.labels[taken])}"
            f"{_face(training[right], 'really', faces.labels[right])}</div>"
        )
