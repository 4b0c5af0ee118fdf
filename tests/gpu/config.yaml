# For acceptance.py: every stage, with series and trainings as long as those of `make figures`.
preset: smoke
dynamics:
  seeds: [0, 1, 2]
  states: 300
  full_every: 50
  ahead: { systems: [brownian] }
ode:
  length: 1.0
  checkpoint_seconds: 5
