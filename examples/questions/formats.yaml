# How much do the prompt's format and the model's size each change the exponent of the loss's power law, and the late
# loss (the mean loss over the second half of a series)? See docs/questions.md.
outdir: results/formats
figures: [curves, comparisons]
dynamics:
  checkpoints:
    - { id: HuggingFaceTB/SmolLM2-135M, revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2 }
    - { id: HuggingFaceTB/SmolLM2-360M, revision: f8027fd0eaeea54caa13c31d31b9fdc459c38b49, prompt_format: paper }
  systems: [markov, noisy_logistic, ou]
  tolerance: 0.001
  states: 200
  prompt_formats:
    told: { prefix: "Readings: ", after_state: ";" }
  prompt_format: [paper, spaced, told]
  baselines: { neural_systems: [] }
