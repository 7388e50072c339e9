"""The likelihood of a yes/no trait, which is yes where a normal liability passes a threshold."""

import math

import numpy as np

from varshare.arrays import Floats
from varshare.runtime.compiled import allocating_kernel, subroutine

# The columns of `cells`. A twin's mean liability is their offset plus one shift for all. A sign is
# 1 for yes and −1 for no, and the second is 0 for a lone twin.
KIND, WEIGHT, FIRST, SECOND, FIRST_SIGN, SECOND_SIGN = range(6)
NODES, NODE_WEIGHTS = np.polynomial.legendre.leggauss(16)
# Chances are differences of numbers near 1, so less than this is rounding.
IMPOSSIBLE = 1e-14
# The slope is infinite at a correlation of ±1, so it is taken this near.
NEAREST = 1e-12
MOST_STEPS, SETTLED = 30, 1e-6


@allocating_kernel
def threshold_deviance(cells: Floats, unshared: Floats, slopes: Floats) -> float:
    """−2 log likelihood at the best shift. `slopes` gets its slope in each kind's `unshared`."""
    shift, rules = 0.0, np.empty((len(unshared), len(NODES), 3))
    for kind in range(len(unshared)):
        unshared[kind] = min(max(unshared[kind], NEAREST), 2 - NEAREST)
        fill_rule(rules[kind], 1 - unshared[kind])
    for _ in range(MOST_STEPS):
        value = score = information = 0.0
        slopes.fill(0.0)
        for row in range(len(cells)):
            cell = cells[row]
            kind, weight, sign, other = int(cell[KIND]), cell[WEIGHT], cell[-2], cell[-1]
            part = unshared[kind]
            h, k = sign * (cell[FIRST] + shift), other * (cell[SECOND] + shift)
            chance, by_h, by_k, density = orthant(h, k, sign * other, 1 - part, rules[kind])
            if chance < IMPOSSIBLE:
                slopes.fill(0.0)
                slopes[kind] = math.copysign(1e100, part - 1)
                return math.inf
            first = (sign * by_h + other * by_k) / chance
            second = (2 * sign * other * part * density - h * by_h - k * by_k) / chance
            value -= 2 * weight * math.log(chance)
            score += weight * first
            information += weight * (first * first - second)
            slopes[kind] += 2 * weight * sign * other * density / chance
        step = score / information
        if not abs(step) > SETTLED:
            break
        shift += min(max(step, -0.5), 0.5)
    return value - score * step


@subroutine
def fill_rule(rule: Floats, r: float) -> None:
    """For the integral of the density from 0 to r, in the angle whose sine is r.

    A row for each node: its sine, the squared secant, and its weight.
    """
    angle = math.asin(r)
    for node in range(len(NODES)):
        rule[node, 0] = sine = math.sin(angle * (1 + NODES[node]) / 2)
        rule[node, 1] = 1 / ((1 - sine) * (1 + sine))
        rule[node, 2] = NODE_WEIGHTS[node] * angle / (4 * math.pi)


@subroutine
def orthant(
    h: float, k: float, sign: float, r: float, rule: Floats
) -> tuple[float, float, float, float]:
    """P(X < h, Y < k) for standard normals that correlate sign·r, and its slopes in h, k and that.

    With a sign of 0 there is no Y.
    """
    if sign == 0:
        return _normal(h), _density(h), 0.0, 0.0
    total, product, squares = 0.0, sign * h * k, (h * h + k * k) / 2
    for node in range(len(rule)):
        total += rule[node, 2] * math.exp((product * rule[node, 0] - squares) * rule[node, 1])
    root, r = math.sqrt((1 - r) * (1 + r)), sign * r
    return (
        _normal(h) * _normal(k) + sign * total,
        _density(h) * _normal((k - r * h) / root),
        _density(k) * _normal((h - r * k) / root),
        _density(h) * _density((k - r * h) / root) / root,
    )


@subroutine
def _normal(z: float) -> float:
    return math.erfc(-z / math.sqrt(2)) / 2


@subroutine
def _density(z: float) -> float:
    return math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
