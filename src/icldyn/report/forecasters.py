"""What each built-in forecaster does, in a sentence, for the report's list of terms. docs/methods.md has more."""

from icldyn.report.entries import Entry

DESCRIPTIONS = {
    "unigram": "Counts how often each symbol has occurred so far.",
    "bigram": "Counts which symbols have followed the last symbol.",
    "backoff_ngram": "Counts which symbols have followed the last few symbols.",
    "baum_welch": "Fits a hidden Markov model to the symbols so far.",
    "smoothed_histogram": "Smooths a histogram of all the values so far, and ignores their order.",
    "increments": "Adds a smoothed histogram of the earlier steps to the last state.",
    "linear_ar1": "Predicts a Gaussian whose mean is a linear function of the last state, and whose σ is constant.",
    "level_ar1": "Predicts a Gaussian whose mean and σ are both linear functions of the last state.",
    "neighbours": "Finds the earlier states nearest to the last state, and predicts what followed them.",
    "lagged_neighbours": "Finds the earlier stretches nearest to the last few states, and predicts what followed them.",
    "local_linear": "Regresses the next state on the last few states, using the most similar parts of the past.",
    "parroting": "Finds the best earlier match of the last few states, and repeats what followed it.",
    "vector_ar": "Regresses the next state on all the variables of the last few states.",
    "state_neighbours": "Finds the earlier states nearest in all their variables, and predicts what followed them.",
    "linear_extrapolation": "Extends the straight line through the last two states.",
    "neural_ar1": "Trains a small neural network, with early stopping, to map the last state to a mean and a σ.",
    "authors_network": "Trains a small neural network as the paper does: after each state, on unrounded values.",
    "bayes": "Knows the system's family, and infers its parameters from the series by Bayes' theorem.",
    "oracle": (
        "Knows the true law, but sees the states only as digits. Its loss is the quantisation error: what rounding to "
        "a few digits costs even if the law is known."
    ),
}
UNDESCRIBED = "A forecaster that this configuration adds."


def described_forecasters(entries: list[Entry]) -> list[tuple[str, str, str]]:
    """List the name, the label and the description of each forecaster that some figure or table shows."""
    labels = {name: look[0] for entry in entries for name, look in entry.evidence.get("looks", {}).items()}
    built_in = [name for name in DESCRIPTIONS if name in labels]
    added = [name for name in labels if name not in DESCRIPTIONS]
    return [(name, labels[name], DESCRIPTIONS.get(name, UNDESCRIBED)) for name in built_in + added]
