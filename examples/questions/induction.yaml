# Does the fall of the loss with context, the scaling law, depend on induction heads? See docs/questions.md.
#
# The criterion is applied to each model and system, with the model's 8 strongest induction heads set to zero. Each of
# three controls sets a random set of 8 other heads to zero. The late loss is the mean loss over a series' second half.
#   - The heads "matter" if the late loss without them is above that of every control. That is, the 95% confidence
#     interval of over_worst_control, the late loss divided by the worst control's, lies above 1.
#   - They "carry the law" if the loss curve is also flatter than the intact model's. That is, the interval of
#     alpha_difference, the exponent minus the intact model's, lies above 0.
#
# A pilot used seeds 0 to 2 of the three noisiest systems. In it, the mean of the log of the ratio of late losses was 1.4
# to 4 times its standard deviation. Eight series detect such an effect nine times in ten. The exception was Pythia on
# geometric Brownian motion, where the mean was 0.9 standard deviations.
outdir: results/induction
figures: [ablation]
dynamics:
  checkpoints:
    - &smol { id: HuggingFaceTB/SmolLM2-135M, revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2 }
    - { <<: *smol, name: SmolLM2-induction1, ablate: { induction: 1 } }
    - { <<: *smol, name: SmolLM2-induction2, ablate: { induction: 2 } }
    - { <<: *smol, name: SmolLM2-induction4, ablate: { induction: 4 } }
    - { <<: *smol, name: SmolLM2-induction8, ablate: { induction: 8 } }
    - { <<: *smol, name: SmolLM2-induction16, ablate: { induction: 16 } }
    - { <<: *smol, name: SmolLM2-control0, ablate: { random: 8, seed: 0 } }
    - { <<: *smol, name: SmolLM2-control1, ablate: { random: 8, seed: 1 } }
    - { <<: *smol, name: SmolLM2-control2, ablate: { random: 8, seed: 2 } }
    - &pythia { id: EleutherAI/pythia-160m, revision: 50f5173d932e8e61f858120bcb800b97af589f46 }
    - { <<: *pythia, name: pythia-induction1, ablate: { induction: 1 } }
    - { <<: *pythia, name: pythia-induction2, ablate: { induction: 2 } }
    - { <<: *pythia, name: pythia-induction4, ablate: { induction: 4 } }
    - { <<: *pythia, name: pythia-induction8, ablate: { induction: 8 } }
    - { <<: *pythia, name: pythia-induction16, ablate: { induction: 16 } }
    - { <<: *pythia, name: pythia-control0, ablate: { random: 8, seed: 0 } }
    - { <<: *pythia, name: pythia-control1, ablate: { random: 8, seed: 1 } }
    - { <<: *pythia, name: pythia-control2, ablate: { random: 8, seed: 2 } }
  systems: [markov, brownian, gbm, noisy_logistic, logistic, lorenz]
  markov_sizes: []
  seeds: [100, 101, 102, 103, 104, 105, 106, 107]
  states: 120
  system_states: { markov: 500 }
  system_digits: { gbm: 2 }
  # Nothing here needs every bin refined: no kurtosis is shown, and the two systems with no noise are judged by the
  # predicted mean.
  fully_refined: []
  full_every: null
