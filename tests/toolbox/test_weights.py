import numpy as np
import pytest
from scipy import fft, signal
from truth import blurred_pair, colour_photograph, photograph, psnr, rms, with_noise

from relens import deconvolve, denoise, motion_psf
from relens.restore.weights import choose_weight, convergence, roughness, sweep_weight

CLEAN = photograph(64)
NOISY = with_noise(CLEAN, 20)


def squared_slopes(picture):
    return sum(np.diff(picture, axis=axis, append=picture.take([-1], axis)) ** 2 for axis in (0, 1))


def test_the_discrepancy_principle_leaves_the_noise():
    noisy = with_noise(colour_photograph(48), 12)
    found = choose_weight(noisy, rule="discrepancy", sigma=12, channel_axis=-1)
    assert rms(found.image - noisy) == pytest.approx(12, rel=0.005)
    assert rms(denoise(noisy, prior="tv", weight=found.weight, channel_axis=-1) - found.image) < 0.01


def test_it_does_so_through_a_blur():
    psf = motion_psf(7, 30)
    blurred = with_noise(blurred_pair(CLEAN, psf)[0], 4)
    weight = choose_weight(blurred, psf, rule="discrepancy", sigma=4).weight
    predicted = signal.convolve(deconvolve(blurred, psf, prior="tv", weight=weight), psf, "valid")
    assert rms(predicted - blurred_pair(blurred, psf)[1]) == pytest.approx(4, rel=0.01)


def test_a_bound_on_the_prior_is_met():
    bound = np.sqrt(squared_slopes(CLEAN)).mean()
    assert roughness(CLEAN) == pytest.approx(bound, rel=1e-5)
    found = choose_weight(NOISY, rule="bound", bound=bound)
    assert np.sqrt(squared_slopes(found.image)).mean() == pytest.approx(bound, rel=0.005)


def test_the_ratio_of_the_two_bounds():
    found = choose_weight(NOISY, rule="ratio", prior="tikhonov", sigma=20, bound=roughness(CLEAN, prior="tikhonov"))
    assert found.weight == pytest.approx(20**2 / squared_slopes(CLEAN).mean(), rel=1e-4)


def test_cross_validation_minimises_the_exact_score():
    line = with_noise(50 * np.sin(np.arange(4000) / 30), 10)
    rates, spectrum = 4 * np.sin(np.pi * np.arange(4000) / 8000) ** 2, fft.dct(line, norm="ortho")

    def score(weight):
        removed = weight * rates / (1 + weight * rates)
        return np.mean((removed * spectrum) ** 2) / removed.mean() ** 2

    best = min(map(score, np.geomspace(0.1, 1000, 100)))
    assert score(choose_weight(line, prior="tikhonov").weight) < 1.005 * best


def test_cross_validation_comes_near_the_best_weight_for_tv():
    best = max(psnr(picture, CLEAN) for picture in sweep_weight(NOISY, span=3).images)
    assert psnr(choose_weight(NOISY).image, CLEAN) > best - 0.3


def test_a_sweep_trades_misfit_for_roughness():
    sweep = sweep_weight(NOISY, weight=10, span=4, count=5)
    assert np.allclose(sweep.weights, [2.5, 5, 10, 20, 40])
    assert np.all(np.diff(sweep.misfits) > 0) and np.all(np.diff(sweep.roughness) < 0)
    assert rms(sweep.images[3] - denoise(NOISY, prior="tv", weight=20)) < 0.01


@pytest.mark.parametrize("solver", ["gradient-descent", "lagged-diffusivity"])
def test_descent_never_raises_the_energy(solver):
    energies = convergence(NOISY, solver=solver, prior="tikhonov", weight=2, iterations=12)
    assert len(energies) == 13 and energies[0] == pytest.approx(squared_slopes(NOISY).mean(), rel=1e-4)
    assert np.all(np.diff(energies) < 1e-5 * energies[0]) and energies[-1] < energies[0] / 3


@pytest.mark.parametrize(
    ("options", "message"),
    [({"rule": "bound"}, "bound is None"), ({"rule": "discrepancy", "sigma": 1e3}, "no weight"), ({"rule": 1}, "rule")],
)
def test_rules_that_cannot_be_met_say_so(options, message):
    with pytest.raises(ValueError, match=message):
        choose_weight(NOISY[:16, :16], **options)
