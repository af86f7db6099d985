"""Sparse coding of any vectors: orthogonal matching pursuit and K-SVD."""

import numpy as np

from facecore import _native
from facecore._util.arrays import Array, ArrayLike, as_numbers
from facecore._util.checks import check_choice, check_count, check_number
from facecore._util.progress import track


def omp(
    signals: ArrayLike,
    atoms: ArrayLike,
    n_nonzero: int | None = None,
    tol: float | None = None,
    *,
    max_error: float | None = None,
) -> Array:
    """Orthogonal matching pursuit: ``signals ≈ codes @ atoms`` with few non-zero codes.

    Parameters
    ----------
    signals : array of shape (n_signals, n_features) or (n_features,)
    atoms : array of shape (n_atoms, n_features)
        Of any lengths; which are picked depends only on their directions.
    n_nonzero : int, optional
        The most atoms a signal uses. Without it, ``tol`` or ``max_error``, a tenth of the features.
    tol : float, optional
        Stop once the squared residual is this share of the squared signal.
    max_error : float, optional
        Stop once the residual is this long, in the signals' units. A shorter signal gets no atom.

    Returns
    -------
    array of shape ([n_signals,] n_atoms)
        float32 if both inputs are, else float64. Pursuit stops early at a zero residual, or at
        an atom that depends on those already picked.

    Examples
    --------
    >>> omp([3.0, 0.1, -2.0], np.eye(3), n_nonzero=2)
    array([ 3.,  0., -2.])
    """
    signals, atoms = as_numbers(signals, "signals"), as_numbers(atoms, "atoms")
    dtype = np.float32 if signals.dtype == atoms.dtype == np.float32 else np.float64
    rows, atoms = _matrix(np.atleast_2d(signals), "signals", dtype), _matrix(atoms, "atoms", dtype)
    if n_nonzero is None:
        n_nonzero = (
            max(atoms.shape[1] // 10, 1) if tol is None and max_error is None else len(atoms)
        )
    n_nonzero = min(check_count("n_nonzero", n_nonzero), *atoms.shape)
    limits = check_number("tol", tol or 0.0, 0, 1), check_number("max_error", max_error or 0.0)
    codes = _native.omp(rows, atoms, n_nonzero, *limits)
    return codes[0] if signals.ndim == 1 else codes


def ksvd(
    signals: ArrayLike,
    n_atoms: int,
    n_nonzero: int,
    n_iter: int = 10,
    random_state: int | np.random.Generator | np.random.RandomState | None = 0,
    *,
    update: str = "approximate",
    init: ArrayLike | None = None,
    prune: bool = True,
    progress: bool = False,
) -> Array:
    """Learn atoms on which ``signals`` have sparse codes.

    Parameters
    ----------
    signals : array of shape (n_signals, n_features)
    n_atoms : int
        How many atoms to learn.
    n_nonzero : int
        The most atoms that a signal uses.
    n_iter : int
        Passes over the signals.
    random_state : int, Generator, RandomState or None
        Picks the signals that the atoms start as.
    update : {"approximate", "exact"}
        One power step for each atom, or the best rank-1 fit.
    init : array of shape (n_atoms, n_features), optional
        Atoms to start from instead.
    prune : bool
        In the first three quarters of the iterations, also replace atoms that are rarely used
        or repeat another.
    progress : bool
        Show a progress bar.

    Returns
    -------
    array of shape (n_atoms, n_features)
        Unit rows; float32 if the signals are, else float64. An atom that no signal uses is
        replaced by the residual of one of the worst-fitted signals.

    Examples
    --------
    >>> signals = np.random.default_rng(0).normal(size=(200, 16))
    >>> ksvd(signals, n_atoms=24, n_nonzero=3).shape
    (24, 16)
    """
    signals = as_numbers(signals, "signals")
    signals = _matrix(signals, "signals", np.float32 if signals.dtype == np.float32 else np.float64)
    n_atoms = check_count("n_atoms", n_atoms, high=_native.MAX_ATOMS)
    check_count("n_nonzero", n_nonzero)
    check_choice("update", update, ("approximate", "exact"))
    peak = max(signals.max(), -signals.min())
    if not np.isfinite(peak):
        raise ValueError("signals contain NaN or infinity")
    if peak > 0 and not 1e-3 < peak < 1e3:
        signals = signals / peak  # Squares must neither overflow nor vanish.
    if init is None:
        atoms = _first_atoms(signals, n_atoms, np.random.default_rng(random_state))
    else:
        atoms = _matrix(as_numbers(init, "init"), "init", signals.dtype.type)
        if len(atoms) != n_atoms:
            raise ValueError(f"init has {len(atoms)} atoms but n_atoms is {n_atoms}")
    for step in track(range(check_count("n_iter", n_iter)), "K-SVD", progress):
        is_early = 4 * (step + 1) <= 3 * n_iter
        atoms = _native.ksvd_step(signals, atoms, n_nonzero, update == "exact", prune and is_early)
    return atoms


def _first_atoms(signals: Array, n_atoms: int, random: np.random.Generator) -> Array:
    """Non-zero signals in random order, then random directions if they run out."""
    chosen = signals[random.permutation(np.flatnonzero(signals.any(axis=1)))[:n_atoms]]
    extra = random.normal(size=(n_atoms - len(chosen), signals.shape[1]))
    return np.concatenate([chosen, extra], dtype=signals.dtype)


def _matrix(array: Array, name: str, dtype: type) -> Array:
    if array.ndim != 2 or array.size == 0:
        raise ValueError(f"{name} must be a matrix with one per row, not of shape {array.shape}")
    return array.astype(dtype, copy=False)
