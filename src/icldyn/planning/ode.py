"""The tasks of the second paper's protocol: training, and evaluating each solver on each suite of equations."""

from dataclasses import asdict, replace
from typing import Any

from icldyn.analysis.ode.control_claims import CONTROL_SUITES
from icldyn.config.schema import Config, Evaluation
from icldyn.ode.equations import EQUATIONS
from icldyn.planning.plan import Plan
from icldyn.store.runs import EvaluatedSolver, SuiteResult

CLASSICAL = ("euler_explicit", "euler_implicit", "rk4")
# The ranges of the paper's maps.
WIDE = {"alpha1": (-2, 2), "alpha2": (-3, 3), "beta1": (-3, 3), "beta2": (-5, 5)}


def suites(equation: str, settings: Evaluation) -> dict[str, dict[str, Any]]:
    """The sets of equations that solvers are evaluated on, as ``ode.suites.suite_parameters`` reads them."""
    ranges = EQUATIONS[equation].ranges

    def sample(name: str, **changed: tuple[float, float]) -> dict[str, Any]:
        count = settings.held_out if name == "held_out" else settings.probes
        return {"stream": name, "count": count, "ranges": ranges | changed, "outside": name == "outside"}

    def listed(*equations: Any) -> dict[str, Any]:
        return {"listed": [equation.model_dump() for equation in equations]}

    def grid(*names: str) -> dict[str, Any]:
        return {
            "base": settings.map_base.model_dump(),
            "axes": [(name, *WIDE[name], settings.map_points) for name in names],
        }

    held_out = {"held_out": sample("held_out")}
    if equation == "simple":
        return held_out | {"example": listed(settings.simple_example)}
    return held_out | {
        "controls": sample("controls"),
        "outside": sample("outside", **WIDE),
        "easy": sample("easy", **{name: (ranges[name][0] / 10, ranges[name][1] / 10) for name in WIDE}),
        "stiff": sample("stiff", alpha2=(10, 50)),
        "long": sample("long", t_end=(2, 4)),
        "pair": listed(*settings.pair),
        "easy_pair": listed(*settings.easy_pair),
        "alpha1_line": grid("alpha1"),
        "alpha_map": grid("alpha1", "alpha2"),
        "beta_map": grid("beta1", "beta2"),
    }


def training_options(config: Config, label: str) -> dict[str, Any]:
    hardware = {"device": config.hardware.device, "compile": "auto" if config.hardware.compile else "never"}
    return hardware | {"name": label, "checkpoint_seconds": config.ode.checkpoint_seconds}


class OdePlanner:
    def __init__(self, plan: Plan, config: Config) -> None:
        self._plan, self._config, self._settings = plan, config, config.ode

    def evaluations(self) -> list[SuiteResult]:
        """Add every task, and return what was evaluated."""
        settings, found = self._settings, []
        for equation in (name for name in ("linear", "simple") if name in settings.equations):
            sets = suites(equation, settings.evaluation)
            depths = getattr(settings.recipes[settings.recipe], equation).depths
            protocols = (False, True) if settings.mixed_prompts and equation == "linear" else (False,)
            for mixed, layers, seed in ((m, d, s) for m in protocols for d in depths for s in settings.seeds):
                found += self._trained(settings.recipe, equation, layers, seed, mixed, sets)
            for recipe in settings.control_recipes if equation == "linear" else ():
                if recipe != settings.recipe:
                    layers, few = settings.recipes[recipe].linear.depths[-1], {n: sets[n] for n in CONTROL_SUITES}
                    found += self._trained(recipe, equation, layers, settings.seeds[0], False, few)
            for method in CLASSICAL:
                solver = EvaluatedSolver(method, equation)
                found += [self._evaluate(solver, f"{equation}-{method}", name, sets[name]) for name in sets]
            if equation == "linear":
                solver = EvaluatedSolver("interpolation", equation)
                found.append(self._evaluate(solver, "linear-interpolation", "controls", sets["controls"]))
        return found

    def _trained(
        self, recipe: str, equation: str, layers: int, seed: int, mixed: bool, sets: dict[str, Any]
    ) -> list[SuiteResult]:
        settings, control = self._settings, recipe != self._settings.recipe
        training = getattr(settings.recipes[recipe], equation).training.stretched(settings.length)
        method = f"gpt2-{layers}l{'-mixed' * mixed}" + f"-{recipe}" * control
        label, steps = f"{equation}-{method}-seed{seed}", training.snapshot_steps(settings.snapshots)
        names = ["final.safetensors", "log.h5", *(f"step{step}.safetensors" for step in steps)]
        outputs = [f"ode/models/{label}/{name}" for name in names]
        params = {"equation": equation, "layers": layers, "seed": seed, "mixed": mixed, "snapshots": steps}
        params |= {"recipe": recipe, "training": asdict(training)}
        options = training_options(self._config, label)
        model = self._plan.add("train", (f"train_{label}",), outputs, params, options=options)
        _, log, *snapshots = self._plan.tasks[model].outputs
        solver = EvaluatedSolver(
            method, equation, layers, seed, mixed, recipe, training.steps, training.architecture.width
        )
        solver = replace(solver, model=model, log=log, control=control)
        found = [
            self._evaluate(solver, label, name, sets[name], model) for name in sets if not mixed or name == "held_out"
        ]
        if equation == "linear" and not mixed and not control:
            probe = sets["held_out"] | {"count": settings.evaluation.probes}
            for step, weights in zip([*steps, training.steps], [*snapshots, model], strict=True):
                folder = label if weights == model else f"{label}.step{step}"
                found.append(replace(self._evaluate(solver, folder, "snapshots", probe, weights), step=step))
        return found

    def _evaluate(
        self, solver: EvaluatedSolver, folder: str, name: str, suite: dict[str, Any], weights: str = ""
    ) -> SuiteResult:
        params = {"equation": solver.equation, "suite": suite, "controls": name == "controls"}
        params |= {"weights": weights} if weights else {"solver": solver.method}
        job, inputs = (("evaluate", folder), [solver.model]) if weights else (("evaluate_classical",), [])
        path = self._plan.add("evaluate", job, [f"ode/errors/{folder}/{name}.h5"], params, inputs)
        return SuiteResult(solver, name, path)
