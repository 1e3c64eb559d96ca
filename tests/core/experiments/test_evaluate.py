import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nngp_core import ConvNetwork, InputError, Network, kernel, ntk
from nngp_core.experiments import calibration, reproduce
from nngp_core.experiments.evaluate import evaluate, score_network
from nngp_core.experiments.task import prepare_task, select_images
from nngp_core.runtime import memory, progress

NETWORK = reproduce.CORRELATION_NETWORK


@pytest.mark.slow
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_binned_correlation_matches_paper(activation):
    network = replace(NETWORK, activation=activation)
    result, reported = evaluate(network), reproduce.get_reported_metrics(network, "mnist", 1000)
    assert result.correlation == pytest.approx(reported["correlation"], abs=0.02)
    assert 0.4 < result.image_correlation < 0.55


@pytest.mark.parametrize(
    "network",
    [NETWORK, replace(NETWORK, residual_scale=0.5, layer_norm=True), ConvNetwork(1)],
    ids=repr,
)
def test_posterior_matches_direct_solve(network):
    train, test = select_images("mnist", 50, 30)
    x = np.concatenate([train.x, test.x])
    matrix = kernel(network, x.reshape(-1, 28, 28) if isinstance(network, ConvNetwork) else x)
    gram, cross = matrix[:50, :50], matrix[:50, 50:]
    weights = np.linalg.solve(gram + 0.01 * np.diagonal(gram).mean() * np.eye(50), cross)
    result = evaluate(network, "mnist", 50, 30, noise_share=0.01)
    assert_allclose(result.outputs, weights.T @ train.y, atol=1e-8)
    assert_allclose(result.variance, np.diagonal(matrix[50:, 50:] - cross.T @ weights), atol=1e-8)


def test_ntk_scores_match_direct_solve():
    task = prepare_task("mnist", 50, 30)
    weights = np.linalg.solve(ntk(NETWORK, task.train.x), task.train.y)
    expected = ntk(NETWORK, task.test.x, task.train.x) @ weights
    assert_allclose(score_network(NETWORK, task, is_ntk=True).outputs, expected, atol=1e-7)


@pytest.mark.parametrize("kernel_method", ["exact", "paper-grid"])
def test_cosines_match_pixels(kernel_method):
    task = prepare_task("mnist", 200, 600)
    actual = score_network(NETWORK, task, kernel_method=kernel_method)
    expected = score_network(NETWORK, replace(task, positions=None), kernel_method=kernel_method)
    assert_allclose(actual.outputs, expected.outputs, atol=1e-9)


def test_jitter_is_reported():
    result = evaluate(NETWORK, train=50, test=30)
    assert result.jitter / result.prior_variance == pytest.approx(1e-12, rel=1e-9, abs=0)
    paper_result = evaluate(NETWORK, train=50, test=30, kernel_method="paper-grid")
    assert paper_result.jitter == pytest.approx(1e-10, rel=1e-9, abs=0)


def test_constant_kernel_has_no_correlation():
    result = evaluate(Network(100, 0.5, 1, "tanh"), "mnist", 200, 500)
    assert not result.is_informative
    assert result.correlation is None
    assert result.image_correlation is None


def test_large_task_holds_no_floats():
    task = prepare_task("mnist", 5000, 100)
    assert len(pickle.dumps(task)) < 5100 * (784 + 8) + 2000  # pixels, labels and headers


def test_result_is_picklable():
    result = evaluate(NETWORK, train=50, test=30)
    assert pickle.loads(pickle.dumps(result)).mse == result.mse


def test_convolution_reports_progress():
    fractions = []
    with progress.listen(fractions.append):
        evaluate(ConvNetwork(1), train=50, test=200)
    maxima = np.maximum.accumulate([0.0, *fractions])
    assert np.diff(maxima).max() < 0.3
    assert maxima[-1] == pytest.approx(1.0, abs=0.02)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kernel_method": "table"}, "kernel_method must be one of exact, paper-grid"),
        ({"noise_share": -1}, "noise_share must be a number"),
        ({"net": ConvNetwork(), "kernel_method": "paper-grid"}, "NNGP kernel of a dense network"),
        ({"train": 50_000}, "train = 50000 needs 1[01].. GB of memory"),
        ({"net": ConvNetwork(), "train": 10_000}, "convolutional kernel of 10,000 .* needs"),
    ],
)
def test_input_error(arguments, message, monkeypatch):
    monkeypatch.setattr(memory, "get_available_memory", lambda: 1e9)
    with pytest.raises(InputError, match=message):
        evaluate(**{"net": NETWORK, "train": 50, "test": 30} | arguments)


def test_calibration_findings():
    result = evaluate(NETWORK, test=3000)
    variance_ratio = result.variance.mean() / result.mse
    assert 8 < variance_ratio < 10
    assert 0.7 < result.best_scale * variance_ratio < 1
    accuracy = calibration.accuracy_after_refusing(result)
    assert accuracy["margin"][20] > accuracy["variance"][20]
    assert accuracy["variance"][20] > accuracy["random"][20] + 0.01
    is_kept = result.variance <= np.quantile(result.variance, 0.8)
    assert accuracy["variance"][20] == pytest.approx(result.is_correct[is_kept].mean())


def test_coverage_of_gaussian_errors():
    result = evaluate(NETWORK, train=50, test=1000)
    errors = (
        np.random.default_rng(0).normal(size=(1000, 10)) * np.sqrt(4 * result.variance)[:, None]
    )
    fractions = calibration.coverage(replace(result, outputs=result.images.y + errors), scale=4)
    assert_allclose(fractions, calibration.INTERVAL_PROBABILITIES, atol=0.02)


BROWSER_SCRIPT = """
import sys, threading
sys.modules.update(dict.fromkeys(["scipy", "psutil", "threadpoolctl", "pandas", "PIL", "pages"]))
import numpy
sys.platform, threading.Thread.start = "emscripten", None
from nngp_core import Network
from nngp_core.experiments import bayesian_network, calibration, convergence, labelling, planes
from nngp_core.experiments import reproduce, train_curves, train_images
next(bayesian_network.sample_posterior(Network(1), [0, 1], [1, 0], 0.1, [0.5], 5))
next(convergence.matthews_table(1, 50))
next(labelling.learning_curves(Network(), pool_size=20, test=10, label_count=12))
next(planes.accuracy_planes("relu", train=10, plane=planes.ParameterPlane(size=2)))
print(reproduce.compute(reproduce.rows(100, ("mnist",), ("nngp",))[0], "paper-grid").accuracy)
"""


@pytest.mark.slow
def test_runs_without_scipy_or_threads():
    assert subprocess.check_output([sys.executable, "-c", BROWSER_SCRIPT], text=True) == "0.7735\n"
