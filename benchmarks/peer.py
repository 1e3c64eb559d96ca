"""Time one case in Neural Tangents. Runs in that library's own environment: see the Makefile."""

import json
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.report import measure_median

WIDTH, NETWORK_COUNT = 1024, 20


def import_peer() -> tuple[Any, Any]:
    """Import JAX in float64 mode, and Neural Tangents without its TensorFlow dependency."""
    sys.modules["neural_tangents.experimental"] = types.ModuleType("experimental")
    import jax

    jax.config.update("jax_enable_x64", True)
    import neural_tangents

    return jax, neural_tangents


def build_network(settings: dict[str, Any]) -> Any:
    """Build the stax equivalent of a `Network` or `ConvNetwork` from its fields."""
    jax, peer = import_peer()
    stax = peer.stax
    activation = {
        "relu": stax.Relu,
        "leaky_relu": lambda: stax.LeakyRelu(0.2),
        "tanh": lambda: stax.ElementwiseNumerical(
            jax.numpy.tanh, deg=settings["node_count"], df=lambda z: 1 - jax.numpy.tanh(z) ** 2
        ),
        "erf": stax.Erf,
        "gelu": stax.Gelu,
        "sin": stax.Sin,
        "linear": stax.Identity,
    }[settings["activation"]]

    def build_dense(width: int, scale: float = 1.0) -> Any:
        return stax.Dense(width, scale * settings["sigma_w"], scale * settings["sigma_b"])

    depth = settings["depth"]
    if "readout" in settings:
        filter_shape = (settings["filter_size"],) * 2
        scales = {"W_std": settings["sigma_w"], "b_std": settings["sigma_b"]}
        block = [stax.Conv(WIDTH, filter_shape, padding="SAME", **scales), activation()]
        readout = stax.GlobalAvgPool() if settings["readout"] == "pool" else stax.Flatten()
        return stax.serial(*block * depth, readout, build_dense(1))

    nonlinearity = [stax.LayerNorm()] * settings["layer_norm"] + [activation()]
    if scale := settings["residual_scale"]:
        branch = stax.serial(*nonlinearity, build_dense(WIDTH, scale))
        block = [stax.FanOut(2), stax.parallel(stax.Identity(), branch), stax.FanInSum()]
        return stax.serial(build_dense(WIDTH), *block * depth)
    return stax.serial(*[build_dense(WIDTH), *nonlinearity] * depth, build_dense(1))


def compile_task(settings: dict[str, Any], arrays: dict[str, Any]) -> Callable[[], Any]:
    """Return a function that runs the compiled task to completion."""
    jax, peer = import_peer()
    initialise, apply, kernel = build_network(settings)
    arguments = [jax.numpy.asarray(arrays[name]) for name in ("x", "y", "x_test")]

    def predict(x: Any, y: Any, x_test: Any) -> Any:
        posterior = peer.predict.gp_inference(kernel(x, None, "nngp"), y, diag_reg=1e-12)
        blocks = kernel(x_test, x, "nngp"), kernel(x_test, None, "nngp")
        mean, covariance = posterior("nngp", *blocks)
        return jax.numpy.column_stack([mean, covariance.diagonal()])

    def sample_networks(x: Any, y: Any, x_test: Any) -> Any:
        keys = jax.random.split(jax.random.PRNGKey(0), NETWORK_COUNT)
        keys += (0 * y.sum()).astype("uint32")  # stops XLA from drawing weights at compile time
        return jax.lax.map(lambda key: apply(initialise(key, x.shape)[1], x)[:, 0], keys)

    task = {
        "kernel": lambda x, y, x_test: kernel(x, None, "nngp"),
        "kernel_and_ntk": lambda x, y, x_test: tuple(kernel(x, None, ("nngp", "ntk"))),
        "posterior": predict,
        "networks": sample_networks,
    }[settings["task"]]
    compiled = jax.jit(task)
    return lambda: jax.block_until_ready(compiled(*arguments))


if __name__ == "__main__":
    run_task = compile_task(json.loads(sys.argv[1]), dict(np.load(sys.argv[2])))
    np.savez(sys.argv[3], seconds=measure_median(run_task), result=np.asarray(run_task()))
