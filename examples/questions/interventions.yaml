# Does the model use the order of the states in its context, or only their values? The first half of a series is
# shuffled, or made to follow another law, and the loss on the unchanged second half is compared. See docs/questions.md.
outdir: results/interventions
figures: [interventions]
dynamics:
  checkpoints:
    - { id: HuggingFaceTB/SmolLM2-135M, revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2, dtype: float32 }
  systems: []
  tolerance: 0.001
  states: 600
  own_systems:
    intact:
      file: examples/questions/altered_logistic.py
      parameters: { first_half: intact, half: 300 }
    shuffled:
      file: examples/questions/altered_logistic.py
      parameters: { first_half: shuffled, half: 300 }
      control: intact
    switched:
      file: examples/questions/altered_logistic.py
      parameters: { first_half: switched, half: 300 }
      control: intact
