import pytest


def seeds(count, *, quick=1):
    """Parametrizes `seed`. `make test` runs the first ones, and .ci/slow the others."""
    further = (pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, count))
    return pytest.mark.parametrize("seed", [*range(quick), *further])
