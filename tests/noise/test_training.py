from pathlib import Path

import numpy as np
import pytest

from relens.core.solvers.reaction_diffusion import trained_step


@pytest.fixture
def training(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "training")
    import batches
    import train

    monkeypatch.setattr(batches, "PICTURES", 18)
    return train


def test_the_script_makes_weights_like_those_that_ship(training):
    shapes = {name: array.shape for name, array in training.first_weights(np.random.default_rng(0)).items()}
    assert shapes == {name: array.shape for name, array in trained_step().weights.items()}


def test_a_resumed_run_ends_as_an_unbroken_one(training, monkeypatch, tmp_path):
    class Stop(Exception):
        pass

    def stop(weights):
        raise Stop

    monkeypatch.setattr(training, "LEVELS", ((4, 4, 1, 0),))
    monkeypatch.setattr(training, "SAVE_EVERY", 3)
    monkeypatch.setattr(training, "validate", stop)
    with pytest.raises(Stop):
        training.train(tmp_path / "broken", 7, 0)
    monkeypatch.setattr(training, "validate", lambda weights: 0.0)
    for name in ("broken", "whole"):
        training.train(tmp_path / name, 7, 0)
    broken, whole = (np.load(tmp_path / name / "checkpoint.npz") for name in ("broken", "whole"))
    np.testing.assert_equal(dict(broken), dict(whole))
    assert not np.array_equal(
        np.load(tmp_path / "whole" / "reaction_diffusion.npz")["0.gain"], np.zeros((training.SETTINGS, 4))
    )
