# Do random walks level off because they lack a stationary law? The same steps on a line and on a circle.
# See docs/questions.md.
#
# The measure is the late slope of the loss (log-log, from a context of 100 on) on the circle, minus that on the line.
# It is taken over the states that follow one at least 3 steps from the seam, where the circle's two ends meet. There
# both walks have the same law, so learning to wrap cannot pass for an effect of the stationary law.
#
# The rule, fixed before these seeds were run:
#   the 95% interval lies below -0.1   the lack of a stationary law is a cause of the levelling off
#   it lies above -0.1                 it is not
#   it holds -0.1                      undecided
#
# In a pilot on seeds 0 to 7, over all states, the difference had a standard deviation of 0.18 for one pair of walks.
# So 50 pairs give an interval of about 0.05 to each side, which tells -0.1 from no difference.
outdir: results/circle
figures: [circle]
dynamics:
  checkpoints:
    - { id: HuggingFaceTB/SmolLM2-135M, revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2 }
  systems: []
  seeds: [
    100, 101, 102, 103, 104, 105, 106, 107, 108, 109,
    110, 111, 112, 113, 114, 115, 116, 117, 118, 119,
    120, 121, 122, 123, 124, 125, 126, 127, 128, 129,
    130, 131, 132, 133, 134, 135, 136, 137, 138, 139,
    140, 141, 142, 143, 144, 145, 146, 147, 148, 149,
  ]
  states: 600
  tolerance: 0.01
  full_every: null
  own_systems:
    wrapped_walk: { file: examples/questions/circle.py, sweep: { circumference: [0, 12] }, horizon: 602 }
