import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from nngp_core import InputError, kernel, ntk
from nngp_core.estimators import NNGPClassifier, NNGPRegressor
from nngp_core.runtime.paths import DASHBOARD

FOLDS = KFold(5, shuffle=True, random_state=0)
X, Y = datasets.make_friedman1(60, noise=0.5, random_state=0)


@pytest.mark.slow
@parametrize_with_checks([NNGPRegressor(), NNGPClassifier()])
def test_sklearn_conformance(estimator, check):
    check(estimator)


@pytest.mark.slow
def test_diabetes_scores():
    x, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    mean, sd = np.empty((2, len(y)))
    for train, test in FOLDS.split(x):
        model = NNGPRegressor().fit(x[train], y[train])
        mean[test], sd[test] = model.predict(x[test], return_std=True)
    assert r2_score(y, mean) >= 0.51
    assert np.mean(abs(y - mean) < 2 * sd) == pytest.approx(0.96, abs=0.01)


@pytest.mark.slow
def test_wine_scores():
    x, y = datasets.load_wine(return_X_y=True)
    probabilities = cross_val_predict(NNGPClassifier(), x, y, cv=FOLDS, method="predict_proba")
    assert np.mean(probabilities.argmax(axis=1) == y) >= 0.98
    assert log_loss(y, probabilities) <= 0.045


@pytest.mark.slow
@pytest.mark.parametrize(
    "generate",
    [
        partial(datasets.make_friedman2, noise=125.0),
        partial(datasets.make_regression, n_features=8, noise=30.0),
    ],
)
def test_regressor_coverage(generate):
    x, y = generate(2300, random_state=0)
    mean, sd = NNGPRegressor().fit(x[:300], y[:300]).predict(x[300:], return_std=True)
    assert np.mean(abs(y[300:] - mean) < 2 * sd) == pytest.approx(0.954, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(
    "generate",
    [
        partial(datasets.make_moons, noise=0.3),
        partial(datasets.make_classification, n_features=8, weights=[0.9]),
        partial(datasets.make_blobs, centers=4, cluster_std=3.0),
    ],
)
def test_classifier_confidence_matches_accuracy(generate):
    x_train, x_test, y_train, y_test = train_test_split(
        *generate(3000, random_state=0), train_size=400, random_state=0
    )
    model = NNGPClassifier().fit(x_train, y_train)
    confidence = model.predict_proba(x_test).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(x_test, y_test), abs=0.04)


@pytest.mark.parametrize(("kind", "function"), [("nngp", kernel), ("ntk", ntk)])
def test_regressor_matches_dense_solve(kind, function):
    model = NNGPRegressor(kernel=kind, sigma_w=1.5).fit(X[:50], Y[:50])
    x, y = (X - X[:50].mean(axis=0)) / X[:50].std(axis=0), Y[:50]
    joint = y.var() * model.scale_ * function(model.network_, x)
    joint += model.noise_variance_ * np.eye(60)
    gain = np.linalg.solve(joint[:50, :50], joint[:50, 50:]).T
    covariance = joint[50:, 50:] - gain @ joint[:50, 50:]
    assert model.network_.sigma_w == 1.5
    assert_allclose(model.predict(X[50:]), y.mean() + gain @ (y - y.mean()), rtol=1e-6)
    assert_allclose(model.predict(X[50:], return_std=True)[1] ** 2, covariance.diagonal(), 1e-6)
    assert_allclose(model.predict(X[50:], return_cov=True)[1], covariance, atol=1e-6)


def test_regressor_is_invariant_to_units():
    x_scales = np.logspace(-8, 8, 10)
    mean, sd = NNGPRegressor().fit(X[:50], Y[:50]).predict(X[50:], return_std=True)
    model = NNGPRegressor().fit((X[:50] + 2000) * x_scales, 1e-9 * (Y[:50] + 300))
    actual = model.predict((X[50:] + 2000) * x_scales, return_std=True)
    assert_allclose(actual, [1e-9 * (mean + 300), 1e-9 * sd], rtol=1e-3)


def test_regressor_multioutput_units():
    model = NNGPRegressor().fit(X, np.column_stack([Y, 1000 * Y]))
    mean, sd = model.predict(X[:3] + 0.1, return_std=True)
    assert_allclose([mean[:, 1], sd[:, 1]], [1000 * mean[:, 0], 1000 * sd[:, 0]])


def test_regressor_constant_target():
    assert_allclose(NNGPRegressor().fit(X, np.full(60, 7.0)).predict(X[:3] + 0.1), 7.0)


def test_deep_regressor_skips_overflowing_networks():
    model = NNGPRegressor(depth=550, sigma_b=0.1).fit(X[:10], Y[:10])
    assert np.isfinite(model.predict(X[10:15], return_std=True)).all()


def test_classifier_repeated_categorical_inputs():
    x = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (10, 1))
    y = np.where(x[:, 0] == x[:, 1], "same", "different")
    model = NNGPClassifier().fit(x, y)
    assert_array_equal(model.predict(x), y)
    assert model.predict_proba(x).max(axis=1).min() > 0.95


@pytest.mark.slow
def test_pickled_grid_search_pipeline():
    iris = datasets.load_iris()
    labels = iris.target_names[iris.target]
    pipeline = make_pipeline(PCA(3), NNGPClassifier())
    search = GridSearchCV(pipeline, {"nngpclassifier__kernel": ["nngp", "ntk"]}, cv=2)
    restored = pickle.loads(pickle.dumps(search.fit(iris.data, labels)))
    assert search.best_score_ > 0.9
    assert_array_equal(restored.predict_proba(iris.data), search.predict_proba(iris.data))


def test_reordered_columns_error():
    frame = pd.DataFrame({"age": X[:, 0], "smoker": X[:, 1] > 0.5})
    model = NNGPRegressor().fit(frame, Y)
    with pytest.raises(ValueError, match="Feature names must be in the same order"):
        model.predict(frame[["smoker", "age"]])


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({"kernel": "rbf"}, Y, "kernel must be 'nngp' or 'ntk', not 'rbf'"),
        ({"sigma_w": -1}, Y, "sigma_w must be a number"),
        ({}, np.ma.masked_greater(Y, 20), "y has masked values"),
    ],
)
def test_fit_argument_error(parameters, y, message):
    with pytest.raises(InputError, match=message):
        NNGPRegressor(**parameters).fit(X, y)


@pytest.mark.slow
def test_missing_sklearn_error():
    script = "import sys; sys.modules['sklearn'] = None; import nngp_core.estimators"
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=DASHBOARD, capture_output=True, text=True
    )
    assert 'pip install ".[sklearn]"' in result.stderr.splitlines()[-1]
