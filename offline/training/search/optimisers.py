"""Black-box minimisers, which ask for a whole population's costs at once."""

from collections.abc import Callable, Iterator

import numpy as np

from tracks.base.arrays import Array

Costs = Callable[[Array], Array]
"""It maps (population, parameters) guesses to (population,) costs."""

POPULATION = 32
_STD = 0.1
_STEP = 0.05


def finite_differences(
    costs: Costs, start: Array, generations: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield the guess after each step down a gradient that is estimated from antithetic pairs.

    This is the method of Raffin's tutorial. A crash makes the gradient huge, so only its direction
    is used, with a step and a standard deviation that shrink.
    """
    guess = start.astype(float)
    for generation in range(generations):
        shrink = 1 - 0.9 * generation / generations
        directions = rng.standard_normal((POPULATION // 2, len(start)))
        perturbations = _STD / 2 * shrink * directions
        population = np.vstack([guess + perturbations, guess - perturbations])
        ahead, behind = costs(population).reshape(2, -1)
        gradient = (ahead - behind) @ directions
        guess = guess - 2 * _STEP * shrink * gradient / (np.linalg.norm(gradient) + 1e-12)
        yield guess


def cma_es(
    costs: Costs, start: Array, generations: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield the mean of CMA-ES's search distribution after each generation."""
    import cma  # It is an extra.

    options = {
        "popsize": POPULATION,
        "verbose": -9,
        "seed": np.nan,
        "randn": lambda *shape: rng.standard_normal(shape),
    }
    strategy = cma.CMAEvolutionStrategy(start, _STD, options)
    for _ in range(generations):
        population = strategy.ask()
        strategy.tell(population, costs(np.array(population)).tolist())
        yield np.array(strategy.mean)


OPTIMISERS = {"cma": cma_es, "finite-differences": finite_differences}
