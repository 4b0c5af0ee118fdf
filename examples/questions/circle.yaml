# Do walks level off for want of a stationary law? The same steps on the line and on a circle. See docs/questions.md.
outdir: results/circle
figures: [curves, parameter_changes]
dynamics:
  checkpoints:
    - { id: HuggingFaceTB/SmolLM2-135M, revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2 }
  systems: []
  seeds: [0, 1, 2, 3, 4, 5, 6, 7]
  states: 600
  tolerance: 0.01
  own_systems:
    walk: { file: examples/questions/circle.py, sweep: { circumference: [0, 12] }, horizon: 602 }
