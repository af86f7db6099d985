"""Times us and our peers side by side, and ends with one table of ratios."""

import compileall
import itertools
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from facecore import _native
from timing import IS_WIDE, mean_seconds

# Before NumPy loads: every peer gets one thread, as we do.
os.environ.update(
    dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
)
# The OpenBLAS inside SPAMS is too old to know new CPUs, and would take its slowest kernel.
if core := {"avx512": "SkylakeX", "avx2": "Haswell"}.get(_native.get_simd_level()):
    os.environ["OPENBLAS_CORETYPE"] = core

import cv2
import facecore as fc
import numpy as np
import pytest
from facecore.reports.tables import Table

cv2.setNumThreads(1)
compileall.compile_dir(Path(fc.__file__).parent, quiet=1)  # As installing it would.
RATIOS = Table(["work", "peer", "ours", "theirs", "ratio", "target", ""], [])
MEASURES = Table(["measure", "found", "limit", ""], [])
#: Tables with columns of their own, by their titles.
GRIDS = {}


def pytest_addoption(parser):
    parser.addoption("--table", type=Path, help="Also write the tables to this Markdown file.")


def duration(seconds):
    scale, unit = next(
        s for s in ((1, "s"), (1e3, "ms"), (1e6, "µs"), (1e9, "ns")) if seconds * s[0] >= 1
    )
    return f"{seconds * scale:.3g} {unit}"


@pytest.fixture
def seconds():
    return lambda function: mean_seconds(function)[0]


@pytest.fixture
def race():
    """Time ours and the fastest of some peers, for each of ``per`` items.

    A pair of targets, or of counts, is for AVX-512 and the rest, or for ours and the peers.
    """

    def run(work, ours, peers, target=2, per=1):
        target = target[not IS_WIDE] if isinstance(target, tuple) else target
        ours_per, peers_per = per if isinstance(per, tuple) else (per, per)
        mine, *others = mean_seconds(ours, *peers.values())
        theirs, peer = min(zip(others, peers, strict=True))
        mine, theirs = mine / ours_per, theirs / peers_per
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


@pytest.fixture
def grid():
    """Add a row, given by column, to the table with a title. ``times`` are in seconds."""

    def record(title, work, times, **others):
        row = {"work": work} | {name: duration(took) for name, took in times.items()} | others
        table = GRIDS.setdefault(title, Table(list(row), []))
        table.title = title
        table.rows.append(list(row.values()))

    return record


@pytest.fixture
def megabytes():
    """How much ``work`` adds to a new process's peak memory, or to another of Linux's figures."""
    if sys.platform != "linux":
        pytest.skip("reads /proc")

    def run(setup, work, field="VmHWM", whole=False):
        program = f"""
import re, numpy as np, facecore as fc
def used(): return int(re.search(r"{field}:\\s*(\\d+)", open("/proc/self/status").read())[1])
random = np.random.default_rng(0)
{setup}
before = 0 if {whole} else used()
kept = {work}
print((used() - before) * 1024 / 1e6)
"""
        return float(subprocess.check_output([sys.executable, "-c", program]))

    return run


@pytest.fixture(scope="session")
def pictures():
    """``count`` different faces of any size: Extended Yale B, cropped anew each time round."""
    source = fc.datasets.load("yaleb").images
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


def processor():
    facts = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", facts.read_text()) if facts.exists() else []
    return names[0] if names else platform.machine()


def pytest_terminal_summary(terminalreporter, config):
    RATIOS.title = f"{processor()}, {_native.get_simd_level()}, one thread unless it says two"
    tables = [table for table in (RATIOS, MEASURES, *GRIDS.values()) if table.rows]
    terminalreporter.write_line("\n" + "\n\n".join(map(str, tables)))
    if path := config.getoption("table"):
        path.write_text("\n\n".join(table.markdown() for table in tables) + "\n", "utf-8")
