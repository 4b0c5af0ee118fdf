# Trains the second paper's two models at their full size, for the first 60,000 of their 600,000 training steps.
# This needs a GPU. See docs/results-ode.md.
outdir: results/paper_size
figures: [ode]
hardware: { device: cuda }
ode:
  recipe: paper
  equations: [linear]
  snapshots: 0
  recipes:
    paper:
      linear: { training: { steps: 60000 } } # the paper's decay of the learning rate ends here
