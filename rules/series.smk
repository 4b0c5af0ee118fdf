# Simulating the series that the models and the baselines predict.


rule simulate:
    """Simulate a built-in system, and store each seed's series as digits, with the true law of each state."""
    input:
        stamp=RUN.stamp,
    output:
        series=seeds("series/{system}-seed{seed}{variant}.h5"),
    log:
        LOGS / "simulate/{system}{variant}.log",
    wildcard_constraints:
        system=systems_in(study.config.dynamics.systems),
    priority: TOP_PRIORITY
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=lambda w: [run.simulation for run in runs_of(w)],
        code=RUN.code("simulate"),
    script:
        "../workflow/scripts/simulate.py"


rule simulate_own:
    """Simulate a system that a user's file defines, and store each seed's series with its true law."""
    input:
        stamp=RUN.stamp,
    output:
        series=seeds("series/{system}-seed{seed}{variant}.h5"),
    log:
        LOGS / "simulate/{system}{variant}.log",
    wildcard_constraints:
        system=systems_in(study.config.dynamics.own_systems),
    priority: TOP_PRIORITY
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
    """Simulate a chaotic flow of the package dysts, and store each seed's series."""
    input:
        stamp=RUN.stamp,
    output:
        series=seeds("series/{system}-seed{seed}{variant}.h5"),
    log:
        LOGS / "simulate/{system}{variant}.log",
    wildcard_constraints:
        system=systems_in(study.config.dynamics.dysts),
    priority: TOP_PRIORITY
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=lambda w: [run.simulation for run in runs_of(w)],
        code=RUN.code("simulate_flow"),
    script:
        "../workflow/scripts/simulate_flow.py"


rule measure_dimension:
    """Estimate the correlation dimension of the attractor of one flow of dysts."""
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
