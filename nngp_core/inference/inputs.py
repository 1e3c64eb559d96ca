"""Pass inputs to any kernel, and evaluate a kernel once for several sets of inputs."""

import numpy as np
from numpy.typing import ArrayLike

from nngp_core.arrays import Array, validate_inputs
from nngp_core.inference.observations import find_first_occurrences
from nngp_core.kernels import Kernel, KernelLike, Precomputed, as_kernel
from nngp_core.kernels.combinators import estimate_error


def validate_kernel_inputs(
    kernel: Kernel, name: str, values: ArrayLike, like: Array | None = None
) -> Array:
    """Validate `values` with the kernel's own `validate_inputs`, or else as an (n, d) array."""
    return getattr(kernel, "validate_inputs", validate_inputs)(name, values, like=like)


def precompute_kernel(net: KernelLike, *input_sets: ArrayLike) -> tuple[Kernel, list[Array]]:
    """Evaluate a kernel once, on the union of several sets of inputs.

    Parameters
    ----------
    net : Network, ConvNetwork or kernel
    *input_sets : array_like of shape (n, d) or (n,)

    Returns
    -------
    kernel : Precomputed
        Takes the place of `net` in `condition` and `sample_prior`.
    indices : list of ndarray of shape (n, 1)
        Take the place of the input sets. Equal inputs have equal indices.

    Raises
    ------
    InputError
        If the sets are invalid or differ in their number of columns.

    Examples
    --------
    >>> from nngp_core import Network, condition
    >>> kernel, (data, grid) = precompute_kernel(Network(), [0.0, 1.0], [0.5, 1.0])
    >>> condition(kernel, data, [2.0, 3.0]).predict(grid).mean.round(1)
    array([2.3, 3. ])
    """
    kernel = as_kernel(net)
    first = validate_kernel_inputs(kernel, "x", input_sets[0])
    sets = [validate_kernel_inputs(kernel, "x", values, like=first) for values in input_sets]
    x = np.concatenate(sets)
    rows, indices = np.unique(find_first_occurrences(x), return_inverse=True)
    distinct = x[rows]
    matrix = kernel(distinct, distinct)
    boundaries = np.cumsum([len(values) for values in sets[:-1]], dtype=np.intp)
    return (
        Precomputed(matrix, np.diagonal(matrix), estimate_error(kernel, distinct)),
        np.split(indices[:, None].astype(np.float64), boundaries),
    )
