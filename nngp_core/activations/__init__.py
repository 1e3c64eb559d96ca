"""Activation functions and their Gaussian expectations."""

from nngp_core.activations.entry import Activation, Elementwise
from nngp_core.activations.piecewise_linear import PiecewiseLinear
from nngp_core.activations.registry import ACTIVATIONS, resolve_activation

__all__ = ["ACTIVATIONS", "Activation", "Elementwise", "PiecewiseLinear", "resolve_activation"]
