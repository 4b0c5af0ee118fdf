# A series is scaled by its whole range before it is written as digits. How much does that give away about its future?
# Each system is also read with a scale that comes from its past alone. See docs/questions.md.
outdir: results/scaling
figures: [comparisons]
dynamics:
  checkpoints:
    - { id: HuggingFaceTB/SmolLM2-135M, revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2 }
  systems: [brownian, noisy_logistic, ou]
  past_scaling: [brownian, noisy_logistic, ou]
  states: 300
  tolerance: 0.01
  fully_refined: []
