"""Distributions, which know nothing of regression."""
