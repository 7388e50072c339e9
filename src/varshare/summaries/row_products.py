"""Sums of products of long rows, the inner loop of least squares and of sampling covariances."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from varshare.arrays import Floats
from varshare.runtime.compiled import summing_kernel
from varshare.runtime.threads import single_threaded_blas

# BLAS first repacks its input, which costs several times the arithmetic unless there are many rows.
MOST_ROWS = 64
# Pieces of this length stay in cache while every pair of rows takes its turn.
PIECE = 256
# Below these, BLAS keeps to one thread anyway, and saying so would cost more than the product.
THREADED_LENGTH, THREADED_STEPS = 8_000, 1 << 16


def own_thread(matrix: Floats) -> AbstractContextManager[None]:
    """For products with a batch's matrix, since every core has a batch already."""
    return single_threaded_blas() if _is_large(matrix) else nullcontext()


def _is_large(matrix: Floats) -> bool:
    return matrix.shape[1] > THREADED_LENGTH or len(matrix) * matrix.size > THREADED_STEPS


def row_products(a: Floats, b: Floats) -> Floats:
    """a @ b.T, on the calling thread. Passing one array twice halves the work."""
    larger = max(a, b, key=len)
    if len(larger) > MOST_ROWS or not _is_large(larger):
        with own_thread(larger):
            products: Floats = np.dot(a, b.T)
        return products
    products = np.zeros((len(a), len(b)))
    _add_products(np.ascontiguousarray(a), np.ascontiguousarray(b), a is b, products)
    return products


@summing_kernel
def _add_products(a: Floats, b: Floats, upper_only: bool, out: Floats) -> None:
    # Four rows against three: twelve sums, which is as many as vector registers can hold.
    length, last_a, last_b = a.shape[1], len(a) - 1, len(b) - 1
    for start in range(0, length, PIECE):
        for i in range(0, len(a), 4):
            i1, i2, i3 = min(i + 1, last_a), min(i + 2, last_a), min(i + 3, last_a)
            for j in range(i if upper_only else 0, len(b), 3):
                j1, j2 = min(j + 1, last_b), min(j + 2, last_b)
                p0 = p1 = p2 = q0 = q1 = q2 = r0 = r1 = r2 = s0 = s1 = s2 = 0.0
                for step in range(min(PIECE, length - start)):
                    k = np.uint64(start + step)
                    p, q, r, s = a[i, k], a[i1, k], a[i2, k], a[i3, k]
                    b0, b1, b2 = b[j, k], b[j1, k], b[j2, k]
                    p0, p1, p2 = p0 + p * b0, p1 + p * b1, p2 + p * b2
                    q0, q1, q2 = q0 + q * b0, q1 + q * b1, q2 + q * b2
                    r0, r1, r2 = r0 + r * b0, r1 + r * b1, r2 + r * b2
                    s0, s1, s2 = s0 + s * b0, s1 + s * b1, s2 + s * b2
                sums = (p0, p1, p2, q0, q1, q2, r0, r1, r2, s0, s1, s2)
                for cell in range(12):
                    if i + cell // 3 <= last_a and j + cell % 3 <= last_b:
                        out[i + cell // 3, j + cell % 3] += sums[cell]
    for i in range(len(a) if upper_only else 0):
        for j in range(i):
            out[i, j] = out[j, i]
