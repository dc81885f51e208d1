import numpy as np
import pytest

from skchepan._fit.power_law import _powers


def test_the_power_of_a_distance_is_not_shrunk_but_that_of_a_level_is():
    rng = np.random.default_rng(0)
    logs = rng.normal(0, 0.4, (40_000, 2))
    sizes = np.abs(rng.normal(size=len(logs))) * np.exp(logs @ [0.5, 0.5])
    is_flag, is_open = np.array([[False, False], [True, False]])
    of_distance, of_level = _powers(logs, sizes, np.ones(len(logs)), is_flag, is_open)
    assert of_distance == pytest.approx(0.5, abs=0.03)
    assert 0.25 < of_level < 0.42
