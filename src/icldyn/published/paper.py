"""The models and systems that the first paper used, and the exponents that it printed."""

# Each of the paper's models has two names here: one for the authors' stored outputs, and one for the checkpoint that
# the built-in configuration (preset) ``paper`` runs.
LLAMA_13B = ("published-llama2-13b", "Llama-2-13b-hf")
PAPERS_MODELS = (*LLAMA_13B, "published-llama2-70b", "Llama-2-70b-hf")

# The six systems of the paper's Figure 1.
FIGURE_1_SYSTEMS = ("markov", "brownian", "gbm", "noisy_logistic", "logistic", "lorenz")
# The systems whose loss, the paper says, levels off and does not follow a power law.
SAID_TO_LEVEL_OFF = ("brownian", "gbm")

# LLaMA-13b's power-law exponents, by system and loss, as the legend of the paper's Figure 18 prints them.
# The loss is proportional to (context length)^exponent.
EXPONENTS = {
    ("markov", "bhattacharyya"): -0.48171,
    ("brownian", "bhattacharyya"): -0.47990,
    ("gbm", "bhattacharyya"): -0.43259,
    ("noisy_logistic", "bhattacharyya"): -0.53242,
    ("logistic", "absolute_error"): -0.88286,
    ("lorenz", "absolute_error"): -0.38687,
}
