# On a cluster, all of one checkpoint's jobs below are the group extract_<model>, which is submitted as one job.
for planned in study.rules("extract", "model", "system"):

    rule:
        """One checkpoint's distribution of each state of one system's series."""
        name:
            planned.name
        input:
            planned.start,
            series=planned.reads("series/{system}{draw}.h5"),
            local_weights=planned.users_files,
        output:
            pdfs=planned.writes("pdfs/{model}/{system}{draw}.h5"),
        log:
            OUT / ".jobs/extract/{model}/{system}.log",
        wildcard_constraints:
            **planned.constraints,
        priority: planned.seconds
        group:
            planned.group
        conda:
            "../envs/icldyn.yaml"
        threads: study.extraction_threads
        resources:
            **planned.resources,
        params:
            job=planned.command,
        shell:
            RUN


for planned in study.rules("sample", "model", "system"):

    rule:
        """The paths that one checkpoint draws from some places in one system's series."""
        name:
            planned.name
        input:
            planned.start,
            series=planned.reads("series/{system}{draw}.h5"),
            local_weights=planned.users_files,
        output:
            paths=planned.writes("paths/{model}/{system}{draw}.h5"),
        log:
            OUT / ".jobs/sample/{model}/{system}.log",
        wildcard_constraints:
            **planned.constraints,
        priority: planned.seconds
        group:
            planned.group
        conda:
            "../envs/icldyn.yaml"
        threads: study.extraction_threads
        resources:
            **planned.resources,
        params:
            job=planned.command,
        shell:
            RUN


for planned in study.rules("extract_joint", "model", "system"):

    rule:
        """One checkpoint's joint law of a system's two variables, at one state."""
        name:
            planned.name
        input:
            planned.start,
            series=planned.reads("series/{system}{draw}.h5"),
            local_weights=planned.users_files,
        output:
            joint=planned.writes("joint/{model}/{system}{draw}.h5"),
        log:
            OUT / ".jobs/extract_joint/{model}/{system}.log",
        wildcard_constraints:
            **planned.constraints,
        priority: planned.seconds
        group:
            planned.group
        conda:
            "../envs/icldyn.yaml"
        threads: study.extraction_threads
        resources:
            **planned.resources,
        params:
            job=planned.command,
        shell:
            RUN


for planned in study.rules("extract_user_series", "model", "name"):

    rule:
        """One checkpoint's distribution of each state of a user's series."""
        name:
            planned.name
        input:
            planned.start,
            observations=planned.reads("data/{name}/observations.h5"),
            local_weights=planned.users_files,
        output:
            pdfs=OUT / "data/{name}/{model}/pdfs.h5",
            stretches=OUT / "data/{name}/{model}/stretches.h5",
        log:
            OUT / ".jobs/extract_user_series/{model}/{name}.log",
        wildcard_constraints:
            **planned.constraints,
        priority: planned.seconds
        group:
            planned.group
        conda:
            "../envs/icldyn.yaml"
        threads: study.extraction_threads
        resources:
            **planned.resources,
        params:
            job=planned.command,
        shell:
            RUN


for planned in study.rules("sample_user_series", "model", "name"):

    rule:
        """The paths that one checkpoint draws from the end of a user's series."""
        name:
            planned.name
        input:
            planned.start,
            observations=planned.reads("data/{name}/observations.h5"),
            local_weights=planned.users_files,
        output:
            paths=OUT / "data/{name}/{model}/paths.h5",
        log:
            OUT / ".jobs/sample_user_series/{model}/{name}.log",
        wildcard_constraints:
            **planned.constraints,
        priority: planned.seconds
        group:
            planned.group
        conda:
            "../envs/icldyn.yaml"
        threads: study.extraction_threads
        resources:
            **planned.resources,
        params:
            job=planned.command,
        shell:
            RUN
