# Does the dimension of a chaotic attractor set the exponent of the loss's power law? See docs/questions.md.
# This needs the optional package dysts, which the extra icldyn[dysts] installs.
outdir: results/dimension
figures: [dimension]
dynamics:
  checkpoints:
    - { id: HuggingFaceTB/SmolLM2-135M, revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2, dtype: float32 }
  systems: []
  # These flows were chosen to span the range of attractor dimensions that dysts lists.
  dysts:
    [
      ItikBanksTumor, SprottJerk, ChenLee, Rossler, Chua, Lorenz, Halvorsen, Hadley,
      HyperLorenz, HyperCai, LorenzCoupled, Lorenz96, NuclearQuadrupole,
    ]
  seeds: [0, 1, 2]
  states: 500
  tolerance: 0.01
  full_every: null
