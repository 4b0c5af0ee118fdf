# Every setting and its default. A preset overrides these, and your --configfile and --config override the preset.
# Mappings merge key by key, and lists are replaced whole. docs/configuration.md explains each key.

preset: quick
outdir: null # results/<preset>

figures: null # ids such as [dyn04, ode02], or the groups dynamics, data and ode; null is everything
on_request: [] # ids or groups that are left out of that everything, and made only by their own targets
figure_settings: {} # such as {dyn06: {temperatures: [0.5]}}
figure_style: # of every figure
  width: null # in inches; null is each figure's own
  titles: true
  notes: true # the line under a figure, which names its model and scale
  rc: {} # Matplotlib's settings, such as {font.size: 8}

hardware:
  device: auto # auto, cpu or cuda
  chunk_size: null # tokens per forward pass; null fits it to memory
  compile: true # torch.compile in training on a GPU, where it works and pays

published: null # the authors' processed_series folder, or download
published_options:
  replay: false # also run the checkpoints on the authors' series
  replay_series: null # at most so many per system
  replay_states: null # and of each, at most so many states
  tree_url: null # a listing of the commit's tree from GitHub's API, to check each download against
  files_url: https://raw.githubusercontent.com/AntonioLiu97/llmICL/e0457987df78c7f87f6c5e3a3c58fdedc78f006b

dynamics:
  checkpoints: # each may also have a name and other keys; a list of ids or revisions is a sweep
    - id: HuggingFaceTB/SmolLM2-135M
      revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2
  systems: [markov, brownian, gbm, noisy_logistic, logistic, lorenz, ou, gaussian_noise, uniform_noise]
  own_systems: {} # such as {double_well: examples/double_well.py}
  data: {} # such as {co2: {file: co2.csv, column: ppm}}
  dysts: [] # flows of the package dysts, such as [Rossler, Chua]
  points_per_period: 10 # of those flows
  parameters: {} # such as {brownian: {sigma: 0.5}}; the defaults are the paper's, and a list is a sweep
  markov_sizes: [4, 5, 6, 7, 8, 9, 10]
  seeds: [0, 1, 2, 3, 4]
  states: 300
  system_states: {}
  digits: 2 # a list is a paired comparison
  system_digits: { gbm: 3 }
  prompt_formats: {} # such as {told: {prefix: "Readings: ", after_state: ";"}}
  prompt_format: auto # paper, commas, spaced or one of those; a list is a paired comparison
  past_scaling: [] # systems that are also read on a scale that their past alone sets, as a paired comparison
  refinement: mass # or the authors' neighbour
  tolerance: 0.005 # the most probability of a state that may stay in coarse bins
  fully_refined: [brownian, logistic, lorenz, gaussian_noise] # systems whose losses or kurtosis need a tolerance of 0
  full_every: 50 # every so many states are fully refined, to be shown at any temperature
  temperature: 1.0 # of the losses
  temperature_form: digits # or the authors' density
  baselines:
    ngram_prior: 1.0
    neural_systems: [noisy_logistic]
    neural: { per_decade: 64, steps: 2000, patience: 200 }
    authors_network: false # the neural AR1 as the paper's code trains it; claim 6 needs it
    authors_starts: 1 # random starts of it on each series, over which its loss is averaged
  forecasters: {} # such as {mine: examples/drift.py, bolt: {id: amazon/chronos-bolt-tiny}}
  ahead: # for the figure horizon
    systems: [markov, brownian, noisy_logistic, logistic, lorenz]
    steps: 20
    paths: 32
    origins: 1 # places in each series to look ahead from

ode:
  recipe: small
  control_recipes: [] # such as [fast]: its deepest linear model joins the controls, with the first seed
  length: 1.0 # multiplies every count of training steps in the recipe
  ladder: [] # such as [4, 16]: also train the deepest linear model so many times as long, with the first seed
  seeds: [0]
  equations: [linear, simple, nonlinear] # the other hidden ones are noisy_linear and lotka_volterra
  own_families: {} # such as {pendulum: examples/pendulum.py}
  mixed_prompts: false # also train with another equation in each example
  snapshots: 4
  checkpoint_seconds: 60
  evaluation:
    held_out: 2048
    probes: 512 # equations in each smaller set: outside the ranges, easy, stiff, long, controls and snapshots
    map_points: 21
    map_base: { alpha1: -1, alpha2: 0.5, beta1: -1, beta2: 1.28, y0: 0.5, t_end: 2 }
    pair:
      - { alpha1: -1, alpha2: 0.5, beta1: -1, beta2: 1.28, y0: 0.5, t_end: 2 }
      - { alpha1: 0.5, alpha2: 1, beta1: 1, beta2: -1, y0: 0.5, t_end: 1.5 }
    easy_pair:
      - { alpha1: 0, alpha2: 1, beta1: 0, beta2: 0, y0: 0.6, t_end: 2 }
      - { alpha1: 0, alpha2: 0, beta1: 0, beta2: 0, y0: 0.6, t_end: 2 }
    simple_example: { a: 1.7, b: 1, y0: 0.1, t_end: 1.9 }
