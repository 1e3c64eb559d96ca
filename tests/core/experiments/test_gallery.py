import json

import numpy as np
import pytest

from nngp_core import Network
from nngp_core.experiments import gallery
from nngp_core.experiments.evaluate import score_network
from nngp_core.experiments.planes import DEFAULT_PLANE, VALIDATION_COUNT
from nngp_core.experiments.task import prepare_task


def test_every_experiment_is_recorded():
    assert gallery.load_gallery().keys() == gallery.EXPERIMENTS.keys()


@pytest.mark.slow
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_recorded_bins(activation):
    recorded = gallery.load_gallery()[f"bins_{activation}"]
    for name, values in gallery.compute_bins(activation).items():
        np.testing.assert_allclose(recorded[name], values, atol=1e-6)


@pytest.mark.slow
def test_recorded_trained_accuracy():
    recorded, computed = gallery.load_gallery()["trained"], gallery.compute_trained_accuracy(5)
    assert computed["nngp"] == recorded["nngp"]
    # Training is in float32, whose rounding depends on the processor.
    assert computed["trained"][0] == pytest.approx(recorded["trained"][0], abs=0.02)


def test_widest_network_is_near_nngp():
    recorded = gallery.load_gallery()["trained"]
    assert recorded["width"][-1] == 2000
    assert recorded["trained"][-1] == pytest.approx(recorded["nngp"], abs=0.015)
    assert recorded["trained"][0] < recorded["nngp"] - 0.05


def test_recorded_plane_cell():
    row, column = 4, 9
    sigma_w, sigma_b = DEFAULT_PLANE.sigma_w_values[column], DEFAULT_PLANE.sigma_b_values[row]
    task = prepare_task("mnist", 500, VALIDATION_COUNT, validation=True)
    scores = score_network(Network(gallery.PLANE_DEPTH, sigma_w, sigma_b, "tanh"), task)
    assert gallery.load_gallery()["plane"]["accuracy"][row, column] == scores.accuracy


def test_record_gallery(monkeypatch, tmp_path):
    monkeypatch.setattr(gallery, "RECORDED_GALLERY", tmp_path / "gallery.json")
    monkeypatch.setattr(gallery, "EXPERIMENTS", {"third": lambda: {"y": np.array([1 / 3])}})
    gallery.record_gallery()
    assert json.loads(gallery.RECORDED_GALLERY.read_text()) == {"third": {"y": [0.333333]}}
