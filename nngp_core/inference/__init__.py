"""Gaussian-process inference: the solver, posteriors, prior draws and evidence maximisation."""
