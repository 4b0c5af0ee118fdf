# Trains a small model of the second study on mixed prompts. Each example has another equation, so the model cannot copy
# its answer from the context. See docs/results-ode.md.
outdir: results/mixed
figures: [ode_mixed]
ode:
  equations: [linear]
  mixed_prompts: true
  recipes: { small: { linear: { depths: [4] } } }
