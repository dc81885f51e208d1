"""Carrying targets and quantiles through a TransformedTargetRegressor's fitted transformer."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._inputs.types import Floats


def _apply(method: Callable[[Floats], Any], values: Floats) -> Floats:
    # The transformer was fitted on one column. What is not finite is judged by the caller.
    with np.errstate(all="ignore"):
        return np.asarray(method(values.reshape(-1, 1)), dtype=np.float64).reshape(values.shape)


def to_inner_scale(transformer: Any, y: Floats) -> Floats:
    """Transform targets."""
    result = _apply(transformer.transform, y)
    if not np.isfinite(result).all():
        raise ValueError(
            f"The target transformer {transformer!r} gives NaN or infinity for some of y. "
            "Drop the rows outside its domain."
        )
    return result


def to_outer_scale(transformer: Any, quantiles: Floats) -> Floats:
    """Invert the transform on quantiles. Infinite ones go to the inverse's limits."""
    result, finite = quantiles.copy(), np.isfinite(quantiles)
    for end in np.unique(quantiles[~finite]):
        # Transformers refuse infinity. A finite limit shows as the same value at two far points.
        near, far = _apply(transformer.inverse_transform, np.sign(end) * np.array([1e150, 1e300]))
        result[quantiles == end] = far if near == far and np.isfinite(far) else end
    if finite.any():
        result[finite] = _checked_inverse(transformer, quantiles[finite])
    return result


def _checked_inverse(transformer: Any, inner: Floats) -> Floats:
    # A nearby point reveals a decreasing inverse even when only one quantile is asked for.
    probe = inner.min() + 1e-6 * (abs(inner.min()) + 1e-6)
    inner = np.append(inner, probe)
    outer = _apply(transformer.inverse_transform, inner)
    if not np.isfinite(outer[:-1]).all():
        raise ValueError(
            f"The inverse of the target transformer {transformer!r} is not finite at some "
            "quantiles. Ask for less extreme levels, or use a transform whose inverse is defined "
            "everywhere, such as log."
        )
    order = np.argsort(inner)
    ordered = outer[order]
    highest = np.fmax.accumulate(ordered)
    if (highest - ordered > 1e-13 * np.abs(highest)).any():
        raise ValueError(
            f"The inverse of the target transformer {transformer!r} is not increasing over these "
            "quantiles. Use an increasing transform, or set bounds to keep them where it is."
        )
    outer[order] = highest
    return outer[:-1]
