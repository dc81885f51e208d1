"""Migrating format 1 to format 2. The numbers here are the constants that format 1 left unsaid."""

from typing import Any

import numpy as np

from ..._inputs.parts import KIND, to_plain

State = dict[str, Any]

_RAMPS = {KIND: "ramp basis", "size": 64}


def migrate(state: State) -> State:
    """Return the state of an estimator or of a distribution in format 2."""
    if "_basis" in state:
        return {"_law": _law(state)}
    state = dict(state)
    if "statistic" in state:
        state |= {"discrete": "auto", "n_neighbors": 0}
    if "_conformal_scores" in state:
        scores, scale = state.pop("_conformal_scores"), state["_model"]["scale"]
        state |= {"grid_step_": None, "_overwrites": False, "_seen_rows": None, "_familiar": None}
        state["_recalibration"] = _part("recalibration", conformal=_conformal(scores, scale))
    if "_model" in state:
        state["_model"] = _model(state["_model"])
    return state


def _part(kind: str, /, **fields: Any) -> State:
    return {KIND: kind, **fields}


def _basis(degree: int, *open_ends: bool) -> State:
    tail = _part("tail", shape=0.0, onset=0, reach=14.0)
    lower, upper = (tail if is_open else None for is_open in open_ends)
    return _part("chebyshev basis", degree=degree, lower=lower, upper=upper)


def _law(old: State) -> State:
    basis, location = old["_basis"], old["_location"]
    if "uniform" in vars(basis):
        basis = _basis(len(basis.uniform), basis.open_below, basis.open_above)
    elif not basis.open_below:
        basis = _RAMPS
    curves = _part(
        "curves",
        basis=to_plain(basis),
        location=location,
        weights=old["_weights"],
        bounds=(-np.inf, np.inf),
    )
    low, high = (np.full(len(location), end) for end in old["_bounds"])
    return _part("clipped", inner=_part("smooth", curves=curves), low=low, high=high)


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
        # Around a black box, the centre was not kept.
        centre=(old["encoder"]["prediction"] or {}).get("centre", old["centre"]),
        scale=old["scale"],
        slope=_ensemble(old["slope"]),
        row_scale=None,
        row_offset=None,
        location=_ensemble(old["location"]) if old["location"] else None,
    )


def _family(form: State) -> State:
    if form["family"] == "ccn":
        return _part("clenshaw-curtis", degree=form["degree"], margin=0.01, basis=_RAMPS)
    if form["family"] != "chebyshev":
        return _part(form["family"])
    return _part(
        "chebyshev",
        basis=_basis(form["degree"], form["anchor"] != 0, form["anchor"] != 1),
        grid=None,
        anchor=_anchor(form["anchor"], form["degree"]),
        bounds=form["bounds"],
        even_share=0.005,
    )


def _anchor(old: str | float | None, degree: int) -> State:
    if old == "mean":
        # A longer tail closed 70% of the gap, and a shift the rest.
        steps = 0.7 * np.eye(degree + 2)[[-2, -2, -1, -1]]
        bending = _part(
            "bending",
            steps=steps,
            tilts=None,
            least_tilt=0.0,
            crowding=0.0,
            most_stretch=0.0,
            gentle_reach=0.0,
        )
        return _part("mean anchor", bending=bending)
    return _part("no anchor") if old is None else _part("level anchor", level=old)


def _ensemble(layers: list[Any]) -> State:
    limit = np.append(np.inf, np.full(layers[-1].shape[2] - 1, 25.0))
    return _part(
        "ensemble",
        layers=layers,
        limits=np.array([-limit, limit]),
        precision="float64",
    )


def _encoder(old: State) -> State:
    blocks = [_part("prediction", encoding=_number(old["prediction"]))] if old["prediction"] else []
    if old["totals"]:
        blocks.append(_part("totals", encodings=[_number(each) for each in old["totals"]]))
    blocks.append(_part("columns", encoded=[_column(each) for each in old["columns"]]))
    return _part("encoder", transformer=old["transformer"], blocks=blocks)


def _column(old: State) -> State:
    if old["kind"] == "category":
        return old
    cycles = tuple(86_400.0 * days for days in (1, 7, 365.2425)) if old["kind"] == "time" else ()
    return old | {"parts": [_number(part) for part in old["parts"]], "cycles": cycles}


def _number(old: State) -> State:
    new = old | {"gap_flag": 2.0 * old["gaps"], "softening": 2.0, "limit": 12.0}
    del new["gaps"]
    return new
