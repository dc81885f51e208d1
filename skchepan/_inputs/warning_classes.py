"""The warnings that users can filter."""

import sys
import warnings


class InSampleWarning(UserWarning):
    """A fitted model seems to have been trained on the rows that are meant to calibrate it.

    Its errors on such rows are too small, so intervals learnt from them are too narrow.
    The check is best effort: silence does not prove that the rows are new to the model.
    """


class RowOrderWarning(UserWarning):
    """Neighbouring rows have similar errors, and were split between shuffled folds.

    Each held-out row then has neighbours in training, which later rows will not have, so the
    intervals are too narrow for them.
    """


class ColumnWarning(UserWarning):
    """A column of X holds the target, or seems not to mean what it meant in ``fit``."""


class SetupWarning(UserWarning):
    """A parameter, or an argument of ``fit``, does not suit the estimator or the data."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the line that called into the package, however deep the cause lies."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "skchepan":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
