"""Learned dictionaries, for any feature vectors."""

from typing import Any, Self

import numpy as np
from scipy import linalg

from facecore import _native
from facecore._util.arrays import Array, ArrayLike
from facecore._util.checks import check_count, check_number
from facecore._util.labels import members
from facecore.estimators.base import Classifier, VectorTransformer, in_chunks, unit_rows
from facecore.features.sparse import ksvd

_RIDGE = 0.1


def _encode(dictionary: _native.Dictionary, samples: Array, n_nonzero: int) -> Array:
    return dictionary.omp(samples.astype(dictionary.atoms.dtype, copy=False), n_nonzero)


class KSVD(VectorTransformer):
    """Learns atoms with :func:`facecore.ksvd`, and transforms samples to their OMP codes.

    Parameters
    ----------
    n_atoms : int, optional
        By default, twice the features, or the samples if they are fewer.
    n_nonzero : int, optional
        By default, a tenth of the features.
    n_iter, update, random_state, progress
        As for :func:`facecore.ksvd`.

    Attributes
    ----------
    components_ : array of shape (n_atoms, n_features)

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 20))
    >>> codes = KSVD(n_atoms=30, n_nonzero=4).fit_transform(X)
    >>> codes.shape, int(np.count_nonzero(codes[0]))
    ((100, 30), 4)
    """

    def __init__(
        self,
        n_atoms: int | None = None,
        n_nonzero: int | None = None,
        n_iter: int = 10,
        update: str = "approximate",
        random_state: int | None = 0,
        progress: bool = False,
    ) -> None:
        self.n_atoms = n_atoms
        self.n_nonzero = n_nonzero
        self.n_iter = n_iter
        self.update = update
        self.random_state = random_state
        self.progress = progress

    @property
    def components_(self) -> Array:
        return self.dictionary_.atoms

    def fit(self, X: ArrayLike, y: ArrayLike = None) -> Self:
        samples = self._rows(X, fitting=True)
        count, width = samples.shape
        n_atoms = min(count, 2 * width) if self.n_atoms is None else self.n_atoms
        self.n_nonzero_ = max(width // 10, 1) if self.n_nonzero is None else self.n_nonzero
        settings = n_atoms, self.n_nonzero_, self.n_iter, self.random_state
        atoms = ksvd(samples, *settings, update=self.update, progress=self.progress)
        self.dictionary_ = _native.Dictionary(atoms)
        return self

    def transform(self, X: ArrayLike) -> Array:
        samples = self._rows(X)
        return _encode(self.dictionary_, samples, self.n_nonzero_)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The samples that codes ``X`` stand for."""
        self._check_fitted()
        samples: Array = np.asarray(X) @ self.components_
        return samples


class LabelConsistentKSVD(Classifier):
    """A dictionary and a linear classifier of its sparse codes, learned together.

    Samples are scaled to unit length.

    Parameters
    ----------
    atoms_per_class : int
        Fewer for a class with fewer samples.
    n_nonzero : int
        The most atoms that a sample uses.
    alpha : float
        The weight on samples using their own class's atoms. 0 gives D-KSVD.
    beta : float
        The weight on the classifier's error. At 0 the classifier is a ridge fit made afterwards.
    n_iter, update, random_state, progress
        As for :func:`facecore.ksvd`.

    Attributes
    ----------
    components_ : array of shape (n_atoms, n_features)
    coef_ : array of shape (n_classes, n_atoms)
    """

    def __init__(
        self,
        atoms_per_class: int = 15,
        n_nonzero: int = 30,
        alpha: float = 0.05**2,
        beta: float = 0.025**2,
        n_iter: int = 10,
        update: str = "approximate",
        random_state: int | None = 0,
        progress: bool = False,
    ) -> None:
        self.atoms_per_class = atoms_per_class
        self.n_nonzero = n_nonzero
        self.alpha = alpha
        self.beta = beta
        self.n_iter = n_iter
        self.update = update
        self.random_state = random_state
        self.progress = progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # In two features, which atoms get picked is chance.
        return tags

    @property
    def components_(self) -> Array:
        return self.dictionary_.atoms

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples = unit_rows(self._rows(X, fitting=True))
        groups = members(self._encode(y, len(samples)))
        limit = check_count("atoms_per_class", self.atoms_per_class)
        sizes = np.array([min(len(group), limit) for group in groups])
        check_count("the number of atoms", sizes.sum(), high=_native.MAX_ATOMS)
        one_hot = np.zeros((len(samples), len(groups)), samples.dtype)
        for code, group in enumerate(groups):
            one_hot[group, code] = 1
        # A sample's rows of √α·Q and √β·H are each a multiple of one direction for its class,
        # so a single column a class, of their joint length, gives the same geometry.
        squares = check_number("alpha", self.alpha) * sizes + check_number("beta", self.beta)
        weights = np.sqrt(squares).astype(samples.dtype)

        atoms = self._class_atoms(samples, groups, sizes)
        coef = self._ridge(_native.Dictionary(atoms), samples, one_hot)
        stack, init = np.hstack([samples, one_hot * weights]), np.hstack([atoms, coef * weights])
        settings = len(init), self.n_nonzero, self.n_iter
        # No pruning: a tight class needs its atoms, however alike they are.
        learned = ksvd(
            stack, *settings, update=self.update, init=init, prune=False, progress=self.progress
        )
        lengths = np.linalg.norm(learned[:, : samples.shape[1]], axis=1, keepdims=True)
        atoms, coef = np.hsplit(learned / np.maximum(lengths, 1e-6), [samples.shape[1]])
        self.dictionary_ = _native.Dictionary(atoms.copy())
        coef = coef / weights if self.beta else self._ridge(self.dictionary_, samples, one_hot)
        self.coef_ = coef.T
        return self

    def sparse_codes(self, X: ArrayLike) -> Array:
        """Codes ``(n_samples, n_atoms)``; the atoms start out class after class."""
        samples = unit_rows(self._rows(X))
        return _encode(self.dictionary_, samples, self.n_nonzero)

    def similarity(self, X: ArrayLike) -> Array:
        def score(samples: Array) -> Array:
            scores: Array = _encode(self.dictionary_, unit_rows(samples), self.n_nonzero)
            return scores @ self.coef_.T

        return in_chunks(score, self._rows(X), self.coef_.shape[1])

    def _class_atoms(self, samples: Array, groups: list[Array], sizes: Array) -> Array:
        random = np.random.default_rng(self.random_state)
        settings = self.n_nonzero, self.n_iter, random
        pairs = zip(groups, sizes, strict=True)
        return np.concatenate(
            [ksvd(samples[group], size, *settings, prune=False) for group, size in pairs]
        )

    def _ridge(self, dictionary: _native.Dictionary, samples: Array, targets: Array) -> Array:
        codes = _encode(dictionary, samples, self.n_nonzero).astype(float)
        normal = codes.T @ codes
        normal[np.diag_indices_from(normal)] += _RIDGE
        fitted: Array = linalg.cho_solve(linalg.cho_factor(normal), codes.T @ targets)
        return fitted.astype(samples.dtype)
