"""Migrating format 1 to format 2. The numbers here are the constants that format 1 left unsaid."""

from typing import Any

from .._inputs.parts import KIND, to_plain

State = dict[str, Any]


def migrate(state: State) -> State:
    """Return the state of an estimator or of a distribution in format 2."""
    if "_basis" in state:
        return {"_curves": _curves(state)}
    state = dict(state)
    if "_conformal_scores" in state:
        scores, scale = state.pop("_conformal_scores"), state["_model"]["scale"]
        state["_recalibration"] = _part("recalibration", conformal=_conformal(scores, scale))
    if "_model" in state:
        state["_model"] = _model(state["_model"])
    return state


def _part(kind: str, /, **fields: Any) -> State:
    return {KIND: kind, **fields}


def _curves(old: State) -> State:
    basis = old["_basis"]
    if "uniform" in vars(basis):
        ends = {"open_below": basis.open_below, "open_above": basis.open_above}
        basis = _part("chebyshev basis", degree=len(basis.uniform), **ends)
    fields = {name: old[f"_{name}"] for name in ("location", "weights", "bounds")}
    return _part("curves", basis=to_plain(basis), **fields)


def _conformal(scores: Any, scale: float) -> State | None:
    if scores is None:
        return None
    limits = _part(
        "nested limits", least_growth=1e-3 * scale, last_step=99, shared_growth=0.1, slack=1e-9
    )
    return _part("conformal", limits=limits, scores={"both": scores}, strata=None)


def _model(old: State) -> State:
    return _part(
        "model",
        family=_family(old["form"]),
        encoder=_encoder(old["encoder"]),
        centre=old["centre"],
        scale=old["scale"],
        slope=_ensemble(old["slope"]),
        location=_ensemble(old["location"]) if old["location"] else None,
    )


def _family(form: State) -> State:
    if form["family"] == "ccn":
        return _part("clenshaw-curtis", degree=form["degree"], margin=0.01)
    if form["family"] != "chebyshev":
        return _part(form["family"])
    return _part(
        "chebyshev",
        degree=form["degree"],
        anchor=_anchor(form["anchor"]),
        bounds=form["bounds"],
        even_share=0.005,
    )


def _anchor(old: str | float | None) -> State:
    if old == "mean":
        return _part("mean anchor", tail_share=0.7)
    return _part("no anchor") if old is None else _part("level anchor", level=old)


def _ensemble(layers: list[Any]) -> State:
    return _part("ensemble", layers=layers, log_limit=25.0)


def _encoder(old: State) -> State:
    blocks = [] if old["prediction"] is None else [_part("prediction", encoding=old["prediction"])]
    blocks += [_part("totals", encodings=old["totals"])] if old["totals"] else []
    blocks.append(_part("columns", encoded=old["columns"]))
    return _part("encoder", transformer=old["transformer"], blocks=blocks)
