for planned in study.rules("score", "model", "system"):

    rule:
        """One model's losses at every state of one system's series, against the true law."""
        name:
            planned.name
        input:
            planned.start,
            series=planned.reads("series/{system}{draw}.h5"),
            pdfs=planned.reads("pdfs/{model}/{system}{draw}.h5"),
        output:
            losses=planned.writes("losses/{model}/{system}{draw}.h5"),
        log:
            OUT / ".jobs/score/{model}/{system}.log",
        wildcard_constraints:
            **planned.constraints,
        localrule: True
        conda:
            "../envs/icldyn.yaml"
        params:
            job=planned.command,
        shell:
            RUN


for planned in study.rules("score_baselines", "model", "system"):

    rule:
        """The baselines' losses on one system, on one model's bins."""
        name:
            planned.name
        input:
            planned.start,
            series=planned.reads("series/{system}{draw}.h5"),
            pdfs=planned.reads("pdfs/{model}/{system}{draw}.h5"),
            baselines=planned.reads("baselines/{method}/{system}{draw}.h5"),
        output:
            losses=planned.writes("baseline_losses/{model}/{system}{draw}.h5"),
        log:
            OUT / ".jobs/score_baselines/{model}/{system}.log",
        wildcard_constraints:
            **planned.constraints,
        localrule: True
        conda:
            "../envs/icldyn.yaml"
        params:
            job=planned.command,
        shell:
            RUN


for planned in study.rules("score_forecasts", "model", "method", "system"):

    rule:
        """An added forecaster's losses on one system, on one model's bins."""
        name:
            planned.name
        input:
            planned.start,
            series=planned.reads("series/{system}{draw}.h5"),
            pdfs=planned.reads("pdfs/{model}/{system}{draw}.h5"),
            forecasts=planned.reads("forecasts/{method}/{system}{draw}.h5"),
        output:
            losses=planned.writes("forecast_losses/{model}/{method}/{system}{draw}.h5"),
        log:
            OUT / ".jobs/score_forecasts/{model}/{method}/{system}.log",
        wildcard_constraints:
            **planned.constraints,
        localrule: True
        conda:
            "../envs/icldyn.yaml"
        params:
            job=planned.command,
        shell:
            RUN


for planned in study.rules("score_user_series", "model", "name"):

    rule:
        """One model's scores on a user's series, and the baselines', in the user's units."""
        name:
            planned.name
        input:
            planned.start,
            observations=planned.reads("data/{name}/observations.h5"),
            predictions=planned.reads("data/{name}/{model}/{kind}.h5"),
        output:
            scores=OUT / "data/{name}/{model}/scores.h5",
        log:
            OUT / ".jobs/score_user_series/{model}/{name}.log",
        wildcard_constraints:
            **planned.constraints,
        localrule: True
        conda:
            "../envs/icldyn.yaml"
        params:
            job=planned.command,
        shell:
            RUN
