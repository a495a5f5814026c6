"""Black-box minimisers. Each asks for a whole population's costs at once, and after each
generation yields its best guess."""

from collections.abc import Callable, Iterator

import numpy as np

from tracks.base.arrays import Array

Costs = Callable[[Array], Array]
"""From (population, numbers) to (population,)."""

POPULATION = 32
_SPREAD = 0.1
_STEP = 0.05


def finite_differences(
    costs: Costs, start: Array, generations: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Antithetic pairs along random directions, as in Raffin's tutorial. A crash makes the slope
    huge, so only its direction is used, with a step and a spread that shrink."""
    guess = start.astype(float)
    for generation in range(generations):
        shrink = 1 - 0.9 * generation / generations
        directions = rng.standard_normal((POPULATION // 2, len(start)))
        nudges = _SPREAD / 2 * shrink * directions
        ahead, behind = costs(np.vstack([guess + nudges, guess - nudges])).reshape(2, -1)
        slope = (ahead - behind) @ directions
        guess = guess - 2 * _STEP * shrink * slope / (np.linalg.norm(slope) + 1e-12)
        yield guess


def cma_es(
    costs: Costs, start: Array, generations: int, rng: np.random.Generator
) -> Iterator[Array]:
    import cma

    options = {
        "popsize": POPULATION,
        "verbose": -9,
        "seed": np.nan,
        "randn": lambda *shape: rng.standard_normal(shape),
    }
    strategy = cma.CMAEvolutionStrategy(start, _SPREAD, options)
    for _ in range(generations):
        population = strategy.ask()
        strategy.tell(population, costs(np.array(population)).tolist())
        yield np.array(strategy.mean)


OPTIMISERS = {"cma": cma_es, "finite-differences": finite_differences}
