"""Words that the second study's figures share: axis labels, the equations, and the footer."""

from icldyn.analysis.ode.evidence import COARSEST, OdeEvidence
from icldyn.analysis.ode.verdicts import PAPERS_TRAINING_STEPS
from icldyn.analysis.table import Figure, Panel, Trace

ERROR_AXIS = "Mean squared error (MSE)"
GRID_AXIS = f"Grid points (= examples in the context + {COARSEST})"
TIME_AXIS = "Time t"
SOLUTION_AXIS = "Solution y"
FORMULAS = {"linear": "y′ + (α₁t + α₂)·y = β₁·exp(β₂t)", "simple": "y′ = a·y + b"}
SYMBOLS = {"alpha1": "α₁", "alpha2": "α₂", "beta1": "β₁", "beta2": "β₂", "y0": "y₀", "t_end": "tₑ"}

# Sentences for a caption, on what a figure shows of several training seeds.
MEDIAN_OF_SEEDS = "A model's error on an equation is the median over its training seeds."
FIRST_SEED = "Only the first training seed is drawn."

_FROM_RECORD = Trace("as the training's record gives it")


def parameter_text(values: dict[str, float]) -> str:
    """Write parameters as in "α₁ = −1, y₀ = 0.5"."""
    return ", ".join(f"{SYMBOLS.get(name, name)} = {value:g}".replace("-", "−") for name, value in values.items())


def model_text(recipe: str | None, title: str = "GPT-2") -> str:
    """Name a model in a footer, and say in plain words what its recipe means."""
    if recipe is None:
        return title
    if recipe == "paper":
        return f"{title}, the paper's recipe"
    if recipe == "small":
        return f"Scaled-down {title} (recipe small)"
    return f"{title}, training recipe {recipe}"


def add_footer(figure: Figure, evidence: OdeEvidence, seeds_remark: str = MEDIAN_OF_SEEDS) -> None:
    """Write the models' recipe and scale under a figure. If there are several seeds, the caption gets ``seeds_remark``.

    The footer leaves out the longer trainings of ``ladder.py``, whose ``stretch`` is above 1. It also leaves out a
    control recipe's model, which ``label_control`` describes.
    """
    solvers = [entry.solver for entry in evidence.all if entry.solver.layers]
    solvers = [solver for solver in solvers if not solver.control and solver.stretch == 1]
    recipe = None if solvers[0].hidden else solvers[0].recipe
    figure.note(model_text(recipe), None, _FROM_RECORD)
    _note_by_equation(figure, "width {:g}", {solver.equation: solver.width for solver in solvers})
    steps = {solver.equation: solver.training_steps for solver in solvers}
    _note_by_equation(figure, "{:,.0f} training steps", steps)
    if recipe == "paper" and list(steps) == ["linear"] and steps["linear"] < PAPERS_TRAINING_STEPS:
        trace = Trace("the number of training steps that the paper states")
        figure.note(" of the paper's {:,.0f}", PAPERS_TRAINING_STEPS, trace)
    seeds = len({solver.seed for solver in solvers})
    figure.note("{:g} seed" if seeds == 1 else "{:g} seeds", seeds, _FROM_RECORD)
    if seeds > 1:
        figure.remark(seeds_remark)


def _note_by_equation(figure: Figure, text: str, values: dict[str, int]) -> None:
    """Note a number once or, if it differs between equations, as in "5,500 training steps (linear), 2,500 (simple)"."""
    (first_equation, first_value), *others = values.items()
    if len(set(values.values())) == 1:
        figure.note(text, first_value, _FROM_RECORD)
        return
    figure.note(f"{text} ({first_equation})", first_value, _FROM_RECORD)
    for equation, value in others:
        figure.note(f", {{:,.0f}} ({equation})", value, _FROM_RECORD)


def label_control(panel: Panel, evidence: OdeEvidence, method: str, equation: str = "linear") -> None:
    """If a method is a control recipe's model, say so in the legend, and give its scale in the caption."""
    solver = evidence.solvers(equation)[method]
    if not solver.control:
        return
    title = evidence.title(method, equation)
    panel.legend(title, " (a control, {:,.0f} training steps)", solver.training_steps, _FROM_RECORD)
    seeds = len({entry.solver.seed for entry in evidence.all if entry.solver.method == method})
    seed_text = "one seed" if seeds == 1 else f"{seeds} seeds"
    remark = f"The control of the recipe {solver.recipe} has width {solver.width} and {seed_text}."
    if solver.recipe == "fast":
        remark += " That recipe trains mostly on prompts of a few examples, so its model cannot rely on a long context."
    panel.figure.remark(remark)
