"""The warnings that users can filter."""

import sys
import warnings


class InSampleWarning(UserWarning):
    """``y_pred``, or a model that cannot be copied, seems to have seen the targets.

    Intervals learnt from such predictions are too narrow. With no copy to try, this is a guess,
    and silence proves nothing. ``seen=False`` says that it has not.
    """


class RowOrderWarning(UserWarning):
    """The estimator reads neighbouring rows, and the stated ``cv`` or ``groups`` part them."""


class ColumnWarning(UserWarning):
    """A column of X holds the target."""


class SetupWarning(UserWarning):
    """A parameter, or an argument of ``fit``, does not suit the estimator or the data."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the line that called into the package, however deep the cause lies."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "skchepan":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
