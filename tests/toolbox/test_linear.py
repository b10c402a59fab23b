import numpy as np
import pytest
from scipy import fft, linalg, ndimage
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from truth import assert_adjoint, blurred_pair, photograph, psnr, rms, with_noise

from relens import Cancelled, Progress, denoise, gaussian_psf, linear, motion_psf, solve

RNG = np.random.default_rng(0)
DEFICIENT = RNG.normal(size=(12, 6)) @ RNG.normal(size=(6, 15))
DATA = RNG.normal(size=12)


@pytest.mark.parametrize("matrix", [DEFICIENT, DEFICIENT.T])
def test_the_pseudo_inverse_meets_penroses_conditions(matrix):
    inverse = linear.pseudo_inverse(aslinearoperator(matrix))
    assert np.allclose(matrix @ inverse @ matrix, matrix) and np.allclose(inverse @ matrix @ inverse, inverse)
    assert np.allclose(matrix @ inverse, (matrix @ inverse).T) and np.allclose(inverse @ matrix, (inverse @ matrix).T)


def test_the_minimum_norm_solution():
    expected = np.linalg.lstsq(DEFICIENT, DATA)[0].reshape(3, 5)
    assert np.allclose(linear.minimum_norm(DEFICIENT, DATA, shape=(3, 5)), expected, atol=1e-6)


def test_the_constraint_norm_solution():
    constraint, null, particular = (
        np.diff(np.eye(15), axis=0),
        linalg.null_space(DEFICIENT),
        linalg.pinv(DEFICIENT) @ DATA,
    )
    expected = particular - null @ np.linalg.lstsq(constraint @ null, constraint @ particular)[0]
    assert np.allclose(linear.constraint_norm(DEFICIENT, DATA, linear.stabiliser([15])), expected, atol=1e-5)


def test_a_solution_out_of_reach_is_not_passed_off_as_exact():
    with pytest.warns(RuntimeWarning, match="ill-conditioned"):
        linear.constraint_norm(np.diag([1, 1e-4]), [0, 1], np.eye(2))


def test_a_stabiliser_sums_its_orders():
    weights = np.linspace(0, 1, 20).reshape(4, 5)
    stabiliser, x = linear.stabiliser((4, 5), [weights, 2, 3]), np.random.default_rng(1).normal(size=(4, 5))
    first = sum(np.sum(np.diff(x, axis=axis) ** 2) for axis in (0, 1))
    second = sum(np.sum(np.diff(x, 2, axis) ** 2) for axis in (0, 1)) + 2 * np.sum(np.diff(np.diff(x), axis=0) ** 2)
    assert np.sum((stabiliser @ x.ravel()) ** 2) == pytest.approx(np.sum(weights * x**2) + 2 * first + 3 * second)
    assert_adjoint(stabiliser.matvec, stabiliser.rmatvec, 20)


def test_condition_number_and_filter_factors_are_those_of_the_blurs_matrix():
    blur = linalg.circulant(np.r_[0.6, 0.25, np.zeros(8), 0.15])
    assert linear.condition_number([0.15, 0.6, 0.25], [11]) == pytest.approx(np.linalg.cond(blur), rel=1e-5)
    assert linear.condition_number(np.ones((2, 2)), (8, 8)) == np.inf
    difference = np.roll(np.eye(11), 1, 0) - np.eye(11)
    passed = np.linalg.solve(blur.T @ blur + 0.3 * difference.T @ difference, blur.T @ blur)
    assert np.allclose(linear.filter_factors([0.15, 0.6, 0.25], [11], weight=0.3), fft.fft(passed[:, 0]), atol=1e-5)


def test_the_periodic_wiener_filter_is_the_gaussian_posterior_mean():
    blur, line = linalg.circulant(np.r_[0.6, 0.25, np.zeros(8), 0.15]), photograph()[0, :11].astype(float)
    signal, noise = 100 / (0.1 + np.abs(fft.fftfreq(11))), 4 + 20 * fft.fftfreq(11) ** 2
    prior, errors = (linalg.circulant(fft.ifft(power).real) for power in (signal, noise))
    expected = prior @ blur.T @ np.linalg.solve(blur @ prior @ blur.T + errors, line - line.mean()) + line.mean()
    result = linear.wiener_filter(line, [0.15, 0.6, 0.25], signal=signal, noise=noise, periodic=True)
    assert np.allclose(result, expected, atol=1e-3)


def test_the_wiener_filter_does_not_ring_at_the_border():
    psf = motion_psf(9, 30)
    blurred, sharp = blurred_pair(photograph(96), psf)
    spectra = {"signal": ndimage.uniform_filter(np.abs(fft.fftn(sharp)) ** 2, 3, mode="wrap") / sharp.size, "noise": 4}
    free, wrapped = (linear.wiener_filter(with_noise(blurred, 2), psf, periodic=p, **spectra) for p in (False, True))
    assert psnr(free, sharp) > max(psnr(wrapped, sharp), psnr(blurred, sharp)) + 3


def test_solve_with_a_quadratic_prior_solves_the_normal_equations():
    difference = np.diff(np.eye(15), axis=0)
    expected = np.linalg.solve(DEFICIENT.T @ DEFICIENT + 3 * difference.T @ difference, DEFICIENT.T @ DATA)
    assert np.allclose(solve(DEFICIENT, DATA, prior="tikhonov", weight=3), expected, atol=1e-3)


@pytest.mark.parametrize("gain", [1e-4, 50])
def test_solve_through_a_multiple_of_the_identity_denoises(gain):
    noisy = with_noise(photograph(32), 20)
    operator = LinearOperator((1024, 1024), lambda x: gain * x, lambda y: gain * y)
    result = solve(operator, gain * noisy, shape=(32, 32), weight=15 * gain**2)
    assert rms(result - denoise(noisy, prior="tv", weight=15, iterations=300)) < 0.5


def test_solve_finds_its_own_weight():
    scene = np.pad(np.full((10, 8), 1.0), [(5, 5), (3, 9)])
    matrix = np.random.default_rng(2).normal(size=(160, 400))
    data, shown = with_noise(matrix @ scene.ravel(), 0.3), {}
    result = solve(matrix, data, shape=(20, 20), sigma=0.3, progress=Progress(watch=shown.__setitem__))
    assert rms(matrix @ result.ravel() - data) == pytest.approx(0.3, rel=0.01) and shown["weight"] > 0
    for picture in (result, solve(matrix, data, shape=(20, 20))):
        assert rms(picture - scene) < 0.1 * rms(linear.minimum_norm(matrix, data) - scene.ravel())


def test_long_work_can_be_cancelled():
    def cancel(fraction):
        raise Cancelled

    for function in (solve, linear.minimum_norm):
        with pytest.raises(Cancelled):
            function(DEFICIENT, DATA, progress=cancel)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: solve(LinearOperator((5, 5), np.cumsum, np.cumsum, dtype=float), np.ones(5)), "not the adjoint"),
        (lambda: solve(LinearOperator((5, 5), np.cumsum, dtype=float), np.ones(5)), "matvec and rmatvec"),
        (lambda: solve("blur", DATA), "give a matrix"),
        (lambda: solve(DEFICIENT, DATA[:5]), "data has 5 values"),
        (lambda: solve(DEFICIENT, DATA, shape=(4, 4)), "shape is"),
        (lambda: solve(DEFICIENT, DATA, rule="discrepancy"), "sigma is None"),
        (lambda: linear.condition_number(gaussian_psf(3), (4, 4)), "psf"),
        (lambda: linear.wiener_filter(photograph(8), signal=np.ones(3), noise=1), "signal must be"),
    ],
)
def test_wrong_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
