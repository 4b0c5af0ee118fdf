# Rule or lookup: does the model cross a hole in the states that it has seen? See docs/questions.md.
#
# The model reads the first half of a series. Each state of the second half is then a question: it is appended to the
# first half by itself, and the model predicts the state after it. No question sees another, or its answer.
#
# A predictor's skill is the loss of the context's histogram, which ignores the question, minus its own loss. The
# measure is the share of its skill that it keeps when the context has the hole, on questions from the hole's middle half.
#
# The rule, fixed before these seeds were run:
#   the model's 95% interval lies above 1/2   it crosses the hole, as a rule does
#   it lies below 1/2                         it does not
#   it holds 1/2                              undecided
# The test counts only if the smooth map's interval lies above 1/2, and the lookup's below.
#
# In a pilot on seeds 0 to 3, the model's share had a standard deviation of 0.3 for one series. So 30 series give an
# interval of about 0.11 to each side, which tells both 0 and 1 from 1/2.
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
