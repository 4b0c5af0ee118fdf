# Why does the loss level off? As theta falls, Ornstein-Uhlenbeck becomes Brownian motion. See docs/questions.md.
outdir: results/levelling
figures: [parameter_sweep, fits]
dynamics:
  checkpoints:
    - { id: HuggingFaceTB/SmolLM2-135M, revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2, dtype: float32 }
  systems: [ou]
  parameters: { ou: { theta: [2, 0.2, 0.02, 0.002] } }
  system_digits: { ou: [2, 3] }
  seeds: [0, 1, 2, 3]
  states: 400
  tolerance: 0.01
  full_every: null
