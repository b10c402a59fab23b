import itertools
from typing import get_args

import numpy as np
import pytest
from scipy import optimize
from truth import assert_adjoint, blurred_pair, colour_photograph, photograph, psnr, rms, with_noise

from relens import deconvolve, denoise, motion_psf
from relens.core.derivatives import DERIVATIVES
from relens.core.engines import NUMPY
from relens.restore.choices import PRIORS, SolverName
from relens.restore.fields import posterior, weak_membrane
from relens.restore.planners import PLANNERS

CLEAN = photograph(48)
NOISY = with_noise(CLEAN, 20)
CONTINUOUS = ["dual", "primal-dual", "admm", "lagged-diffusivity", "gradient-descent"]

FORMULAS = {  # with a knee of 2
    "tv": lambda t: t,
    "tikhonov": lambda t: t**2 / 2,
    "huber": lambda t: np.where(t < 2, t**2 / 4, t - 1),
    "l1-l2": lambda t: np.sqrt(4 + t**2) - 2,
    "green": lambda t: 2 * np.log(np.cosh(t / 2)),
    "cauchy": lambda t: 2 * np.log(1 + t**2 / 4),
    "geman-mcclure": lambda t: 2 * t**2 / (4 + t**2),
    "welsch": lambda t: 2 * (1 - np.exp(-(t**2) / 4)),
    "weak-membrane": lambda t: np.minimum(t, 2) ** 2 / 2,
    "lp": lambda t: t**0.8 / 0.8,
    "l0": lambda t: 1.0 * (t > 0),
}


def slopes(picture):
    return np.hypot(*(np.diff(picture, axis=axis, append=picture.take([-1], axis)) for axis in (0, 1)))


@pytest.mark.parametrize("name", FORMULAS)
def test_a_potential_has_its_formula_its_slope_and_its_proximal_map(name):
    potential, formula, t = PRIORS[name].potential, FORMULAS[name], np.linspace(0.13, 9, 25)
    assert np.allclose(potential.value(NUMPY, t**2, 2.0), formula(t))
    if name != "l0":
        slope = (formula(t + 1e-6) - formula(t - 1e-6)) / 2e-6
        assert np.allclose(potential.diffusivity(NUMPY, t**2, 2.0) * t, slope, atol=1e-5)
    grid, step = np.linspace(0, 9, 9001), 5.0 if potential.convex else 0.7
    best = grid[np.argmin((grid - t[:, None]) ** 2 / 2 + step * formula(grid), axis=1)]
    assert np.allclose(t * (1 - potential.shrinkage(NUMPY, t**2, step, 2.0)), best, atol=0.03)


@pytest.mark.parametrize("order", DERIVATIVES)
@pytest.mark.parametrize("shape", [(1, 7), (2, 5, 6), (1, 2, 1, 4), (1, 4, 5, 3)])
def test_derivatives_have_exact_adjoints(order, shape):
    derivative = DERIVATIVES[order]((1.5, 1.0, 2.0)[: len(shape) - 1])
    assert_adjoint(lambda x: derivative(NUMPY, x), lambda y: derivative.adjoint(NUMPY, y), shape)


@pytest.mark.parametrize(("prior", "weight"), [("tv", 15), ("huber", 15), ("green", 15), ("l1-l2", 15), ("sobolev", 1)])
def test_the_continuous_solvers_reach_one_minimiser(prior, weight):
    exact = denoise(NOISY, prior=prior, weight=weight, knee=4, solver="dual", iterations=400)
    for solver in CONTINUOUS:
        assert rms(denoise(NOISY, prior=prior, weight=weight, knee=4, solver=solver) - exact) < 0.5, solver


def test_that_minimiser_is_the_one_that_a_general_optimiser_finds():
    small = NOISY[:8, :8].astype(float)

    def energy(u):
        return np.sum((u - small.ravel()) ** 2) / 2 + 15 * FORMULAS["l1-l2"](slopes(u.reshape(8, 8))).sum()

    found = optimize.minimize(energy, small.ravel(), method="L-BFGS-B", tol=1e-12).x.reshape(8, 8)
    assert rms(denoise(small, prior="l1-l2", weight=15, knee=2, iterations=300) - found) < 0.05


def test_the_solvers_agree_under_a_blur_too():
    psf = motion_psf(5, 30)
    blurred = with_noise(blurred_pair(CLEAN, psf)[0], 5)
    exact = deconvolve(blurred, psf, prior="huber", weight=2, solver="admm", iterations=300)
    for solver in ("lagged-diffusivity", "gradient-descent"):
        assert rms(deconvolve(blurred, psf, prior="huber", weight=2, solver=solver) - exact) < 0.7, solver


@pytest.mark.parametrize("solver", CONTINUOUS)
@pytest.mark.parametrize("order", [0, 1, 2])
def test_sobolev_stabilisers_with_spatial_weights_solve_their_normal_equations(order, solver):
    line, weights = NOISY[20, :24].astype(float), np.linspace(0, 2, 24)
    difference = np.diff(np.eye(24), order, axis=0)
    used = weights[order // 2 :][: len(difference)]
    exact = np.linalg.solve(np.eye(24) + 1.5 * difference.T * used @ difference, line - line.mean()) + line.mean()
    result = denoise(line, prior="sobolev", order=order, weight=1.5, smoothness=weights, solver=solver, iterations=400)
    assert np.abs(result - exact).max() < 0.05


def test_tgv_and_planar_annealing_keep_ramps_that_tv_turns_into_stairs():
    rows, columns = np.indices((48, 48))
    roof = 4.0 * np.abs(columns - 24) + 2 * rows + 80 * (rows > 24)
    noisy = with_noise(roof, 8)
    plain = rms(denoise(noisy, prior="tv", weight=8) - roof)
    assert rms(denoise(noisy, prior="tgv", weight=8) - roof) < 0.7 * plain
    planar = denoise(noisy, solver="mean-field-annealing", order=2, weight=30, knee=4)
    assert rms(planar - roof) < 0.7 * plain


def test_tgv_minimises_its_energy():
    line = NOISY[20, :20].astype(float)

    def energy(x):
        jumps, bends = np.diff(x[:20]) - x[20:], np.diff(x[20:])
        return np.sum((x[:20] - line) ** 2) / 2 + 10 * (np.hypot(jumps, 0.02).sum() + 1.5 * np.hypot(bends, 0.02).sum())

    found = optimize.minimize(energy, np.r_[line, np.zeros(19)], method="BFGS").x[:20]
    assert np.abs(denoise(line, prior="tgv", weight=10, iterations=500) - found).max() < 0.2


def test_l0_recovers_flat_areas_at_their_full_height():
    blocks = np.kron([[0.0, 100], [60, 20]], np.ones((16, 16)))
    result = denoise(with_noise(blocks, 8), prior="l0", weight=300)
    assert rms(result - blocks) < 1.5 and np.mean(slopes(result) > 0.3) < 0.07


@pytest.mark.parametrize(
    ("solver", "prior"),
    [("mean-field-annealing", "welsch"), ("monte-carlo", "welsch"), ("gnc", "weak-membrane")],
)
def test_annealing_ends_lower_than_plain_descent(solver, prior):
    def energy(name):
        result = denoise(NOISY, prior=prior, solver=name, weight=6, knee=14).astype(float)
        return np.sum((result - NOISY) ** 2) / 2 + 6 * 7**2 * FORMULAS[prior](slopes(result) / 7).sum()

    assert energy(solver) < 0.92 * min(energy("gradient-descent"), energy("lagged-diffusivity"))


@pytest.mark.parametrize("fidelity", ["l2", "l1"])
@pytest.mark.parametrize(("seed", "shape"), list(enumerate([(2, 3), (3, 2), (6,), (2, 1, 3), (2, 3)])))
def test_a_graph_cut_equals_brute_force(seed, shape, fidelity):
    rng = np.random.default_rng(seed)
    picture, weight, spacing = rng.integers(0, 6, shape), rng.uniform(0.2, 1.2), (1, 2, 1.5)[: len(shape)]

    def energy(u):
        space = tuple(range(1, u.ndim))
        misfit = (u - picture) ** 2 / 2 if fidelity == "l2" else np.abs(u - picture)
        return misfit.sum(space) + weight * sum(np.abs(np.diff(u, axis=a)).sum(space) / spacing[a - 1] for a in space)

    everything = np.array(list(itertools.product(range(6), repeat=6))).reshape(-1, *shape)
    result = denoise(picture, solver="graph-cut", fidelity=fidelity, weight=weight, spacing=spacing)
    assert np.array_equal(result, np.rint(result))
    assert energy(result[None].astype(float))[0] == pytest.approx(energy(everything).min())


def test_monte_carlo_gives_a_gaussian_fields_mean_and_variance():
    picture = NOISY[:5, :6].astype(float)
    rows, columns = (np.diff(np.eye(size), axis=0) for size in picture.shape)
    precision = np.eye(30) + 0.8 * (np.kron(rows.T @ rows, np.eye(6)) + np.kron(np.eye(5), columns.T @ columns))
    covariance = np.linalg.inv(precision)
    result = posterior(picture, prior="tikhonov", weight=0.8, sigma=10, sweeps=6000)
    assert rms(result.image.ravel() - covariance @ picture.ravel()) < 0.4
    ratios = result.uncertainty.ravel() / (10 * np.sqrt(np.diag(covariance)))
    assert np.abs(ratios - 1).max() < 0.1 and abs(ratios.mean() - 1) < 0.02


def test_the_posterior_is_least_sure_at_edges():
    step = np.kron([[0.0, 150]], np.ones((32, 16)))
    result = posterior(with_noise(step, 20), sweeps=150)
    assert rms(result.image - step) < 10
    assert result.uncertainty[:, 15:17].mean() > 1.15 * result.uncertainty[:, 4:12].mean()


def test_the_membrane_tears_at_the_edges():
    square = np.pad(np.full((20, 20), 100.0), 14)
    result = weak_membrane(with_noise(square, 8), sigma=8)
    assert result.edges[slopes(square) > 0].all() and result.edges[slopes(square) == 0].mean() < 0.005
    assert rms(result.image - square) < 3


@pytest.mark.parametrize("prior", PRIORS)
def test_every_prior_helps_untuned_in_any_units(prior):
    clean = colour_photograph(48)
    noisy = with_noise(clean, 15)
    result = denoise(noisy, prior=prior, channel_axis=-1)
    assert psnr(result, clean) > psnr(noisy, clean) + 1.5
    assert rms(denoise(noisy * 1e-6 + 1e-4, prior=prior, channel_axis=-1) * 1e6 - 100 - result) < 0.3
    psf = motion_psf(7, 30)
    blurred, sharp = blurred_pair(CLEAN, psf)
    assert psnr(deconvolve(with_noise(blurred, 2), psf, prior=prior), sharp) > psnr(blurred, sharp) + 1


@pytest.mark.parametrize("solver", get_args(SolverName))
def test_a_solver_named_alone_picks_a_prior_and_takes_any_shape(solver):
    assert solver in PLANNERS
    assert psnr(denoise(NOISY, solver=solver), CLEAN) > psnr(NOISY, CLEAN) + 0.5
    for shape in [(1, 1), (1, 9), (3, 4, 2)]:
        assert np.allclose(denoise(np.full(shape, 7.0), solver=solver, iterations=5), 7, atol=1e-2)


@pytest.mark.parametrize(
    "options", [{"prior": "tgv"}, {"prior": "lp"}, {"solver": "gnc"}, {"solver": "gradient-descent"}]
)
def test_the_new_solvers_trace_to_onnx(options):
    ours, traced = (denoise(NOISY[:24, :20], iterations=4, engine=name, **options) for name in ("numpy", "onnx"))
    assert rms(ours - traced) < 0.05


def test_senseless_combinations_are_refused_with_those_that_work():
    with pytest.raises(ValueError, match=r"'graph-cut' cannot take .* a blur; use 'admm' or 'lagged-diffusivity'"):
        deconvolve(NOISY, motion_psf(5, 0), solver="graph-cut")
    with pytest.raises(ValueError, match=r"'gnc' cannot take prior 'tv'.*It takes the priors weak-membrane"):
        denoise(NOISY, solver="gnc", prior="tv")
    with pytest.raises(ValueError, match="NumPy alone"):
        denoise(NOISY, solver="graph-cut", engine="onnx")


def test_robust_fidelities_ignore_salt_and_pepper_in_a_blurred_photograph():
    psf = motion_psf(9, 30)
    blurred, sharp = blurred_pair(photograph(96), psf)
    blurred, dice = with_noise(blurred, 2), np.random.default_rng(1).random(blurred.shape)
    spoilt = np.where(dice < 0.05, 255 * (dice < 0.025), blurred)
    l1, cauchy = (psnr(deconvolve(spoilt, psf, prior="tv", fidelity=name), sharp) for name in ("l1", "cauchy"))
    assert cauchy > l1 > psnr(deconvolve(blurred, psf, prior="tv"), sharp) - 1.2


def test_the_options_that_shape_a_prior_hold_under_photon_noise_too():
    counts = np.random.default_rng(0).poisson(photograph(160) / 4 + 1).astype(np.float32)
    assert np.allclose(denoise(counts, prior="sobolev", smoothness=np.zeros(counts.shape)), counts, atol=1e-3)
    assert np.array_equal(denoise(counts, order=2), denoise(counts, order=2, prior="tv"))
