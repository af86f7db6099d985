import csv
import html.parser
import io

import facecore as fc
import numpy as np
import pytest
from facecore import evaluation
from facecore.reports import plots
from facecore.reports.tables import Table
from PIL import Image

HOSTILE = ['<script>alert("x")</script>', "=1+1", r"$\input{x}$ & 100%", "_a|b_", "李\x1b[2J"]


def test_text_stays_text_in_every_format():
    table = Table(["name", "score"], [[name, -0.5] for name in HOSTILE])
    rows = list(csv.reader(io.StringIO(table.csv())))
    assert rows[1:3] == [[HOSTILE[0], "-0.5"], ["'=1+1", "-0.5"]]
    assert r"\$\textbackslash{}input\{x\}\$ \& 100\% & -0.50 \\" in table.latex()
    assert r"| \_a\|b\_ | -0.50 |" in table.markdown()
    assert "<script" not in table.html()
    assert "\x1b" not in str(table) + table.csv()
    assert "\0" not in Table(["name"], [["a\0b"]]).csv()


def test_latex_joins_deviations_and_sets_the_best_in_bold():
    rows = [["a", 90.0, 1.0, 3.0], ["b", 80.0, None, 2.0]]
    text = Table(["method", "rank-1", "±", "EER"], rows, best={"rank-1": max, "EER": min}).latex()
    assert r"a & \textbf{90.00}\,$\pm$\,1.00 & 3.00 \\" in text
    assert r"b & 80.00 & \textbf{2.00} \\" in text
    assert "{lrr}" in text


def test_a_report_or_splits_replace_only_their_own_kind(faces, tmp_path):
    found = fc.compare("crc", faces, repeats=1)
    writers = {
        "a.html": lambda path: evaluation.write_report(found, path),
        "a.json": lambda path: evaluation.save_splits(found[0].splits, faces, path),
    }
    for name, write in writers.items():
        write(tmp_path / name), write(tmp_path / name)
        (tmp_path / name).write_text('{"my": "thesis"}')
        with pytest.raises(FileExistsError, match="left alone"):
            write(tmp_path / name)


def test_the_report_is_self_contained_and_inert(faces, tmp_path):
    named = fc.datasets.Faces(faces.images[:20], np.repeat(HOSTILE, 4), name=HOSTILE[0])
    found = fc.compare(
        dict.fromkeys(HOSTILE, "2dpca"), named, repeats=2, sweep={"n_components": [1, 2]}
    )
    evaluation.write_report(found, tmp_path / "r.html")
    tags, texts, parser = [], [], html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((tmp_path / "r.html").read_text("utf-8"))
    assert "script" not in dict(tags)
    assert {attributes["src"][:14] for tag, attributes in tags if tag == "img"} == {
        "data:image/svg",
        "data:image/jpe",
    }
    assert {HOSTILE[0], "taken for"} <= set(texts)


@pytest.mark.parametrize(
    ("draw", "panels"),
    [
        (lambda face: plots.filter_bank("olgbp"), 6),
        (lambda face: plots.filter_bank("gabor"), 40),
        (lambda face: plots.feature_maps(fc.extract_csgt(face)), 10),
        (lambda face: plots.rotation(face), 6),
        (lambda face: plots.sparse_codes(fc.omp(face[0], face[1:], 5)), 1),
        (lambda face: plots.explanation(fc.explain(face, face[2:])), 3),
    ],
)
def test_plots_draw(draw, panels, faces, tmp_path):
    figure = draw(faces.images[0])
    figure.savefig(tmp_path / "plot.png", dpi=30)
    assert len(figure.axes) == panels
    assert fc.read_image(tmp_path / "plot.png").std() > 5


def test_the_licensed_sets_run_and_the_missing_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv("FACECORE_DATA", str(tmp_path))
    for index, image in enumerate(fc.datasets.make_faces(3, 26, (24, 20)).images):
        person, shot = divmod(index, 26)
        names = (
            f"ar/m-{person:03}-{shot + 1:02}.pgm",
            f"cas-peal/{person}/{shot}.png",
            f"feret/{person}/{shot}.png",
        )
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(tmp_path / name)
    *tables, skipped = evaluation.reproduce("all")
    assert {row[2] for row in skipped.rows} == {"orl", "yaleb", "yale100", "jaffe"}
    assert len(tables) + len(skipped.rows) == sum(map(len, evaluation.PAPERS.values()))
    rows = {
        row[0]: row[1] for table in tables if table.title == "glc-ksvd: AR" for row in table.rows
    }
    assert rows["glc-ksvd2, paper's features, in the paper"] == 97.7
    assert rows["glc-ksvd2"] > 60
    assert sum("<img" in table.html() for table in tables) >= 8
