"""What a model served for some rows, beside their targets."""

from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from .._distribution import QuantileDistribution
from .._inputs.types import Bounds, Floats, Mask, Table
from .._pit import completed, randomised_pit
from .._unwrapping import unwrap_one
from .._wrappers import predict_distribution, predict_interval
from ..metrics import _marginal_crps

LEVELS = np.array([0.5, 0.8, 0.9, 0.95])
_MOST_REFUNDED = 0.1


@dataclass
class Outcomes:
    """Rows are on the last axis of every array, and `LEVELS` on the first of a table."""

    #: The targets. Where one is censored, it is a draw from its distribution above the value seen.
    y: Floats
    censored: Mask
    #: The predicted chances, (3, n), of a target at least as large as the censored value, of just
    #: that value, and of the one before it. They are 0 for an exact target.
    at_cut: Floats
    prediction: Floats
    lower: Floats
    upper: Floats
    #: The predictive cdf and mass at the target, and the cdf at the prediction.
    cdf: Floats
    pmf: Floats
    #: A level that is drawn from the cdf's jump at the target.
    pit: Floats
    cdf_at_prediction: Floats
    mean: Floats
    variance: Floats
    crps: Floats
    #: The distributions themselves, and the model's point masses: one entry for each fold.
    forecasts: list[QuantileDistribution]
    masses: list[Floats]
    #: The correlation within groups that `fit` learnt, or 0.
    correlation: float
    #: The `apparent_bounds` of the targets, and the predicted chance of passing each, (2, n).
    bounds: Bounds
    past_bounds: Floats
    #: The number of rows that `fit` had, or infinity if the file does not say.
    fit_rows: float
    #: The share of these rows that `fit` saw.
    seen: float
    #: Whether `fit` had censored rows.
    knows_censoring: bool
    #: The statistic in force, for each fold, and whether the user has tied the model to it.
    statistics: list[str | float | None]
    anchored: bool
    #: Whether the intervals differ from the distribution's quantiles.
    conformalized: bool
    #: Whether `bounds` are on the scale of a transformed target.
    transformed: bool

    @classmethod
    def of(
        cls,
        model: Any,
        X: Table,
        y: Floats,
        y_pred: Any,
        strata: Any,
        bounds: Bounds,
        censored: Mask | None,
        seed: int = 0,
    ) -> "Outcomes":
        """Ask a fitted model, as a user would."""
        inner = unwrap_one(model, X)
        if inner.model._fit_summary.censored and not inner.rising:
            raise ValueError(
                "The target transformer is decreasing, so fit took upper limits for lower ones. "
                "With censored, use an increasing one, such as log."
            )
        prediction = np.ravel(model.predict(X) if y_pred is None else y_pred)
        learnt = isinstance(inner.model.estimator, str) and inner.model.estimator == "network"
        if inner.model is model and not learnt:
            y_pred = prediction  # The black box may be slow, so it is called only once.
        lower, upper = np.transpose(
            [predict_interval(model, X, c, strata=strata, y_pred=y_pred) for c in LEVELS], (2, 0, 1)
        )
        rows, seen = predict_distribution(model, X, y_pred=y_pred), 0.0
        with suppress(ValueError):  # A target transform refuses y, so fit cannot have seen it.
            seen = inner.model._share_of_fit(inner.X, inner.map.forward(y))
        at_cut, y = _chances_at_cut(y, censored, rows), completed(y, censored, rows, seed)
        ends, past = rows.quantile((1 + LEVELS) / 2).T, np.zeros((2, len(y)))
        if np.isfinite(bounds[0]):
            past[0] = rows.cdf(bounds[0]) - rows.pmf(bounds[0])
        if np.isfinite(bounds[1]):
            past[1] = rows.sf(bounds[1])
        return cls(
            y=y,
            censored=np.zeros(len(y), bool) if censored is None else censored,
            at_cut=at_cut,
            prediction=prediction.astype(np.float64),
            lower=lower,
            upper=upper,
            cdf=rows.cdf(y),
            pmf=rows.pmf(y),
            pit=randomised_pit(y, rows, seed),
            cdf_at_prediction=rows.cdf(prediction),
            mean=rows.mean(),
            variance=rows.var(),
            crps=rows.crps(y),
            forecasts=[rows],
            masses=[inner.outer_scale(inner.model.point_masses_)],
            correlation=_first_correlation(inner.model.group_correlation_),
            bounds=bounds,
            past_bounds=past,
            fit_rows=inner.model._fit_summary.row_count,
            seen=seen,
            knows_censoring=inner.model._fit_summary.censored,
            statistics=[inner.model.statistic_],
            anchored=not learnt and getattr(inner.model, "statistic", None) not in (None, "auto"),
            conformalized=not np.allclose(upper, ends, rtol=0, atol=1e-5 * np.ptp(ends)),
            transformed=bool(inner.transformers),
        )

    @classmethod
    def pooled(cls, folds: list["Outcomes"]) -> "Outcomes":
        """Join the rows of several folds, and average their other numbers."""
        joined: dict[str, Any] = {"bounds": folds[0].bounds}
        for field in fields(cls):
            parts = [getattr(fold, field.name) for fold in folds]
            if isinstance(parts[0], list):
                joined[field.name] = [item for part in parts for item in part]
            elif field.name not in joined:
                joined[field.name] = np.hstack(parts) if np.ndim(parts[0]) else np.mean(parts)
        return cls(**joined)

    def chance_of(self, value: float) -> Floats:
        """Return each row's predicted probability of exactly this value."""
        return np.concatenate([rows.pmf(value) for rows in self.forecasts])

    @property
    def evidence_share(self) -> float:
        """The share of these rows that a test of fine detail may count.

        A sound model still has the sampling error of its own rows, which enough new rows would
        expose. So they count for no more than `fit` had.
        """
        return min(self.fit_rows / len(self.y), 1.0)

    @cached_property
    def sign(self) -> int:
        """1 or -1 if the targets keep to that side of 0, but for a few refunds, or else 0."""
        sign = int(np.sign(self.mean.sum()))
        return sign if keep_their_sign(sign * self.y.sum(), np.abs(self.y).sum()) else 0

    @cached_property
    def covered(self) -> Mask:
        """Whether each interval holds its target, ends included."""
        return (self.lower <= self.y) & (self.y <= self.upper)

    @cached_property
    def reached(self) -> Mask:
        """Whether the target is on or past the lower end, and the upper, (2, levels, n)."""
        # A conformal end lies just beyond the point mass that it holds.
        width = np.nan_to_num(self.upper[-1] - self.lower[-1], posinf=0)
        slack = 1e-3 * width + 1e-4 * width.mean()
        return np.stack([self.y <= self.lower + slack, self.y >= self.upper - slack])

    @cached_property
    def plain_crps(self) -> Floats:
        """Each row's CRPS under plain conformal: its prediction plus all rows' residuals R.

        That is E|R − r| − E|R − R′| / 2, for its own residual r. Clipping to the bounds then saves
        the part of ∫ (F(t) − 1[y ≤ t])² dt that lies beyond them.
        """
        residuals = self.y - self.prediction
        order, count = np.argsort(residuals), len(residuals)
        ordered, ranks = residuals[order] - np.median(residuals), np.arange(1, count + 1)
        distances = np.empty(count)
        distances[order] = (2 * ranks - count) * ordered + ordered.sum() - 2 * ordered.cumsum()
        low, high = self.bounds
        saved_below = _squared_cdf_area(residuals, low - self.prediction)
        saved_above = _squared_cdf_area(-residuals, self.prediction - high)
        return (distances - distances.mean() / 2) / count - saved_below - saved_above

    @cached_property
    def skill(self) -> float:
        """1 - CRPS / CRPS of plain conformal, or 0 if the residuals are equal but for rounding."""
        return self._skill_against(self.plain_crps.mean())

    @cached_property
    def marginal_skill(self) -> float:
        """1 - CRPS / CRPS of the targets' own distribution, or 0 if they are all equal."""
        return self._skill_against(_marginal_crps(self.y, np.ones(len(self.y))))

    def _skill_against(self, crps: float) -> float:
        if self.censored.any():  # A score of the model's own draws would not be proper.
            return np.nan
        return float(1 - self.crps.mean() / crps) if crps > 1e-14 * abs(self.y).max() else 0.0


def _chances_at_cut(y: Floats, censored: Mask | None, distribution: QuantileDistribution) -> Floats:
    chances = np.zeros((3, len(y)))
    if censored is not None and censored.any():
        rows, cut = distribution[censored], y[censored]
        on = rows.pmf(cut)
        reach = np.minimum(rows.sf(cut) + on, 1)
        before = rows.ppf((1 - reach - 1e-6).clip(1e-9, 1))
        chances[:, censored] = reach, on, rows.pmf(before) * (before < cut)
    return chances


def _first_correlation(correlations: Any) -> float:
    """Return the correlation within the first column of groups, or 0 if none was learnt."""
    return float(np.nan_to_num(np.array(correlations, float).flat[0]))


def keep_their_sign(total: Any, total_size: Any) -> Any:
    """Tell whether so few targets are negative that a ratio of their sums means something."""
    return total >= (1 - 2 * _MOST_REFUNDED) * total_size


def _squared_cdf_area(sample: Floats, ends: Floats) -> Floats:
    """Return ∫ F(t)² dt up to each end, for the cdf F of a sample. No end lies above the sample."""
    ordered, levels = np.sort(sample), np.arange(1, len(sample)) / len(sample)
    return np.interp(ends, ordered, np.append(0, np.cumsum(levels**2 * np.diff(ordered))))


def apparent_bounds(y: Floats, censored: Mask | None) -> Bounds:
    """Return limits that the targets suggest: an extreme that 5% of them share, or 0 and 1."""
    if censored is not None:  # Such a target may have any size, and a pile of them is no limit.
        low = apparent_bounds(y[~censored], None)[0]
        return low if low <= y.min() else -np.inf, np.inf
    low = 0.0 if y.min() >= 0 else -np.inf
    high = 1.0 if low == 0 and y.max() <= 1 else np.inf
    piled = [
        np.ptp(y) > 0 and np.sum(y == end) > max(0.05 * len(y), 4) for end in (y.min(), y.max())
    ]
    return float(y.min()) if piled[0] else low, float(y.max()) if piled[1] else high
