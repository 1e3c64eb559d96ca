"""Infinitely wide neural networks as Gaussian processes: arrays in, arrays out."""

from nngp_core.criticality import critical_sigma_w
from nngp_core.errors import InputError
from nngp_core.finite import sample_networks
from nngp_core.inference.posterior import condition
from nngp_core.inference.prior import sample_prior
from nngp_core.kernels import kernel, ntk
from nngp_core.network import ConvNetwork, Network

__all__ = [
    "ConvNetwork",
    "InputError",
    "Network",
    "condition",
    "critical_sigma_w",
    "kernel",
    "ntk",
    "sample_networks",
    "sample_prior",
]
