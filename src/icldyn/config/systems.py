"""The settings of systems: their names, the parameters of the built-in systems, and a user's own systems."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, JsonValue

from icldyn.config.fields import (
    DistinctList,
    FilePath,
    Section,
    StateCount,
    known_name,
    refuse_boolean,
    section_of_dataclasses,
)
from icldyn.dynamics.systems import SYSTEMS, is_chain

_CONTINUOUS = [name for name in SYSTEMS if not is_chain(name)]
_NOISY_CONTINUOUS = [name for name in _CONTINUOUS if not SYSTEMS[name].deterministic]

SystemName = Annotated[str, known_name("system", SYSTEMS, "own_systems", "dysts")]
SystemOrDataName = Annotated[str, known_name("system", SYSTEMS, "own_systems", "dysts", "data")]
ContinuousSystemName = Annotated[str, known_name("continuous system", _CONTINUOUS, "own_systems", "dysts")]
NoisySystemName = Annotated[str, known_name("noisy system of values", _NOISY_CONTINUOUS)]
FlowName = Annotated[str, Field(pattern=r"^[A-Za-z]\w{0,39}$")]  # of a flow: a chaotic ODE from the package dysts
SweptValues = Annotated[DistinctList[Annotated[int | float, BeforeValidator(refuse_boolean)]], Field(min_length=1)]

# dynamics.parameters, which has a key for each built-in system.
Parameters: Any = section_of_dataclasses("Parameters", {name: system() for name, system in SYSTEMS.items()})


class ParameterSweep(Section):
    """The parameter of a built-in system that was given as a list, and the values in that list."""

    parameter: str
    values: SweptValues


class OwnSystem(Section):
    """An entry of ``dynamics.own_systems``: a system that a user's Python file defines."""

    file: FilePath
    parameters: dict[str, JsonValue] = {}
    sweep: Annotated[dict[str, SweptValues], Field(max_length=1)] = {}  # one parameter, and its values
    horizon: StateCount = 1000  # the states that are simulated and scaled, before the series is cut to its length
    # If this system is another with the first half of its series altered, the name of that other, unaltered system.
    control: SystemName | None = None

    def variants(self) -> list[Self]:
        """List a copy of the system for each value of its swept parameter. With no sweep, list the system alone."""
        if not self.sweep:
            return [self]
        ((parameter, values),) = self.sweep.items()
        return [self.model_copy(update={"parameters": self.parameters | {parameter: value}}) for value in values]


def extract_parameter_sweeps(dynamics: Any) -> Any:
    """Move each list in the unvalidated ``dynamics.parameters`` to ``dynamics.swept``, and leave its first value.

    For example, ``parameters: {ou: {theta: [0.1, 2]}}`` becomes ``parameters: {ou: {theta: 0.1}}`` and
    ``swept: {ou: {parameter: theta, values: [0.1, 2]}}``.
    """
    if not isinstance(dynamics, dict) or not isinstance(dynamics.get("parameters"), dict):
        return dynamics
    parameters = dict(dynamics["parameters"])
    swept = {}
    for system, given in dynamics["parameters"].items():
        if not isinstance(given, dict):
            continue
        lists = {name: value for name, value in given.items() if isinstance(value, list)}
        if len(lists) > 1:
            raise ValueError(f"parameters.{system} may sweep one parameter, not {' and '.join(lists)}")
        for name, values in lists.items():
            if values:  # an empty list stays, for pydantic to refuse
                parameters[system] = given | {name: values[0]}
                swept[system] = {"parameter": name, "values": values}
    # A configuration that was dumped and is loaded again has no lists left, so it keeps the `swept` that it has.
    return {"swept": swept} | dynamics | {"parameters": parameters}
