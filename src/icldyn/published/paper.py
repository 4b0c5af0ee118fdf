"""What the first paper ran and printed."""

# Its models, as their stored outputs and as preset paper names their checkpoints.
LLAMA_13B = ("published-llama2-13b", "Llama-2-13b-hf")
PAPERS_MODELS = (*LLAMA_13B, "published-llama2-70b", "Llama-2-70b-hf")

# The systems of Figure 1, and those of them that are said to level off.
SIX = ("markov", "brownian", "gbm", "noisy_logistic", "logistic", "lorenz")
LEVELLING = ("brownian", "gbm")

# The legend of Figure 18, for LLaMA-13b.
EXPONENTS = {
    ("markov", "bhattacharyya"): -0.48171,
    ("brownian", "bhattacharyya"): -0.47990,
    ("gbm", "bhattacharyya"): -0.43259,
    ("noisy_logistic", "bhattacharyya"): -0.53242,
    ("logistic", "absolute_error"): -0.88286,
    ("lorenz", "absolute_error"): -0.38687,
}
