# How the ODE solvers are trained. To change a value, set it under ode: {recipes: {small: {linear: {...}}}}.
#
# A recipe has an entry for each of the paper's two equations, linear and simple. In each entry, `depths` lists the
# number of layers of each model to train, and `training` has these keys:
#
#   architecture
#     width, heads    the transformer's width, and its number of attention heads
#     hidden          the width inside each block's MLP
#     padded          the length to which every solution is padded with zeros
#     positions       whether the model learns position embeddings
#     standardised    whether the inputs are standardised before the read-in layer
#   steps             the number of optimiser steps
#   prompts           the batch size
#   constant_tokens   whether the batch shrinks as its prompts gain examples, to keep its number of tokens
#   loss              mse, or root for its fourth root, which keeps any one equation from dominating
#   optimiser         adamw; muon, which uses Muon for the blocks' matrices and Adam for the rest; or muon_all, which
#                     also uses Muon for the read-in and read-out
#   weight_decay      the optimiser's weight decay
#   clip              the largest norm of the gradient; null means no clipping
#   precision         of matrix products on a GPU: float32, tf32 or bfloat16
#   schedule          the learning rate rises from `initial` to `peak` over `warmup` steps, stays there for `plateau`
#                     steps, and falls along a cosine to `final` over `decay` steps
#   curriculum        a prompt has `first` examples for `delay` steps, and then gains `increment` examples every
#                     `interval` steps, up to 41. Its finest grid grows to `padded` points in `grid_ramp` steps
ode:
  recipes:
    paper: # the second paper's models and training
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
    small: # the paper's prompts, with a model small enough to train on two CPU cores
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
    fast: # a control: it is trained almost only on prompts of three examples, and beats Euler from its weights alone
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
  hidden: # the models of every family of hidden equations, whichever recipe is chosen
    depths: [4]
    seeds: null # null means the same as ode.seeds
    training:
      architecture: { width: 64, heads: 4, hidden: 128 }
      steps: 4000
      prompts: 32
      examples: 24 # in each prompt
      loss: root
      optimiser: muon
      weight_decay: 0.0
      clip: 1.0
      precision: float32
      schedule: { initial: 1.0e-4, peak: 8.0e-3, final: 0.0, warmup: 120, plateau: 200, decay: 3680 }
