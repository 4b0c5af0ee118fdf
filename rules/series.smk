planned = study.jobs("simulate", "system")


rule simulate:
    """One system's trajectories as digits, with the true law of each state: a file per seed."""
    input:
        definition=planned.users_files,
    output:
        series=planned.writes("series/{system}{draw}.h5"),
    log:
        OUT / ".jobs/simulate/{system}.log",
    wildcard_constraints:
        **planned.constraints,
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        config=study.config(
            "dynamics.seeds",
            "dynamics.states",
            "dynamics.system_states",
            "dynamics.digits",
            "dynamics.system_digits",
            "dynamics.parameters",
            "dynamics.markov_sizes",
            "dynamics.swept",
            "dynamics.own_systems",
            "dynamics.points_per_period",
        ),
        orders=planned.orders,
    script:
        "../workflow/scripts/simulate.py"


planned = study.jobs("measure_dimension", "system")


rule measure_dimension:
    """The dimension of one flow's attractor."""
    output:
        dimension=OUT / "dimensions/{system}.h5",
    log:
        OUT / ".jobs/measure_dimension/{system}.log",
    wildcard_constraints:
        **planned.constraints,
    conda:
        "../envs/icldyn.yaml"
    resources:
        **planned.resources,
    params:
        config=study.config("dynamics.dysts"),
        orders=planned.orders,
    script:
        "../workflow/scripts/simulate.py"


planned = study.jobs("import_published", "system")


rule import_published:
    """The authors' files of one system, as series and as their LLaMA's distributions."""
    input:
        pickles=planned.users_files,
    output:
        series=planned.writes("series/{system}{draw}.h5"),
        pdfs=planned.writes("pdfs/{model}/{system}{draw}.h5"),
    log:
        OUT / ".jobs/import_published/{system}.log",
    wildcard_constraints:
        **planned.constraints,
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        config=study.config("published", "published_options"),
        orders=planned.orders,
    script:
        "../workflow/scripts/import_published.py"


planned = study.jobs("read_user_series", "name")


rule read_user_series:
    """The values in one column of a user's file."""
    input:
        file=planned.users_files,
    output:
        observations=OUT / "data/{name}/observations.h5",
    log:
        OUT / ".jobs/read_user_series/{name}.log",
    wildcard_constraints:
        **planned.constraints,
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        config=study.config("dynamics.data"),
        orders=planned.orders,
    script:
        "../workflow/scripts/read_user_series.py"
