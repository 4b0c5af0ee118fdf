# Does the loss on a random walk level off because the walk has no stationary distribution? The model reads the same
# steps on a line, and wrapped round a circle, where the walk has one. See docs/questions.md.
#
# The late slope is the log-log slope of the loss against context, from a context of 100 on. The measure is the late
# slope on the circle minus the late slope on the line.
#
# A state counts only if the state before it is at least 3 standard deviations of a step from the seam, where the
# circle's two ends meet. There both walks have the same transition law, so learning to wrap round cannot be mistaken
# for an effect of the stationary distribution.
#
# The criterion was fixed before these seeds were run. If the measure's 95% confidence interval
#   lies below -0.1   the lack of a stationary distribution is a cause of the levelling off
#   lies above -0.1   it is not a cause
#   contains -0.1     the result is inconclusive
#
# A pilot used seeds 0 to 7, and counted all states. In it, the difference of slopes had a standard deviation of 0.18
# for one pair of walks. So 50 pairs give an interval of about ±0.05, which can tell -0.1 from no difference.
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
