"""Mean times that can be compared."""

import timeit
from statistics import fmean

from facecore import _native

IS_WIDE = _native.get_simd_level() == "avx512"
#: Rivals take this many turns, each of about this many seconds, so that drift hits them alike.
TURNS, TURN_SECONDS = 4, 0.06


def mean_seconds(*functions):
    """The mean time of each, once it has warmed up."""
    for function in functions:
        function()
    counts = [int(TURN_SECONDS / timeit.timeit(f, number=1)) + 1 for f in functions]
    turns = [
        [timeit.timeit(f, number=n) / n for f, n in zip(functions, counts, strict=True)]
        for _ in range(TURNS)
    ]
    return list(map(fmean, zip(*turns, strict=True)))
