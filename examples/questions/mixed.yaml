# The second paper's model with another equation in each example, so that it cannot copy. See docs/results-ode.md.
outdir: results/mixed
figures: [ode_mixed]
ode:
  equations: [linear]
  mixed_prompts: true
  recipes: { small: { linear: { depths: [4] } } }
