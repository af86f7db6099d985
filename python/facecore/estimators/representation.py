"""Classifiers that write a sample as a mix of the training samples."""

import warnings
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path_gram

from facecore._util.arrays import Array, ArrayLike
from facecore._util.checks import check_count, check_number
from facecore._util.labels import members
from facecore.estimators.base import Classifier, check_sample_count, in_chunks, unit_rows


class _Representation(Classifier):
    """Codes samples on unit-length atoms, and asks which class's atoms explain them best."""

    def _set_atoms(self, samples: Array, groups: list[Array]) -> Array:
        """Keep the samples in ``groups``, class after class, and return their Gram matrix."""
        sizes = np.array([len(group) for group in groups])
        check_sample_count(sizes.sum(), type(self).__name__)
        self.atoms_ = unit_rows(samples[np.concatenate(groups)])
        self.starts_ = np.cumsum(sizes) - sizes
        gram: Array = (self.atoms_ @ self.atoms_.T).astype(float)
        blocks = [gram[a:b, a:b] for a, b in zip(self.starts_, np.cumsum(sizes), strict=True)]
        self.class_gram_ = sparse.csr_array(sparse.block_diag(blocks))
        return gram

    def similarity(self, X: ArrayLike) -> Array:
        return in_chunks(self._score, self._rows(X), 8 * len(self.atoms_))

    def _score(self, samples: Array) -> Array:
        products = (self.atoms_ @ unit_rows(samples).T).astype(float)
        codes = self._code(products)
        # ‖y − Dᵢaᵢ‖² = 1 − aᵢ·(2Dᵢᵀy − Gᵢaᵢ), so nothing is reconstructed.
        explained = np.add.reduceat(codes * (2 * products - self.class_gram_ @ codes), self.starts_)
        return -self._weigh(np.sqrt(np.maximum(1 - explained, 0)), codes).T

    def _code(self, products: Array) -> Array:
        """Codes ``(n_atoms, n_samples)`` from the samples' products with the atoms."""
        raise NotImplementedError

    def _weigh(self, residuals: Array, codes: Array) -> Array:
        return residuals


class CRC(_Representation):
    """Collaborative representation: ridge codes, and the least ‖y − Dᵢaᵢ‖ / ‖aᵢ‖.

    Parameters
    ----------
    alpha : float
        The ridge penalty, for samples of unit length.
    """

    def __init__(self, alpha: float = 0.001) -> None:
        self.alpha = alpha

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # On scikit-learn's test, which has two features.
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples = self._rows(X, fitting=True)
        gram = self._set_atoms(samples, members(self._encode(y, len(samples))))
        gram[np.diag_indices_from(gram)] += check_number("alpha", self.alpha, 1e-6)
        self.inverse_ = linalg.inv(gram, overwrite_a=True)
        return self

    def _code(self, products: Array) -> Array:
        codes: Array = self.inverse_ @ products
        return codes

    def _weigh(self, residuals: Array, codes: Array) -> Array:
        lengths = np.sqrt(np.add.reduceat(codes * codes, self.starts_))
        ratios: Array = residuals / np.maximum(lengths, 1e-12)
        return ratios


class SRC(_Representation):
    """Sparse representation: codes that minimise ½‖y − Da‖² + α‖a‖₁, and the least residual.

    Parameters
    ----------
    alpha : float
        The L1 penalty, for samples of unit length.
    atoms_per_class : int, optional
        Keep only this many random samples of each class (SRC*).
    random_state : int, optional
        The seed for choosing those.
    """

    def __init__(
        self, alpha: float = 0.01, atoms_per_class: int | None = None, random_state: int | None = 0
    ) -> None:
        self.alpha = alpha
        self.atoms_per_class = atoms_per_class
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples = self._rows(X, fitting=True)
        check_number("alpha", self.alpha, 1e-6)
        groups = members(self._encode(y, len(samples)))
        if self.atoms_per_class is not None:
            count = check_count("atoms_per_class", self.atoms_per_class)
            random = np.random.default_rng(self.random_state)
            groups = [random.permutation(group)[:count] for group in groups]
        self.gram_ = self._set_atoms(samples, groups)
        return self

    def _code(self, products: Array) -> Array:
        options = {"n_samples": 1, "alpha_min": self.alpha, "method": "lasso", "return_path": False}
        with warnings.catch_warnings():
            # Raised for repeated samples, which LARS then rightly leaves out.
            warnings.simplefilter("ignore", ConvergenceWarning)
            codes = [lars_path_gram(column, self.gram_, **options)[2] for column in products.T]
        return np.column_stack(codes)
