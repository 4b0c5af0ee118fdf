# Every setting and its default. A preset overrides these, and your --configfile and --config override the preset.
# Mappings merge key by key, and lists are replaced whole. docs/configuration.md says more about each key.

preset: quick # one of the files in config/presets
outdir: null # the results folder; null means results/<preset>

# Which figures and tables the target `figures` and the report include. Each list takes ids, such as dyn04 and ode02,
# and the names of whole studies: dynamics, data and ode.
figures: null # include only these; null means all
on_request: [] # leave these out, so that they are made only when named as targets; ignored if `figures` is set
figure_settings: {} # the options of single figures, such as {dyn06: {temperatures: [0.5]}}
figure_style: # applies to every figure
  width: null # in inches; null lets each figure have its own width
  titles: true
  notes: true # the line under a figure that names its model and the size of the experiment
  rc: {} # Matplotlib's settings, such as {font.size: 8}

hardware:
  device: auto # auto, cpu or cuda. With cuda, the lack of a GPU is an error
  chunk_size: null # tokens per forward pass of a language model; null fits it to the free memory
  compile: true # train on a GPU with torch.compile, if that works and the training is long enough to gain

# The LLaMA-2 outputs that the first paper's authors published.
published: null # the path of their folder processed_series, or the word download; null leaves them out
published_options:
  replay: false # also run our checkpoints on the authors' series
  replay_series: null # replay at most this many series of each system
  replay_states: null # replay at most this many states of each series
  tree_url: null # the address of GitHub's API listing of the commit's files, to check each download against
  files_url: https://raw.githubusercontent.com/AntonioLiu97/llmICL/e0457987df78c7f87f6c5e3a3c58fdedc78f006b

# The first study: language models read time series as digits, and predict the distribution of each next state.
dynamics:
  # The language models. Each id is on the Hugging Face hub, or a folder. A list of ids or of revisions is a sweep.
  checkpoints:
    - id: HuggingFaceTB/SmolLM2-135M
      revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2

  # The series
  systems: [markov, brownian, gbm, noisy_logistic, logistic, lorenz, ou, gaussian_noise, uniform_noise]
  own_systems: {} # systems that your own files define, such as {double_well: examples/double_well.py}
  data: {} # series in your own data files, such as {co2: {file: co2.csv, column: ppm}}
  dysts: [] # chaotic flows from the package dysts, such as [Rossler, Chua]
  points_per_period: 10 # how often those flows are sampled
  # The built-in systems' parameters, such as {brownian: {sigma: 0.5}}. By default they are the paper's.
  # A list of values is a sweep.
  parameters: {}
  markov_sizes: [4, 5, 6, 7, 8, 9, 10] # the numbers of states of the Markov chains that the figure dyn12 compares
  seeds: [0, 1, 2, 3, 4] # each system has one series for each seed
  states: 300 # the length of each series
  system_states: {} # exceptions to `states`, such as {markov: 1500}

  # How a series is written. With a list of digits or of formats, each series is read in each way, and the ways are
  # compared in pairs.
  digits: 2 # for each value, from 1 to 4
  system_digits: { gbm: 3 } # exceptions to `digits`
  prompt_formats: {} # formats of your own, such as {told: {prefix: "Readings: ", after_state: ";"}}
  prompt_format: auto # paper, commas, spaced or a name in prompt_formats; auto picks one that suits the tokenizer
  # A series is normally scaled by its whole range, future included. These systems are also read on a scale that only
  # their past sets, and the two scalings are compared.
  past_scaling: []

  # How a distribution is read from a model. The first digit gives ten coarse bins, and each further digit refines a
  # bin into ten. To save time, only some bins are refined.
  refinement: mass # mass refines the likely bins; neighbour, the authors' way, refines those near the observed value
  tolerance: 0.005 # the most probability of a state that may stay in coarse bins; 0 refines every bin
  fully_refined: [brownian, logistic, lorenz, gaussian_noise] # their losses or kurtosis need a tolerance of 0
  full_every: 50 # one state in this many is fully refined, so that figures can show it at any temperature
  temperature: 1.0 # applied to a model's distributions before their losses are computed
  temperature_form: digits # digits applies it to each digit; density, the authors' way, to the finished density

  # What the language models are compared with
  baselines:
    ngram_prior: 1.0 # added to every count of the unigram and the bigram
    neural_systems: [noisy_logistic] # the systems on which the baseline neural_ar1, a small network, is run
    # That network is trained anew per_decade times for each tenfold growth of the context. A training takes at most
    # `steps` steps, and stops after `patience` steps with no improvement.
    neural: { per_decade: 64, steps: 2000, patience: 200 }
    authors_network: false # also run the neural AR1 as the paper's code trains it; claim 6 needs it
    authors_starts: 1 # that network's loss on each series is averaged over this many random initialisations
  # Your own forecasters and time-series models, such as {mine: examples/drift.py, bolt: {id: amazon/chronos-bolt-tiny}}
  forecasters: {}

  ahead: # predictions of several steps, for the figure named horizon
    systems: [markov, brownian, noisy_logistic, logistic, lorenz]
    steps: 20 # how far ahead to predict
    paths: 32 # the number of continuations that are sampled
    origins: 1 # the number of places in each series to predict from

# The second study: a GPT-2 is trained from scratch to solve ODEs in context.
ode:
  recipe: small # the models' size and training: small, paper or fast, as config/recipes.yaml defines them
  # Further recipes to train as controls, such as [fast]. Each trains its deepest model of the equation linear, with the
  # first seed.
  control_recipes: []
  length: 1.0 # multiplies every count of training steps in the recipe
  # Factors such as [4, 16]. The deepest model of the equation linear is also trained that many times as long, with the
  # first seed.
  ladder: []
  seeds: [0] # each model is trained once for each seed
  # linear and simple are the paper's equations. nonlinear, noisy_linear and lotka_volterra are families of hidden
  # equations, which a model must infer from example solutions.
  equations: [linear, simple, nonlinear]
  own_families: {} # families that your own files define, such as {pendulum: examples/pendulum.py}
  mixed_prompts: false # also train models on prompts in which each example is of a different equation
  snapshots: 4 # how many earlier copies of a model to keep: at a half of its training, a quarter, and so on
  checkpoint_seconds: 60 # how often a training saves its state, so that it can resume
  evaluation:
    held_out: 2048 # the number of equations in the main test set
    probes: 512 # the number in each other test set: outside the training ranges, easy, stiff, long, controls, snapshots
    map_points: 21 # the points along each axis of the maps of error against two parameters
    map_base: { alpha1: -1, alpha2: 0.5, beta1: -1, beta2: 1.28, y0: 0.5, t_end: 2 } # the parameters that a map fixes
    pair: # the equations of the figure ode02
      - { alpha1: -1, alpha2: 0.5, beta1: -1, beta2: 1.28, y0: 0.5, t_end: 2 }
      - { alpha1: 0.5, alpha2: 1, beta1: 1, beta2: -1, y0: 0.5, t_end: 1.5 }
    easy_pair: # the equations of the figure ode08
      - { alpha1: 0, alpha2: 1, beta1: 0, beta2: 0, y0: 0.6, t_end: 2 }
      - { alpha1: 0, alpha2: 0, beta1: 0, beta2: 0, y0: 0.6, t_end: 2 }
    simple_example: { a: 1.7, b: 1, y0: 0.1, t_end: 1.9 } # the equation of the figure ode07
