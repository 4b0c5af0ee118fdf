"""The language model against two small networks that predict the next state from the present one (neural AR1).

One network is the authors', and the other is ours. Each predicts a Gaussian, which can be scored in two ways: on the
language model's bins, or by the closed form for the distance between two Gaussians.
"""

from icldyn.analysis.dynamics.claims.parts import NETWORKS, SCORINGS
from icldyn.analysis.dynamics.curves import draw_oracle, loss_panel, mean_curve
from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence
from icldyn.analysis.dynamics.measures import late
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style, Trace

FIRST_DRAWN_CONTEXT = 10


def _label(network: str, scoring: str) -> str:
    return f"{NETWORKS[network]}, scored {SCORINGS[scoring]}"


def networks_figure(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Plot the model's loss on the noisy logistic map, and each network's loss under both ways of scoring."""
    runs = evidence.runs("noisy_logistic")
    start, stop = late(runs)
    figure = Figure((7.4, 6.2))
    panel = loss_panel(figure, "loss", "bhattacharyya", titled=False, legend="below")

    def draw(label: str, curves: Curves, style: Style, band: bool) -> None:
        mean_curve(panel, label, curves, style, band=band, start=FIRST_DRAWN_CONTEXT)
        late_losses = curves.values[:, start:stop].mean(axis=1)
        words = f"mean {curves.description} over these states and seeds"
        trace = Trace(words, curves.sources(start, stop), late_losses)
        panel.legend(label, ": {:.3f} over the second half", float(late_losses.mean()), trace)

    label = f"language model, scored {SCORINGS['bhattacharyya']}"
    draw(label, evidence.curves(runs, "bhattacharyya"), Style("model", weight=1.3), band=True)
    for network in NETWORKS:
        if network not in runs[0].baselines:
            continue
        colour = evidence.look(network)[1]
        for scoring in SCORINGS:
            on_bins = scoring != "closed_form"
            style = Style(colour, "-" if on_bins else "--", 0.9)
            draw(_label(network, scoring), evidence.curves(runs, scoring, network), style, band=on_bins)
    draw_oracle(panel, evidence, runs, "bhattacharyya", start=FIRST_DRAWN_CONTEXT)
    figure.remark(
        "The authors' network sees unrounded values. It is a single network, which is trained further after each "
        "state. The paper scores it by the closed form.",
        series=_label("authors_network", "closed_form"),
    )
    return evidence.annotate(figure, runs)


PRODUCTS = [
    Product(
        "neural_ar1",
        "Noisy logistic map: the model against networks trained on the same series",
        "Each network predicts a Gaussian for the next state from the present state alone (neural AR1). That Gaussian "
        "can be scored on the language model's bins, or with no bins, by the closed form for two Gaussians. Our "
        "network sees only the digits. It is trained afresh at each context, with early stopping.",
        RunNeeds(("losses", "baseline_losses"), ("noisy_logistic",), baseline="neural_ar1"),
        networks_figure,
    )
]
