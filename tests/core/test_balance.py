import numpy as np
import pytest

from masvm._core.balance import needs_balancing

Y = np.repeat([1.0, -1], [20, 80])


@pytest.mark.parametrize(("found", "expected"), [(0, True), (3, True), (4, False), (20, False)])
def test_a_fit_must_find_a_fifth_of_the_smaller_class(found, expected):
    positive = np.arange(100) < found
    assert needs_balancing(positive, Y, np.ones(100)) is expected
    assert needs_balancing(~positive, -Y, np.full(100, 2.0**-40)) is expected


def test_classes_are_measured_by_weight():
    nobody = np.zeros(100, bool)
    assert not needs_balancing(nobody, Y, np.where(Y > 0, 0.4, 0.1))
    assert not needs_balancing(nobody, Y, np.where(Y > 0, 5.0, 1))
    assert needs_balancing(~nobody, Y, np.where(Y > 0, 5.0, 1))
