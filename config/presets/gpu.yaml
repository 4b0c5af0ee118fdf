# For one GPU, with no gated model. The first study has the paper's seeds and length of series, and three digits.
# The second study has the paper's recipe, at 12 layers only.
on_request: [floor] # this figure would have each model loaded a second time
hardware:
  device: cuda
dynamics:
  checkpoints:
    - id: HuggingFaceTB/SmolLM2-135M
      revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2
    - id: HuggingFaceTB/SmolLM2-360M
      revision: f8027fd0eaeea54caa13c31d31b9fdc459c38b49
    - id: HuggingFaceTB/SmolLM2-1.7B
      revision: effd688a12921b4cc83e3312b6feb579f70f9c71
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  states: 1000
  system_states: { markov: 1500 }
  digits: 3
  baselines: { authors_network: true }
ode:
  recipe: paper
  recipes: { paper: { linear: { depths: [12] } } }
  snapshots: 10
  checkpoint_seconds: 600
  evaluation: { held_out: 8192, probes: 2048, map_points: 41 }
