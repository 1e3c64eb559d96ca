"""Compare the estimators with scikit-learn's: fit time and held-out scores, as Markdown."""

import statistics
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import norm
from sklearn import datasets
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nngp_core.arrays import Array
from nngp_core.estimators import NNGPClassifier, NNGPRegressor

TRAIN_ROWS, TEST_ROWS = 1500, 1000
REPEAT_COUNT = 3
GENERATORS: dict[str, Callable[..., tuple[Array, Array]]] = {
    "Friedman 1": partial(datasets.make_friedman1, noise=1.0),
    "Friedman 2": partial(datasets.make_friedman2, noise=125.0),
    "Friedman 3": partial(datasets.make_friedman3, noise=0.1),
    "Linear, 20 columns": partial(datasets.make_regression, n_features=20, noise=50.0),
}
REGRESSORS = {
    "NNGPRegressor": NNGPRegressor(),
    "GaussianProcessRegressor": make_pipeline(
        StandardScaler(),
        GaussianProcessRegressor(ConstantKernel() * RBF() + WhiteKernel(), normalize_y=True),
    ),
}
CLASSIFICATION_TABLES: dict[str, Callable[[], tuple[Array, Array]]] = {
    "Wine": partial(datasets.load_wine, return_X_y=True),
    "Iris": partial(datasets.load_iris, return_X_y=True),
    "Breast cancer": partial(datasets.load_breast_cancer, return_X_y=True),
    "Digits": partial(datasets.load_digits, return_X_y=True),
    "Two moons": partial(datasets.make_moons, 500, noise=0.3, random_state=0),
}
CLASSIFIERS = {
    "NNGPClassifier": NNGPClassifier(),
    "LogisticRegression": make_pipeline(StandardScaler(), LogisticRegression()),
}


def measure_model(model: Any, x: Array, y: Array) -> tuple[float, str]:
    """Return the median seconds of a fit, and the held-out scores as Markdown cells."""
    durations = []
    for _ in range(REPEAT_COUNT):
        start = time.perf_counter()
        fitted = clone(model).fit(x[:TRAIN_ROWS], y[:TRAIN_ROWS])
        durations.append(time.perf_counter() - start)
    mean, sd = fitted.predict(x[TRAIN_ROWS:], return_std=True)
    actual = y[TRAIN_ROWS:]
    coverage = np.mean(np.abs(actual - mean) < 2 * sd)
    log_density = norm.logpdf(actual, mean, sd).mean()
    scores = f"{r2_score(actual, mean):.3f} | {coverage:.1%} | {log_density:.3f}"
    return statistics.median(durations), scores


def print_regression_table() -> None:
    print(f"{TRAIN_ROWS:,} training and {TEST_ROWS:,} test rows; median of {REPEAT_COUNT} fits.\n")
    print("| Table | Model | Fit | Relative time | R² | Within ±2 sd | Mean log density |")
    print("|---|---|---|---|---|---|---|")
    for table, generate in GENERATORS.items():
        x, y = generate(TRAIN_ROWS + TEST_ROWS, random_state=0)
        results = {name: measure_model(model, x, y) for name, model in REGRESSORS.items()}
        for name, (seconds, scores) in results.items():
            ratio = seconds / results["NNGPRegressor"][0]
            print(f"| {table} | {name} | {seconds:.2f} s | {ratio:.1f}× | {scores} |", flush=True)


def print_classification_table() -> None:
    print("\nFive-fold cross-validation.\n")
    print("| Table | Model | Accuracy | Mean confidence | Log loss |")
    print("|---|---|---|---|---|")
    folds = KFold(5, shuffle=True, random_state=0)
    for table, load in CLASSIFICATION_TABLES.items():
        x, y = load()
        for name, model in CLASSIFIERS.items():
            probabilities = cross_val_predict(model, x, y, cv=folds, method="predict_proba")
            accuracy = np.mean(probabilities.argmax(axis=1) == y)
            confidence, loss = probabilities.max(axis=1).mean(), log_loss(y, probabilities)
            print(f"| {table} | {name} | {accuracy:.3f} | {confidence:.3f} | {loss:.3f} |")


def run() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    print_regression_table()
    print_classification_table()
