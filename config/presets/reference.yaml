# The preset behind results/reference, which `make reference` rebuilds. It has the first paper's length of series,
# with models that a laptop can run.
outdir: results/reference-run # `make reference` copies the figures and tables from here
on_request: [floor] # this figure needs more Markov chains, which examples/questions/floor.yaml has
dynamics:
  checkpoints:
    - id: HuggingFaceTB/SmolLM2-135M
      revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2
    - id: HuggingFaceTB/SmolLM2-360M
      revision: f8027fd0eaeea54caa13c31d31b9fdc459c38b49
      systems: [markov]
  states: 1000
  tolerance: 0.001
  fully_refined: []
  # Shorter series: gbm's three digits are slow, and the other three systems are not in the paper's main figures.
  system_states: { gbm: 300, ou: 300, gaussian_noise: 300, uniform_noise: 300 }
  baselines: { authors_network: true, authors_starts: 3 }
  forecasters:
    Chronos-Bolt-tiny: { id: amazon/chronos-bolt-tiny }
    # Chronos-2 reads only some systems, since it takes twice as long as the language model.
    Chronos-2: { id: amazon/chronos-2, systems: [gbm, noisy_logistic, lorenz, ou], published: false }
  ahead: { steps: 30, origins: 2 }
ode:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  control_recipes: [fast]
  equations: [linear, simple, nonlinear, noisy_linear, lotka_volterra]
  hidden: { seeds: [0, 1, 2] }
