"""Fits the weights in rust/kernels/src/elastic/score.rs, and prints them.

Only every second person of each set is used, so that the others can be reported on. The loss
counts true pairs that fall under a threshold, stranger pairs that pass it, and strangers who
outrank the right person. The strangers include those who share one of tests/looks.py's looks.
"""

from dataclasses import dataclass

import numpy as np
from facecore import _native
from looks import LOOKS, some_photos, with_look
from scipy.optimize import minimize
from scipy.special import expit
from strangers import fitting_half, load

# Chosen by trying a few values of each; the rest is fitted.
RATE, KNEE, SLOPE, MOST_CONTRAST = 7.0, 0.4, 0.15, 0.15
TRAIT_RANGES = np.array([1, 1, 4, 0.5], np.float32)[:, None, None] / 255
#: For each set: the gallery size that its strangers must suit, and the weights of its true pairs
#: and of its ranking.
SETS = {
    "yaleb": (19, 4, 72),
    "orl": (20, 1.5, 7),
    "gt": (25, 1, 0),
    "imm": (10, 1, 0),
    "yale": (7, 0.2, 0),
    "yale100": (7, 0.2, 4.5),
    "lfw": (400, 0, 0),
}
LONE_LOOK_ALIKE = (0.5, 0, 0)
STRANGER_WEIGHT = 1.5
START = np.array([-0.05, 0, -0.3, -0.3, 0, 0, 0, 0, 0, 0])


@dataclass
class Pairs:
    """Each cell's terms ``(probes, enrolled, cells, terms)``, and which pairs are which."""

    terms: np.ndarray
    same: np.ndarray
    itself: np.ndarray


def strains(shifts):
    total, links = np.zeros(shifts.shape[:-1], np.float32), np.zeros((6, 10), np.float32)
    for axis, (a, b) in (-3, np.s_[:-1, 1:]), (-2, np.s_[:-1, 1:]):
        gaps = np.linalg.norm(np.diff(shifts, axis=axis), axis=-1).clip(max=3)
        for end in a, b:
            cells = (end, slice(None)) if axis == -3 else (slice(None), end)
            total[:, *cells] += gaps
            links[cells] += 1
    return total / links


def cell_terms(probe, templates):
    def traits(rows):
        return rows[:, -240:].reshape(-1, 4, 6, 10) * TRAIT_RANGES

    scores, _, cells = _native.explain(probe[None], templates)
    mirrored = scores.argmax(axis=1)
    cells = cells[np.arange(len(templates)), mirrored]
    fit, strain = 1 - cells[..., 2] / 256, strains(cells[..., :2])
    fit = np.minimum(fit, KNEE + SLOPE * (fit - KNEE))
    theirs = traits(templates)
    theirs = np.where(mirrored[:, None, None, None], theirs[..., ::-1], theirs)
    ours = np.broadcast_to(traits(_native.templates(probe[None])), theirs.shape)
    own = np.minimum(ours, np.array([9, 9, 9, MOST_CONTRAST])[:, None, None])
    terms = [
        fit,
        strain,
        fit * strain,
        *np.minimum(ours, theirs).swapaxes(0, 1),
        *own.swapaxes(0, 1),
    ]
    return np.stack(terms, axis=-1, dtype=np.float32).reshape(len(templates), 60, -1)


def pairs_of(faces, enrolled, probes):
    templates = _native.templates(faces.images[enrolled])
    terms = np.array([cell_terms(image, templates) for image in faces.images[probes]])
    same = faces.labels[probes, None] == faces.labels[enrolled]
    return Pairs(terms, same, probes[:, None] == enrolled)


def training_pairs():
    random = np.random.default_rng(0)
    for name, weights in SETS.items():
        faces = fitting_half(load(name))
        first, second = (random.permutation(len(faces)) for _ in range(2))
        if name == "yaleb":
            yield pairs_of(faces, np.flatnonzero(faces.meta["reference"]), first), weights
            yield pairs_of(faces, first[:60], second[:150]), LONE_LOOK_ALIKE
        elif name == "lfw":
            yield pairs_of(faces, first[:300], second[:200]), weights
        else:
            yield pairs_of(faces, first[:100], second), weights
    for look in LOOKS:
        faces = with_look(look, some_photos(fitting_half(load("lfw")), 90))
        yield pairs_of(faces, np.arange(40), np.arange(40, len(faces))), LONE_LOOK_ALIKE


def scores_of(terms, weights):
    """The scores, and each cell's share in them."""
    powers = np.exp((RATE * terms @ np.r_[1, weights].astype(np.float32)).clip(max=60))
    return np.log(powers.mean(axis=-1)) / RATE, powers / powers.sum(axis=-1, keepdims=True)


def examples():
    """The pairs that matter: their terms, their weights as true and as false, and rankings."""
    terms, true, false, rankings = [], [], [], []

    def add(rows, as_true=0.0, as_false=0.0):
        start = sum(map(len, terms))
        terms.append(rows)
        true.append(np.full(len(rows), as_true))
        false.append(np.full(len(rows), as_false))
        return start + np.arange(len(rows))

    for pairs, (people, recall, ranking) in training_pairs():
        rough = np.where(pairs.same, -np.inf, scores_of(pairs.terms, START)[0])
        strangers = (~pairs.same).sum()
        hardest = np.argsort(-rough, axis=None)[: max(strangers // 8, 500)]
        add(
            pairs.terms[np.unravel_index(hardest, rough.shape)],
            0,
            STRANGER_WEIGHT * people / strangers,
        )
        probes, enrolled = np.nonzero(pairs.same & ~pairs.itself)
        if recall:
            right = add(pairs.terms[probes, enrolled], recall / len(probes))
        for rivals in np.argsort(-rough).T[: 6 if ranking else 0]:
            wrong = add(pairs.terms[np.arange(len(rough)), rivals])
            rankings.append((right, wrong[probes], np.full(len(probes), ranking / len(probes))))
    return *map(np.concatenate, (terms, true, false)), *map(
        np.concatenate, zip(*rankings, strict=True)
    )


def fit():
    terms, true, false, right, wrong, ranking = examples()
    means, spreads = terms[::20].mean(axis=(0, 1)), 10 * terms[::20].std(axis=(0, 1))[1:]
    terms[..., 1:] -= means[1:]

    def loss(values):
        scores, shares = scores_of(terms, values[1:] / spreads)
        over = scores - values[0] / 10
        missed, passed = expit(-over / 0.02), np.logaddexp(0, over / 0.004)
        outranked = expit((scores[wrong] - scores[right]) / 0.01)
        slopes = false * expit(over / 0.004) / 0.004 - true * missed * (1 - missed) / 0.02
        pull = ranking * outranked * (1 - outranked) / 0.01
        slopes += np.bincount(wrong, pull, len(scores)) - np.bincount(right, pull, len(scores))
        gradient = (shares * slopes[:, None].astype(np.float32)).ravel() @ terms.reshape(-1, 11)
        value = true @ missed + false @ passed + ranking @ outranked
        return value, np.r_[-slopes.sum() / 10, gradient[1:] / spreads]

    threshold = np.quantile(scores_of(terms[false > 0], START)[0], 0.98)
    found = minimize(loss, np.r_[10 * threshold, START * spreads], jac=True, method="L-BFGS-B")
    return found.x[1:] / spreads


if __name__ == "__main__":
    weights = fit().round(2)
    print(f"STRAIN_COST = {-weights[0]}, STRAIN_RELIEF = {weights[1]}")
    print(f"SHARED_WEIGHTS = {(-weights[2:6]).tolist()}, PROBE_WEIGHTS = {(-weights[6:]).tolist()}")
