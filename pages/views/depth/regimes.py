"""What the tabs share: the critical σ_w, and each regime in words."""

from contextlib import suppress

import numpy as np

from nngp_core import InputError, Network, critical_sigma_w
from nngp_core.criticality import trace_critical_line

_EFFECTS = {
    "ordered": "its layers shrink the differences between inputs",
    "chaotic": "its layers push even close inputs apart",
    "bounded": "its layers shrink differences, and its outputs stay finite",
    "exploding": "its outputs grow with every layer",
    "near-critical": "its layers barely change a small difference",
}


def describe_regime(regime: str, network: Network) -> str:
    edge = "near the edge of chaos" if network.phi.growth == "bounded" else "near the edge"
    name = edge if regime == "near-critical" else regime
    return f"This network is **{name}**: {_EFFECTS[regime]}."


def find_critical_sigma_w(network: Network) -> float | None:
    """Return None if there is no critical point at `network.sigma_b`."""
    if callable(network.activation):  # its critical line can have several branches
        with suppress(InputError):
            return critical_sigma_w(network.activation, network.sigma_b)
        return None
    # Interpolating the cached line is accurate to three decimals, and fast enough for a drag.
    sigma_w, sigma_b = trace_critical_line(network.phi)
    if not sigma_b.size or not sigma_b.min() <= network.sigma_b <= sigma_b.max():
        return None
    order = np.argsort(sigma_b, stable=True)
    return float(np.interp(network.sigma_b, sigma_b[order], sigma_w[order]))
