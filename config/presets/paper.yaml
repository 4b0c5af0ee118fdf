# The two papers' own settings. Both studies need GPUs, and LLaMA-2 is gated: ask for access on the Hugging Face hub.
on_request: [floor] # this figure would have each model loaded a second time
hardware:
  device: cuda
dynamics:
  checkpoints:
    - id: meta-llama/Llama-2-13b-hf
      revision: 5c31dfb671ce7cfe2d7bb7c04375e44c55e815b1
      dtype: float16 # as the authors ran it
    - id: meta-llama/Llama-2-70b-hf
      revision: 3aba440b59558f995867ba6e1f58f21d0336b5bb
      dtype: float16
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  states: 1000
  system_states: { markov: 1500 }
  baselines: { authors_network: true }
ode:
  recipe: paper
  seeds: [0, 1, 2] # the paper has one seed, but comparing depths needs several
  snapshots: 10
  checkpoint_seconds: 600
  evaluation: { held_out: 8192, probes: 2048, map_points: 41 }
