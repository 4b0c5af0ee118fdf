rule simulate:
    """A built-in system's trajectories as digits, with the true law of each state: a file for each seed."""
    input:
        stamp=RUN.stamp,
    output:
        series=seeds("series/{system}-seed{seed}{variant}.h5"),
    log:
        LOGS / "simulate/{system}{variant}.log",
    wildcard_constraints:
        system=systems_in(study.config.dynamics.systems),
    priority: FIRST
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=lambda w: [run.simulation for run in runs_of(w)],
        code=RUN.code("simulate"),
    script:
        "../workflow/scripts/simulate.py"


rule simulate_own:
    """The same for a system that a user's file defines."""
    input:
        stamp=RUN.stamp,
    output:
        series=seeds("series/{system}-seed{seed}{variant}.h5"),
    log:
        LOGS / "simulate/{system}{variant}.log",
    wildcard_constraints:
        system=systems_in(study.config.dynamics.own_systems),
    priority: FIRST
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=lambda w: [run.simulation for run in runs_of(w)],
        code=RUN.code("simulate_own"),
        users_code=lambda w: runs_of(w)[0].users_code,
    script:
        "../workflow/scripts/simulate_own.py"


rule simulate_flow:
    """The same for a flow of the package dysts."""
    input:
        stamp=RUN.stamp,
    output:
        series=seeds("series/{system}-seed{seed}{variant}.h5"),
    log:
        LOGS / "simulate/{system}{variant}.log",
    wildcard_constraints:
        system=systems_in(study.config.dynamics.dysts),
    priority: FIRST
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=lambda w: [run.simulation for run in runs_of(w)],
        code=RUN.code("simulate_flow"),
    script:
        "../workflow/scripts/simulate_flow.py"


rule measure_dimension:
    """The dimension of one flow's attractor."""
    input:
        stamp=RUN.stamp,
    output:
        dimension=OUT / "dimensions/{system}.h5",
    log:
        LOGS / "measure_dimension/{system}.log",
    wildcard_constraints:
        system=systems_in(study.config.dynamics.dysts),
    conda:
        "../envs/icldyn.yaml"
    resources:
        **resources_for(SHORT_WORK),
    params:
        settings=lambda w: dynamics.dimension(runs_of(w)[0]),
        code=RUN.code("measure_dimension"),
    script:
        "../workflow/scripts/measure_dimension.py"
