# The second paper's 12-layer model, for a tenth of its steps: about ten minutes on an H100. See docs/results-ode.md.
outdir: results/paper_size
figures: [ode]
hardware: { device: cuda }
ode:
  recipe: paper
  equations: [linear, simple]
  snapshots: 2
  checkpoint_seconds: 30
  recipes:
    paper:
      linear: # on the paper's own schedule, whose decay ends here
        depths: [12]
        training: { steps: 60000 }
      simple: # its curriculum is twice as quick as the paper's, so that it ends
        training: { steps: 20000, curriculum: { interval: 1000, grid_ramp: 15000 } }
