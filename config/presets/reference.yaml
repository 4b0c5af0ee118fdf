# results/reference: the first paper's seeds and length, with models that a laptop can run. See `make reference`.
outdir: results/reference-run # make reference copies its figures and tables from here
dynamics:
  checkpoints:
    - id: HuggingFaceTB/SmolLM2-135M
      revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2
    - id: HuggingFaceTB/SmolLM2-360M
      revision: f8027fd0eaeea54caa13c31d31b9fdc459c38b49
      systems: [markov]
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  states: 1000
  baselines: { authors_network: true }
ode:
  seeds: [0, 1, 2]
  control_recipes: [fast]
  equations: [linear, simple, nonlinear, noisy_linear, lotka_volterra]
  hidden: { seeds: [0] }
