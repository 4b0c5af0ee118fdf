# How much does the number of digits change the exponent of the loss's power law, and the late loss (the mean loss over
# the second half of a series)? See docs/questions.md.
outdir: results/digits
figures: [curves, comparisons]
dynamics:
  checkpoints:
    - { id: HuggingFaceTB/SmolLM2-135M, revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2 }
  systems: [noisy_logistic, ou]
  tolerance: 0.001
  states: 200
  digits: [2, 1, 3]
  baselines: { neural_systems: [] }
