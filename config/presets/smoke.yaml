# For tests. It runs every stage and figure with the real SmolLM2-135M, on too little data to mean anything.
dynamics:
  markov_sizes: [4, 9]
  seeds: [0, 1]
  states: 40
  full_every: 20
  baselines:
    neural: { per_decade: 4, steps: 200, patience: 50 }
  ahead: { systems: [markov, brownian, lorenz], steps: 4, paths: 8 }
ode:
  length: 0.005
  snapshots: 1
  evaluation: { held_out: 64, probes: 32, map_points: 7 }
