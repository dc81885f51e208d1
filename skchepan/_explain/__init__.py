"""Showing what `fit` decided, and why an interval is wide."""
