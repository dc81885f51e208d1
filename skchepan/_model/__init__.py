"""A fitted model as plain arrays, and the way from rows to quantile curves. No torch."""
