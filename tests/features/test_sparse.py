import facecore as fc
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import orthogonal_mp_gram
from sklearn.preprocessing import normalize


@pytest.fixture
def problem(random):
    return normalize(random.normal(size=(60, 70))), normalize(random.normal(size=(150, 70)))


def planted(random, count=1500):
    atoms = normalize(random.normal(size=(50, 20)))
    codes = np.zeros((count, 50))
    for code in codes:
        code[random.choice(50, 3, replace=False)] = random.normal(size=3)
    return codes @ atoms, atoms


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-5), (np.float64, 1e-12)])
@pytest.mark.parametrize("stop", [{"n_nonzero": 12}, {"tol": 0.1}])
def test_omp_agrees_with_scikit_learn(problem, dtype, error, stop, omp, every_level):
    signals, atoms = problem
    options = {"n_nonzero_coefs": stop.get("n_nonzero"), "tol": stop.get("tol")}
    expected = orthogonal_mp_gram(
        atoms @ atoms.T, atoms @ signals.T, norms_squared=np.ones(60), **options
    )
    codes = omp(signals.astype(dtype), atoms.astype(dtype), **stop)
    assert codes.dtype == dtype
    assert_allclose(codes, expected.T, atol=error)


@pytest.mark.parametrize("offset", [0, 3, 100])
@pytest.mark.parametrize("stop", [{"n_nonzero": 12}, {"n_nonzero": 40, "tol": 1e-4}])
def test_one_signal_gets_the_code_it_has_in_a_batch(problem, offset, stop, every_level):
    """With an offset, atoms are so alike that a byte a value cannot tell which is best."""
    signals, atoms = (normalize(rows + offset / 8) for rows in problem)
    alone = [fc.omp(signal, np.asfortranarray(atoms), **stop) for signal in signals]
    assert_allclose(alone, fc.omp(signals, atoms, **stop), atol=1e-9)


@pytest.fixture(params=["together", "one by one"])
def omp(request):
    """A few signals on many atoms take another path, so zero atoms are added to force it."""

    def one_by_one(signals, atoms, **stop):
        more = np.pad(atoms, [(0, 400), (0, 0)])
        return np.array([fc.omp(signal, more, **stop) for signal in signals])[:, : len(atoms)]

    return fc.omp if request.param == "together" else one_by_one


@pytest.mark.parametrize(("dtype", "decades"), [(np.float32, 15), (np.float64, 140)])
def test_omp_ignores_the_scale_of_signals_and_atoms(problem, dtype, decades, random, omp):
    signals, atoms = problem
    a, b = (10 ** random.uniform(-decades, decades, (len(rows), 1)) for rows in problem)
    scaled = omp((signals * a).astype(dtype), (atoms * b).astype(dtype), tol=0.3)
    assert_allclose(scaled / a * b.T, fc.omp(signals, atoms, tol=0.3), atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_omp_fits_what_degenerate_atoms_span(dtype, random, omp, every_level):
    basis = random.normal(size=(4, 30))
    atoms = np.vstack([np.zeros(30), basis, basis, basis[0] + basis[1], 1e-3 * basis[2]])
    signals = np.vstack([np.zeros(30), basis, random.normal(size=(20, 30))])
    codes = omp(signals.astype(dtype), atoms.astype(dtype), n_nonzero=1000)
    assert_allclose(codes @ atoms, signals @ np.linalg.pinv(basis) @ basis, atol=1e-4)
    assert np.count_nonzero(codes, axis=1).tolist() == [0, 1, 1, 1, 1] + [4] * 20


@pytest.mark.parametrize("update", ["approximate", "exact"])
def test_ksvd_recovers_a_planted_dictionary(update, random):
    signals, atoms = planted(random)
    learned = fc.ksvd(signals, 50, 3, n_iter=80, update=update)
    assert (np.abs(atoms @ learned.T).max(axis=1) > 0.99).mean() >= 0.9


def test_the_exact_update_is_the_leading_singular_vector(random, every_level):
    signals = random.normal(size=(40, 9)) * np.linspace(2, 1, 9)
    (atom,) = fc.ksvd(signals, 1, 1, n_iter=1, update="exact")
    assert abs(atom @ np.linalg.svd(signals)[2][0]) == pytest.approx(1, abs=1e-9)


def test_the_approximate_update_is_one_power_step_an_atom(problem, every_level):
    signals, atoms = problem[0], problem[1][:8].copy()
    learned, codes = fc.ksvd(signals, 8, 3, n_iter=1, init=atoms), fc.omp(signals, atoms, 3)
    for n in range(8):
        users = codes[:, n] != 0
        rest = signals[users] - codes[users] @ atoms + np.outer(codes[users, n], atoms[n])
        atoms[n] = normalize([codes[users, n] @ rest])[0]
        codes[users, n] = rest @ atoms[n]
    assert_allclose(learned, atoms, atol=1e-12)


def test_ksvd_replaces_dead_atoms(random):
    signals, atoms = planted(random, 300)
    atoms[3], atoms[4] = 0, atoms[5]
    learned = fc.ksvd(signals, 50, 3, n_iter=2, init=atoms)
    assert fc.omp(signals, learned, 3).any(axis=0).all()
    assert abs(learned[4] @ learned[5]) < 0.9


def test_ksvd_is_the_same_for_a_seed_on_any_threads(random, on_threads):
    signals = random.normal(size=(600, 100)).astype(np.float32)
    first, *others = on_threads(lambda: fc.ksvd(signals, 200, 10, 3, random_state=4))
    assert all(np.array_equal(first, other) for other in others)
    assert not np.array_equal(first, fc.ksvd(signals, 200, 10, 3, random_state=5))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fc.omp(np.ones((2, 3)), np.ones((2, 4)), 1), "3 features but atoms have 4"),
        (lambda: fc.omp([[1, np.nan]], np.eye(2), 1), "signal 0"),
        (lambda: fc.omp([[1, 1]], [[1, 0], [0, np.inf]], 1), "atom 1"),
        (lambda: fc.omp([1, np.nan], np.ones((9, 2)), 1), "signal 0"),
        (lambda: fc.omp([1, 1], [[1, 0]] * 8 + [[0, np.inf]], 1), "atom 8"),
        (lambda: fc.omp([[1, 1]], np.eye(2), 0), "n_nonzero"),
        (lambda: fc.omp([[1, 1]], np.eye(2), tol=-1), "tol"),
        (lambda: fc.omp([[1]], np.ones((20_001, 1)), 1), "number of atoms"),
        (lambda: fc.ksvd(np.eye(3), 10**9, 1), "n_atoms"),
        (lambda: fc.ksvd([[np.nan]], 1, 1), "NaN"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_pursuit_stops_at_an_absolute_error(random):
    atoms, signals = normalize(random.normal(size=(90, 30))), random.normal(size=(40, 30))
    signals *= np.geomspace(0.1, 30, 40)[:, None]
    codes, is_long = fc.omp(signals, atoms, max_error=2.0), np.linalg.norm(signals, axis=1) > 2
    long = signals[is_long]
    expected = orthogonal_mp_gram(
        atoms @ atoms.T, atoms @ long.T, tol=4.0, norms_squared=(long**2).sum(axis=1)
    )
    assert_allclose(codes[is_long], expected.T, atol=1e-8)
    assert (is_long.all(), codes[~is_long].any()) == (False, False)
