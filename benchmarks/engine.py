"""Time the engine and Neural Tangents on the same inputs, and compare their outputs."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from itertools import count
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.peer import NETWORK_COUNT, WIDTH
from benchmarks.report import format_duration, measure_median, print_heading, print_row
from nngp_core import ConvNetwork, Network, condition, kernel, sample_networks
from nngp_core.arrays import Array
from nngp_core.data.images import load
from nngp_core.kernels import kernel_and_ntk
from nngp_core.network import AnyNetwork

PEER_ACTIVATIONS = ("relu", "leaky_relu", "tanh", "erf", "gelu", "sin", "linear")
PLACEHOLDER = np.zeros(1)


class EngineCase(NamedTuple):
    title: str
    task: Literal["kernel", "kernel_and_ntk", "posterior", "networks"]
    net: AnyNetwork
    x: Array
    y: Array = PLACEHOLDER
    x_test: Array = PLACEHOLDER


def generate_cases() -> Iterator[EngineCase]:
    mnist, line = load("mnist"), np.linspace(-2, 2, 200)[:, None]
    vectors = mnist.pool[:2000].x
    images = vectors.reshape(-1, 28, 28, 1)
    small_images = images.reshape(-1, 14, 2, 14, 2, 1).mean(axis=(2, 4))
    kernel_cases: list[tuple[str, AnyNetwork, Array]] = [
        ("2,000 images, ReLU, depth 3", Network(3), vectors),
        ("2,000 images, ReLU, depth 20", Network(20), vectors),
        ("500 images, tanh, depth 3", Network(activation="tanh"), vectors[:500]),
        ("2,000 images, residual, depth 3", Network(residual_scale=0.5), vectors),
        ("2,000 images, layer norm, depth 3", Network(layer_norm=True), vectors),
        ("200 images, flattened convolution, depth 3", ConvNetwork(), images[:200]),
        (
            "30 images of 14 × 14, pooled convolution, depth 3",
            ConvNetwork(readout="pool"),
            small_images[:30],
        ),
    ]
    for title, net, x in kernel_cases:
        yield EngineCase(f"Kernel, {title}", "kernel", net, x)
    for name in PEER_ACTIVATIONS:
        net = Network(10, activation=name)
        title = f"Kernel and NTK, 200 points, depth 10, {net.phi.label}"
        yield EngineCase(title, "kernel_and_ntk", net, line)
    for size in (1000, 5000):
        train, test = mnist.pool.balanced(size), mnist.test.spaced(2000)
        title = f"Posterior, {size:,} training and 2,000 test images"
        yield EngineCase(title, "posterior", Network(), train.x, train.y, test.x)
    title = f"{NETWORK_COUNT} networks, width {WIDTH:,}, depth 3, 200 points"
    yield EngineCase(title, "networks", Network(), line)


def run_engine(case: EngineCase, call_indices: Iterator[int]) -> ArrayLike:
    # A new sigma_w and seed in each call prevent cache hits.
    call_index = next(call_indices)
    net = replace(case.net, sigma_w=case.net.sigma_w + 1e-13 * call_index)
    match case.task:
        case "kernel":
            return kernel(net, case.x)
        case "kernel_and_ntk":
            return kernel_and_ntk(net, case.x)
        case "posterior":
            return np.column_stack(condition(net, case.x, case.y).predict(case.x_test))
        case "networks":
            return sample_networks(net, case.x, WIDTH, NETWORK_COUNT, seed=call_index)


def run_peer(interpreter: str, case: EngineCase, node_count: int = 25) -> tuple[float, Array]:
    """Return the peer's seconds and result. `node_count` sizes its quadrature rule for tanh."""
    with tempfile.TemporaryDirectory() as directory:
        paths = f"{directory}/input.npz", f"{directory}/output.npz"
        np.savez(paths[0], x=case.x, y=case.y, x_test=case.x_test)
        settings = json.dumps(asdict(case.net) | {"task": case.task, "node_count": node_count})
        command = [interpreter, "-W", "ignore", "-m", "benchmarks.peer", settings, *paths]
        subprocess.run(command, check=True)
        with np.load(paths[1]) as output:
            return float(output["seconds"]), output["result"]


def compare_results(interpreter: str, case: EngineCase, peer_result: Array) -> float:
    """Return the relative difference from the peer's result, and exit if it is too large."""
    result, tolerance = np.asarray(run_engine(case, count())), 1e-6
    if case.net.activation == "tanh":  # 25 nodes err by up to 7%: compare a subset with 1,000
        subset = slice(None, None, len(case.x) // 8)
        result = result[..., subset, subset]
        _, peer_result = run_peer(interpreter, case._replace(x=case.x[subset]), node_count=1000)
    if case.task == "networks":  # the draws differ, so compare each mean square with the kernel's
        variance = np.diagonal(kernel(case.net, case.x)).mean()
        difference = max(abs(np.mean(f**2) / variance - 1) for f in (result, peer_result))
        tolerance = 3 * (2 / NETWORK_COUNT) ** 0.5
    else:
        difference = np.abs(result - peer_result).max() / np.abs(peer_result).max()
    if not difference <= tolerance:
        raise SystemExit(f"{case.title}: the outputs differ by {difference:.1e}")
    return float(difference)


def run(interpreter: str) -> None:
    """Print the table. `interpreter` is the Python executable of the peer's environment."""
    columns = "Task", "Engine", "Peer", "Ratio", "Difference"
    print_heading("The engine against Neural Tangents 0.6.5", *columns)
    for case in generate_cases():
        seconds = measure_median(partial(run_engine, case, count()))
        peer_seconds, peer_result = run_peer(interpreter, case)
        difference = compare_results(interpreter, case, peer_result)
        ratio = peer_seconds / seconds
        times = format_duration(seconds), format_duration(peer_seconds)
        print_row(case.title, *times, f"{ratio:.1f}×", f"{difference:.0e}")
