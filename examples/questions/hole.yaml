# Does the model learn the transition law, or look up what followed similar states? The test leaves a hole in the range
# of states that the model has seen, and then asks what follows a state in the hole. See docs/questions.md.
#
# The model reads the first half of a series. Each state of the second half is then used as a "question": it alone is
# appended to the first half, and the model predicts the state after it. No question sees another, or another's answer.
#
# A predictor's "skill" is the loss of the context's histogram, which ignores the question, minus the predictor's own
# loss. The measure is the share of its skill that a predictor keeps when the context has the hole. It is taken on the
# questions that lie in the middle half of the hole.
#
# The criterion was fixed before these seeds were run. If the 95% confidence interval of the model's share
#   lies above 1/2   the model crosses the hole, as a learned law would
#   lies below 1/2   it does not cross the hole
#   contains 1/2     the result is inconclusive
# The test counts only if two reference predictors behave as expected. The interval of a smooth map that is fitted to
# the context must lie above 1/2, and the interval of a lookup must lie below 1/2.
#
# In a pilot on seeds 0 to 3, the model's share had a standard deviation of 0.3 for one series. So 30 series give an
# interval of about ±0.11, which can tell both 0 and 1 from 1/2.
outdir: results/hole
figures: [hole]
dynamics:
  checkpoints:
    - { id: HuggingFaceTB/SmolLM2-135M, revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2 }
  systems: []
  seeds: [
    100, 101, 102, 103, 104, 105, 106, 107, 108, 109,
    110, 111, 112, 113, 114, 115, 116, 117, 118, 119,
    120, 121, 122, 123, 124, 125, 126, 127, 128, 129,
  ]
  states: 600
  own_systems:
    logistic_without_hole:
      file: examples/questions/hole.py
      parameters: { width: 0, half: 300 }
      horizon: 600
    logistic_with_hole:
      file: examples/questions/hole.py
      parameters: { width: 0.2, half: 300 }
      horizon: 600
      control: logistic_without_hole
