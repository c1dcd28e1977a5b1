"""Run a sampler."""

from .samplers import sample

__all__ = ["sample"]
