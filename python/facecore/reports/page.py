"""Self-contained HTML pages."""

import base64
import html
import io
import warnings
from pathlib import Path
from typing import Any

from PIL import Image

from facecore import _native
from facecore._util.arrays import Array
from facecore._util.extras import require
from facecore._util.files import PathLike, check_output, replacing
from facecore._util.text import printable
from facecore.images.decoding import as_bytes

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
    head += f"<title>{escape(title)}</title><style>{_STYLE}</style>"
    footer = f"<p>Made with facecore {_native.__version__}.</p>"
    body = "\n".join([f"<h1>{escape(title)}</h1>", *sections, footer])
    return f'<!doctype html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'


def check_target(path: PathLike) -> Path:
    """``path``, if writing a page there would replace nothing but another of ours."""

    def is_ours(target: Path) -> bool:
        with target.open("rb") as file:
            file.seek(max(target.stat().st_size - 200, 0))
            return b"<p>Made with facecore " in file.read()

    return check_output(path, "a facecore report", is_ours)


def write_page(path: PathLike, title: str, sections: list[str]) -> None:
    with replacing(check_target(path)) as draft:
        draft.write_text(page(title, sections), "utf-8")


def escape(value: object) -> str:
    return html.escape(printable(str(value)))


def _embedded(kind: str, data: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data.getvalue()).decode()}"


def plot_html(figure: Any, name: str) -> str:
    data = io.BytesIO()
    matplotlib = require("matplotlib", "plot", "a report")
    # The browser draws the text, in any script, so Matplotlib's own fonts need not have it.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(data, format="svg", metadata={"Date": None})
    return f'<img class="plot" alt="{escape(name)}" src="{_embedded("svg+xml", data)}">'


def face_html(pixels: Array, role: str, name: object) -> str:
    image, data = Image.fromarray(as_bytes(pixels)), io.BytesIO()
    image.thumbnail((160, 160))
    image.save(data, "jpeg", quality=85)
    caption = f"<figcaption><b>{role}</b><br>{escape(name)}</figcaption>"
    return f'<figure><img alt="{role}" src="{_embedded("jpeg", data)}">{caption}</figure>'
