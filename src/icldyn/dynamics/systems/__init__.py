"""The built-in systems. Each can simulate a trajectory, and knows the true law of every state in it.

``base`` has the base classes and the simulation, ``registry`` lists the systems by name, ``definitions`` defines
them, and ``chains`` has the mathematics of Markov chains. Importing this package registers every built-in system.
"""

from icldyn.dynamics.systems.base import MOST_STATES, Iterated, System, Trajectory, WhiteNoise
from icldyn.dynamics.systems.chains import chain_trajectory, stationary_distribution
from icldyn.dynamics.systems.definitions import (
    BrownianMotion,
    GaussianNoise,
    GeometricBrownianMotion,
    LogisticMap,
    Lorenz,
    MarkovChain,
    NoisyLogisticMap,
    OrnsteinUhlenbeck,
    UniformNoise,
    is_chain,
    unit_uniform,
)
from icldyn.dynamics.systems.registry import PAPER_SYSTEMS, SYSTEMS, built_in

__all__ = [
    "MOST_STATES",
    "PAPER_SYSTEMS",
    "SYSTEMS",
    "BrownianMotion",
    "GaussianNoise",
    "GeometricBrownianMotion",
    "Iterated",
    "LogisticMap",
    "Lorenz",
    "MarkovChain",
    "NoisyLogisticMap",
    "OrnsteinUhlenbeck",
    "System",
    "Trajectory",
    "UniformNoise",
    "WhiteNoise",
    "built_in",
    "chain_trajectory",
    "is_chain",
    "stationary_distribution",
    "unit_uniform",
]
