"""Checks on data and splits, so that nothing inflates a score in silence."""

from collections.abc import Sequence

import numpy as np

from facecore._util.labels import encode_labels
from facecore.datasets import Faces
from facecore.evaluation.protocols import Split
from facecore.evaluation.results import Result


def checked_splits(splits: Sequence[Split], faces: Faces) -> list[Split]:
    """The splits as index arrays, each with training images and a probe of somebody in them."""
    checked = [Split(np.asarray(train), np.asarray(test)) for train, test in splits]
    codes = encode_labels(faces.labels)[1]
    for indices in (indices for split in checked for indices in split if indices.size):
        is_whole = indices.dtype.kind in "iu" and indices.ndim == 1
        if not (is_whole and indices.min() >= 0 and indices.max() < len(faces)):
            raise ValueError(f"splits must hold indices from 0 to {len(faces) - 1}")

    def is_usable(split: Split) -> bool:
        return all(map(len, split)) and bool(np.isin(codes[split.test], codes[split.train]).any())

    if not checked or not all(map(is_usable, checked)):
        raise ValueError(
            f"a split of {faces.name} has no training image, or no probe of anybody enrolled; "
            f"its people have at most {np.bincount(codes).max()} image(s) each"
        )
    return checked


def findings(faces: Faces) -> list[str]:
    """Sentences on what the loader changed, and on duplicates, blank images and noise."""
    notes = [f"Loading {note}." for note in faces.notes]
    if groups := faces.duplicates():
        example = " and ".join(map(faces.describe, groups[0][:2]))
        notes.append(f"{len(groups)} image(s) occur more than once, such as {example}.")
    if disputed := [group for group in groups if len(set(faces.labels[group].tolist())) > 1]:
        example = faces.describe(disputed[0][0])
        notes.append(f"{len(disputed)} of them under different people, such as {example}.")
    if blanks := faces.blanks():
        notes.append(f"{len(blanks)} image(s) are blank, such as {faces.describe(blanks[0])}.")
    if noise := faces.noise_only():
        notes.append(f"{len(noise)} image(s) are only noise, such as {faces.describe(noise[0])}.")
    return notes


def overlap(faces: Faces, splits: Sequence[Split]) -> list[str]:
    """A sentence on the probes that are also trained on, if there are any."""
    notes, picture = [], np.arange(len(faces))
    for group in faces.duplicates():
        picture[group] = group[0]
    if seen := sum(np.isin(picture[test], picture[train]).sum() for train, test in splits):
        total = sum(len(split.test) for split in splits)
        notes.append(f"{seen} of {total} probes are identical to a training image of their split.")
    return notes


def caveats(results: Sequence[Result]) -> list[str]:
    """Sentences on the figures that are missing, or are not what they usually are."""
    notes = []
    for result in results:
        name, matcher = result.method.family, result.method.matcher
        if not result.has_scores:
            notes.append(
                f"{name} gives no scores, or only 0 and 1, so its rank-5, EER and TAR are blank."
            )
        if matcher and matcher.search != "exhaustive":
            notes.append(
                f"With search={matcher.search}, all but rank-1 of {name} come from estimates."
            )
        if result.method.sees_colour and result.faces.colour is None and result.faces.paths:
            notes.append(f"{name} saw grey crops; load the data with colour=True for its best.")
        if result.is_pooled:
            notes.append("Each split has one probe, so EER and TAR are pooled over the splits.")
    return notes
