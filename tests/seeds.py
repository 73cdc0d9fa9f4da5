"""Cases of one kind. `make test` runs the first ones, and .ci/slow the others."""

import pytest


def cases(name, values, *, quick=1):
    values = list(values)
    further = (pytest.param(value, marks=pytest.mark.slow) for value in values[quick:])
    return pytest.mark.parametrize(name, [*values[:quick], *further])


def seeds(count, *, quick=1):
    return cases("seed", range(count), quick=quick)
