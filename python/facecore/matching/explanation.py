"""Why two faces are found alike, or are not."""

from dataclasses import dataclass

from facecore import _native
from facecore._util.arrays import Array, ArrayLike
from facecore.faces.face import CROP_SHAPE, Face
from facecore.images.stacks import as_stack, resize


@dataclass(frozen=True, eq=False)
class Explanation:
    """How each cell of an enrolled face fits a probe. ``plots.explanation`` draws one.

    Attributes
    ----------
    score : float
        The score of the pair. The elastic matcher gives strangers about 0.07.
    mirrored : bool
        Whether the enrolled face fitted better mirrored.
    similarity : array of shape (6, 10)
        For each cell of 16x8 pixels, how well it fits, less what a stranger would score there.
    shifts : array of shape (6, 10, 2)
        How far down and right each cell moved to its place in the probe, in pixels.
    probe, enrolled : array of shape (96, 80)
        The faces as they were compared, so ``enrolled`` may be mirrored.
    cues : dict
        Each cue's own score, by name: ``"elastic"`` and, in a hybrid gallery, ``"network"``.
    """

    score: float
    mirrored: bool
    similarity: Array
    shifts: Array
    probe: Array
    enrolled: Array
    cues: dict[str, float]


def explain(probe: ArrayLike, enrolled: ArrayLike) -> Explanation:
    """Match two faces with the elastic matcher, and tell how each cell fitted.

    Parameters
    ----------
    probe, enrolled : array of shape (h, w), or Face
        Face crops, of any sizes in pixels.

    Examples
    --------
    >>> import numpy as np
    >>> from facecore.datasets import make_faces
    >>> face = make_faces(1, 1).images[0]
    >>> explain(np.roll(face, 3, axis=1), face).shifts[2, 4].tolist()
    [0, 3]
    """
    stacks = [as_stack(one.crop if isinstance(one, Face) else one)[0] for one in (probe, enrolled)]
    if any(len(stack) > 1 for stack in stacks):
        raise ValueError("a match is explained for one pair of images at a time")
    scores, similarity, cells = (
        a[0] for a in _native.explain(stacks[0], _native.templates(stacks[1]))
    )
    side, score = int(scores.argmax()), float(scores.max())
    probe, enrolled = (resize(stack[..., None], CROP_SHAPE)[0] for stack in stacks)
    enrolled, shifts = enrolled[:, ::-1] if side else enrolled, cells[side, ..., :2]
    return Explanation(
        score, bool(side), similarity[side], shifts, probe, enrolled, {"elastic": score}
    )
