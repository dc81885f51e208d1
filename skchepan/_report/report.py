"""The report, and its views as text, as HTML and as a figure."""

import html
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..plot import PITDisplay
from .bias import number
from .columns import Bins, ranges
from .findings import findings
from .outcomes import LEVELS, Outcomes
from .sampling import Clusters
from .segments import LEVEL, Misses, worst_segment
from .sums import PARTS, Sums

_COVERAGE_HEADER = ("Interval", "Covered", "95% limits", "Mean width")
_SUMS_HEADER = ("Predictions", "Actual sum", "Expected", "95% limits if right")
_FEW_ROWS = 200


class Report:
    """The result of :func:`report`; the constructor is private.

    Print it, or let a notebook show it. It holds neither the model nor the rows.

    Attributes
    ----------
    coverage : DataFrame
        Indexed by the nominal coverages 0.5, 0.8, 0.9 and 0.95. ``observed`` is the share of
        targets within the intervals, ends included, and ``low`` and ``high`` are its 95% Wilson
        confidence limits. ``width`` is the mean width.
    actual_vs_expected : DataFrame
        Sums of the target, in the row "all" and in one row for each fifth of the predictions.
        ``expected`` is the sum of the distributions' means. If the model is right, ``actual`` lies
        between ``low`` and ``high`` 95% of the time. Those allow for skew and for ``groups``.
    skill : float
        1 - CRPS / CRPS of plain conformal, which adds the residuals of all these rows to each
        prediction, and is clipped to the bounds that the targets suggest. Above 0 is better. It is
        0 if the residuals are all equal, and NaN if any target is censored.
    marginal_skill : float
        The same against the distribution of all these targets, which ignores X.
    findings : list of str
        What is wrong, each with its remedy. It is empty for a sound model.
    """

    def __init__(
        self, served: Outcomes, clusters: Clusters, columns: list[Bins], title: str
    ) -> None:
        import pandas as pd

        self.coverage = pd.DataFrame(
            [clusters.limits(covered) for covered in served.covered],
            index=pd.Index(LEVELS, name="nominal"),
            columns=["observed", "low", "high"],
        ).assign(width=(served.upper - served.lower).mean(axis=1))
        sums = Sums.of(served, clusters)
        low, high = sums.limits(0.025)
        self.actual_vs_expected = pd.DataFrame(
            {"actual": sums.actual, "expected": sums.expected, "low": low, "high": high},
            index=pd.Index(PARTS, name="predictions"),
        )
        self.skill, self.marginal_skill = served.skill, served.marginal_skill
        covered = served.covered[LEVELS.searchsorted(LEVEL)]
        segment = worst_segment(columns, Misses(~covered), clusters)
        self.findings = findings(served, clusters, sums, columns, segment)

        self._title, self._pit = title, served.pit
        self._statistics, self._censored_share = served.statistics, served.censored.mean()
        self._few = clusters.size(covered) < _FEW_ROWS
        self._lacks_groups = served.correlation > 0 and np.bincount(clusters.codes).max() == 1
        self._ties = served.pmf.mean() > 0.01
        fifths = ranges("prediction", served.prediction, np.arange(1, 5) / 5)
        self._parts = {
            fifths.describe(k, k + 1): clusters.limits(covered, fifths.codes == k)
            for k in np.unique(fifths.codes).tolist()
        }
        self._worst = {segment.name: clusters.limits(covered, segment.rows)} if segment else {}

    def _tables(self) -> list[list[tuple[str, ...]]]:
        """Return the cells of each table, with its header first."""
        coverage = [
            (f"{level:.0%}", f"{observed:.1%}", f"{low:.1%} to {high:.1%}", number(width))
            for level, observed, low, high, width in self.coverage.itertuples()
        ]
        sums = [
            (part, number(actual), number(expected), f"{number(low)} to {number(high)}")
            for part, actual, expected, low, high in self.actual_vs_expected.itertuples()
        ]
        return [[_COVERAGE_HEADER, *coverage], [_SUMS_HEADER, *sums]]

    def _remarks(self) -> list[str]:
        remarks = [_anchor_in_words(self._statistics)]
        if self._censored_share:
            remarks += [
                f"{self._censored_share:.0%} of the targets are censored. The tables complete them "
                "from the model's own distributions, which makes any fault look smaller.",
                "Skill is left out, since CRPS needs whole targets. Compare models by score.",
            ]
        else:
            remarks += [
                f"Skill against plain conformal: {self.skill:+.1%} of CRPS (above 0 is better).",
                f"Skill against ignoring X: {self.marginal_skill:+.1%}.",
            ]
        if self._ties:
            remarks.append("Targets can equal an interval's ends, so it may rightly cover more.")
        if self._lacks_groups:
            remarks.append("fit had groups. Without them, these limits may be far too narrow.")
        if self._few:
            remarks.append("With so few independent rows, only large faults can show.")
        remarks.append("diagnostics.summary(model) shows what fit decided about the data.")
        return [*remarks, "Findings:" if self.findings else "No findings."]

    def __repr__(self) -> str:
        lines = [self._title, ""]
        for table in self._tables():
            widths = [max(map(len, column)) for column in zip(*table, strict=True)]
            lines += ["   ".join(map(str.rjust, row, widths)) for row in table] + [""]
        return "\n".join([*lines, *self._remarks(), *(f"- {each}" for each in self.findings)])

    def _repr_html_(self) -> str:
        tables = "".join(
            f"<table><thead><tr>{_tagged('th', header)}</tr></thead><tbody>"
            + "".join(f"<tr>{_tagged('td', row)}</tr>" for row in body)
            + "</tbody></table>"
            for header, *body in self._tables()
        )
        # The classes keep MathJax from reading a pair of dollar signs as a formula.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{_tagged("strong", [self._title])}'
            f"{tables}{_tagged('p', self._remarks())}<ul>{_tagged('li', self.findings)}</ul></div>"
        )

    def plot(self) -> Any:
        """Draw coverage by level and by segment, and the PIT histogram. Needs matplotlib.

        Returns
        -------
        matplotlib Figure
            The figure. Its histogram is of the distributions, which ``conformalize`` leaves alone.
        """
        import matplotlib.pyplot as plt

        figure, (levels, parts, pit) = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
        figure.suptitle(self._title)

        observed, low, high = 100 * self.coverage[["observed", "low", "high"]].to_numpy().T
        names = [f"{level:.0%}" for level in LEVELS]
        levels.axhline(0, color="0.4", lw=0.8)
        levels.errorbar(names, observed - 100 * LEVELS, [observed - low, high - observed], fmt="o")
        levels.set(title="Coverage, with 95% limits", xlabel="Interval", xlim=(-0.5, 3.5))
        levels.set_ylabel("Covered − nominal, in points")

        shares = [*self._parts.items(), *self._worst.items()]
        parts.axvline(100 * LEVEL, color="0.4", lw=0.8)
        for k, (_, limits) in enumerate(shares):
            share, color = 100 * limits[0], "C0" if k < len(self._parts) else "C3"
            parts.errorbar(share, k, xerr=abs(100 * limits[1:, None] - share), fmt="o", color=color)
        names = ["\n".join(textwrap.wrap(name, 32, max_lines=3)) for name, _ in shares]
        parts.set_yticks(range(len(names)), names, parse_math=False)
        parts.set(title=f"{LEVEL:.0%} intervals, by segment", xlabel="Covered, in %")
        parts.invert_yaxis()

        PITDisplay(self._pit, 10 if self._few else 20).plot(pit)
        pit.set_title("The distributions: flat is calibrated")
        return figure


def _anchor_in_words(statistics: list[str | float | None]) -> str:
    anchored = [each for each in statistics if each is not None]
    if not anchored:
        return "The distributions are free to leave the prediction (statistic_=None)."
    name = {"q0": "minimum", "q1": "maximum"}.get(str(anchored[0]), anchored[0])
    name = name if isinstance(name, str) else f"{name:g} quantile"
    folds = f" in {len(anchored)} of {len(statistics)} folds" if len(statistics) > 1 else ""
    return (
        f"The distributions are anchored{folds}: the prediction is their {name} "
        f"(statistic_={anchored[0]!r})."
    )


def _tagged(tag: str, texts: Iterable[str]) -> str:
    style = ' style="text-align: right; padding: 0.2em 0.8em"' if tag in ("th", "td") else ""
    return "".join(f"<{tag}{style}>{html.escape(text)}</{tag}>" for text in texts)
