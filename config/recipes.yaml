# How the ODE solvers are trained. Override an entry under ode: {recipes: {small: {linear: {...}}}}.
# Each has the `depths` of its models, and under `training`:
#   architecture  width, heads, the MLP's hidden width, a solution's padded length, learned positions, and whether
#                 the read-in is standardised
#   prompts       in a batch. With constant_tokens, a batch loses prompts as they gain examples
#   loss          mse, or its fourth root
#   optimiser     adamw; muon, for the blocks' matrices; or muon_all
#   clip          of the gradient's norm
#   precision     on a GPU: float32, tf32 or bfloat16
#   schedule      the initial, peak and final learning rates, and the steps of warmup, plateau and decay
#   curriculum    after delay steps, a prompt's examples grow from first by increment every interval. The finest grid
#                 grows over grid_ramp steps
ode:
  recipes:
    paper: # as published
      linear:
        depths: [12, 24]
        training: &paper_training
          architecture: { width: 256, heads: 8, hidden: 1024, padded: 64, positions: true, standardised: false }
          steps: 600000
          prompts: 64
          constant_tokens: false
          loss: mse
          optimiser: adamw
          weight_decay: 0.01
          clip: null
          precision: tf32
          schedule: { initial: 1.0e-6, peak: 3.0e-4, final: 1.0e-5, warmup: 10000, plateau: 40000, decay: 10000 }
          curriculum: { first: 11, increment: 2, interval: 2000, delay: 0, grid_ramp: 30000 }
      simple:
        depths: [12]
        training:
          <<: *paper_training
          steps: 200000
          schedule: { initial: 1.0e-4, peak: 1.0e-4, final: 1.0e-4, warmup: 0, plateau: 0, decay: 0 }
    small: # the paper's prompts, on a model for two CPU cores
      linear:
        depths: [2, 4]
        training: &small_training
          architecture: { width: 64, heads: 4, hidden: 128, padded: 64, positions: false, standardised: true }
          steps: 5500
          prompts: 28
          constant_tokens: true
          loss: root
          optimiser: muon_all
          weight_decay: 0.0
          clip: 1.0
          precision: float32
          schedule: { initial: 1.0e-4, peak: 5.0e-3, final: 0.0, warmup: 165, plateau: 275, decay: 5060 }
          curriculum: { first: 11, increment: 2, interval: 183, delay: 2200, grid_ramp: 2200 }
      simple:
        depths: [2]
        training:
          <<: *small_training
          steps: 2500
          schedule: { initial: 1.0e-4, peak: 5.0e-3, final: 0.0, warmup: 75, plateau: 125, decay: 2300 }
          curriculum: { first: 11, increment: 2, interval: 83, delay: 1000, grid_ramp: 1000 }
    fast: # a control: trained almost only on three examples, it beats Euler from its weights alone
      linear:
        depths: [2, 4]
        training: &fast_training
          architecture: { width: 64, heads: 1, hidden: 128, padded: 45, positions: false, standardised: true }
          steps: 14000
          prompts: 160
          constant_tokens: true
          loss: root
          optimiser: muon
          weight_decay: 0.0
          clip: 1.0
          precision: float32
          schedule: { initial: 1.0e-4, peak: 5.0e-3, final: 0.0, warmup: 400, plateau: 600, decay: 13000 }
          curriculum: { first: 3, increment: 1, interval: 45, delay: 12000, grid_ramp: 0 }
      simple:
        depths: [2]
        training:
          <<: *fast_training
          steps: 6000
          schedule: { initial: 1.0e-4, peak: 5.0e-3, final: 0.0, warmup: 200, plateau: 300, decay: 5500 }
          curriculum: { first: 3, increment: 1, interval: 20, delay: 5100, grid_ramp: 0 }
  hidden: # for every family of hidden equations, whatever the recipe
    depths: [4]
    seeds: null # those of ode.seeds
    training:
      architecture: { width: 64, heads: 4, hidden: 128 }
      steps: 4000
      prompts: 32
      examples: 24
      loss: root
      optimiser: muon
      weight_decay: 0.0
      clip: 1.0
      precision: float32
      schedule: { initial: 1.0e-4, peak: 8.0e-3, final: 0.0, warmup: 120, plateau: 200, decay: 3680 }
