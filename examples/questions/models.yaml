# Does the loss fall with context for other models too? To include LLaMA's curves, add --config published=DIR.
# See docs/questions.md.
outdir: results/models
figures: [checkpoints, fits]
dynamics:
  checkpoints:
    - { id: HuggingFaceTB/SmolLM2-135M, revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2 }
    - { id: HuggingFaceTB/SmolLM2-360M, revision: f8027fd0eaeea54caa13c31d31b9fdc459c38b49 }
    - { id: HuggingFaceTB/SmolLM2-1.7B, revision: effd688a12921b4cc83e3312b6feb579f70f9c71 }
    - { id: EleutherAI/pythia-160m, revision: 50f5173d932e8e61f858120bcb800b97af589f46 }
  prompt_format: spaced # the format that suits Pythia's tokenizer as well as SmolLM2's
  systems: [markov, noisy_logistic]
  markov_sizes: []
  seeds: [0, 1, 2, 3]
  states: 200
  system_states: { markov: 500 }
  tolerance: 0.01
  full_every: null
