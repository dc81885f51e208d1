"""The ChePAN estimator."""

from dataclasses import dataclass

from ._blackbox.sources import Learnt, source_of
from ._estimator.base import DistributionRegressor
from ._fit.objectives import ChebyshevObjective
from ._inputs.checks import MAX_DEGREE, check_count


@dataclass(eq=False, repr=False, kw_only=True)
class ChePANRegressor(DistributionRegressor):
    """Add a full predictive distribution to a regressor, without changing its predictions.

    A small network gives the slope of the quantile function at Chebyshev nodes. The slope is
    integrated in closed form, and the result can be anchored: the regressor's prediction is
    then its mean, median or another statistic. Quantiles cannot cross.

    Most users set only the parameters listed first. The others are advanced.

    Parameters
    ----------
    estimator : regressor, "network", "precomputed" or None, default=None
        The black box. An unfitted one is copied, cross-fitted with ``cv`` and refitted on all
        rows. A fitted or frozen one is never changed. If it was trained on the rows of ``fit``,
        copies of it give the held-out predictions. None means ``HistGradientBoostingRegressor``,
        behind encoders if X has words or dates.
        "network" learns the point prediction together with the distribution. "precomputed" means
        that there is no model, and every call brings ``y_pred``.
    statistic : {"auto", "mean", "median", "q0", "q1"}, float or None, default="auto"
        What the prediction is: the distribution's mean, median, minimum, maximum, or its
        quantile at a level in (0, 1). None lets the distribution move off the prediction. "auto"
        keeps the mean where that costs next to nothing, and is otherwise None.

        .. versionchanged:: 1.4
           The default was "mean".
    bounds : (low, high), "auto" or None, default="auto"
        Limits of the target, either of which may be None. A target past stated ones is an error.
        "auto" infers 0, 1, 100 or an end that the targets pile up on, and moves out for later
        targets that pass it. A row that is predicted on or past a bound is not anchored.
        None infers nothing, so every row is anchored.

        .. versionchanged:: 1.5
           No probability lies on a bound that no target equals.
    time : column, list of columns, "auto" or None, default="auto"
        The rows' time, by name or position. A list goes from coarse to fine, as in
        ``["year", "month"]``. Later rows get the errors that backtests show. None says that there
        is none. A fitted estimator that was not trained on the column is not given it.

        .. versionadded:: 1.5
    entities : column, list, "auto" or None, default="auto"
        The columns that name a shop, a person or a series. An inner list names one together, as in
        ``[["store", "aisle"]]``. Rows of an unseen one get the errors of those that were held out
        whole. None says that there are none.

        .. versionadded:: 1.5
    seen : bool or "auto", default="auto"
        Whether a fitted estimator was trained on the rows of ``fit``. "auto" tests that on copies.
        False spares those fits, and the check that ``conformalize`` makes.

        .. versionadded:: 1.5
    random_state : int, RandomState or None, default=None
        Seeds the folds, the network and the default estimator, but never your estimator.

    Other Parameters
    ----------------
    cv : int, splitter or iterable of splits, default=5
        How the estimator is cross-fitted. An int keeps ``groups`` whole, and usually shuffles.
        Rows that no split tests are left out of the network's training. The network's validation
        follows a splitter, whatever the estimator.

        .. versionchanged:: 1.5
           A splitter, or ``groups``, no longer turns off ``time`` and ``entities``.
    n_jobs : int or None, default=None
        The number of joblib workers for cross-fitting.
    discrete : bool or "auto", default="auto"
        Whether the target lies on an evenly spaced grid, as counts and ratings do. The
        distribution is then discrete. "auto" decides so if there is a grid whose step is at least
        an eighth of the mean absolute error, and ``statistic`` is no quantile. With True and
        a quantile, that is the grid value nearest the prediction. With False,
        only an end of the range can carry a point mass.
    drop_outliers : bool, default=True
        Learn the distribution without a single data-entry error or a code, such as 99999 for
        "unknown", and warn. Real large values are kept. The estimator is still trained on all.
    n_neighbors : int, default=0
        Above 0, the network also reads that many nearest training rows, up to 256; 8 suits most
        tables. **The model then holds up to 50,000 training rows with their targets**, and
        predicts more slowly.
    feature_transformer : transformer or None, default=None
        Makes the network's features from X, after being cloned and fitted. The estimator still
        gets X untouched. By default numbers, dates and categories are encoded automatically.
    degree : int, default=33
        The number of Chebyshev nodes, from 1 to 128. It seldom matters.
    hidden_layer_sizes : tuple of int, default=(64, 64)
        Widths of the hidden layers in each of the five networks of the ensemble.
    learning_rate_init : float, default=0.01
        The optimiser's step size.
    max_iter : int, default=10000
        The limit on mini-batch steps (not epochs). Early stopping normally ends training first.
    device : str, default="cpu"
        The torch device to train on, such as "cuda". Prediction always runs in numpy.
    verbose : int, default=0
        If not 0, show the progress of the copies and of the network.

    Attributes
    ----------
    estimator_ : regressor or None
        The fitted point model. If ``estimator`` was fitted, this is that same object. Under
        "precomputed" it is None.
    statistic_ : str, float or None
        The statistic in force. Under "auto" it is "mean" or None.
    cross_fitted_ : bool
        Whether copies of the estimator gave the held-out predictions.
    key_columns_ : list
        The names, or else the positions, of the columns whose later or unseen values widen a row.
    consecutive_folds_ : bool
        Whether ``fit`` chose folds of consecutive rows, for a series with no time or for an
        estimator that makes lags.
    n_duplicates_ : int
        The number of rows that were taken for copies of others, and kept in their fold.
    outliers_ : ndarray
        The targets that were left out as data-entry errors or codes.
    bounds_ : tuple of (float or None)
        The bounds in force, stated or inferred, with None for an open end.
    point_masses_ : ndarray of shape (k,)
        The values, such as 0, whose probabilities are learnt apart from the rest.
    grid_step_ : float or None
        The step of the target's grid, or None if the distribution is continuous.
    group_correlation_ : float, ndarray or None
        From 0 to 1: how closely the errors of rows in one of ``fit``'s ``groups`` move together,
        with one value for each column if there are several. It is None if no group had two rows.
    loss_curve_ : list of float
        The mean training loss between one validation and the next.
    validation_loss_curve_ : list of float
        The held-out loss at each validation.
    n_iter_ : int
        The number of training steps.
    n_features_in_ : int
        The number of columns in X, if it had columns.
    feature_names_in_ : ndarray of str
        The names of those columns, if they had names.

    See Also
    --------
    JointRegressor : One distribution for several targets.
    skchepan.diagnostics.summary : Shows what ``fit`` decided.

    References
    ----------
    Brando et al. ChePAN: Constrained Black-Box Uncertainty Modelling with Quantile Regression.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from skchepan import ChePANRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ChePANRegressor(Ridge(alpha=0.1), random_state=0).fit(X[:400], y[:400])
    >>> model.predict_interval(X[400:], coverage=0.9).shape
    (42, 2)
    >>> bool((model.predict(X[400:]) == model.estimator_.predict(X[400:])).all())
    True
    """

    statistic: str | float | None = "auto"
    degree: int = 33
    bounds: tuple[float | None, float | None] | str | None = "auto"
    discrete: bool | str = "auto"
    n_neighbors: int = 0

    def _objective(self) -> ChebyshevObjective:
        if self.statistic is None and isinstance(source_of(self), Learnt):
            raise ValueError(
                "statistic=None leaves estimator='network' with nothing to predict. "
                "Choose a statistic, such as 'mean' or 'median'."
            )
        degree = check_count(self.degree, "degree", MAX_DEGREE)
        return ChebyshevObjective.of(degree, self.statistic)
