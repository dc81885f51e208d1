"""The warnings that users can filter."""


class InSampleWarning(UserWarning):
    """A fitted model seems to have been trained on the rows that are meant to calibrate it.

    Its errors on such rows are too small, so intervals learnt from them are too narrow.
    The check is best effort: silence does not prove that the rows are new to the model.
    """
