import numpy as np
import pytest
from scipy import sparse
from truth import colour_photograph, photograph, rms, with_noise

import relens
from relens import Picture, read_picture, write_picture
from relens.samples import toolbox
from relens.widgets.diffuse import DiffuseWidget
from relens.widgets.inpaint import CompressWidget, InpaintWidget, PoissonEditWidget
from relens.widgets.mrf import MembraneWidget, PosteriorWidget
from relens.widgets.weight import WeightWidget

NOISY = with_noise(photograph(48), 15)
HOLE = np.pad(np.ones((20, 20), np.uint8), 14)


def test_diffuse_follows_the_layers_voxels(viewer, dock):
    volume = with_noise(np.zeros((6, 16, 16)), 5)
    viewer.add_image(volume, scale=(3, 1, 1), axis_labels=("z", "y", "x"))
    result = dock(DiffuseWidget).set(method="edge-enhancing", time=3).run().wait()
    assert np.allclose(result, relens.diffuse(volume, method="edge-enhancing", time=3, spacing=(3, 1, 1)))


def test_a_painted_mask_is_filled_and_previewed(viewer, dock):
    frames = np.stack([NOISY, NOISY.T]).clip(0, 255).astype(np.uint8)
    viewer.add_image(frames, scale=(1, 2, 2))
    widget = dock(InpaintWidget)
    with pytest.raises(ValueError, match="New mask"):
        widget.run().wait()
    labels = widget.mask.new()
    assert labels.mode == "paint" and tuple(labels.scale) == (1, 2, 2)
    labels.data[1] = HOLE
    result = widget.run().wait()
    assert np.array_equal(result[0], frames[0]) and np.array_equal(result[1], relens.inpaint(frames[1], HOLE))
    region = (slice(1, 2), slice(10, 30), slice(5, 40))
    assert np.array_equal(widget.recipe().preview(widget.picture(), region), result[region])


def test_pasting_follows_the_moved_layer(viewer, dock):
    target = viewer.add_image(photograph(80))
    donor = viewer.add_image(NOISY, translate=(20, 7))
    viewer.add_labels(HOLE, name="mask", translate=(20, 7))
    result = dock(PoissonEditWidget).set(source=target, donor=donor).run().wait()
    assert np.array_equal(result, relens.poisson_edit(target.data, NOISY, HOLE, offset=(20, 7)))


def test_edges_become_a_labels_layer_on_the_frame_shown(viewer, dock):
    viewer.add_image(np.stack([NOISY * 0, NOISY]), scale=(1, 2, 2), axis_labels=("t", "y", "x"))
    viewer.dims.set_point(0, 1)
    dock(MembraneWidget).run().wait()
    edges = viewer.layers[-1]
    assert type(edges).__name__ == "Labels" and tuple(edges.scale) == (2, 2)
    assert np.array_equal(edges.data, relens.weak_membrane(NOISY).edges)


def test_colour_pictures_get_one_uncertainty_and_one_set_of_kept_pixels(viewer, dock):
    source = viewer.add_image(colour_photograph(32).astype(np.uint8))
    result = dock(PosteriorWidget).set(sweeps=10, sigma=5).run().wait()
    assert viewer.layers[-2].rgb and np.allclose(viewer.layers[-1].data, result.uncertainty.mean(axis=-1))
    dock(CompressWidget).set(source=source, share=0.25).run().wait()
    assert viewer.layers[-1].data.sum() == 256


def test_the_sweep_is_a_stack_whose_slider_moves_along_the_l_curve(viewer, dock):
    viewer.add_image(NOISY)
    widget = dock(WeightWidget)
    found, sweep, energies = widget.set(rule="discrepancy", sigma=15).run().wait()
    assert viewer.layers[-1].data.shape == (9, 48, 48) and viewer.dims.current_step[0] == 4
    assert rms(viewer.layers[-1].data[4] - found.image) < 0.01 and found.misfit == pytest.approx(15, rel=0.01)
    viewer.dims.set_point(0, 7)
    assert widget.plots.marker.get_xydata().tolist() == [[sweep.misfits[7], sweep.roughness[7]]]
    assert np.array_equal(widget.plots.descent.lines[0].get_ydata(), energies)


def test_the_damaged_sample_marks_all_of_its_damage():
    (picture, *_), (mask, *_) = toolbox.damaged()
    assert np.array_equal(mask > 0, (picture == 245).all(axis=-1))


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_picture("in.tif", Picture.of(NOISY))
    write_picture("from.tif", Picture.of(NOISY.T))
    write_picture("mask.png", Picture.of(HOLE * 255))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("diffuse --method biased --time 3", lambda: relens.diffuse(NOISY, method="biased", time=3)),
        ("inpaint --mask mask.png", lambda: relens.inpaint(NOISY, HOLE)),
        ("inpaint --mask mask.png --invert-mask --method tv", lambda: relens.inpaint(NOISY, 1 - HOLE, method="tv")),
        (
            "poisson-edit --source from.tif --mask mask.png --offset 2,-3 --mixed",
            lambda: relens.poisson_edit(NOISY, NOISY.T, HOLE, offset=(2, -3), mixed=True),
        ),
        ("compress --rebuilt other.tif", lambda: relens.compress(NOISY).values),
        ("weak-membrane --edges other.png", lambda: relens.weak_membrane(NOISY).image),
        ("posterior --sweeps 5 --uncertainty other.tif", lambda: relens.posterior(NOISY, sweeps=5).image),
        ("choose-weight --psf gaussian:1", lambda: relens.choose_weight(NOISY, relens.gaussian_psf(1)).image),
        ("wiener-filter --signal 300 --noise 100", lambda: (NOISY - NOISY.mean()) * 0.75 + NOISY.mean()),
        (
            "condition-number --psf disc:2 --weight 0.1",
            lambda: relens.filter_factors(relens.disc_psf(2), NOISY.shape, weight=0.1),
        ),
        ("denoise --solver mean-field-annealing --order 2", lambda: relens.denoise(NOISY, prior="welsch", order=2)),
    ],
)
def test_a_command_writes_what_its_function_gives(files, command, line, expected):
    name, *options = line.split()
    outcome = command(name, "in.tif", "-o", "out.tif", *options)
    assert outcome.exit_code == 0, outcome.output
    assert np.allclose(read_picture("out.tif").data, expected(), atol=0.01, equal_nan=True)


@pytest.mark.parametrize("method", ["regularised", "minimum-norm", "constraint-norm"])
def test_solve_takes_a_matrix_from_a_file(files, command, method):
    sparse.save_npz("twice.npz", sparse.csr_array(2 * sparse.eye_array(NOISY.size)))
    options = ["--operator", "twice.npz", "--shape", "48,48", "--method", method, "--weight", 0]
    assert command("solve", "in.tif", "-o", "out.tif", *options).exit_code == 0
    assert np.allclose(read_picture("out.tif").data, NOISY / 2, atol=0.01)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("inpaint in.tif --mask mask.png -o mask.png", "would overwrite"),
        ("inpaint mask.png -o out.png", "--mask"),
        ("compress in.tif -o out.png", "use .tif"),
        ("weak-membrane in.tif -o out.tif --edges out.tif", "its own name"),
        ("solve in.tif -o out.tif --operator none.npz --shape 4,4", "none.npz"),
    ],
)
def test_a_command_refuses_with_one_message(files, command, line, message):
    outcome = command(*line.split())
    assert outcome.exit_code == 1 and message in outcome.output
