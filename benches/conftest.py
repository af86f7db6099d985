"""Times us and our peers side by side, and ends with one table of ratios."""

import itertools
import os
import platform
from pathlib import Path

# Before NumPy loads: every peer gets one thread, as we do.
os.environ.update(
    dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
)

import cv2
import facecore as fc
import numpy as np
import pytest
from facecore import _native
from facecore.reports.tables import Table
from pytest_benchmark.fixture import BenchmarkFixture

cv2.setNumThreads(1)
RATIOS = Table(["work", "peer", "ours", "theirs", "ratio", "target", ""], [])
MEASURES = Table(["measure", "found", "limit", ""], [])


def pytest_addoption(parser):
    parser.addoption("--table", type=Path, help="Also write the tables to this Markdown file.")


def duration(seconds):
    scale, unit = next(
        s for s in ((1, "s"), (1e3, "ms"), (1e6, "µs"), (1e9, "ns")) if seconds * s[0] >= 1
    )
    return f"{seconds * scale:.3g} {unit}"


@pytest.fixture
def seconds(request):
    """The median time of a call. pytest-benchmark's own fixture can be used only once a test."""
    session = request.config._benchmarksession

    def measure(function):
        function()
        options = session.options | {"max_time": 0.15, "min_rounds": 3}
        timer = BenchmarkFixture(
            request.node,
            add_stats=lambda _: None,
            logger=session.logger,
            warner=request.node.warn,
            disabled=False,
            **options,
        )
        timer(function)
        return timer.stats.stats.median

    return measure


@pytest.fixture
def race(seconds):
    """Time ours (or take its seconds), and the fastest of some peers, for each of ``per`` items."""

    def run(work, ours, peers, target=2, per=1):
        mine = seconds(ours) / per if callable(ours) else ours
        theirs, peer = min((seconds(function) / per, name) for name, function in peers.items())
        verdict = "missed" if target and theirs / mine < target else ""
        times = duration(mine), duration(theirs)
        RATIOS.rows.append([work, peer, *times, theirs / mine, target and f"{target:.2g}", verdict])

    return run


@pytest.fixture
def measure():
    """Record a figure that has no peer."""

    def record(what, found, limit=None):
        MEASURES.rows.append([what, float(found), limit, "missed" * bool(limit and found > limit)])

    return record


@pytest.fixture(scope="session")
def pictures():
    """``count`` different faces of any size: Extended Yale B, cropped anew each time round."""
    try:
        source = fc.datasets.load("yaleb").images
    except FileNotFoundError:
        source = fc.datasets.make_faces(38, 64, (192, 168)).images
        RATIOS.notes.append(
            "Extended Yale B is not under FACECORE_DATA, so the faces are rendered."
        )
    source = source[np.random.default_rng(0).permutation(len(source))]

    def make(count, size):
        turns = range(-(-count // len(source)))
        parts = [
            fc.resize(source[:count, 2 * n :, n:], size).round().astype(np.uint8) for n in turns
        ]
        return np.concatenate(parts)[:count]

    return make


@pytest.fixture
def in_turn():
    """Call a function on the next item each time, so that no one input is learned by the CPU."""
    return lambda function, items: (lambda cycle: lambda: function(next(cycle)))(
        itertools.cycle(items)
    )


def pytest_terminal_summary(terminalreporter, config):
    RATIOS.title = (
        f"{platform.machine()}, {_native.get_simd_level()}, one thread unless it says two"
    )
    tables = [table for table in (RATIOS, MEASURES) if table.rows]
    terminalreporter.write_line("\n" + "\n\n".join(map(str, tables)))
    if path := config.getoption("table"):
        path.write_text("\n\n".join(table.markdown() for table in tables) + "\n", "utf-8")
