"""The decisions of a fit, in words."""

import html
import textwrap
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._estimator.record import FitRecord
from .._inputs.types import Floats
from .._one_target import OneTarget

_NOT_RECORDED = "not recorded by the release that saved it"
_HEADER = "", "Decided", "How", "Evidence", "Change with"
# The widths of the columns of text, which add up to one screen.
_WIDTHS = 10, 26, 6, 32, 13
_MOST_LISTED = 3


class Decision(NamedTuple):
    """One line of the summary."""

    subject: str
    decided: str
    #: "stated" or "found".
    how: str
    evidence: str
    parameter: str


@dataclass(repr=False)
class Summary:
    """What ``fit`` decided about the data. Print it, or show it in a notebook.

    Attributes
    ----------
    sections : list of (title, decisions, remarks)
        One for each target. Each decision has a ``subject``, what was ``decided``, ``how``, its
        ``evidence``, and the ``parameter`` that changes it.
    """

    sections: list[tuple[str, list[Decision], list[str]]]

    def __repr__(self) -> str:
        lines = []
        for title, decisions, remarks in self.sections:
            lines += [title, ""]
            for row in _HEADER, *decisions:
                cells = [textwrap.wrap(*pair) or [""] for pair in zip(row, _WIDTHS, strict=True)]
                for k in range(max(map(len, cells))):
                    texts = ("".join(cell[k : k + 1]) for cell in cells)
                    lines.append("  ".join(map(str.ljust, texts, _WIDTHS)).rstrip())
            lines += ["", *remarks, ""]
        return "\n".join(lines).rstrip()

    def _repr_html_(self) -> str:
        def tagged(tag: str, texts: Any) -> str:
            return "".join(
                f'<{tag} style="text-align: left">{html.escape(each)}</{tag}>' for each in texts
            )

        sections = ""
        for title, decisions, remarks in self.sections:
            body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in decisions)
            table = f"<thead><tr>{tagged('th', _HEADER)}</tr></thead><tbody>{body}</tbody>"
            sections += f"{tagged('strong', [title])}<table>{table}</table>{tagged('p', remarks)}"
        # The classes keep MathJax from reading a pair of dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{sections}</div>'


def section_of(model: Any, target: Any = None) -> tuple[str, list[Decision], list[str]]:
    """Return the title, the decisions and the remarks for one fitted regressor."""
    record, rows = model._record, model._fit_summary.row_count
    box = (
        model.estimator_.estimator if isinstance(model.estimator_, OneTarget) else model.estimator_
    )
    name = (
        "y_pred"
        if box is None
        else "a network"
        if model._model.point_network
        else type(box).__name__
    )
    title = f"{type(model).__name__} around {name}"
    title += "" if target is None else f", for the target {target}"
    title += f", fitted on {rows:,.0f} rows" if rows < float("inf") else ""
    of_the_rows = _of_the_rows(model, record) if record else _of_the_rows_in_an_old_file(model)
    return title, [*of_the_rows, *_of_the_target(model, record)], _remarks(model, record)


def _how(stated: bool) -> str:
    return "stated" if stated else "found"


def _listed(values: Any) -> str:
    texts = [each if isinstance(each, str) else f"{each:.6g}" for each in values]
    more = len(texts) - _MOST_LISTED
    return ", ".join(texts[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "") or "none"


def _of_the_rows(model: Any, record: FitRecord) -> list[Decision]:
    structure, evidence = model._model.structure, record.evidence

    def named(part: Any) -> str:
        names = [record.names[j] for j in part.positions]
        return " + ".join(names) if len(names) <= _MOST_LISTED else f"{names[0]} to {names[-1]}"

    def decision(subject: str, decided: str, reason: str, parameter: str) -> Decision:
        return Decision(subject, decided, _how(parameter in record.stated), reason, parameter)

    seen = "yes: copies stand in" if model.cross_fitted_ and record.had_model else "no"
    why_seen = "" if "seen" in record.stated else evidence.get("seen", "the model came unfitted")

    time, why_time = "none", "" if "time" in record.stated else "the errors follow no date or order"
    if structure.clock:
        time = named(structure.clock)
        time += f"; series by {_listed(map(named, structure.series))}" if structure.series else ""
        time += (
            f"; horizon by {record.names[structure.horizon.position]}" if structure.horizon else ""
        )
        why_time = f"later rows: {evidence.get('time', 'no sign of larger errors')}"

    is_stated = "entities" in record.stated
    entities = [
        each for k, each in enumerate(structure.entities) if is_stated or k in structure.widening
    ]
    why_entities = "unseen ones: " + evidence.get("entities", "larger held-out errors")
    if not structure.widening:
        why_entities = "unseen ones: no sign of larger errors" if entities or not is_stated else ""

    folds, why_folds = "shuffled", "the rows' order says nothing"
    if "cv" in record.stated or model._fit_summary.grouped:
        folds, why_folds = "whole groups" if model._fit_summary.grouped else "the splitter's", ""
    elif model.consecutive_folds_:
        folds, why_folds = "of consecutive rows", "a row depends on its neighbours"
    elif model.n_duplicates_:
        why_folds = f"{model.n_duplicates_:,} copies stay with their rows"
    elif structure.clock:
        why_folds = "for rows within the known periods"
    return [
        decision("Seen rows", seen, why_seen, "seen"),
        decision("Time", time, why_time, "time"),
        decision("Entities", _listed(map(named, entities)), why_entities, "entities"),
        Decision("Folds", f"{record.folds}, {folds}", _how(not why_folds), why_folds, "cv, groups"),
    ]


def _of_the_rows_in_an_old_file(model: Any) -> list[Decision]:
    keys = [(key.latest is not None, key.positions) for key in getattr(model._model, "keys", [])]
    labels = model._model.encoder.labels

    def named(is_time: bool) -> str:
        return _listed(
            labels[j] if labels else j for kind, own in keys if kind == is_time for j in own
        )

    folds = "of consecutive rows" if getattr(model, "consecutive_folds_", False) else "unknown"
    seen = "copies were cross-fitted" if getattr(model, "cross_fitted_", False) else "unknown"
    return [
        Decision("Seen rows", seen, "", _NOT_RECORDED, "seen"),
        Decision("Time", named(True), "", _NOT_RECORDED, "time"),
        Decision("Entities", named(False), "", _NOT_RECORDED, "entities"),
        Decision("Folds", folds, "", _NOT_RECORDED, "cv, groups"),
    ]


def _of_the_target(model: Any, record: FitRecord | None) -> list[Decision]:
    support, outliers = model._served.support, getattr(model, "outliers_", ())
    stated = (
        record.stated
        if record
        else [
            name for name in ("discrete", "statistic") if str(getattr(model, name, None)) != "auto"
        ]
    )
    low, high = ("open" if end is None else f"{end:.6g}" for end in model.bounds_)
    why_bounds = (
        "no end that the targets crowd" if low == high == "open" else "no target passes them"
    )
    why_bounds = "" if support.stated_bounds else why_bounds
    why_bounds = "approached, and never met" if support.served_link else why_bounds
    grid, masses = model.grid_step_, support.masses
    why_grid = "all targets lie on it" if grid else "no coarse grid holds the targets"
    why_statistic = record.evidence.get("statistic", "") if record else _NOT_RECORDED
    return [
        Decision(
            "Bounds",
            "none" if low == high == "open" else f"{low} to {high}",
            _how(support.stated_bounds is not None),
            why_bounds,
            "bounds",
        ),
        Decision(
            "Masses",
            _listed(masses),
            _how(not getattr(model, "discrete", False)),
            _if_any(masses, "far commoner than other values"),
            "discrete",
        ),
        Decision(
            "Counts",
            f"steps of {grid:.6g}" if grid else "no",
            _how("discrete" in stated),
            "" if "discrete" in stated else why_grid,
            "discrete",
        ),
        Decision(
            "Dropped",
            _listed(outliers),
            _how(not model.drop_outliers),
            _if_any(outliers, "they look like errors or codes"),
            "drop_outliers",
        ),
        Decision(
            "Statistic",
            "free of the prediction" if model.statistic_ is None else str(model.statistic_),
            _how("statistic" in stated),
            "" if "statistic" in stated else why_statistic,
            "statistic",
        ),
    ]


def _if_any(values: Floats | tuple[()], text: str) -> str:
    return text if len(values) else ""


def _remarks(model: Any, record: FitRecord | None) -> list[str]:
    state = model._since_fit
    remarks = [f"Fits of the black box: {record.fits if record else _NOT_RECORDED}."]
    if state.drift:
        remarks.append(f"update: follows drift, after {state.drift.row_count:,} rows.")
    if conformal := state.conformal:
        strata = f", in {len(conformal.strata.counts)} strata" if conformal.strata else ""
        rows = len(conformal.scores["both"])
        remarks.append(f"conformalize: intervals are guaranteed, by {rows:,} rows{strata}.")
    if not (state.drift or state.conformal):
        remarks.append("Neither conformalize nor update has been called since.")
    if model._served.bounds != model._model.bounds or model._served.grid != model._model.grid:
        remarks.append("Later targets have changed the bounds or the grid that fit inferred.")
    return remarks
