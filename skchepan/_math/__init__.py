"""Numerical kernels that know nothing of models: series, bases, roots and ranks."""
