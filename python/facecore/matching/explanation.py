"""Why the elastic matcher finds two faces alike, or does not."""

from dataclasses import dataclass

from facecore import _native
from facecore._util.arrays import Array, ArrayLike
from facecore.faces.face import CROP_SHAPE
from facecore.images.stacks import as_stack, resize


@dataclass(frozen=True, eq=False)
class Explanation:
    """How each cell of an enrolled face fits a probe. ``plots.explanation`` draws one.

    Attributes
    ----------
    score : float
        A soft maximum of the cells' similarities: 1 for one image, near 0.17 for strangers.
    mirrored : bool
        Whether the enrolled face fitted better mirrored.
    similarity : array of shape (6, 10)
        For each cell of 16x8 pixels.
    shifts : array of shape (6, 10, 2)
        How far down and right each cell moved to its place in the probe, in pixels.
    probe, enrolled : arrays of shape (96, 80)
        The faces as they were compared, so ``enrolled`` may be mirrored.
    """

    score: float
    mirrored: bool
    similarity: Array
    shifts: Array
    probe: Array
    enrolled: Array


def explain(probe: ArrayLike, enrolled: ArrayLike) -> Explanation:
    """Match two face crops, of any sizes, and tell how each cell fitted.

    Examples
    --------
    >>> import numpy as np
    >>> from facecore.datasets import make_faces
    >>> face = make_faces(1, 1).images[0]
    >>> explain(np.roll(face, 3, axis=1), face).shifts[2, 4].tolist()
    [0, 3]
    """
    stacks = as_stack(probe)[0], as_stack(enrolled)[0]
    score, mirrored, similarity, shifts = _native.explain(*stacks)
    probe, enrolled = (resize(stack[0], CROP_SHAPE) for stack in stacks)
    enrolled = enrolled[:, ::-1] if mirrored else enrolled
    return Explanation(score, mirrored, similarity, shifts, probe, enrolled)
