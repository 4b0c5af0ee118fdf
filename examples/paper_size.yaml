# The second paper's models, for the first 60,000 steps of their training. This needs a GPU: see docs/results-ode.md.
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
