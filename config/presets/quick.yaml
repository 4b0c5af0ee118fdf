# The default preset: both studies, at a size that a laptop can run.
on_request: [floor, horizon, surrogates, ode_hidden] # these go beyond the papers, and take extra time
dynamics:
  checkpoints:
    - id: HuggingFaceTB/SmolLM2-135M
      revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2
    - id: HuggingFaceTB/SmolLM2-360M
      revision: f8027fd0eaeea54caa13c31d31b9fdc459c38b49
      systems: [markov]
