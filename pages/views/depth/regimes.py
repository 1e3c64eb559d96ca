"""What the tabs share: the critical σ_w, and each regime in words."""

from contextlib import suppress

from nngp_core import InputError, Network, critical_sigma_w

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
    with suppress(InputError):
        return critical_sigma_w(network.activation, network.sigma_b)
    return None
