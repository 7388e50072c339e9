import numpy as np
import pytest

from varshare.summaries.row_products import row_products


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (4, 3), (13, 2), (22, 22), (70, 3)])
def test_products_of_whole_numbers_are_exact(shape):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-9, 9, (rows, 33_001)).astype(float) for rows in shape)
    assert np.array_equal(row_products(a, b), a @ b.T)
    assert np.array_equal(row_products(a, a), a @ a.T)
