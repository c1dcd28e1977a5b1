"""Run a model's Gibbs sampler or NUTS, and return ArviZ data."""

from .samplers import sample

__all__ = ["sample"]
