"""An estimator's parameters, checked."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from .checks import check_bounds, check_count
from .types import Bounds

# Each row's neighbours are looked up and held in memory, and the network reads only summaries.
MAX_NEIGHBOURS = 256


@dataclass(frozen=True)
class Settings:
    """What `fit` is told, besides the black box and the kind of distribution."""

    hidden_sizes: tuple[int, ...]
    learning_rate: float
    max_steps: int
    device: Any
    verbose: bool
    transformer: Any
    drop_outliers: bool
    #: None under "auto". The user's `bounds=None` states that both ends are open.
    stated_bounds: Bounds | None
    discrete: bool | str
    #: False if `discrete` is, and under "auto" if the prediction is to be a quantile. One on a
    #: grid could not equal it.
    may_have_grid: bool
    neighbours: int

    @classmethod
    def of(cls, params: dict[str, Any], *, anchors_a_quantile: bool) -> "Settings":
        """Check the parameters. The baselines have no bounds, grid or neighbours."""
        params = {"bounds": None, "discrete": False, "n_neighbors": 0} | params
        sizes, rate = params["hidden_layer_sizes"], params["learning_rate_init"]
        discrete, drop = params["discrete"], params["drop_outliers"]
        check_scalar(
            rate,
            "learning_rate_init",
            Real,
            min_val=0,
            max_val=np.inf,
            include_boundaries="neither",
        )
        if not isinstance(discrete, bool | np.bool_) and str(discrete) != "auto":
            raise ValueError(f"discrete must be True, False or 'auto', got {discrete!r}.")
        if not isinstance(drop, bool | np.bool_):
            raise ValueError(f"drop_outliers must be True or False, got {drop!r}.")
        return cls(
            hidden_sizes=tuple(
                check_count(size, "Each of hidden_layer_sizes")
                for size in (sizes if np.iterable(sizes) else [sizes])
            ),
            learning_rate=float(rate),
            max_steps=check_count(params["max_iter"], "max_iter"),
            device=params["device"],
            verbose=bool(params["verbose"]),
            transformer=params["feature_transformer"],
            drop_outliers=bool(drop),
            stated_bounds=check_bounds(params["bounds"]),
            discrete=discrete if isinstance(discrete, str) else bool(discrete),
            may_have_grid=bool(discrete) and not (anchors_a_quantile and discrete == "auto"),
            neighbours=check_count(params["n_neighbors"], "n_neighbors", MAX_NEIGHBOURS, least=0),
        )
