# On a cluster, a system's baselines are the group baseline_<system>, and an added forecaster's jobs forecast_<name>.
for planned in study.rules("baseline", "method", "system"):

    rule:
        """One baseline's predictions of one system's series."""
        name:
            planned.name
        input:
            planned.start,
            series=planned.reads("series/{system}{draw}.h5"),
        output:
            forecasts=planned.writes("baselines/{method}/{system}{draw}.h5"),
        log:
            OUT / ".jobs/baseline/{method}/{system}.log",
        wildcard_constraints:
            **planned.constraints,
        group:
            planned.group
        conda:
            "../envs/icldyn.yaml"
        resources:
            **planned.resources,
        params:
            job=planned.command,
        shell:
            RUN


for planned in study.rules("added_forecaster", "method", "system"):

    rule:
        """The same by a user's file or a time-series model."""
        name:
            planned.name
        input:
            planned.start,
            series=planned.reads("series/{system}{draw}.h5"),
            definition=planned.users_files,
        output:
            forecasts=planned.writes("forecasts/{method}/{system}{draw}.h5"),
        log:
            OUT / ".jobs/added_forecaster/{method}/{system}.log",
        wildcard_constraints:
            **planned.constraints,
        group:
            planned.group
        conda:
            "../envs/icldyn.yaml"
        resources:
            **planned.resources,
        params:
            job=planned.command,
        shell:
            RUN


for planned in study.rules("look_ahead", "method", "system"):

    rule:
        """One forecaster's predictions many steps ahead, or the true law of those states."""
        name:
            planned.name
        input:
            planned.start,
            series=planned.reads("series/{system}{draw}.h5"),
            definition=planned.users_files,
        output:
            ahead=planned.writes("ahead/{method}/{system}{draw}.h5"),
        log:
            OUT / ".jobs/look_ahead/{method}/{system}.log",
        wildcard_constraints:
            **planned.constraints,
        group:
            planned.group
        conda:
            "../envs/icldyn.yaml"
        resources:
            **planned.resources,
        params:
            job=planned.command,
        shell:
            RUN


for planned in study.rules("forecast_user_series", "method", "model", "name"):

    rule:
        """An added forecaster's scores on a user's series, from the digits that one model read."""
        name:
            planned.name
        input:
            planned.start,
            observations=planned.reads("data/{name}/observations.h5"),
            predictions=planned.reads("data/{name}/{model}/{kind}.h5"),
            definition=planned.users_files,
        output:
            scores=OUT / "data/{name}/{model}/scores-{method}.h5",
        log:
            OUT / ".jobs/forecast_user_series/{method}/{model}/{name}.log",
        wildcard_constraints:
            **planned.constraints,
        group:
            planned.group
        conda:
            "../envs/icldyn.yaml"
        resources:
            **planned.resources,
        params:
            job=planned.command,
        shell:
            RUN


for planned in study.rules("fit_surrogates", "model", "system"):

    rule:
        """Simple estimators, fitted to one model's stored predictions of one system."""
        name:
            planned.name
        input:
            planned.start,
            series=planned.reads("series/{label}.h5", one_a_job=True),
            pdfs=planned.reads("pdfs/{model}/{label}.h5", one_a_job=True),
        output:
            surrogates=OUT / "surrogates/{model}/{system}.h5",
        log:
            OUT / ".jobs/fit_surrogates/{model}/{system}.log",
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
