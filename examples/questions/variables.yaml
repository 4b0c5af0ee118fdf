# The experiments on systems with several variables, and on hidden Markov models. See docs/variables.md.
outdir: results/variables
figures: [curves, comparisons, leaderboard, parameter_sweep, joint_density]
dynamics:
  checkpoints:
    - { id: HuggingFaceTB/SmolLM2-135M, revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2 }
    - { id: HuggingFaceTB/SmolLM2-360M, revision: f8027fd0eaeea54caa13c31d31b9fdc459c38b49 }
  systems: []
  tolerance: 0.001
  states: 100
  system_states: { sticky: 1000, cycling: 1000 }
  own_systems:
    independent: examples/ou_variables.py
    pulled: { file: examples/ou_variables.py, parameters: { pull: 0.8 } }
    correlated: { file: examples/ou_variables.py, parameters: { correlation: 0.9 } }
    many: { file: examples/ou_variables.py, sweep: { variables: [1, 2, 4, 8] } }
    sticky: { file: examples/hidden_markov.py, parameters: { step: 0 } }
    cycling: { file: examples/hidden_markov.py, parameters: { step: 1 } }
