"""What people would use instead, each in its best form: planned, float32 and without copies."""

import pickle
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pyfftw
import references
import spams
from facecore.images.decoding import as_bytes
from scipy import fft, linalg, sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import euclidean_distances


class PlannedBank:
    """A filter bank in pyFFTW, over the same reflected border as ours."""

    def __init__(self, shape, border, make_spectra):
        self.pad = references.padding(shape, border)
        padded = tuple(side + sum(pad) for side, pad in zip(shape, self.pad, strict=True))
        self.spectra = make_spectra(padded).astype(np.complex64).reshape(-1, *padded)
        self.image = pyfftw.zeros_aligned(padded, "f")
        self.spectrum, self.product = (pyfftw.zeros_aligned(padded, "F") for _ in range(2))
        self.half = self.spectrum[:, : padded[1] // 2 + 1]
        self.forward = pyfftw.FFTW(self.image, self.half, axes=(0, 1))
        self.inverse = pyfftw.FFTW(self.product, self.product, (0, 1), "FFTW_BACKWARD")
        self.spectra /= self.image.size
        self.inside = tuple(
            slice(a, a + side) for (a, _), side in zip(self.pad, shape, strict=True)
        )

    def load(self, image):
        """The image is real, so half its spectrum is the conjugate of the other half."""
        self.image[:] = cv2.copyMakeBorder(image, *self.pad[0], *self.pad[1], cv2.BORDER_REFLECT)
        self.forward.execute()
        rest = self.spectrum[:, self.half.shape[1] :]
        mirrored = self.half[:, rest.shape[1] : 0 : -1]
        np.conjugate(mirrored[0], out=rest[0])
        np.conjugate(mirrored[:0:-1], out=rest[1:])

    def responses(self, image):
        self.load(image)
        for spectrum in self.spectra:
            np.multiply(self.spectrum, spectrum, out=self.product)
            self.inverse.execute()
            yield self.product[self.inside]


def _kernel_spectra(kernels):
    def make(shape):
        radius = kernels.shape[1] // 2
        return np.array(
            [
                fft.fft2(np.roll(np.pad(k, [(0, n - len(k)) for n in shape]), -radius, (0, 1)))
                for k in kernels
            ]
        )

    return make


def olgbp(shape):
    bank = PlannedBank(shape, 8, references.log_gabor_bank)

    def extract(image):
        signs = np.empty((6, shape[0], 2 * shape[1]), bool)
        for out, response in zip(signs, bank.responses(image), strict=True):
            np.greater(response.view(np.float32), 0, out=out)
        bits = signs.view(np.uint8)
        codes = bits[0::2] + bits[1::2] + bits[1::2]
        return codes.reshape(3, *shape, 2).transpose(0, 3, 1, 2)

    return extract


def gabor(shape, border=64, step=8):
    """Sampling is folding the spectrum, which a sparse matrix does for all the filters."""
    small = [references.fast_length(-(-(side + 2 * border) // step)) for side in shape]
    padded = [step * side for side in small]
    gains = _kernel_spectra(references.gabor_kernels(border))(padded).real
    n, y, x = np.nonzero(np.abs(gains) > 1e-6)
    weights = (gains[n, y, x] / np.prod(padded)).astype(np.float32)
    # The image is real, so only half its spectrum is made; the rest is that half's conjugate.
    half, is_mirrored = (padded[0], padded[1] // 2 + 1), x > padded[1] // 2
    sources = np.where(is_mirrored, -y % padded[0] * half[1] + padded[1] - x, y * half[1] + x)
    places = np.int32([(n * small[0] + y % small[0]) * small[1] + x % small[1], sources])
    real, imaginary = (
        sparse.csr_array((values, places), (40 * np.prod(small), np.prod(half)))
        for values in (weights, np.where(is_mirrored, -weights, weights))
    )
    image, spectrum = pyfftw.zeros_aligned(padded, "f"), pyfftw.zeros_aligned(half, "F")
    maps = pyfftw.zeros_aligned((40, *small), "F")
    forward = pyfftw.FFTW(image, spectrum, (0, 1))
    inverse = pyfftw.FFTW(maps, maps, (1, 2), "FFTW_BACKWARD")
    pad = [
        n for full, side in zip(padded, shape, strict=True) for n in (border, full - side - border)
    ]
    rows, columns = (slice(border // step, (border + side) // step) for side in shape)

    def extract(pixels):
        image[:] = cv2.copyMakeBorder(pixels, *pad, cv2.BORDER_REFLECT)
        forward.execute()
        maps.reshape(-1).real = real @ spectrum.real.ravel()
        maps.reshape(-1).imag = imaginary @ spectrum.imag.ravel()
        inverse.execute()
        return np.abs(maps[:, rows, columns])

    return extract


def circular_statistics(shape):
    bank = PlannedBank(shape, 64, _kernel_spectra(references.circular_kernels(64)))
    rows, columns = shape[0] // 4, shape[1] // 4

    def extract(image):
        out = np.empty((2, 5, rows, columns), np.float32)
        for scale, response in enumerate(bank.responses(image)):
            magnitude = np.abs(response[: 4 * rows, : 4 * columns])
            for moment, values in enumerate((magnitude, magnitude * magnitude)):
                out[moment, scale] = cv2.resize(
                    values, (columns, rows), interpolation=cv2.INTER_AREA
                )
        out[1] = np.sqrt(np.maximum(out[1] - out[0] ** 2, 0))
        return out.reshape(10, rows, columns)

    return extract


_SPLINE = references.spline(3, 3).astype(np.float32)


def gradientface(image):
    smooth = cv2.sepFilter2D(image, cv2.CV_32F, _SPLINE, _SPLINE, borderType=cv2.BORDER_REFLECT)
    dx = cv2.Sobel(smooth, cv2.CV_32F, 1, 0, ksize=1, borderType=cv2.BORDER_REFLECT)
    dy = cv2.Sobel(smooth, cv2.CV_32F, 0, 1, ksize=1, borderType=cv2.BORDER_REFLECT)
    return cv2.convertScaleAbs(cv2.phase(dx, dy), alpha=256 / (2 * np.pi))


def omp(signals, atoms, n_nonzero):
    # Without eps, SPAMS at times returns empty float32 codes, very quickly.
    codes = spams.omp(signals.T, atoms.T, L=n_nonzero, eps=0.0, numThreads=1)
    assert codes.nnz >= len(signals)
    return codes


def ksvd_iteration(signals, atoms, n_nonzero):
    atoms, codes = atoms.copy(), omp(signals, atoms, n_nonzero).tocsr()
    residuals = signals - codes.T @ atoms
    for atom, start, end in zip(atoms, codes.indptr, codes.indptr[1:], strict=False):
        users, weights = codes.indices[start:end], codes.data[start:end]
        if len(users):
            rest = residuals[users] + weights[:, None] * atom
            atom[:] = weights @ rest
            atom /= np.linalg.norm(atom)
            residuals[users] = rest - (rest @ atom)[:, None] * atom
    return atoms


def bi_2dlpp(images, labels, probes, count=8, k=5):
    """In float32, with a sparse graph and no Kronecker product."""
    images, probes = images.astype(np.float32), probes.astype(np.float32)
    mean = images.mean(axis=0)
    images -= mean
    rows, same = images.reshape(len(images), -1), labels[:, None] == labels
    gram = rows @ rows.T
    squares = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
    heat = np.exp(-squares / squares.mean())
    alike = (heat[~same] > heat[~same].mean()).sum() / 2
    np.fill_diagonal(squares, np.inf)
    edges = np.zeros_like(same)
    for kind in same, ~same:
        allowed = np.where(kind, squares, np.inf)
        nearest = np.argpartition(allowed, k, axis=1)[:, :k]
        np.put_along_axis(found := np.zeros_like(same), nearest, True, axis=1)
        edges |= found & np.isfinite(allowed)
    i, j = np.nonzero(np.triu(edges | edges.T))  # Each edge once.
    heat = heat[i, j]
    weights = np.where(same[i, j], heat * (1 + heat) / len(rows), heat * (1 - heat) / alike)
    graph = sparse.csr_array((weights.astype(np.float32), (i, j)), same.shape)
    degrees = sparse.diags_array(graph.sum(axis=0) + graph.sum(axis=1))
    smoothed = ((degrees - 2 * graph) @ rows).reshape(images.shape)
    members = sparse.csr_array(np.unique(labels)[:, None] == labels, dtype=np.float32)
    means = (members @ rows / np.sqrt(members.sum(axis=1))[:, None]).reshape(-1, *mean.shape)

    def of_rows(a, b):
        return a.reshape(-1, a.shape[2]).T @ b.reshape(-1, a.shape[2])

    def of_columns(a, b):
        return (a @ b.mT).sum(axis=0)

    def unit(matrix):
        return (matrix + matrix.T) / (2 * np.trace(matrix))

    def axes(large, small):
        vectors = linalg.eigh(large, small + 5e-4 * np.trace(small) * np.eye(len(small)))[1][
            :, -count:
        ]
        return vectors / np.linalg.norm(vectors, axis=0)

    right = axes(of_rows(images, images), unit(of_rows(images, smoothed)))
    between = of_columns(means, means)
    within = of_columns(images, images) - between
    left = axes(between, unit(within) + unit(of_columns(images, smoothed)))
    left, right = left.astype(np.float32), right.astype(np.float32)
    known, asked = left.T @ (images @ right), left.T @ ((probes - mean) @ right)
    columns = zip(asked.T, known.T, strict=True)
    return labels[sum(euclidean_distances(a.T, b.T) for a, b in columns).argmin(axis=1)]


class OpenCVRecognizer(ClassifierMixin, BaseEstimator):
    """``cv2.face``'s LBPH, Eigen or Fisher recogniser with its defaults."""

    def __init__(self, kind="LBPH"):
        self.kind = kind

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def fit(self, images, labels):
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.model_ = getattr(cv2.face, f"{self.kind}FaceRecognizer_create")()
        self.model_.train(list(map(as_bytes, images)), codes.astype(np.int32))
        return self

    def predict(self, images):
        return self.classes_[[self.model_.predict(as_bytes(image))[0] for image in images]]

    def __getstate__(self):
        """What OpenCV itself saves, so that the size of a model is its own."""
        if not hasattr(self, "model_"):
            return vars(self)
        with tempfile.TemporaryDirectory() as folder:
            self.model_.write(f"{folder}/model.yml")
            return pickle.PickleBuffer(Path(folder, "model.yml").read_bytes())
