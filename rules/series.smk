for planned in study.rules("simulate", "system"):

    rule:
        """One system's trajectories as digits, with the true law of each state: a file per seed."""
        name:
            planned.name
        input:
            planned.start,
            definition=planned.users_files,
        output:
            series=planned.writes("series/{system}{draw}.h5"),
        log:
            OUT / ".jobs/simulate/{system}.log",
        wildcard_constraints:
            **planned.constraints,
        priority: 10**9  # the long jobs wait for it
        localrule: True
        conda:
            "../envs/icldyn.yaml"
        params:
            job=planned.command,
        shell:
            RUN


for planned in study.rules("measure_dimension", "system"):

    rule:
        """The dimension of one flow's attractor."""
        name:
            planned.name
        input:
            planned.start,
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
            job=planned.command,
        shell:
            RUN


for planned in study.rules("import_published", "system"):

    rule:
        """The authors' files of one system, as series and as their LLaMA's distributions."""
        name:
            planned.name
        input:
            planned.start,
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
            job=planned.command,
        shell:
            RUN


for planned in study.rules("read_user_series", "name"):

    rule:
        """The values in one column of a user's file."""
        name:
            planned.name
        input:
            planned.start,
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
            job=planned.command,
        shell:
            RUN
