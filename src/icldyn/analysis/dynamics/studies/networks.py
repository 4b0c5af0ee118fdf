"""The model against both neural AR1 networks, each scored both ways."""

from icldyn.analysis.dynamics.claims.parts import NETWORKS, SCORINGS
from icldyn.analysis.dynamics.curves import floor, loss_panel, mean_curve
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import late
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style, Trace


def networks(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    figure, runs = Figure((7.4, 6.2)), evidence.runs("noisy_logistic")
    panel = loss_panel(figure, "loss", "bhattacharyya", titled=False, legend="below")
    shown = {"language model on bins": (evidence.curves(runs, "bhattacharyya"), Style("model", weight=1.3))}
    for network in (network for network in NETWORKS if network in runs[0].baselines):
        for scoring, words in SCORINGS.items():
            style = Style(evidence.look(network)[1], "--" if scoring == "closed_form" else "-", 0.9)
            shown[f"{NETWORKS[network]} {words}"] = evidence.curves(runs, scoring, network), style
    start, stop = late(runs)
    for name, (curves, style) in shown.items():
        mean_curve(panel, name, curves, style, band=style.dash == "-", start=10)
        parts = curves.values[:, start:stop].mean(axis=1)
        trace = Trace(f"mean {curves.quantity} over these states and seeds", curves.sources(start, stop), parts)
        panel.legend(name, ": {:.3f} in the second half", float(parts.mean()), trace)
    floor(panel, evidence, runs, "bhattacharyya", start=10)
    figure.remark(
        "The authors' network is one network, trained further after each state on unrounded values. The paper scores "
        "it by the closed form.",
        series=f"{NETWORKS['authors_network']} {SCORINGS['closed_form']}",
    )
    return evidence.annotate(figure, runs)


PRODUCTS = [
    Product(
        "neural_ar1",
        "Noisy logistic map: the language model against neural AR1 networks",
        "A network predicts a Gaussian, which can be scored on the language model's bins, or by the closed form for "
        "two Gaussians. Our network sees only the digits, and is trained afresh and stopped early at each context.",
        RunNeeds(("losses", "baseline_losses"), ("noisy_logistic",), baseline="neural_ar1"),
        networks,
    )
]
