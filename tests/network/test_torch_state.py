"""Training leaves torch's global state as it found it."""

import threading

import pytest
import torch
from numpy.testing import assert_array_equal
from sklearn.linear_model import Ridge
from toys import barely_trained, gaussian

from skchepan._network.torch_state import training_state

pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")

X, y = gaussian(120)


def test_overlapping_fits_restore_torch():
    entered, left, counts = threading.Event(), threading.Event(), []

    def outlast():
        with training_state():
            entered.set()
            left.wait(10)
            counts.append(torch.get_default_dtype())
        counts.append(torch.get_num_threads())

    before, other = torch.get_num_threads(), threading.Thread(target=outlast)
    torch.set_num_threads(3)
    torch.set_default_dtype(torch.float64)
    try:
        with training_state():
            other.start()
            entered.wait(10)
        left.set()
        other.join()
        assert counts == [torch.float32, 3]
        assert (torch.get_num_threads(), torch.get_default_dtype()) == (3, torch.float64)
        in_double = barely_trained(Ridge()).fit(X, y).predict_interval(X)
    finally:
        torch.set_num_threads(before)
        torch.set_default_dtype(torch.float32)
    assert_array_equal(in_double, barely_trained(Ridge()).fit(X, y).predict_interval(X))
