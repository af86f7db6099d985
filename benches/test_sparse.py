import facecore as fc
import numpy as np
import peers
import pytest
from facecore import estimators
from sklearn.linear_model import orthogonal_mp_gram
from sklearn.preprocessing import normalize

TARGETS = {(570, np.float32): (4, 2.5), (4000, np.float32): (2.5, 1.5)}


@pytest.fixture(scope="module")
def vectors(pictures):
    features = estimators.Gabor().fit_transform(pictures(5200, (96, 84)))
    return normalize(
        estimators.RandomProjection(504).fit_transform(features - features.mean(axis=0))
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [64, 570, 4000])
def test_omp(count, dtype, race, vectors):
    signals, atoms = vectors[:1200].astype(dtype), vectors[1200:][:count].astype(dtype)
    work = f"omp {dtype.__name__}, {count} atoms"
    peer = {"SPAMS": lambda: peers.omp(signals, atoms, 30)}
    target = TARGETS.get((count, dtype), 2)
    race(f"{work}, 1200 signals, each", lambda: fc.omp(signals, atoms, 30), peer, target, 1200)
    if dtype is np.float32:
        one, gram = signals[:1], atoms @ atoms.T
        peer = {"SPAMS": lambda: peers.omp(one, atoms, 30)}
        race(f"{work}, one signal", lambda: fc.omp(one, atoms, 30), peer)
        model = estimators.KSVD(count, 30, n_iter=1).fit(vectors)
        options = {"n_nonzero_coefs": 30, "copy_Gram": True}
        peer["scikit-learn"] = lambda: orthogonal_mp_gram(gram, atoms @ one[0], **options)
        race(f"{work}, one signal, fitted KSVD", lambda: model.transform(one), peer)


@pytest.mark.parametrize("count", [64, 570, 4000])
def test_ksvd_iteration(count, race, vectors):
    signals, atoms = vectors[: max(1200, count)], vectors[-count:]
    peer = {"SPAMS + NumPy": lambda: peers.ksvd_iteration(signals, atoms, 30)}
    work = f"K-SVD iteration, {count} atoms, {len(signals)} signals"
    race(work, lambda: fc.ksvd(signals, count, 30, 1, init=atoms), peer)
