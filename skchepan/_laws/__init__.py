"""Distributions as chains: smooth curves, then clipped, rounded or transformed."""
