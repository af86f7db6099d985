"""Figures, with the ``plot`` extra. Each function returns a Matplotlib ``Figure``."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from facecore import _native
from facecore._util.arrays import ArrayLike, as_numbers
from facecore._util.checks import check_choice
from facecore._util.extras import require
from facecore._util.text import printable
from facecore.images.stacks import as_stack
from facecore.reports.shapes import Explanation, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


__all__ = [
    "cmc",
    "explanation",
    "feature_maps",
    "filter_bank",
    "roc",
    "rotation",
    "sparse_codes",
    "sweep",
]


def _figure(width: float = 6.4, height: float = 4.0) -> "Figure":
    module = require("matplotlib.figure", "plot", "drawing figures")
    figure: Figure = module.Figure((width, height), layout="constrained")
    return figure


def _literal(text: object) -> str:
    """Matplotlib reads what lies between dollar signs as a formula."""
    return printable(str(text)).replace("$", r"\$")


def _curves(curves: list[tuple[str, Any, Any]], xlabel: str, ylabel: str, **style: Any) -> "Figure":
    figure = _figure(7.2)
    axes = figure.subplots()
    dashes = ("-", "--", ":", "-.")
    lines = [
        axes.plot(x, 100 * np.asarray(y), linestyle=dashes[number // 10 % 4], **style)[0]
        for number, (_, x, y) in enumerate(curves)
    ]
    axes.set(xlabel=_literal(xlabel), ylabel=ylabel)
    axes.grid(alpha=0.3)
    names = [_literal(name) for name, _, _ in curves]
    figure.legend(lines, names, loc="outside right upper", frameon=False, fontsize="small")
    return figure


def cmc(results: Iterable[Result], ranks: int = 20) -> "Figure":
    """Cumulative match curves, up to ``ranks``."""
    curves = [(r.name, 1 + np.arange(len(r.cmc[:ranks])), r.cmc[:ranks]) for r in results]
    figure = _curves(curves, "rank", "identified (%)", marker=".")
    figure.axes[0].locator_params("x", integer=True)
    return figure


def roc(results: Iterable[Result]) -> "Figure":
    """True accepts against false accepts, as the mean over the splits."""
    curves = [(result.name, *result.roc()) for result in results]
    figure = _curves(
        [curve for curve in curves if len(curve[1])], "false-accept rate", "true accepts (%)"
    )
    figure.axes[0].set(xscale="log", xlim=(None, 1))
    return figure


def sweep(results: Iterable[Result], parameter: str) -> "Figure":
    """Accuracy against a swept parameter, with a line for each method."""
    lines: dict[str, list[tuple[Any, float]]] = {}
    for result in results:
        swept = dict(result.method.swept)
        if parameter in swept:
            value = swept.pop(parameter)
            name = " ".join([result.method.family, *(f"{k}={v}" for k, v in swept.items())])
            lines.setdefault(name, []).append((value, result.accuracy))
    if not lines:
        raise ValueError(f"no result comes from a sweep of {parameter!r}")
    return accuracy_curves(lines, parameter)


def accuracy_curves(lines: dict[str, list[tuple[Any, float]]], parameter: str) -> "Figure":
    """A line for each name, through its points of a parameter's value and an accuracy."""
    values = [value for points in lines.values() for value, _ in points]
    is_numeric = all(isinstance(v, int | float | np.number) and type(v) is not bool for v in values)
    curves = [
        (name, [x if is_numeric else _literal(x) for x, _ in points], [y for _, y in points])
        for name, points in lines.items()
    ]
    figure = _curves(curves, parameter, "rank-1 (%)", marker="o")
    if is_numeric and 0 < 100 * min(values) <= max(values):
        figure.axes[0].set_xscale("log")
    elif all(isinstance(value, int) for value in values) and is_numeric:
        figure.axes[0].locator_params("x", integer=True)
    return figure


def feature_maps(maps: ArrayLike, cmap: str = "gray") -> "Figure":
    """A grid of one image's maps ``(..., h, w)``, as an ``extract_`` function returns them."""
    maps = as_numbers(maps, "maps")
    if maps.ndim < 2 or not 0 < maps.size <= 256 * maps.shape[-1] * maps.shape[-2]:
        raise ValueError(f"maps must be 1 to 256 images (..., h, w), not {maps.shape}")
    flat = maps.reshape(-1, *maps.shape[-2:])
    columns = maps.shape[-3] if maps.ndim > 3 and maps.shape[-3] > 2 else min(len(flat), 6)
    columns = 5 if len(flat) == 10 else columns
    rows = -(-len(flat) // columns)
    figure = _figure(1.3 * columns, 1.3 * rows * min(flat.shape[1] / flat.shape[2], 3))
    for number, image in enumerate(flat):
        axes = figure.add_subplot(rows, columns, number + 1)
        axes.imshow(image, cmap=cmap, interpolation="nearest")
        axes.set_axis_off()
    return figure


def rotation(image: ArrayLike) -> "Figure":
    """A face and its quarter turn, filtered by a circular Gabor kernel and by a plain one.

    The circular magnitudes turn with the face, and the plain ones become another picture.
    """
    figure = _figure(6.4, 4.6)
    for turns, row in enumerate(figure.subplots(2, 3)):
        face = np.rot90(as_stack(image)[0], turns, (1, 2))
        maps = {
            ("face", "turned")[turns]: face[0],
            "circular Gabor": _native.circular_gabor(face, 2, 1)[0, 1],
            "Gabor": _native.gabor(face, 2, 1, 1)[0, 1, 0],
        }
        for axes, (title, pixels) in zip(row, maps.items(), strict=True):
            axes.imshow(pixels, cmap="gray")
            axes.set_title(title, fontsize="medium")
            axes.set_axis_off()
    return figure


def filter_bank(name: str = "olgbp") -> "Figure":
    """The real part of each kernel in the default ``"olgbp"``, ``"gabor"`` or ``"csgt"`` bank."""
    radii = {"olgbp": 12, "gabor": 36, "csgt": 36}
    check_choice("name", name, radii)
    kernels = np.fft.ifft2(_native.filter_spectra(name)).real
    offsets = np.arange(-radii[name], radii[name] + 1)
    kernels = kernels[:, offsets[:, None], offsets]
    kernels /= np.abs(kernels).max(axis=(1, 2), keepdims=True)
    grid = kernels.reshape(5, 8, *kernels.shape[1:]) if name == "gabor" else kernels
    figure = feature_maps(grid, "RdBu_r")
    for axes in figure.axes:
        axes.images[0].set_clim(-1, 1)
    return figure


def sparse_codes(code: ArrayLike) -> "Figure":
    """One signal's weight on each atom."""
    weights = as_numbers(code, "code").squeeze()
    if weights.ndim != 1:
        raise ValueError(f"code must be one signal's weights, not of shape {weights.shape}")
    figure = _figure(7.2, 3)
    axes, used = figure.subplots(), np.flatnonzero(weights)
    axes.vlines(used, 0, weights[used])
    axes.plot(used, weights[used], ".")
    axes.axhline(0, color="gray", linewidth=0.8)
    axes.set(xlabel="atom", ylabel="weight", xlim=(-1, len(weights)))
    return figure


def explanation(match: Explanation) -> "Figure":
    """Each cell's similarity over the enrolled face, and where it moved to over the probe."""
    figure = _figure(7.2, 4.2)
    left, right = figure.subplots(1, 2)
    (height, width), (rows, columns) = match.probe.shape, match.similarity.shape
    frame = (0, width, height, 0)
    colours = {"cmap": "viridis", "clim": (0, max(match.similarity.max(), 0.5))}
    for axes, face in (left, match.enrolled), (right, match.probe):
        axes.imshow(face, cmap="gray", extent=frame)
        axes.set_axis_off()
    left.imshow(match.similarity, extent=frame, alpha=0.5, interpolation="nearest", **colours)
    left.set_title("enrolled, mirrored" if match.mirrored else "enrolled")
    y, x = np.indices((rows, columns)) + 0.5
    y, x = y * height / rows, x * width / columns
    down, across = match.shifts[..., 0], match.shifts[..., 1]
    for start, end in zip(
        np.dstack([x, y]).reshape(-1, 2), np.dstack([across, down]).reshape(-1, 2), strict=True
    ):
        right.plot(*np.transpose([start, start + end]), color="white", linewidth=0.8)
    dots = right.scatter(
        x + across, y + down, c=match.similarity, edgecolors="white", zorder=3, **colours
    )
    cues = ", ".join(f"{name} {score:.2f}" for name, score in match.cues.items())
    title = f"probe: score {match.score:.2f}" + f"\n{cues}" * (len(match.cues) > 1)
    right.set(title=title, xlim=frame[:2], ylim=frame[2:])
    figure.colorbar(dots, ax=right, label="cell similarity", shrink=0.8)
    return figure
