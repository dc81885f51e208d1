"""Adjustments that a fitted model learns from later rows."""
