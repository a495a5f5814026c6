"""The recipes for racing whole tracks: a general policy, a specialist, and a quick specialist."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from offline.envs.race_cost import Prices
from offline.envs.race_task import Curriculum, RaceTask, RewardWeights
from offline.hjb.settings import HjbSettings
from offline.hjb.solver import solve
from offline.sim.conditions import WIDE, Conditions
from offline.training.rl.cloning import Cloning, clone, sequence_examples
from offline.training.rl.imitation import Imitation
from offline.training.rl.networks import Actor, Network
from offline.training.rl.pathwise import PathwiseSettings
from offline.training.rl.policy_gradient import Trainer
from offline.training.rl.settings import Settings
from policies.drone import ADRL_DRONE, Drone
from policies.observations.catalog import GATE_SEQUENCE
from policies.racing_line.margins import SAFE, TIGHT
from policies.table import TablePolicy
from tracks.courses import pack
from tracks.track import Track

_CLONING_TRACKS = 1000
NEAR_STANDARD = Conditions(start_shift_m=0.12, delay_s=0.024, thrust_spread=0.025, drag_spread=0.07)
"""These conditions are only a little wider than the standard ones."""


@dataclass(frozen=True)
class Recipe:
    """Everything that decides how a network learns to race. Its parts are a config's sections.

    The conditions are wider than the standard ones, which then lie well inside training. A part is
    None where the recipe has no such step: it makes no `network` if it starts from one, and it
    clones the racing line by `imitation`, or else an `hjb` table by `cloning`.
    """

    optimiser: Settings
    reward: RewardWeights
    curriculum: Curriculum
    conditions: Conditions
    network: Network | None = None
    imitation: Imitation | None = None
    hjb: HjbSettings | None = None
    cloning: Cloning | None = None

    def for_run(self, iterations: int) -> "Recipe":
        """Return the recipe for a run of this length, whose cloning is shortened in proportion."""
        share = iterations / self.optimiser.iterations
        imitation = self.imitation and self.imitation.shortened(share)
        return replace(self, optimiser=self.optimiser.for_run(iterations), imitation=imitation)

    def new_actor(
        self,
        table: TablePolicy | None,
        tracks: list[Track],
        rng: np.random.Generator,
        drone: Drone = ADRL_DRONE,
    ) -> Actor:
        """Return a network that flies as the HJB table does, or without one a random network."""
        assert self.network
        actor = Actor(GATE_SEQUENCE, self.network.widths, learns_variance=False, drone=drone)
        if table and self.cloning:
            examples = sequence_examples(table, pack(tracks[:_CLONING_TRACKS]), drone)
            deque(clone(actor, examples, self.cloning, rng), maxlen=0)
        return actor

    def trainer(self, actor: Actor, tracks: list[Track], rng: np.random.Generator) -> Trainer:
        """Return the trainer that improves the actor on these tracks."""
        drones = self.optimiser.own_drones
        task = RaceTask(
            tracks, drones, self.reward, self.conditions, self.curriculum, actor.observation
        )
        return Trainer(actor, task, self.optimiser, rng)

    def trainer_from_nothing(
        self, track: Track, rng: np.random.Generator, drone: Drone = ADRL_DRONE
    ) -> Trainer:
        """Solve for an HJB table, clone it, and return the trainer of the clone on one track."""
        assert self.hjb
        table = solve(self.hjb.problem(drone), self.hjb.tolerance_s).policy
        return self.trainer(self.new_actor(table, [track], rng, drone), [track], rng)


GENERAL = Recipe(
    Settings(
        iterations=2700,
        drones=512,
        horizon=128,
        run_length=8,
        minibatch=8192,
        learning_rate=9e-4,
        gae_lambda=0.85,
        critic_widths=(256, 128),
        critic_learning_rate=3e-3,
        privileged_critic=True,
        warm_up=8,
        noise=(0.055, 0.03),
        noise_correlation=0.55,
        pathwise=PathwiseSettings(
            drones=192,
            weight=16.0,
            prices=Prices(margin_m=0.35, graze_s=1.5, aim_s=0.6),
            steepest_s=3.0,
        ),
    ),
    RewardWeights(crash=-7.0, margin_m=0.2, graze=-0.4),
    Curriculum(first_severity=0.7),
    Conditions(
        start_shift_m=0.15, delay_s=0.025, thrust_spread=0.04, drag_spread=0.1, wind_m_s=1.0
    ),
    network=Network((256, 256, 128)),
    imitation=Imitation(
        lines=2000, margins=SAFE._replace(thrust_share=0.95), rounds=24, races=256, steps=200
    ),
)
FROM_TABLE = replace(GENERAL, imitation=None, cloning=Cloning(iterations=600))
POLISH = Recipe(
    replace(
        GENERAL.optimiser,
        iterations=450,
        learning_rate=3e-4,
        warm_up=15,
        noise=(0.04, 0.03),
        pathwise=PathwiseSettings(
            drones=192,
            weight=12.0,
            prices=Prices(margin_m=0.4, graze_s=2.5, aim_s=1.0),
            steepest_s=5.0,
        ),
    ),
    GENERAL.reward,
    Curriculum(),
    replace(GENERAL.conditions, thrust_spread=0.05, drag_spread=0.14, wind_m_s=1.5),
)
"""A general network that flies well already trades a little of its speed for fewer contacts."""
SPECIALIST = Recipe(
    Settings(
        iterations=130,
        drones=256,
        horizon=128,
        run_length=8,
        minibatch=4096,
        learning_rate=1.5e-4,
        discount=0.99,
        gae_lambda=0.85,
        privileged_critic=True,
        warm_up=0,
        noise=(0.012, 0.006),
        noise_correlation=0.75,
        pathwise=PathwiseSettings(
            drones=256,
            weight=5000.0,
            prices=Prices(margin_m=0.1, graze_s=0.2, aim_s=0.05, low_finish_s=0.15),
            steepest_s=5.0,
        ),
    ),
    GENERAL.reward._replace(graze=0.0),
    Curriculum(),
    replace(WIDE, start_shift_m=0.12, delay_s=0.024),
    imitation=Imitation(
        lines=16,
        margins=TIGHT,
        rounds=8,
        races=64,
        steps=200,
        learning_rate=3e-3,
        noise=(0.04, 0.015),
    ),
)
QUICK = Recipe(
    Settings(
        iterations=560,
        drones=256,
        horizon=16,
        minibatch=1024,
        learning_rate=8e-3,
        discount=0.97,
        gae_lambda=0.85,
        critic_learning_rate=1.2e-2,
        warm_up=0,
        noise=(0.16, 0.03),
        noise_correlation=0.6,
    ),
    # The discount is what asks for speed. Time itself costs so little that no crash ever pays.
    RewardWeights(crash=-1.0, margin_m=0.15, graze=-0.35, per_second=-0.1),
    Curriculum(first_severity=0.15),
    NEAR_STANDARD,
    network=Network((64, 64)),
    hjb=HjbSettings(grid=0.5),
    cloning=Cloning(iterations=80),
)
"""A small network learns one track far sooner than a large one does."""
